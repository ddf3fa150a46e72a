"""Reads a snapshot folder. It may come from anyone."""

import hashlib
import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, groupby, takewhile
from operator import itemgetter
from pathlib import Path
from typing import Literal, Self

import msgspec

from foreseal.ledger.log.checkpoint import Checkpoint
from foreseal.ledger.log.hashing import PAGE, split_lines
from foreseal.ledger.log.notes import MAX_NOTE
from foreseal.ledger.storage.blocks import Block, blocks_of
from foreseal.ledger.storage.folder import Folder
from foreseal.ledger.storage.source import PathArg
from foreseal.schemas.errors import Invalid, Problem, Refused
from foreseal.schemas.frozen.codec import UNREADABLE
from foreseal.schemas.frozen.fields import MAX_TEXT, Text

FILE_EVENTS = 65_536
SUMS, SCORES, CHECKPOINT, TEXTS = "SHA256SUMS", "scores.json", "checkpoint", "texts.jsonl"
EMBARGO, README, ATTRIBUTES = "embargo.json", "README.md", ".gitattributes"
TOKENS = ("checkpoint.tsr", *(f"checkpoint.{number}.tsr" for number in range(2, 10)))
# The folders of the files that lie beside the log. The first file of texts is TEXTS.
OPENINGS, MORE_TEXTS = "openings", "texts"
MAX_SIDE_FILE = 50_000_000
# All that a snapshot's folder may hold.
NAMES = (
    "events",
    OPENINGS,
    MORE_TEXTS,
    SUMS,
    SCORES,
    CHECKPOINT,
    TEXTS,
    EMBARGO,
    README,
    ATTRIBUTES,
    *TOKENS,
)

MAX_SUMS = 1 << 20
MAX_SCORES = 1 << 28
# In base64, a token of this size still fits on an event's line.
MAX_TOKEN = 48_000
# JSON can spend six bytes on a character.
_MAX_TEXT_LINE = 6 * MAX_TEXT + 200
_NEWLINE = ord("\n")
_texts = msgspec.json.Decoder(Text)


def event_file(number: int) -> str:
    """The name of an event file, counted from 0."""
    return f"events/{number:06}.jsonl"


def sums_file(events: Sequence[str], scores: str) -> bytes:
    """SHA256SUMS, from the digests of the event files and of the scores."""
    lines = [f"{digest}  {event_file(number)}\n" for number, digest in enumerate(events)]
    return f"{''.join(lines)}{scores}  {SCORES}\n".encode()


def parse_sums(data: bytes) -> dict[str, str]:
    """File → SHA-256. No name but the expected one is accepted, so none can lead elsewhere."""
    *lines, rest = data.split(b"\n")
    if rest or len(lines) < 2:
        raise Invalid("it must list the event files and scores.json, each line with its newline")
    names = [*map(event_file, range(len(lines) - 1)), SCORES]
    for number, (line, name) in enumerate(zip(lines, names, strict=True), 1):
        if not re.match(rb"[0-9a-f]{64}  ", line) or line[66:] != name.encode():
            raise Invalid(f"line {number} is not a SHA-256, two spaces and {name}")
    return {name: line[:64].decode() for line, name in zip(lines, names, strict=True)}


def side_files(
    texts: Iterable[Text], openings: Iterable[bytes]
) -> Iterator[tuple[str, Iterator[bytes]]]:
    """The name and content of each file of texts or openings. Take each content before the next."""
    lines = chain([b""], (msgspec.json.encode(text) + b"\n" for text in texts))
    for folder, parts in ((MORE_TEXTS, lines), (OPENINGS, filter(None, openings))):
        for number, content in groupby(_in_files(parts), itemgetter(0)):
            name = TEXTS if (folder, number) == (MORE_TEXTS, 0) else f"{folder}/{number:06}.jsonl"
            yield name, map(itemgetter(1), content)


def _in_files(parts: Iterable[bytes]) -> Iterator[tuple[int, bytes]]:
    number = size = 0
    for part in parts:
        if (size := size + len(part)) > MAX_SIDE_FILE:
            number, size = number + 1, len(part)
        yield number, part


class Snapshot(Folder):
    """A snapshot folder. It is a `Source`, which says what its reading methods give."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        if not any((path / name).exists() for name in (CHECKPOINT, SUMS, "events")):
            inside = sorted(str(found.parent) for found in path.glob(f"*/{SUMS}"))
            hint = f" Did you mean {' or '.join(inside[:5])}?" if inside else ""
            raise Invalid(f"{path} is not a snapshot: it has no checkpoint and no events.{hint}")
        # What `blocks` has read: file → its SHA-256, and file → how many lines it has.
        self.digests: dict[str, str] = {}
        self.lengths: dict[str, int] = {}
        # Each block, after its first event's index.
        self._blocks: list[tuple[int, Block]] = []
        self._firsts: dict[str, int] = {}

    @classmethod
    def at(cls, folder: PathArg) -> Self:
        """Opens a folder that the user named as a snapshot."""
        if not Path(folder).is_dir():
            raise Refused(
                f"{folder} is not a folder. This needs a snapshot, as `seal` writes it.",
                code="not-found",
            )
        return cls(Path(folder))

    @property
    def embargoed(self) -> bool:
        """Whether it commits to events that it does not show."""
        return self.has(EMBARGO) and not self.has("events")

    @property
    def text_files(self) -> list[str]:
        """The files of texts that are present, in order."""
        return [*filter(self.has, [TEXTS]), *self.files_in(MORE_TEXTS)]

    def note(self) -> bytes:
        """The signed checkpoint."""
        return self.read(CHECKPOINT, MAX_NOTE)

    def claimed(self) -> Checkpoint:
        """What the checkpoint says, whoever signed it."""
        with self.naming(CHECKPOINT):
            return Checkpoint.claimed_by(self.note())

    def blocks(self, size: int) -> Iterator[Block]:
        """The log's lines in blocks. It notes each file's hash and length on the way."""
        if self.embargoed:
            raise Refused(
                f"{self.path} is under embargo: it holds no events, so nothing can be read from "
                "it. Wait for the full snapshot, and check that with `foreseal verify FULL --since "
                f"{self.path}`.",
                code="embargoed",
            )
        self._blocks, index = [], 0
        self.digests = dict.fromkeys(self.event_files, hashlib.sha256().hexdigest())
        self.lengths = dict.fromkeys(self.event_files, 0)
        for block in blocks_of(self.path, self.parts()):
            self._firsts[block.part] = index - self.lengths[block.part]
            self._blocks.append((index, block))
            yield block
            index += block.count
            self.digests[block.part] = block.digest.hex()
            self.lengths[block.part] += block.count

    def full_files(self) -> list[str]:
        """The SHA-256 of each event file that `blocks` has read, while they are full."""
        names = takewhile(lambda name: self.lengths[name] == FILE_EVENTS, self.event_files)
        return [self.digests[name] for name in names]

    def page(self, number: int) -> bytes:
        """The lines of one page, from where `blocks` found them."""
        first, lines = number * PAGE, []
        at = self._block_of(first)
        skip = first - self._blocks[at][0]
        for index, block in self._blocks[at : at + PAGE]:
            if index >= first + PAGE:
                break
            lines += split_lines(block.again())
        return b"\n".join([*lines[skip : skip + PAGE], b""])

    def place(self, index: int) -> str:
        """The file and line of an event."""
        if not self._blocks:
            return event_file(0)
        name = self._blocks[self._block_of(index)][1].part
        return f"{name}, line {index - self._firsts[name] + 1}"

    def place_of(self, part: Literal["events", "note"]) -> str:
        """The files that hold a part of the log."""
        files = self.event_files or ["events/"]
        events = f"{' to '.join(dict.fromkeys([files[0], files[-1]]))} and "
        return events * (part == "events") + CHECKPOINT

    def texts(self) -> Iterator[tuple[str, Text | Problem]]:
        """Each line of the files of texts with its place, or why it cannot be read."""
        for name in self.text_files:
            with self._open_named(name) as file:
                for number, line in enumerate(iter(partial(file.readline, _MAX_TEXT_LINE), b""), 1):
                    place = f"{name}, line {number}"
                    yield place, _text(line, place)
                    if not line.endswith(b"\n"):
                        break

    def openings(self, first: int = 0) -> Iterator[tuple[str, bytes]]:
        """Every block of openings."""
        for name in self.files_in(OPENINGS):
            yield from ((name, lines) for lines, _ in self.blocks_in(name))

    def scores(self, seal: str) -> bytes | None:
        """The bytes of scores.json, whichever seal they are of."""
        try:
            return self.read(SCORES, MAX_SCORES)
        except Invalid:
            return None

    def seal_note(self, seal: str, size: int) -> bytes | None:
        """The signed checkpoint, if it is this seal's. A snapshot has no other."""
        return self.note() if self.claimed().size == size else None

    def aliases(self) -> list[tuple[str, str]]:
        """No aliases: an address never reaches a snapshot."""
        return []

    def erased_marks(self) -> set[bytes]:
        """No marks: a guess at an address could be tested against one."""
        return set()

    def _block_of(self, index: int) -> int:
        return max(bisect_right(self._blocks, index, key=lambda block: block[0]) - 1, 0)


def _text(line: bytes, place: str) -> Text | Problem:
    if not line.endswith(b"\n"):
        return Problem(
            f"the line has no newline within {_MAX_TEXT_LINE:,} bytes", place, "wrong-text"
        )
    try:
        text = _texts.decode(line)
    except UNREADABLE as error:
        return Problem(f"the line is not a text ({str(error)[:200]})", place, "wrong-text")
    # A line that gave "text" twice would show other readers a text that was never checked.
    if msgspec.json.encode(text) != line[:-1]:
        return Problem("the line is not in canonical form", place, "wrong-text")
    return text
