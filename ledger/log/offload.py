"""Runs pure functions on the machine's other cores, once there is enough work for that.

A helper is a plain subprocess. Unlike multiprocessing, it does not import the caller's script
again, so it needs no `__main__` guard and works from a notebook. Its input comes through a pipe, so
it works on the very bytes that the caller read.
"""

import gc
import os
import pickle
import sys
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from importlib import import_module
from typing import Any, Generic, Self, TypeVar

from foreseal.ledger.log.hashing import HASH_BYTES, Hashed, Pages, hashed
from foreseal.schemas.machine import CORES, keep_freed_memory

Result = TypeVar("Result")
# Each time that the caller has done this many bytes itself, one more helper starts.
WORTH_A_HELPER = 3 << 20


class Helpers(Generic[Result]):
    """Shares the calls of one function. The caller makes those for which no helper has room."""

    def __init__(self, function: Callable[..., Result], most: int, backlog: int) -> None:
        """It starts up to `most` helpers. `backlog` is how many calls may wait for each."""
        self._function, self._most, self._backlog = function, most, backlog
        self._helpers: list[_Helper] = []
        self._alone = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for helper in self._helpers:
            helper.close()

    def call(self, lines: bytes, *more: object) -> Future[Result]:
        """The function's result for some lines, and any further arguments."""
        free = (helper for helper in self._helpers if helper.ready and helper.load < self._backlog)
        if helper := min(free, key=lambda helper: helper.load, default=None):
            return helper.call(lines, more)
        self._alone += len(lines)
        frozen = getattr(sys, "frozen", False) or not sys.executable
        if self._alone > WORTH_A_HELPER and len(self._helpers) < self._most and not frozen:
            self._alone = 0
            with suppress(OSError):
                self._helpers.append(_Helper(self._function))
        done = Future[Result]()
        done.set_result(self._function(lines, *more))
        return done


class _Helper:
    """One thread feeds the process and another empties it, so it never waits for its caller."""

    def __init__(self, function: Callable[..., Any]) -> None:
        import subprocess

        self._function, self._calls = function, deque[Future[Any]]()
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, function.__module__, function.__name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            pipesize=1 << 20,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        )
        self._feeder, self._emptier = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
        self._started = self._emptier.submit(_receive, self._process.stdout)

    @property
    def ready(self) -> bool:
        return self._started.done() and not self._started.exception()

    @property
    def load(self) -> int:
        while self._calls and self._calls[0].done():
            self._calls.popleft()
        return len(self._calls)

    def call(self, lines: bytes, more: tuple[object, ...]) -> Future[Any]:
        # Pickling the lines would only copy them.
        self._feeder.submit(_send, self._process.stdin, lines, pickle.dumps(more))
        self._calls.append(self._emptier.submit(self._result, (lines, *more)))
        return self._calls[-1]

    def close(self) -> None:
        self._process.kill()
        for thread in (self._feeder, self._emptier):
            thread.shutdown(cancel_futures=True)
        with suppress(OSError), self._process:
            pass

    def _result(self, arguments: tuple[object, ...]) -> Any:
        try:
            return pickle.loads(_receive(self._process.stdout))
        except (EOFError, pickle.UnpicklingError):
            # The process has ended. If the function itself failed there, it does so again here.
            return self._function(*arguments)


def _send(pipe: Any, *messages: bytes) -> None:
    for message in messages:
        pipe.writelines([len(message).to_bytes(8), message])
    pipe.flush()


def _receive(pipe: Any) -> bytes:
    if len(length := pipe.read(8)) < 8:
        raise EOFError
    return bytes(pipe.read(int.from_bytes(length)))


class Hasher(Helpers[Hashed]):
    """`Pages` for a stream of lines that is being written, hashed beside the writer."""

    def __init__(self, tail: Iterable[bytes] = ()) -> None:
        super().__init__(hashed, min(CORES - 1, 1), backlog=256)
        self._size = len(leaves := b"".join(tail)) // HASH_BYTES
        self._pages, self._waiting = Pages([leaves]), deque[Future[Hashed]]()

    def add(self, lines: bytes) -> None:
        """Takes the log's next lines."""
        self._waiting.append(self.call(lines, self._size))
        self._size += lines.count(b"\n")

    def finish(self) -> Pages:
        """Waits for the hashes."""
        while self._waiting:
            self._pages.add(self._waiting.popleft().result())
        return self._pages


def _serve(module: str, name: str) -> None:
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    if hasattr(os, "nice"):
        # The caller is the slower of the two, so its other threads should interrupt this one.
        os.nice(5)
    function = getattr(import_module(module), name)
    gc.set_threshold(200_000)
    keep_freed_memory()
    _send(sys.stdout.buffer, b"")
    while True:
        lines, more = _receive(sys.stdin.buffer), pickle.loads(_receive(sys.stdin.buffer))
        _send(sys.stdout.buffer, pickle.dumps(function(lines, *more), pickle.HIGHEST_PROTOCOL))


if __name__ == "__main__":
    _serve(*sys.argv[1:])
