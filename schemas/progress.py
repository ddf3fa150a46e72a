"""Lets long work say how far it is, without knowing who listens."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

# (what is being done, how much is done, how much there is)
Listener = Callable[[str, int, int], None]

_listener: ContextVar[Listener | None] = ContextVar("progress", default=None)


@contextmanager
def on_progress(listener: Listener) -> Iterator[None]:
    """Calls `listener(task, done, total)` as work inside the block advances."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def advance(task: str, done: int, total: int) -> None:
    """Tells the listener, if there is one, how far a task is."""
    if listener := _listener.get():
        listener(task, done, total)
