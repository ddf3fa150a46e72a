"""Remembers where each row of an import came from."""

import numpy as np
from msgspec import Struct, structs

from foreseal.intake.files.sheet import Numbering
from foreseal.schemas.arrays import Ints, Mask


class Origin(Struct, frozen=True):
    numbering: Numbering
    header: list[str]
    workbook: bool
    separator: str


class Places(Struct, frozen=True):
    """File i has the rows from starts[i] to starts[i + 1]."""

    origins: list[Origin]
    starts: Ints
    # Each row's position in its sheet, and in a wide file its column's.
    position: Ints
    column: Ints | None

    def __len__(self) -> int:
        return len(self.position)

    def files(self, rows: list[int]) -> list[int]:
        return list((np.searchsorted(self.starts, rows, "right") - 1).tolist())

    def of(self, rows: list[int]) -> list[str]:
        origins = [self.origins[file] for file in self.files(rows)]
        positions = self.position[rows].tolist()
        places = [o.numbering.place(at) for o, at in zip(origins, positions, strict=True)]
        if self.column is None:
            return places
        cells = zip(places, origins, self.column[rows].tolist(), strict=True)
        return [f"{place}, column {origin.header[at][:40]!r}" for place, origin, at in cells]

    def only(self, keep: Mask) -> "Places":
        return structs.replace(
            self,
            starts=np.searchsorted(np.flatnonzero(keep), self.starts),
            position=self.position[keep],
            column=None if self.column is None else self.column[keep],
        )
