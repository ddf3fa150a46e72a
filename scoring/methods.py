"""The table of scoring methods. A seal names one, and is recomputed by it for ever.

To change a figure, give the old method its `fault`, and add one that replaces only that step.
"""

from msgspec.structs import replace

from foreseal.schemas.errors import Refused
from foreseal.scoring.frozen.figures import MEASURES
from foreseal.scoring.frozen.numbers import numbers_board
from foreseal.scoring.frozen.reasoning import reasoning_board
from foreseal.scoring.frozen.tournament import Fault, ScoringMethod
from foreseal.scoring.frozen.winners import with_last_calls, with_named_winners

_FIRST = ScoringMethod(
    number=1,
    measures=MEASURES,
    reasoning_board=reasoning_board,
    numbers_board=numbers_board,
    with_calls=with_named_winners,
    fault=Fault(
        "winner accuracy leaves out the races that an answer refuses or does not call, and can "
        "pass over the winner that it names",
        may_show=lambda record: bool(record.state.judging.answers),
    ),
)
_SECOND = replace(_FIRST, number=2, with_calls=with_last_calls, fault=None)

METHODS = {method.number: method for method in [_FIRST, _SECOND]}
LATEST_METHOD = max(METHODS)


def method_numbered(number: int | None) -> ScoringMethod:
    """The method with a number. A ledger that has none yet takes the latest."""
    if number is not None and number not in METHODS:
        raise Refused(f"Scoring method {number} needs a newer Foreseal.", code="newer-format")
    return METHODS[LATEST_METHOD if number is None else number]
