"""The read: every line is decoded, admitted and hashed, and the root must be the one signed."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from foreseal.ledger.admission.admit import Admitted, admit_parted, blank_state, fold
from foreseal.ledger.admission.clock import reset_faults
from foreseal.ledger.admission.parting import Parted
from foreseal.ledger.history import History, lacking
from foreseal.ledger.log.checkpoint import Checkpoint
from foreseal.ledger.log.hashing import Hashed, Pages, hashed, root_of
from foreseal.ledger.log.keys import PublicKey
from foreseal.ledger.log.offload import Helpers
from foreseal.ledger.storage import cache
from foreseal.ledger.storage.blocks import Block
from foreseal.ledger.storage.cache import Cache, Reuse
from foreseal.ledger.storage.decoding import MAX_FAULTS, Decoded, decoded
from foreseal.ledger.storage.openings import OpeningCutter, Piece, read_openings
from foreseal.ledger.storage.remembered import (
    Remembered,
    cache_name,
    count_in,
    key_after,
    recall,
    remember,
)
from foreseal.ledger.storage.snapshot import Snapshot
from foreseal.ledger.storage.source import PathArg, Source
from foreseal.ledger.storage.store import Store
from foreseal.schemas.arrays import Growing, count_lines
from foreseal.schemas.entries import GrowingEntries
from foreseal.schemas.errors import Invalid, Problem, plural
from foreseal.schemas.frozen.events import Folded, Genesis
from foreseal.schemas.frozen.limits import MAX_EVENTS
from foreseal.schemas.frozen.openings import index_of
from foreseal.schemas.machine import CORES
from foreseal.schemas.progress import advance
from foreseal.schemas.state import State

SourceArg = History | PathArg
# How many blocks may be decoded while the one before them is awaited.
_AHEAD = 64
# A checkpoint is not yet checked when room is made, so no more events than this are expected.
_MOST_EXPECTED = 1 << 24
NO_OPENING = "its question has closed, and its opening is missing"


def load(source: SourceArg) -> History:
    """Checks and replays a ledger or snapshot. Pass the result on to ask many things of it."""
    if isinstance(source, History):
        return source
    opened = source_at(source)
    if isinstance(opened, Store):
        opened.require_own_tables()
    return replay(opened)


def source_at(path: PathArg) -> Snapshot | Store:
    """Opens a snapshot folder or a ledger file, and checks nothing yet."""
    return Snapshot(Path(path)) if Path(path).is_dir() else Store.open(Path(path))


def replay(source: Source) -> History:
    """The history of a log that passes every check of `audit`."""
    history, problems = audit(source)
    if problems or history is None:
        raise Invalid(
            f"{source.path} is not the log that was signed, so nothing in it can be relied on. "
            "Get another copy; `foreseal verify` gives the whole checklist.",
            problems,
        )
    return history


def audit(source: Source) -> tuple[History | None, list[Problem]]:
    """Reads a log. Gives as much history as could be read, and every problem on the way."""
    problems: list[Problem] = []
    note, claimed = b"", None
    with _noting_signature(source, problems):
        note = source.note()
        claimed = Checkpoint.claimed_by(note)

    log = _Reader(source, problems, claimed.size if claimed else 0)
    if not log.read(min(claimed.size, MAX_EVENTS) if claimed else MAX_EVENTS):
        cause = f"reading stopped: the limit is {MAX_FAULTS:,} faults or {MAX_EVENTS:,} events"
        return None, [*problems, Problem(cause, source.place(log.size - 1), "wrong-root")]
    admitted, pages = log.finish(), log.pages

    # The lines must lead to the checkpoint's root.
    root = root_of([*pages.roots, root_of(pages.tail)] if pages.tail else pages.roots)
    if claimed and (claimed.size, claimed.root) != (log.size, root):
        cause = (
            f"there are {plural(log.size, 'event')}, but the checkpoint covers {claimed.size:,}"
            if claimed.size != log.size
            else "the events do not hash to the checkpoint's root: one of the two was changed"
        )
        problems.append(Problem(cause, source.place_of("events"), "wrong-root"))

    if log.state is None or not log.state.keys:
        cause = "the log does not start with a valid genesis, so it names no key"
        return None, [*problems, Problem(cause, source.place(0), "inadmissible")]
    for index, cause in reset_faults(log.state, admitted.entries, admitted.folded):
        problems.append(Problem(cause, source.place(index), "inadmissible"))

    if isinstance(source, Snapshot) and not problems:
        for index in lacking(log.state, admitted.entries, log.size - 1)[:MAX_FAULTS].tolist():
            problems.append(Problem(NO_OPENING, source.place(index), "inadmissible"))

    # The key that the log ends with must have signed that checkpoint.
    if claimed:
        with _noting_signature(source, problems):
            Checkpoint.open(note, PublicKey.parse(log.state.keys[-1]))
    return History(source, note, log.state, admitted, pages, log.reuse), problems


@contextmanager
def _noting_signature(source: Source, problems: list[Problem]) -> Iterator[None]:
    try:
        yield
    except Invalid as error:
        problems.append(Problem(error.summary, source.place_of("note"), "bad-signature"))


_Started = tuple[Future[Hashed], Future[Decoded]]
_Result = Remembered | _Started


class _Pending(NamedTuple):
    """A block on its way: the log's size after it, its name in the cache, and its results."""

    size: int
    name: str | None
    found: _Result

    @property
    def ready(self) -> bool:
        return isinstance(self.found, Remembered) or self.found[1].done()


def _confirmed(block: Block, lines: bytes, hashes: Future[Hashed]) -> Hashed:
    """A block's hashes, if its lines have not changed. Nothing of it is relied on before these."""
    block.confirm(lines)
    return hashes.result()


def _in_turn(blocks: Iterator[_Pending]) -> Iterator[_Pending]:
    """The same blocks in order. While the next one is not ready, later ones are started."""
    ahead = deque[_Pending]()
    for block in blocks:
        ahead.append(block)
        while ahead and (ahead[0].ready or len(ahead) > _AHEAD):
            yield ahead.popleft()
    while ahead:
        yield ahead.popleft()


class _Reader:
    """Takes a log's blocks in order, and goes on past lines that fail.

    A block comes from the cache, or else is decoded on whichever core is free and then admitted.
    """

    def __init__(self, source: Source, problems: list[Problem], expected: int) -> None:
        self.size = 0
        self.state: State | None = None
        self.pages, self.reuse = Pages(), Reuse(Cache(source.path))
        self._entries = GrowingEntries(min(expected, _MOST_EXPECTED))
        self._committed = Growing(np.int64, 0)
        self._folded: Folded = []
        self._texts: dict[str, int] = {}
        # For admitted blocks: their hashes, and for the cache any name, result and time.
        self._unhashed = deque[tuple[Future[Hashed], tuple[str, Admitted, int] | None]]()
        self._source, self._problems, self._openings = source, problems, OpeningCutter(source)

    def read(self, size: int) -> bool:
        """Reads a log that claims `size` events. False if it had to stop."""
        # Hashing is half of the work, or a quarter where there are openings to decode too.
        decoders = CORES - 1 if self._openings.next() else (CORES - 1) // 2
        # The helpers end first, so that after an error nothing waits for their hashes.
        with (
            ThreadPoolExecutor(1) as confirming,
            Helpers(hashed, CORES // 2, 16) as hashing,
            Helpers(decoded, decoders, 3) as decoding,
        ):

            def start(block: Block, lines: bytes, first: int, openings: list[Piece]) -> _Started:
                hashes = confirming.submit(_confirmed, block, lines, hashing.call(lines, first))
                return hashes, decoding.call(lines, first, openings)

            for block in _in_turn(self._blocks(size, start)):
                self._take(*block)
                advance("Checking events", self.size, size)
                if len(self._problems) >= MAX_FAULTS or self.size > MAX_EVENTS:
                    # Faults in bytes that changed meanwhile are not the log's.
                    self._add_hashes(waiting=0)
                    return False
            self._add_hashes(waiting=0)
        self.reuse.cache.trim()
        return True

    def finish(self) -> Admitted:
        """All that was admitted."""
        if left := self._openings.next():
            self._fail(self._faults_past_the_end(left))
        entries, committed = self._entries.entries(), self._committed.values
        return Admitted(entries, self._folded, self._texts, {}, committed, {})

    def _faults_past_the_end(self, left: Piece) -> Iterator[Problem]:
        """The faults of openings that are left after the last event."""
        # A ledger may have gained events, and their openings, since its checkpoint was read.
        may_grow = isinstance(self._source, Store)
        if may_grow and all(index_of(line) >= self.size for line in left.lines.splitlines()):
            return
        (found, _), fault = read_openings([left], self.size - 1)
        if fault:
            yield fault
        if found and not may_grow:
            place = f"{left.name}, line {left.number}"
            yield Problem(f"there is no event {found[0].index}", place, "inadmissible")

    def _blocks(
        self, size: int, start: Callable[[Block, bytes, int, list[Piece]], _Started]
    ) -> Iterator[_Pending]:
        """Finds each block in the cache, or starts on it. The key is empty with no cache."""
        first, key = 0, ""
        for block in self._source.blocks(size):
            if not first and block.length >= cache.WORTH_KEEPING and self.reuse.cache.usable:
                key = cache.release().hex()
            key = key and key_after(key, block)
            known = count_in(self.reuse.cache, key) if key else 0
            lines = b"" if known else block.again()
            block.count = known or count_lines(lines)
            stop = first + block.count
            openings, name = self._openings.between(first, stop), None
            if key:
                name = cache_name(key, block.count, openings)
                self.reuse.ends.append((stop, key))
            found = recall(self.reuse.cache, name) if name and not lines else None
            yield _Pending(
                stop, name, found or start(block, lines or block.again(), first, openings)
            )
            first = stop

    def _take(self, size: int, name: str | None, found: _Result) -> None:
        if isinstance(found, Remembered):
            # It fits the state only if the blocks before it are the ones that its key covers.
            self._add_hashes(waiting=0)
            self._begin(found.admitted.folded)
            assert self.state
            for index, event in found.admitted.folded:
                fold(self.state, index, event)
            self.state.size, self.state.recorded = size, found.recorded
            self._gather(found.admitted)
            self.pages.add(found.hashes)
            self.reuse.events += size - self.size
        else:
            # Admission does not wait for the hashes, so a block's names are let go at once.
            runs, kept = self._admit(found[1].result()), None
            if name and self.state and runs and not self._problems:
                # With no fault, the block was one run.
                kept = name, runs[0], self.state.recorded
            self._unhashed.append((found[0], kept))
            self._add_hashes(waiting=_AHEAD)
        self.size = size

    def _add_hashes(self, waiting: int) -> None:
        """Takes the hashes that are ready, and waits until no more than so many are not."""
        while self._unhashed and (self._unhashed[0][0].done() or len(self._unhashed) > waiting):
            future, kept = self._unhashed.popleft()
            hashes = self.pages.add(future.result())
            if kept:
                name, admitted, recorded = kept
                remember(self.reuse.cache, name, Remembered(admitted, hashes, recorded))

    def _admit(self, block: Decoded) -> list[Admitted]:
        self._fail(block.wrong_openings)
        runs = []
        for found in block.found:
            if not isinstance(found, Parted):
                self._fail([Problem(found[1], self._source.place(found[0]), "not-canonical")])
                continue
            self._begin(found.others)
            if self.state:
                self._gather(admitted := admit_parted(self.state, found))
                faults = sorted(admitted.faults.items())
                self._fail(Problem(c, self._source.place(at), "inadmissible") for at, c in faults)
                runs.append(admitted)
        return runs

    def _gather(self, run: Admitted) -> None:
        self._entries.add(run.entries)
        self._committed.add(run.committed)
        self._folded += run.folded
        self._texts |= run.texts

    def _begin(self, folded: Folded) -> None:
        if folded and folded[0][0] == 0 and isinstance(genesis := folded[0][1], Genesis):
            self.state = blank_state(genesis)

    def _fail(self, problems: Iterable[Problem]) -> None:
        self._problems.extend(islice(problems, max(MAX_FAULTS - len(self._problems), 0)))
