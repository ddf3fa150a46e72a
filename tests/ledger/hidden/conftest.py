import pytest

import foreseal
from support import day


@pytest.fixture
def contest(clock):
    """On day 3 of a ledger that hides: `early` is resolved, and `late` is open until day 9."""
    ledger = foreseal.init("cup.ledger", origin="example.org/cup", clock=clock)
    foreseal.question(ledger, "early", opens=day(1), closes=day(2))
    foreseal.question(ledger, "late", opens=day(1), closes=day(9))
    clock.to(1, 9)
    for name, yes in [("ada", 0.9), ("ben", 0.4), ("cy", 0.2)]:
        foreseal.forecast(ledger, "early", name, yes)
        foreseal.forecast(ledger, "late", name, 1 - yes, rationale=f"{name} has a hunch")
    clock.to(3)
    foreseal.resolve(ledger, "early", "Yes", known=day(2))
    return ledger
