import pytest

import foreseal
from support import day


@pytest.fixture
def numbers(ledger, clock):
    """A question of each kind after `q`, and a Yes/No one after those. All but `q` resolve."""
    asked = {
        "seats": {"range": (180, 260), "unit": "seats"},
        "when": {"type": "date"},
        "cases": {"scale": "log", "levels": [0.25, 0.5, 0.75]},
        "swing": {"levels": [0.5], "unit": "%"},
        "share": {"edges": [0, 40, 50], "range": (0, None)},
        "last": {},
    }
    for question, how in asked.items():
        foreseal.question(ledger, question, opens=day(1), **how)
    for number, question, name, said in [
        (1, "seats", "ada", [210, 224, 241]),
        (1, "seats", "ben", [190, 200, 300]),
        (1, "when", "ada", ["2026-03-02", "2026-03-04", "2026-03-09T18:00"]),
        (1, "cases", "ada", [0, 9, 99]),
        (1, "cases", "ben", [3, 999, 9999]),
        (1, "swing", "ada", [-2.25]),
        (1, "share", "ada", [0.2, 0.5, 0.3]),
        (2, "share", "ben", [0.6, 0.4, 0]),
        (2, "last", "ada", 0.7),
    ]:
        clock.to(number, 9)
        foreseal.forecast(ledger, question, name, said)
    clock.to(3, 9)
    foreseal.withdraw(ledger, "cases", "ben")
    clock.to(5, 9)
    for question, outcome in zip(asked, [229, "2026-03-05", 99, -3.5, 44, "Yes"], strict=True):
        foreseal.resolve(ledger, question, outcome, known=day(5))
    return ledger
