"""Who signs their own entries, and whose key was replaced."""

from itertools import pairwise

from foreseal.ledger.history import History
from foreseal.schemas.frozen.events import Enrolment

Enrolments = dict[str, list[tuple[int, Enrolment]]]


def enrolments_of(history: History) -> Enrolments:
    """Each entrant's enrolments in order, with their indexes."""
    found: Enrolments = {}
    for index, event in history.folded:
        if isinstance(event, Enrolment):
            found.setdefault(event.forecaster, []).append((index, event))
    return found


def replacements(enrolments: Enrolments) -> list[tuple[int, Enrolment, Enrolment]]:
    """In log order, the index of each enrolment that replaced a key, the one before, and itself."""
    pairs = (pair for own in enrolments.values() for pair in pairwise(own))
    return sorted((index, before, after) for (_, before), (index, after) in pairs)
