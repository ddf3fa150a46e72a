"""An invented contest, and what tests do on the entrant's page."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

import foreseal

SEND, UPDATE, IN = "Send my forecast", "Update my forecast", "Your forecast is in"


def new_contest(name, **rules):
    ledger = foreseal.init(f"{name}.ledger", origin=f"example.org/{name}", **rules)
    now = datetime.now(UTC)
    for days, (id, how) in enumerate(
        {
            "rain": {"title": "Will it rain?", "criteria": "By the harbour gauge.\nAny amount."},
            "mayor": {"options": ["Crus", "Dahl", "Other"]},
            "seats": {"range": (180, 260), "unit": "seats"},
            "count": {"type": "date"},
            "margin": {"edges": [0, 5], "unit": "%"},
        }.items(),
        2,
    ):
        foreseal.question(ledger, id, opens=now, closes=now + timedelta(days, hours=1), **how)
    return ledger


def entries(ledger):
    """Each entry's question and values, from a log that passes `verify`."""
    found = foreseal.verify(ledger.path)
    assert found.status == "verified", found.problems
    indexes = foreseal.load(ledger).entries.index.tolist()
    events = [foreseal.receipt(ledger, index).event for index in indexes]
    assert all(event.signature for event in events)
    return [
        (e.question, [p / 1e7 for p in e.ppb] or [q / 10 ** (e.decimals or 0) for q in e.quantiles])
        for e in events
    ]


def forecast(visitor, question, typed, press=SEND, then=IN):
    visitor.turn_to(question)
    for label, text in typed.items():
        visitor.type(label, text)
    return visitor.press(press, then)


def downloaded(visitor, words):
    with visitor.page.expect_download() as download:
        visitor.press(words)
    return Path(download.value.path())
