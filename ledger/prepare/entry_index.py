"""Each forecaster's entries, held in memory for a server that looks them up all day."""

from typing import NamedTuple

import numpy as np

from foreseal.ledger.prepare.draft import Stored
from foreseal.schemas.arrays import stable_order
from foreseal.schemas.state import State


class EntryIndex:
    """The `streams` index by forecaster. One thread adds to it, while any number read."""

    class Row(NamedTuple):
        """An entry. Rows are in log order, in which a signed entry's `made` rises."""

        index: int  # type: ignore[assignment]
        made: int
        effective: int

    def __init__(self, stored: Stored, state: State) -> None:
        streams = stored.streams(range(len(state.questions)))
        self._streams = streams.take(stable_order(streams["forecaster"]))
        everyone = np.arange(len(state.forecasters) + 1)
        self._starts: list[int] = np.searchsorted(self._streams["forecaster"], everyone).tolist()
        self._met: dict[int, dict[int, list[EntryIndex.Row]]] = {}

    def by(self, forecaster: int) -> dict[int, list[Row]]:
        """A forecaster's entries by question. Both are known by their numbers."""
        if (own := self._met.get(forecaster)) is not None:
            return own
        own, bounds = {}, self._starts[forecaster : forecaster + 2]
        rows = self._streams[slice(*bounds)].tolist() if len(bounds) == 2 else ()
        for question, _, index, _, made, effective, _ in rows:
            own.setdefault(question, []).append(self.Row(index, made, effective))
        return self._met.setdefault(forecaster, own)
