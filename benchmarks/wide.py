"""Every reading and writing command on ledgers of unusual shapes, each at two sizes.

    python benchmarks/wide.py [SHAPE...]

Each cell is seconds at full size, and how many times longer that is than at a tenth of it. Above
10 would mean that something grows faster than its job. All ledgers are invented.
"""

import sys
import time

import polars as pl
from common import Shape, foreseal, import_afresh, scratch, write_tournament

import foreseal as api

LEDGER = "big.ledger"


def imported(shape):
    write_tournament(shape)
    return import_afresh(LEDGER).seconds


def repeated(times, call):
    """Seconds for so many API calls on one open ledger."""
    ledger, start = api.Ledger(LEDGER), time.perf_counter()
    for number in range(times):
        call(ledger, number)
    return time.perf_counter() - start


def single_commits(n):
    imported(Shape(100, 500, 10))

    def forecast(ledger, i):
        made = f"2024-02-01T00:00:00.{i:06}"
        api.forecast(ledger, f"q{i % 500}", f"user{i % 997}", i % 99 / 100, made=made)

    return repeated(100_000 // n, forecast)


def corrections(n):
    imported(Shape(100_000 // n))

    def correct(ledger, i):
        if i % 2:
            api.exclude(ledger, event=6000 + i // 2, reason="invented")
        else:
            api.correct_question(ledger, f"q{i % 500}", weight=i + 2, reason="invented")

    return repeated(10_000 // n, correct)


def seals(n):
    imported(Shape(20_000))
    return repeated(100 // n, lambda ledger, i: api.seal(ledger, f"s{i}"))


def answers(n):
    imported(Shape(1000, 500, 10))
    rows = [(f"q{i % 500}", f"model{i // 500}") for i in range(20_000 // n)]
    pairs = pl.DataFrame(rows, ["question", "forecaster"], orient="row")
    text = pl.format(
        "{} says of {}. {}", "forecaster", "question", pl.lit("Invented words. " * 400)
    )
    return rated(pairs, made=pl.lit("2024-02-01"), text=text)


def rated(keys, **answer):
    """Seconds to import an answer and a rating for each row."""
    keys.with_columns(**answer).write_csv("answers.csv")
    axes = dict.fromkeys(["specificity", "grounding", "calibration"], pl.int_range(pl.len()) % 101)
    keys.with_columns(judge=pl.lit("invented"), **axes).write_csv("ratings.csv")
    return sum(foreseal("import", k, LEDGER, f"{k}.csv").seconds for k in ("answers", "ratings"))


def rounds(n):
    """Ten models answer 500 questions in each round, with a stated call, and are rated."""
    imported(Shape(1000, 500, 10))
    rows = [(f"q{i % 500}", f"model{i // 500 % 10}", i // 5000) for i in range(100_000 // n)]
    keys = pl.DataFrame(rows, ["question", "forecaster", "round"], orient="row")
    text = pl.format("Invented words.\nFORECAST: Yes = {}%", pl.int_range(pl.len()) % 99 + 1)
    made = pl.date(2024, 2, pl.col("round") + 1)
    return rated(keys, made=made, text=text)


def names(n):
    write_tournament(Shape(300_000 // n, 100, 50_000 // n))
    named = pl.format("Invented {}", "forecaster")
    pl.read_csv("forecasts.csv").with_columns(forecaster_name=named).write_csv("forecasts.csv")
    return import_afresh(LEDGER).seconds


# Each fills big.ledger at 1/n of its full size, and gives the seconds that took.
SHAPES = {
    "thin": lambda n: imported(Shape(60_000 // n, 15_000 // n, 2, 1000)),
    "crowded": lambda n: imported(Shape(300_000 // n, 1, 100_000 // n)),
    "options": lambda n: imported(Shape(50_000 // n, 50, 1000, options=50)),
    "commits": single_commits,
    "corrections": corrections,
    "seals": seals,
    "answers": answers,
    "rounds": rounds,
    "names": names,
}
SNAPSHOT = "snapshots/final"
COMMANDS = {
    "import resolutions": ("import", "resolutions", LEDGER, "resolutions.csv"),
    "forecast": ("forecast", LEDGER, "q0", "user1", "{}=1", "--made", "2024-03-01", "--late"),
    "correct": ("correct", "question", LEDGER, "q0", "--weight", "7", "--reason", "invented"),
    "seal": ("seal", LEDGER, "final"),
    "verify": ("verify", SNAPSHOT, "--fresh"),
    "score": ("score", SNAPSHOT),
    "rescore": ("rescore", SNAPSHOT, "final"),
    "standing": ("standing", SNAPSHOT, "q0"),
    "explain": ("explain", SNAPSHOT, "q0", "user1"),
    "log": ("log", SNAPSHOT),
    "calibration": ("calibration", SNAPSHOT),
    "uncertainty": ("uncertainty", SNAPSHOT),
    "compare": ("compare", SNAPSHOT, "user0", "user1"),
    "receipt": ("receipt", LEDGER, "50"),
    "export": ("export", SNAPSHOT, "--out", "tables", "--format", "parquet"),
    "site": ("site", SNAPSHOT, "--out", "site"),
    "backup": ("backup", LEDGER, "copy.ledger"),
    "restore": ("restore", "restored.ledger", "--from", SNAPSHOT),
}


def measure(shape, n):
    with scratch():
        seconds = {"recording it": SHAPES[shape](n)}
        first = "o0" if shape == "options" else "Yes"
        for name in ("user0", "user1"):
            api.forecast(LEDGER, "q0", name, {first: 1}, made="2024-01-02", late=True)
        for name, words in COMMANDS.items():
            seconds[name] = foreseal(*(word.format(first) for word in words)).seconds
        return seconds


columns = {shape: (measure(shape, 1), measure(shape, 10)) for shape in sys.argv[1:] or SHAPES}
print(f"| | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
for job in ("recording it", *COMMANDS):
    cells = (f"{full[job]:.1f} ({full[job] / tenth[job]:.1f}×)" for full, tenth in columns.values())
    print(f"| {job} | {' | '.join(cells)} |")
