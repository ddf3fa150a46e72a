"""What a verdict must say of hidden forecasts."""

from collections.abc import Iterator

from msgspec import structs

from foreseal.ledger.admission.hidden import revealed_at
from foreseal.ledger.history import History
from foreseal.schemas.entries import EntryKind
from foreseal.schemas.errors import plural
from foreseal.schemas.frozen.times import NEVER
from foreseal.schemas.results.verification import Claims
from foreseal.scoring.frozen.counting import Status
from foreseal.scoring.frozen.tournament import Tournament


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
