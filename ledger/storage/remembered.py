"""A block that was admitted without fault, as the cache keeps it."""

import hashlib
import re
import zlib
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import msgspec
import numpy as np
from msgspec import Struct, structs
from numpy.typing import NDArray

from foreseal.ledger.admission.admit import Admitted
from foreseal.ledger.log.hashing import Hashed
from foreseal.ledger.storage.blocks import Block
from foreseal.ledger.storage.cache import Cache
from foreseal.ledger.storage.openings import Piece
from foreseal.schemas.entries import Entries
from foreseal.schemas.frozen.events import Event


class Remembered(NamedTuple):
    """All that a block gives a replay. `recorded` is the log's time after it."""

    admitted: Admitted
    hashes: Hashed
    recorded: int


class _Column(Struct, array_like=True):
    """A column. One that rises by even steps, as most do, has only its first value in `data`."""

    dtype: str
    length: int
    step: int | None
    data: memoryview


class _Kept(Struct, array_like=True):
    columns: list[_Column]
    folded: list[tuple[int, Event]]
    texts: dict[str, int]
    hashes: tuple[bytes, bytes, bytes]
    recorded: int


_NAMED = re.compile(r"[0-9a-f]{64}-([0-9]+)-[0-9a-f]{8}")
_decoder = msgspec.msgpack.Decoder(_Kept)


def key_after(key: str, block: Block) -> str:
    """The key of a log that has gained a block. It covers every byte so far, and every cut."""
    # A digest runs from its part's start, so only the length says where in it the block starts.
    return hashlib.sha256(f"{key} {block.length} ".encode() + block.digest).hexdigest()


def cache_name(key: str, count: int, openings: Sequence[Piece]) -> str:
    """A block's name in the cache: by the log up to its end, its lines and its openings."""
    running = hashlib.sha256()
    for piece in openings:
        running.update(piece.lines)
    return f"{_start(key, count)}-{running.hexdigest()}"


def count_in(cache: Cache, key: str) -> int:
    """How many lines the last block of a log has, or 0 if the cache does not know that log."""
    found = filter(None, map(_NAMED.match, cache.names(key)))
    return next((int(m[1]) for m in found if m[0] == _start(key, int(m[1]))), 0)


def _start(key: str, count: int) -> str:
    """The start of a name. Its count is used before any value is read, so it has check digits."""
    return f"{key}-{count}-{zlib.crc32(f'{key}-{count}'.encode()):08x}"


def remember(cache: Cache, name: str, block: Remembered) -> None:
    """Keeps a block, unless an event in it has a number past 64 bits."""
    admitted = block.admitted
    columns = list(map(_packed, (admitted.committed, *structs.astuple(admitted.entries))))
    kept = _Kept(columns, admitted.folded, admitted.texts, block.hashes, block.recorded)
    with suppress(OverflowError):
        cache.put(name, msgspec.msgpack.encode(kept))


def recall(cache: Cache, name: str) -> Remembered | None:
    """The block that was kept under a name, if it is still there and whole."""
    if (data := cache.get(name)) is None:
        return None
    kept = _decoder.decode(data)
    committed, *columns = map(_unpacked, kept.columns)
    admitted = Admitted(Entries(*columns), kept.folded, kept.texts, {}, committed, {})
    return Remembered(admitted, Hashed(*kept.hashes), kept.recorded)


def _packed(column: NDArray[Any]) -> _Column:
    steps = np.diff(column) if column.dtype.kind != "f" else column[:0]
    even = len(steps) and (steps == steps[0]).all() and (column.dtype != bool or not steps[0])
    data = np.ascontiguousarray(column[:1] if even else column).view(np.uint8).data
    return _Column(column.dtype.str, len(column), int(steps[0]) if even else None, data)


def _unpacked(column: _Column) -> NDArray[Any]:
    values: NDArray[Any] = np.frombuffer(column.data, column.dtype)
    if column.step:
        start = int(values[0])
        stop = start + column.step * column.length
        return np.arange(start, stop, column.step, dtype=values.dtype)
    return values if column.step is None else np.ndarray(column.length, values.dtype, values, 0, 0)
