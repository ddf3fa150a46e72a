"""Archives in which each forecaster gives each Yes/No question one probability at most."""

import polars as pl

import foreseal


def panel(forecasts, happened, *, weights=None, **rules):
    """`forecasts` is name → a probability, or None, for each question."""
    ledger = foreseal.init("panel.ledger", origin="example.org/panel", archive=True, **rules)
    ids = [f"q{number}" for number in range(len(happened))]
    questions = {"question": ids, "opens": "2020-01-01", "weight": weights or 1}
    rows = [
        {"question": question, "forecaster": name, "made": "2020-01-01", "probability": f"{p:.9f}"}
        for name, given in forecasts.items()
        for question, p in zip(ids, given, strict=True)
        if p is not None
    ]
    outcomes = ["Yes" if yes else "No" for yes in happened]
    resolutions = {"question": ids, "outcome": outcomes, "known": "2020-01-02"}
    foreseal.import_questions(ledger, pl.DataFrame(questions))
    foreseal.import_forecasts(ledger, pl.DataFrame(rows))
    foreseal.import_resolutions(ledger, pl.DataFrame(resolutions))
    return ledger


OPENS = "2020-01-01"


def number_panel(forecasts, outcomes, **asked):
    """An archive of number questions: name → a forecast or None on each, and their outcomes."""
    ledger = foreseal.init("numbers.ledger", origin="example.org/numbers", archive=True)
    for at, outcome in enumerate(outcomes):
        foreseal.question(ledger, f"q{at}", opens=OPENS, **{"type": "number", **asked})
        for name, own in forecasts.items():
            if own[at] is not None:
                foreseal.forecast(ledger, f"q{at}", name, own[at], made=OPENS)
        foreseal.resolve(ledger, f"q{at}", outcome, known="2020-01-02")
    return ledger
