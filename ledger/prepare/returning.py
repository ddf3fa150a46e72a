"""Finds the rows of people whose alias is gone, in an export that still lists them."""

from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np

from foreseal.intake.names import PSEUDONYM
from foreseal.ledger.prepare.draft import Draft
from foreseal.ledger.prepare.duplicates import Offered
from foreseal.schemas.arrays import Mask
from foreseal.schemas.entries import UNOPENED, Streams

_CAUSE = (
    "this address repeats the forecasts of {}, whose alias was erased or not restored; remove its "
    "rows, or restore the aliases from a backup, or if it is someone else, define them first with "
    "`foreseal forecaster`"
)


def returning_rows(
    draft: Draft, known: Streams, new_addresses: list[int], offered: Offered
) -> Iterator[tuple[int, str]]:
    """The rows of each new address that repeats a pseudonym with neither alias nor erasure mark.

    A ledger restored from a snapshot has neither, and nor has an erasure by release 0.1.0. Next
    week's export would then enter the same person, and their forecasts, a second time.
    """
    if not new_addresses:
        return
    names, aliased = list(draft.state.forecasters), {name for _, name in draft.stored.aliases()}
    lost = (n for n, name in enumerate(names) if PSEUDONYM.fullmatch(name) and name not in aliased)
    orphans = [number for number in lost if not draft.was_erased(names[number])]
    theirs = known[np.isin(known["forecaster"], orphans)]
    if not len(theirs):
        return
    entries = set(zip(*(column.tolist() for column in Offered.of(theirs)), strict=True))
    sizes, holders = Counter(entry[1] for entry in entries), defaultdict(list)
    for question, orphan, *said in entries:
        holders[question, *said].append(orphan)

    rows = np.flatnonzero(np.isin(offered.forecaster, new_addresses))
    given = set(zip(*(column[rows].tolist() for column in offered), strict=True))
    # An entry whose opening the file lacks could have said anything.
    shared = Counter(
        (who, orphan)
        for q, who, made, said in given
        for values in {said, said and UNOPENED}
        for orphan in holders.get((q, made, values), ())
    )
    sizes.update(who for _, who, *_ in given)
    erased = draft.state.erased_forecasters
    twins = {
        who: names[orphan]
        for (who, orphan), n in shared.items()
        if n == min(sizes[who], sizes[orphan]) or names[orphan] in erased
    }
    for row, who in zip(rows.tolist(), offered.forecaster[rows].tolist(), strict=True):
        if who in twins:
            yield row, _CAUSE.format(twins[who])


def rows_from_before(draft: Draft, known: Streams, rejoined: list[int], offered: Offered) -> Mask:
    """Which rows of people who have rejoined are entries that an erased forecaster already has."""
    rows = np.flatnonzero(np.isin(offered.forecaster, rejoined))
    found = np.zeros(len(offered.made), bool)
    if len(rows):
        erased = [
            draft.state.forecaster_ids.numbers[name] for name in draft.state.erased_forecasters
        ]
        theirs = Offered.of(known[np.isin(known["forecaster"], erased)])
        had = set(zip(theirs.question, theirs.made, theirs.fingerprint, strict=True))
        found[rows] = [
            any((offered.question[r], offered.made[r], said) in had for said in (own, UNOPENED))
            for r, own in zip(rows, offered.fingerprint[rows], strict=True)
        ]
    return found
