"""Hashes a long stream of lines on a second core, while the caller decodes them.

The helper is a plain subprocess that runs `hashing.py`. Unlike multiprocessing, it does not import
the caller's script again, so it needs no `__main__` guard and works from a notebook. The lines
reach it through a pipe, so the bytes that are hashed are the bytes that were decoded.
"""

import os
import subprocess
import sys
from collections import deque
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Self

from foreseal.ledger.log import hashing
from foreseal.ledger.log.hashing import LENGTH_BYTES, Pages, frame, split_hashes
from foreseal.schemas.errors import ForesealError

# Below this many bytes, hashing takes less time than starting a helper.
WORTH_A_HELPER = 2 << 20
# How many blocks may wait for the helper. It bounds memory, and lets the caller run ahead.
BACKLOG = 48


class Hasher:
    """`Pages`, with the work moved to a helper once there is enough of it."""

    def __init__(self, tail: Iterable[bytes] = ()) -> None:
        self._pages = Pages(tail)
        self._seen = 0
        self._helper: subprocess.Popen[bytes] | None = None
        self._feeder = ThreadPoolExecutor(1)
        self._waiting: deque[Future[None]] = deque()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._helper:
            self._helper.kill()
        self._feeder.shutdown(cancel_futures=True)
        if self._helper:
            with suppress(OSError), self._helper:
                pass

    def add(self, lines: bytes) -> None:
        """Takes the log's next lines."""
        if self._seen <= WORTH_A_HELPER < self._seen + len(lines):
            self._helper = _start_helper()
            if self._helper:
                self._queue(b"".join(self._pages.tail))
        self._seen += len(lines)
        if self._helper:
            self._queue(lines)
        else:
            self._pages.add(lines)

    def finish(self) -> Pages:
        """Waits for the hashes. No lines may be added afterwards."""
        if self._helper:
            self._feeder.shutdown()
            reply, _ = self._helper.communicate()
            if self._helper.returncode or not reply:
                raise ForesealError("The process that hashes the log was stopped. Try again.")
            split = LENGTH_BYTES + int.from_bytes(reply[:LENGTH_BYTES])
            self._pages.roots += split_hashes(reply[LENGTH_BYTES:split])
            self._pages.tail = split_hashes(reply[split:])
            self._helper = None
        return self._pages

    def _queue(self, payload: bytes) -> None:
        self._waiting.append(self._feeder.submit(self._send, payload))
        if len(self._waiting) > BACKLOG:
            self._waiting.popleft().result()

    def _send(self, payload: bytes) -> None:
        assert self._helper and self._helper.stdin
        # A helper that has died shows in `finish`, by its exit status.
        with suppress(OSError):
            self._helper.stdin.writelines([frame(payload), payload])


def _start_helper() -> "subprocess.Popen[bytes] | None":
    """None where there is no second core, or no interpreter to run."""
    if (os.cpu_count() or 1) < 2 or not sys.executable or getattr(sys, "frozen", False):
        return None
    try:
        return subprocess.Popen(
            [sys.executable, "-I", "-S", hashing.__file__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            pipesize=1 << 20,
        )
    except OSError:
        return None
