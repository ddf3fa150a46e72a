"""Notices when an address that looks new belongs to a pseudonym whose alias is gone.

An erasure removes an alias, and a ledger restored from a snapshot has none. Next week's export
would then enter the same person, and all their forecasts, a second time.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from foreseal.intake.names import PSEUDONYM
from foreseal.ledger.prepare.draft import Draft
from foreseal.ledger.storage.indexes import Streams
from foreseal.schemas.arrays import Ints
from foreseal.schemas.frozen.times import NOT_A_TIME

_CAUSE = (
    "this address repeats every forecast of {}, whose alias was erased or not restored; remove its "
    "rows, or restore the aliases from a backup, or if it is someone else, define them first with "
    "`foreseal forecaster`"
)


def returning_rows(
    draft: Draft,
    known: Streams,
    new_addresses: list[int],
    offered: tuple[Ints, Ints, Ints, NDArray[np.uint64]],
) -> Iterator[tuple[int, str]]:
    """The rows of each new address that repeats all that such a pseudonym has in `known`.

    `offered` is the forecaster, question, time and fingerprint of each row.
    """
    if not new_addresses:
        return
    names, aliased = list(draft.state.forecasters), {name for _, name in draft.store.aliases()}
    orphans = [
        n for n, name in enumerate(names) if PSEUDONYM.fullmatch(name) and name not in aliased
    ]
    theirs = known[np.isin(known["forecaster"], orphans)]
    if not len(theirs):
        return
    times = np.where(theirs["untimed"], NOT_A_TIME, theirs["made"])
    columns = theirs["forecaster"], theirs["question"], times, theirs["print"]
    entries = set(zip(*(column.tolist() for column in columns), strict=True))
    sizes, holders = Counter(entry[0] for entry in entries), defaultdict(list)
    for orphan, *entry in entries:
        holders[*entry].append(orphan)

    rows = np.flatnonzero(np.isin(offered[0], new_addresses))
    given = set(zip(*(column[rows].tolist() for column in offered), strict=True))
    shared = Counter(
        (who, orphan) for who, *entry in given for orphan in holders.get((*entry,), ())
    )
    twins = {who: names[orphan] for (who, orphan), n in shared.items() if n == sizes[orphan]}
    for row, who in zip(rows.tolist(), offered[0][rows].tolist(), strict=True):
        if who in twins:
            yield row, _CAUSE.format(twins[who])
