"""The read: every line is decoded, admitted and hashed, and the root must be the one signed."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

import numpy as np

from foreseal.ledger.admission.admit import Admitted, admit, blank_state
from foreseal.ledger.admission.clock import reset_faults
from foreseal.ledger.history import History, lacking
from foreseal.ledger.log.checkpoint import Checkpoint
from foreseal.ledger.log.hashing import root_of
from foreseal.ledger.log.keys import PublicKey
from foreseal.ledger.log.offload import Hasher
from foreseal.ledger.storage.openings import OpeningReader
from foreseal.ledger.storage.snapshot import Snapshot
from foreseal.ledger.storage.source import PathArg, Source
from foreseal.ledger.storage.store import Store
from foreseal.schemas.entries import Entries
from foreseal.schemas.errors import Code, Invalid, Problem, plural
from foreseal.schemas.frozen.codec import decode_line, decode_lines
from foreseal.schemas.frozen.events import Event, Genesis
from foreseal.schemas.frozen.fields import MAX_EVENTS
from foreseal.schemas.progress import advance
from foreseal.schemas.state import State

SourceArg = History | PathArg
# Past this many bad lines, the rest of a log is not read.
MAX_FAULTS = 1000
UNOPENED = "its question has closed, and its opening is missing"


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

    # Decode and admit each block, while another core hashes it.
    log, size = _Reader(source, problems), min(claimed.size, MAX_EVENTS) if claimed else MAX_EVENTS
    with Hasher() as hasher:
        for lines in source.blocks(size):
            hasher.add(lines)
            log.add(lines)
            advance("Checking events", log.size, size)
            if len(problems) >= MAX_FAULTS or log.size > MAX_EVENTS:
                cause = f"the limit is {MAX_FAULTS:,} faults or {MAX_EVENTS:,} events"
                place = source.place(log.size - 1)
                return None, [*problems, Problem(f"reading stopped: {cause}", place, "wrong-root")]
        admitted, pages = log.finish(), hasher.finish()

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
            problems.append(Problem(UNOPENED, source.place(index), "inadmissible"))

    # The key that the log ends with must have signed that checkpoint.
    if claimed:
        with _noting_signature(source, problems):
            Checkpoint.open(note, PublicKey.parse(log.state.keys[-1]))
    return History(source, note, log.state, admitted, pages), problems


@contextmanager
def _noting_signature(source: Source, problems: list[Problem]) -> Iterator[None]:
    try:
        yield
    except Invalid as error:
        problems.append(Problem(error.summary, source.place_of("note"), "bad-signature"))


class _Reader:
    """Decodes and admits blocks of lines, and goes on past those that fail."""

    def __init__(self, source: Source, problems: list[Problem]) -> None:
        self.size = 0
        self.state: State | None = None
        self._runs: list[Admitted] = []
        self._source = source
        self._problems = problems
        self._openings = OpeningReader(source, self._fail_at)

    def add(self, lines: bytes) -> None:
        if (events := decode_lines(lines)) is not None:
            self._admit(events)
            return
        *whole, rest = lines.split(b"\n")
        run: list[Event] = []
        for index, line in enumerate(whole, self.size):
            if len(self._problems) >= MAX_FAULTS:
                break
            event, cause = decode_line(line)
            if cause:
                self._fail(index, cause, "not-canonical")
            if event:
                run.append(event)
            else:
                self._admit(run)
                run, self.size = [], index + 1
        self._admit(run)
        if rest:
            cause = decode_line(rest)[1] or "the line does not end with a newline"
            self._fail(self.size, cause, "not-canonical")

    def finish(self) -> Admitted:
        runs, self._runs = self._runs, []
        # A ledger may have gained events, and their openings, since its checkpoint was read.
        if isinstance(self._source, Snapshot):
            for opening in self._openings.first_left().found:
                cause = f"there is no event {opening.index}"
                self._fail_at(cause, self._openings.place(opening.index))
        folded = [item for run in runs for item in run.folded]
        texts = dict(chain.from_iterable(run.texts.items() for run in runs))
        committed = np.concatenate([np.empty(0, np.int64), *(run.committed for run in runs)])
        return Admitted(
            Entries.join([run.entries for run in runs]), folded, texts, {}, committed, {}
        )

    def _admit(self, events: list[Event]) -> None:
        if self.size == 0 and events and isinstance(events[0], Genesis):
            self.state = blank_state(events[0])
        if self.state is not None and events:
            self.state.size = self.size
            openings = self._openings.before(self.size + len(events))
            self._runs.append(admit(self.state, events, openings))
            for index, cause in self._runs[-1].wrong_openings.items():
                self._fail_at(cause, self._openings.place(index))
            for index, cause in sorted(self._runs[-1].faults.items()):
                self._fail(index, cause, "inadmissible")
        self.size += len(events)

    def _fail(self, index: int, cause: str, code: Code) -> None:
        self._fail_at(cause, self._source.place(index), code)

    def _fail_at(self, cause: str, place: str, code: Code = "inadmissible") -> None:
        if len(self._problems) < MAX_FAULTS:
            self._problems.append(Problem(cause, place, code))
