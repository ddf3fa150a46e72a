"""What this machine has worked out from logs before, under the SHA-256 of all that it rests on.

The cache is the user's own, and can be deleted at any moment. Whatever is missing, damaged or from
another release is worked out again. It never holds a text or an address.
"""

import hashlib
import os
import secrets
import time
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache, cached_property
from itertools import takewhile
from pathlib import Path

from xxhash import xxh3_128

from foreseal.ledger.storage import durable

MAX_BYTES = 2 << 30
# Less than this much of a log is quicker to read than to look up.
WORTH_KEEPING = 1 << 17
_CHECK_BYTES = 16
_LOADED = time.time()
_wanted = ContextVar("wanted", default=True)


@contextmanager
def afresh(fresh: bool = True) -> Iterator[None]:
    """Within the block, the cache is neither read nor written."""
    token = _wanted.set(_wanted.get() and not fresh)
    try:
        yield
    finally:
        _wanted.reset(token)


@cache
def release() -> bytes:
    """A hash of the code that reads a log, with which every key starts."""
    root = Path(__file__).absolute().parents[2]
    sources = sorted(path for name in ("ledger", "schemas") for path in (root / name).rglob("*.py"))
    with suppress(OSError):
        code = b"\0".join(map(Path.read_bytes, sources))
        if sources and all(path.stat().st_ctime <= _LOADED for path in sources):
            return hashlib.sha256(code).digest()
    # The sources are lost, or were upgraded under this process, so they are not what is running.
    return secrets.token_bytes()


def cache_folder() -> Path:
    """Where the cache is kept."""
    from platformdirs import user_cache_path

    return user_cache_path("foreseal", appauthor=False)


class Cache:
    """Values under names, for one reading of a source. It fails in silence: it only saves time."""

    def __init__(self, source: Path) -> None:
        self._source, self._wanted, self._grown = source, _wanted.get(), False

    @cached_property
    def _folder(self) -> Path | None:
        """None unless it is the user's alone, and so came with no snapshot or ledger."""
        if not self._wanted:
            return None
        # A user with no home folder gets a RuntimeError.
        with suppress(OSError, RuntimeError):
            (folder := cache_folder()).mkdir(durable.PRIVATE_FOLDER, parents=True, exist_ok=True)
            found = folder.stat()
            own = os.name != "posix" or (found.st_uid == os.getuid() and not found.st_mode & 0o077)
            if own and not folder.resolve().is_relative_to(self._source.resolve()):
                return folder
        return None

    @property
    def usable(self) -> bool:
        """Whether it may be used."""
        return self._folder is not None

    def names(self, start: str) -> Iterator[str]:
        """The names with this start that had values when it was first asked."""
        later = (self._names[at] for at in range(bisect_left(self._names, start), len(self._names)))
        return takewhile(lambda name: name.startswith(start), later)

    @cached_property
    def _names(self) -> list[str]:
        with suppress(OSError):
            return sorted(os.listdir(self._folder)) if self._folder else []  # noqa: PTH208
        return []

    def get(self, name: str) -> memoryview | None:
        """The value that was put under a name, if it is whole."""
        if self._folder:
            with suppress(OSError):
                data = memoryview((path := self._folder / name).read_bytes())
                if _check(name, value := data[_CHECK_BYTES:]) == data[:_CHECK_BYTES]:
                    os.utime(path)
                    return value
        return None

    def put(self, name: str, value: bytes) -> None:
        """Keeps a value. A reader checks it, so a write that is cut or mingled does no harm."""
        if self._folder:
            self._grown = True
            with suppress(OSError), (self._folder / name).open("wb") as file:
                file.writelines([_check(name, value), value])

    def trim(self) -> None:
        """Deletes what was used longest ago, until the rest is within the bound."""
        with suppress(OSError):
            files = [(f.stat(), f.path) for f in os.scandir(self._folder)] if self._grown else []
            room = MAX_BYTES
            for found, path in sorted(files, key=lambda file: -file[0].st_mtime_ns):
                # So that there are never too many to list.
                if (room := room - max(found.st_size, MAX_BYTES >> 15)) < 0:
                    Path(path).unlink(missing_ok=True)


def _check(name: str, value: bytes | memoryview) -> bytes:
    """It shows damage. No hash could show a forgery by someone who can write to the folder."""
    running = xxh3_128(f"{name}\n".encode())
    running.update(value)
    return running.digest()


class Reuse:
    """What one replay took from the cache, and under which keys later checks of it can be kept."""

    def __init__(self, cache: Cache) -> None:
        self.cache, self.events = cache, 0
        # For each block: the log's size after it, and a key for the log up to there.
        self.ends: list[tuple[int, str]] = []

    def passed(self, check: str) -> int:
        """How many of the log's first events have passed a check on this machine."""
        for size, key in reversed(self.ends):
            if self.cache.get(f"{key}-{check}") is not None:
                self.events = max(self.events, size)
                return size
        return 0

    def mark_passed(self, check: str) -> None:
        """Notes that the whole log has passed a check. Its last block may yet grow."""
        for _, key in self.ends[-2:]:
            self.cache.put(f"{key}-{check}", b"")

    def scores(self, root: bytes) -> memoryview | None:
        """The scores that were kept for the log with this root."""
        return self.cache.get(_scores_name(root))

    def keep_scores(self, root: bytes, scores: bytes) -> None:
        """Keeps the scores of the seal that ends the log with this root."""
        if self.scores(root) is None:
            self.cache.put(_scores_name(root), scores)
            self.cache.trim()


def _scores_name(root: bytes) -> str:
    return f"{hashlib.sha256(release() + root).hexdigest()}-scores"
