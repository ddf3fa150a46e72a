"""Work on whole columns. Anything that needs Python is done once for each distinct value."""

from collections.abc import Callable

import numpy as np
import polars as pl

from foreseal.intake.files.kinds import NOTHING
from foreseal.schemas.arrays import Ints


def distinct(cells: pl.Series) -> tuple[Ints, list[str]]:
    """Each cell's position among the distinct texts, and those in order of first appearance."""
    cells = cells.fill_null("")
    texts = cells.unique(maintain_order=True)
    return cells.cast(pl.Enum(texts)).to_physical().to_numpy().astype(np.int32), texts.to_list()


def recoded(cells: pl.Series, meaning: Callable[[str], object]) -> pl.Series:
    codes, texts = distinct(cells)
    return pl.Series(list(map(meaning, texts))).gather(codes)


def is_nothing(cells: pl.Series) -> pl.Series:
    return cells.str.strip_chars().str.to_lowercase().is_in(NOTHING).fill_null(True)


def grouped(*keys: Ints | pl.Series) -> tuple[Ints, Ints]:
    """Numbers the groups of rows that agree in every key, in order. Also gives their first rows."""
    frame = pl.DataFrame({str(at): key for at, key in enumerate(keys)})
    leader = frame.with_row_index().select(pl.col("index").min().over(frame.columns))[:, 0]
    leads = leader.to_numpy() == np.arange(len(frame))
    return (np.cumsum(leads, dtype=np.int32) - 1)[leader.to_numpy()], np.flatnonzero(leads)
