"""An entrant's typed values and files as entries, checked as the organiser's would be."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from msgspec import structs

from foreseal.intake.given import GivenForecasts
from foreseal.intake.review import Review
from foreseal.ledger.admission.admit import refold
from foreseal.ledger.admission.entries import quantile_shapes
from foreseal.ledger.prepare import screening
from foreseal.ledger.prepare.forecasts import as_spelt
from foreseal.schemas.entries import EntryKind
from foreseal.schemas.errors import Invalid
from foreseal.schemas.frozen.events import Event, Genesis
from foreseal.schemas.frozen.fields import CERTAIN
from foreseal.schemas.messages import MAX_RATIONALE
from foreseal.schemas.state import State


class Said(NamedTuple):
    """All that an entry says. One without values is a withdrawal."""

    question: str
    ppb: tuple[int, ...]
    quantiles: tuple[int, ...]
    decimals: int | None
    rationale: str | None


def questions_from(genesis: Genesis, versions: Iterable[Sequence[Event]]) -> State:
    """A state with the questions that some lines define and correct, as replay would read them."""
    events = [genesis, *(event for lines in versions for event in lines)]
    state, faults = refold(list(enumerate(events)), len(events))
    if faults:
        raise Invalid(f"The server sent a question that cannot be: {faults[min(faults)]}.")
    return state


def checked_entries(
    state: State, given: GivenForecasts, review: Review, now: int, policy: screening.Policy
) -> list[Said]:
    """What each row says, if all are sound. Any time that a row gives is passed over."""
    given = structs.replace(given, made=np.full(len(given.made), now))
    for row, cause in screening.faults(state, now, given, policy):
        review.reject(row, cause)
    for row, text in given.rationales.items():
        if len(text) > MAX_RATIONALE:
            review.reject(row, f"a rationale has at most {MAX_RATIONALE:,} characters", "too-large")
    for row in np.flatnonzero(given.forecaster != given.forecaster[:1]).tolist():
        review.reject(
            row, "this is another forecaster's row; choose your own with --where", "conflict"
        )
    for row in np.setdiff1d(
        np.arange(len(given.made)), np.unique(given.question, True)[1]
    ).tolist():
        review.reject(
            row, "an earlier row is on this question too; keep the one that you mean", "conflict"
        )
    review.conclude()
    if not len(given.made):
        return []
    ids, levels = list(state.questions), quantile_shapes(state)[given.question, 0]
    rows = zip(*as_spelt(given.offsets, given.cells, levels > 0), strict=True)
    return [
        Said(ids[given.question[at]], _whole(ppb), quantiles, decimals, given.rationales.get(at))
        if given.kind[at] == EntryKind.forecast
        else Said(ids[given.question[at]], (), (), None, None)
        for at, (ppb, quantiles, decimals) in enumerate(rows)
    ]


def _whole(ppb: tuple[int, ...]) -> tuple[int, ...]:
    """Probabilities scaled to add up to 1, as scoring would scale them."""
    total = sum(ppb)
    return tuple(round(share * CERTAIN / total) for share in ppb)
