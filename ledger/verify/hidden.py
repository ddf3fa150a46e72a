"""What a verdict must say of hidden forecasts."""

from collections.abc import Iterator

import numpy as np
from msgspec import structs

from foreseal.ledger.admission.hidden import revealed_at
from foreseal.ledger.history import History, lacking
from foreseal.ledger.replay import NO_OPENING
from foreseal.ledger.storage.decoding import MAX_FAULTS
from foreseal.schemas.entries import EntryKind
from foreseal.schemas.errors import plural
from foreseal.schemas.frozen.times import NEVER
from foreseal.schemas.results.verification import Claims
from foreseal.scoring.frozen.counting import Status
from foreseal.scoring.frozen.tournament import Tournament


def lost_openings(history: History) -> list[tuple[str, str]]:
    """The cause and place of each opening that a ledger's last seal showed, and that it lacks.

    Replay passes over these, so that `restore` can bring them back.
    """
    if not (history.state.seals and history.entries.hidden.any()):
        return []
    seal = max(index for index, _ in history.state.seals.values())
    lost = lacking(history.refolded(seal + 1)[0], history.entries.before(seal), seal)
    lost = np.intersect1d(lost, lacking(history.state, history.entries, seal))
    return [(NO_OPENING, history.source.place(index)) for index in lost[:MAX_FAULTS].tolist()]


def with_hidden(claims: Claims, history: History, tournament: Tournament) -> Claims:
    """The claims, with their counts of hidden forecasts."""
    if not len(history.committed):
        return claims
    counting = tournament.counting
    entries, revealed = counting.entries, revealed_at(history.state)[counting.entries.question]
    dropped = entries.hidden & (revealed < NEVER) & (counting.status == Status.excluded)
    scored = counting.counts & tournament.questions.resolved[entries.question]
    return structs.replace(
        claims,
        hidden=int((entries.hidden & ~dropped).sum()),
        excluded_unopened=int(dropped.sum()),
        after_revealed=int(
            (scored & (entries.kind == EntryKind.forecast) & (entries.index > revealed)).sum()
        ),
    )


def unopened(claims: Claims) -> Iterator[str]:
    """What hiding leaves unproved."""
    if claims.hidden:
        yield f"The values of {plural(claims.hidden, 'forecast')}, hidden until the close."
    if claims.excluded_unopened:
        yield f"What {plural(claims.excluded_unopened, 'forecast')} said: excluded unopened."
    if claims.after_revealed:
        yield (
            f"That {plural(claims.after_revealed, 'scored forecast')} owed nothing to the others "
            "on the question, which a seal had already revealed."
        )
