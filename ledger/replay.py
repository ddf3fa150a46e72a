"""Replay: read a log, check it against its signed checkpoint, and fold it into a history."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from enum import IntEnum
from functools import cached_property
from operator import itemgetter
from pathlib import Path

import numpy as np

from foreseal.ledger.admission.admit import admit, blank_state, refold, runs_of
from foreseal.ledger.log.checkpoint import Checkpoint
from foreseal.ledger.log.hashing import PAGE, Pages, leaf_hashes, root_of, split_lines
from foreseal.ledger.log.keys import PublicKey
from foreseal.ledger.log.offload import Hasher
from foreseal.ledger.log.tree import Tree
from foreseal.ledger.storage.snapshot import Snapshot
from foreseal.ledger.storage.source import MAX_EVENTS, PathArg, Source
from foreseal.ledger.storage.store import Store
from foreseal.schemas.arrays import Ints
from foreseal.schemas.errors import Invalid, Problem, Refused, plural
from foreseal.schemas.frozen.codec import decode_line, decode_lines
from foreseal.schemas.frozen.events import Event, Genesis, Rotation, Seal
from foreseal.schemas.frozen.fields import Text
from foreseal.schemas.progress import advance
from foreseal.schemas.state import Entries, Record, State

# Past this many bad lines, the rest of a log is not read.
MAX_FAULTS = 1000


class CheckNumber(IntEnum):
    """The checklist of `verify`. Every replay makes checks 2 to 5."""

    files = 1
    canonical = 2
    root = 3
    signature = 4
    admission = 5
    texts = 6
    scores = 7
    identity = 8


class History:
    """A log that has been replayed. `replay` returns one only if every check passed."""

    def __init__(
        self,
        source: Source,
        note: bytes,
        state: State,
        entries: Entries,
        folded: list[tuple[int, Event]],
        text_hashes: dict[str, int],
        untimed: Ints,
        pages: Pages,
    ) -> None:
        self.source = source
        self.note = note
        self.state = state
        self.entries = entries
        # Every event but forecasts and withdrawals, with its index.
        self.folded = folded
        # Text hash → the index of the event that holds it.
        self.text_hashes = text_hashes
        # The indexes of the entries that claimed no time.
        self.untimed = untimed
        self.pages = pages
        self.tree = Tree(lambda first, n: root_of(pages.roots[first : first + n]), self._leaves)

    @property
    def checkpoint(self) -> Checkpoint:
        return Checkpoint.claimed_by(self.note)

    def seal(self, name: str) -> tuple[int, Seal]:
        if name not in self.state.seals:
            names = ", ".join(self.state.seals) or "none yet"
            raise Refused(f"{self.source.path} has no seal named {name!r}. Its seals: {names}.")
        return self.state.seals[name]

    def folded_between(self, first: int, stop: int) -> list[tuple[int, Event]]:
        bounds = (bisect_left(self.folded, at, key=itemgetter(0)) for at in (first, stop))
        return self.folded[slice(*bounds)]

    def view(self, *, inputs: int | None = None, decisions: int | None = None) -> Record:
        """The inputs before one index, under the decisions before another. None is the end."""
        state = self.state
        inputs = state.size if inputs is None else inputs
        # A seal bears only on entries after it, so trailing ones need no second fold.
        if decisions is not None:
            later = self.folded_between(decisions, state.size)
            if not all(isinstance(event, Seal) for _, event in later):
                state, _ = refold(self.folded_between(0, decisions), decisions)
        return Record(state, self.entries.before(inputs), inputs)

    def page(self, number: int) -> list[bytes]:
        """A page's lines, read again, and checked to be the ones that were replayed."""
        lines = split_lines(self.source.page(number))[: self.state.size - number * PAGE]
        roots = self.pages.roots
        expected = roots[number] if number < len(roots) else root_of(self.pages.tail)
        if root_of(leaf_hashes(lines)) != expected:
            raise Invalid(f"{self.source.path} changed while it was being read. Try again.")
        return lines

    def key_at(self, index: int) -> str:
        """The signing key that was in force when an event was recorded."""
        return self.state.keys[bisect_right(self._rotations, index)]

    def keeps(self, text: Text) -> bool:
        return text.hash in self.text_hashes and text.hash not in self.state.erased

    def texts(self) -> dict[str, Text]:
        """The texts that the log holds hashes of, that are present and that are not erased."""
        found = {}
        for place, text in self.source.texts():
            if isinstance(text, Problem) or not text.intact:
                raise Invalid(f"{place}: the text is damaged. `foreseal verify` lists every fault.")
            if self.keeps(text):
                found[text.hash] = text
        return found

    @cached_property
    def _rotations(self) -> list[int]:
        return [index for index, event in self.folded if isinstance(event, Rotation)]

    def _leaves(self, number: int) -> list[bytes]:
        return leaf_hashes(self.page(number)) if number < len(self.pages.roots) else self.pages.tail


def replay(source: Source) -> History:
    history, failures = audit(source)
    if failures or history is None:
        raise Invalid(
            f"{source.path} is not the log that was signed, so nothing in it can be relied on. "
            "Get another copy; `foreseal verify` gives the whole checklist.",
            (problem for _, problem in failures),
        )
    return history


def audit(source: Source) -> tuple[History | None, list[tuple[CheckNumber, Problem]]]:
    """Every failure of checks 2 to 5, and as much history as could be read despite them."""
    failures: list[tuple[CheckNumber, Problem]] = []
    note, claimed = b"", None
    try:
        note = source.note()
        claimed = Checkpoint.claimed_by(note)
    except Invalid as error:
        failures.append((CheckNumber.signature, Problem(error.summary, source.place_of_note())))

    fold = _Fold(source, failures)
    size = min(claimed.size, MAX_EVENTS) if claimed else MAX_EVENTS
    with Hasher() as hasher:
        for lines in source.blocks(size):
            hasher.add(lines)
            fold.add(lines)
            advance("Checking events", fold.size, size)
            if len(failures) >= MAX_FAULTS or fold.size > MAX_EVENTS:
                cause = (
                    f"reading stopped: the limit is {MAX_FAULTS:,} faults or {MAX_EVENTS:,} events"
                )
                failures.append((CheckNumber.root, Problem(cause, source.place(fold.size - 1))))
                return None, failures
        entries = Entries.join(fold.take_entries())
        pages = hasher.finish()

    root = root_of([*pages.roots, root_of(pages.tail)] if pages.tail else pages.roots)
    if claimed and (claimed.size, claimed.root) != (fold.size, root):
        cause = (
            f"there are {plural(fold.size, 'event')}, but the checkpoint covers {claimed.size:,}"
            if claimed.size != fold.size
            else "the events do not hash to the checkpoint's root: one of the two was changed"
        )
        failures.append((CheckNumber.root, Problem(cause, source.place_of_all())))
    if fold.state is None or not fold.state.keys:
        cause = "the log does not start with a valid genesis, so it names no key"
        failures.append((CheckNumber.admission, Problem(cause, source.place(0))))
        return None, failures
    if claimed:
        try:
            Checkpoint.open(note, PublicKey.parse(fold.state.keys[-1]))
        except Invalid as error:
            failures.append((CheckNumber.signature, Problem(error.summary, source.place_of_note())))
    untimed = np.concatenate(fold.untimed)
    history = History(source, note, fold.state, entries, fold.folded, fold.texts, untimed, pages)
    return history, failures


class _Fold:
    """Decodes and admits blocks of lines, and goes on past those that fail."""

    def __init__(self, source: Source, failures: list[tuple[CheckNumber, Problem]]) -> None:
        self.size = 0
        self.state: State | None = None
        self.folded: list[tuple[int, Event]] = []
        self.texts: dict[str, int] = {}
        self.untimed: list[Ints] = []
        self._entries: list[Entries] = []
        self._source = source
        self._failures = failures

    def add(self, lines: bytes) -> None:
        events = decode_lines(lines)
        runs = [events] if events is not None else runs_of(self._one_by_one(lines, self.size))
        for number, run in enumerate(runs):
            self.size += number > 0
            self._admit(run)

    def take_entries(self) -> list[Entries]:
        parts, self._entries = self._entries, []
        return parts

    def _admit(self, events: list[Event]) -> None:
        if self.size == 0 and events and isinstance(events[0], Genesis):
            self.state = blank_state(events[0])
        if self.state is not None and events:
            self.state.size = self.size
            admitted = admit(self.state, events)
            for index, cause in sorted(admitted.faults.items()):
                self._fail(CheckNumber.admission, index, cause)
            self._entries.append(admitted.entries)
            self.folded += admitted.folded
            self.texts |= admitted.texts
            self.untimed.append(admitted.untimed)
        self.size += len(events)

    def _one_by_one(self, lines: bytes, first: int) -> Iterator[Event | None]:
        *whole, rest = lines.split(b"\n")
        for index, line in enumerate(whole, first):
            if len(self._failures) >= MAX_FAULTS:
                return
            event, cause = decode_line(line)
            if cause:
                self._fail(CheckNumber.canonical, index, cause)
            yield event
        if rest:
            cause = decode_line(rest)[1] or "the line does not end with a newline"
            self._fail(CheckNumber.canonical, first + len(whole), cause)

    def _fail(self, step: CheckNumber, index: int, cause: str) -> None:
        if len(self._failures) < MAX_FAULTS:
            self._failures.append((step, Problem(cause, self._source.place(index))))


SourceArg = History | PathArg


def source_at(path: PathArg) -> Snapshot | Store:
    return Snapshot(Path(path)) if Path(path).is_dir() else Store.open(Path(path))


def load(source: SourceArg) -> History:
    """Checks and replays a ledger or snapshot. Pass the result on to ask many things of it."""
    if isinstance(source, History):
        return source
    opened = source_at(source)
    if isinstance(opened, Store):
        opened.require_own_tables()
    return replay(opened)


def public_key(source: SourceArg) -> str:
    """The verifier key in force: what a stranger passes to `verify`."""
    return load(source).state.keys[-1]
