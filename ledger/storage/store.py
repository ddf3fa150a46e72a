"""Every query on a ledger file's tables. What they give is checked by whoever asks."""

from collections.abc import Iterable, Iterator, Sequence, Set
from itertools import groupby
from typing import Any, Literal, NamedTuple, cast

import msgspec
import numpy as np

from foreseal.ledger.log.checkpoint import Checkpoint
from foreseal.ledger.log.hashing import PAGE, leaf_hashes, root_of, split_lines
from foreseal.ledger.log.tree import Tree
from foreseal.ledger.storage.chunks import Chunks
from foreseal.schemas.arrays import stable_order, starts_of_runs
from foreseal.schemas.entries import STREAM, Streams
from foreseal.schemas.errors import Invalid, Problem
from foreseal.schemas.frozen.codec import decode_line
from foreseal.schemas.frozen.events import Event
from foreseal.schemas.frozen.fields import Text, text_hash


class Invited(NamedTuple):
    """Whom an invitation is for, or None for anyone; how many it still admits; and until when."""

    forecaster: str | None
    places: int
    expires: int


class Store(Chunks):
    """A ledger file: the log, what lies beside it, and the indexes that are derived from it."""

    embargoed = False

    # The log.

    def note(self) -> bytes:
        """The signed checkpoint, if it covers every stored event."""
        rows = self.run(
            "SELECT (SELECT first + count FROM chunks ORDER BY first DESC LIMIT 1),"
            " CAST(checkpoint AS BLOB) FROM head"
        )
        stored, note = (rows[0][0] or 0, rows[0][1] or b"") if rows else (0, b"")
        if stored > Checkpoint.claimed_by(note).size:
            raise Invalid("the table chunks holds events that this checkpoint does not cover")
        return note

    def mac(self) -> bytes | None:
        """The key's mark on the checkpoint and the `folded` index, if they have one."""
        return cast(bytes | None, self.one("SELECT tag FROM head"))

    def set_head(self, note: bytes, mac: bytes | None) -> None:
        """Stores the checkpoint. With no mac, the next write rebuilds the indexes."""
        self.run("INSERT OR REPLACE INTO head (id, checkpoint, tag) VALUES (0, ?, ?)", note, mac)

    def event(self, index: int) -> Event | None:
        """What the file says an event is, if it can be read."""
        return next(self.events([index]))

    def events(self, indexes: Iterable[int]) -> Iterator[Event | None]:
        """`event` for many. In rising order, each page is read once."""
        for page, some in groupby(indexes, lambda index: index // PAGE):
            wanted = list(some)
            lines = split_lines(self.page(page, max(wanted) + 1))
            for index in wanted:
                yield decode_line(lines[index % PAGE])[0] if index % PAGE < len(lines) else None

    def chunks(self) -> Iterator[tuple[int, int, bytes]]:
        """Every stored chunk, with the index and the number of lines that it claims."""
        sql = "SELECT first, count, CAST(ifnull(lines, '') AS BLOB) FROM chunks WHERE first >= ?"
        after = -(1 << 63)
        while rows := self.run(f"{sql} ORDER BY first LIMIT 16", after):
            yield from rows
            after = rows[-1][0] + 1

    def add_chunk(self, first: int, count: int, lines: bytes) -> None:
        """Appends lines that lie within one page."""
        self.run("INSERT INTO chunks (first, count, lines) VALUES (?, ?, ?)", first, count, lines)

    def place(self, index: int) -> str:
        """Where a person would find an event."""
        return f"{self.path}, event {index}"

    def place_of(self, part: Literal["events", "note"]) -> str:
        """The table that holds a part of the log."""
        return f"{self.path}, table {'chunks' if part == 'events' else 'head'}"

    # Beside the log.

    def scores(self, seal: str) -> bytes | None:
        """The scores that are stored for a seal."""
        sql = "SELECT CAST(scores AS BLOB) FROM seals WHERE name = ?"
        return cast(bytes | None, self.one(sql, seal))

    def seal_note(self, seal: str, size: int) -> bytes | None:
        """The signed checkpoint that is stored for a seal."""
        sql = "SELECT CAST(checkpoint AS BLOB) FROM seals WHERE name = ?"
        return cast(bytes | None, self.one(sql, seal))

    def add_seal(self, seal: str, note: bytes, scores: bytes) -> None:
        """Stores a seal's checkpoint and scores."""
        self.run(
            "REPLACE INTO seals (name, checkpoint, scores) VALUES (?, ?, ?)", seal, note, scores
        )

    def texts(self, among: Set[str] | None = None) -> Iterator[tuple[str, Text | Problem]]:
        """Each text with its place, or why it cannot be read."""
        for number, *fields in self._text_rows(among):
            place = f"{self.path}, table texts, row {number}"
            try:
                yield place, msgspec.convert(dict(zip(Text.__struct_fields__, fields)), Text)  # noqa: B905
            except msgspec.ValidationError as error:
                yield place, Problem(f"the row is not a text ({error})", place, "wrong-text")

    def _text_rows(self, among: Set[str] | None) -> Iterator[Any]:
        sql, after = "SELECT rowid, hash, salt, text FROM texts WHERE", 0
        if among is not None:
            hashes = msgspec.json.encode(among).decode()
            yield from self.run(f"{sql} hash IN (SELECT value FROM json_each(?))", hashes)
            return
        while rows := self.run(f"{sql} rowid > ? ORDER BY rowid LIMIT 256", after):
            yield from rows
            after = rows[-1][0]

    def text(self, digest: str) -> str | None:
        """The text with a hash, unless it is erased, withheld or damaged."""
        rows = self.run("SELECT salt, text FROM texts WHERE hash = ?", digest)
        return str(rows[0][1]) if rows and text_hash(*rows[0]) == digest else None

    def text_hashes(self) -> set[str]:
        """The hashes of the stored texts."""
        return {digest for (digest,) in self.run("SELECT hash FROM texts")}

    def add_texts(self, texts: Iterable[Text]) -> int:
        """Stores texts, over any damaged copies, and says how many were lacking."""
        return self.many(
            "INSERT INTO texts (hash, salt, text) VALUES (?, ?, ?) ON CONFLICT (hash) DO UPDATE"
            " SET salt = excluded.salt, text = excluded.text"
            " WHERE salt != excluded.salt OR text != excluded.text",
            map(msgspec.structs.astuple, texts),
        )

    def openings(self, first: int = 0) -> Iterator[tuple[str, bytes]]:
        """Blocks of openings, from the one that could hold an index."""
        if self.layout() < 2:
            return
        after = self.one("SELECT max(first) FROM openings WHERE first <= ?", first)
        after = -(1 << 63) if after is None else after
        sql = "SELECT first, CAST(ifnull(lines, '') AS BLOB) FROM openings WHERE first >= ?"
        while rows := self.run(f"{sql} ORDER BY first LIMIT 16", after):
            for row, lines in rows:
                if lines:
                    yield f"{self.path}, table openings, row {row}", lines
            after = rows[-1][0] + 1

    def add_openings(self, blocks: Sequence[tuple[int, bytes]], *, replace: bool = False) -> None:
        """Stores blocks of openings, each under its first index: after the rest, or instead."""
        if replace:
            self.run("DELETE FROM openings")
        if blocks:
            self.many("INSERT INTO openings (first, lines) VALUES (?, ?)", blocks)

    def aliases(self) -> list[tuple[str, str]]:
        """Each address with its pseudonym."""
        return self.run("SELECT alias, pseudonym FROM aliases")

    def pseudonym(self, address: str) -> str | None:
        """The pseudonym of an address."""
        return cast(str | None, self.one("SELECT pseudonym FROM aliases WHERE alias = ?", address))

    def add_aliases(self, aliases: Iterable[tuple[str, str]]) -> int:
        """Stores addresses with their pseudonyms, and says how many were lacking."""
        return self.many("INSERT OR IGNORE INTO aliases (alias, pseudonym) VALUES (?, ?)", aliases)

    def erased_marks(self) -> set[bytes]:
        """The marks of the addresses and texts that were erased."""
        rows = self.run("SELECT CAST(mark AS BLOB) FROM erased") if self.layout() > 1 else []
        return {mark for (mark,) in rows}

    def add_erased_marks(self, marks: Iterable[bytes]) -> None:
        """Stores the marks of erased addresses and texts."""
        self.many("INSERT OR IGNORE INTO erased (mark) VALUES (?)", zip(marks, strict=True))

    def erase(self, hashes: Iterable[str], forecasters: Iterable[str]) -> None:
        """Deletes these texts, and these forecasters' aliases."""
        self.many("DELETE FROM texts WHERE hash = ?", zip(hashes, strict=True))
        self.many("DELETE FROM aliases WHERE pseudonym = ?", zip(forecasters, strict=True))

    def invitation(self, digest: bytes) -> Invited | None:
        """The invitation whose secret has this hash."""
        sql = "SELECT forecaster, places, expires FROM invitations WHERE hash = ?"
        return next((Invited(*row) for row in self.run(sql, digest)), None)

    def add_invitations(self, invitations: Iterable[tuple[bytes, Invited]]) -> None:
        """Stores invitations under the hashes of their secrets, over any that are there."""
        sql = "REPLACE INTO invitations (hash, forecaster, places, expires) VALUES (?, ?, ?, ?)"
        self.many(sql, ((digest, *invited) for digest, invited in invitations))

    def end_invitations(self, forecasters: Iterable[str | None]) -> int:
        """Uses up these forecasters' invitations, or for None the open ones, and counts them."""
        sql = "UPDATE invitations SET places = 0 WHERE forecaster IS ? AND places > 0"
        return self.many(sql, zip(forecasters, strict=True))

    # Derived from the log.

    def add_pages(self, first: int, roots: Iterable[bytes]) -> None:
        """Stores the roots of newly filled pages, and of the larger subtrees that they complete."""
        for page, root in enumerate(roots, first):
            count = 1
            while True:
                self.run(
                    "REPLACE INTO nodes (first, count, hash) VALUES (?, ?, ?)", page, count, root
                )
                if page // count % 2 == 0:
                    break
                page -= count
                root = root_of([self.node(page, count), root])
                count *= 2

    def node(self, first: int, count: int) -> bytes:
        """The stored root of `count` pages."""
        sql = "SELECT CAST(hash AS BLOB) FROM nodes WHERE first = ? AND count = ?"
        return self.one(sql, first, count) or b""

    def tree(self) -> Tree:
        """The Merkle tree as it is stored."""
        return Tree(self.node, lambda number: leaf_hashes(split_lines(self.page(number))))

    def folded(self) -> list[tuple[bytes, bytes]]:
        """The `folded` index: for each commit, a JSON list of indexes and their lines."""
        return self.run(
            "SELECT CAST(ifnull(indexes, '') AS BLOB), CAST(ifnull(lines, '') AS BLOB)"
            " FROM folded ORDER BY first"
        )

    def add_folded(self, first: int, indexes: bytes, lines: bytes) -> None:
        """Extends the `folded` index."""
        self.run(
            "INSERT INTO folded (first, indexes, lines) VALUES (?, ?, ?)", first, indexes, lines
        )

    def streams(self, questions: Iterable[int]) -> Streams:
        """The `streams` index on these question numbers, in log order."""
        sql = "SELECT CAST(entries AS BLOB) FROM streams WHERE question = ?"
        joined = b"".join([row[0] for number in questions for row in self.run(sql, number)])
        found = np.frombuffer(joined, STREAM, len(joined) // STREAM.itemsize)
        return found.take(stable_order(found["index"]))

    def add_streams(self, streams: Streams) -> None:
        """Extends the `streams` index, by a row for each question."""
        streams = streams.take(stable_order(streams["question"]))
        parts = np.split(streams, np.flatnonzero(starts_of_runs(streams["question"])))[1:]
        rows = ((int(part["question"][0]), part.tobytes()) for part in parts)
        self.many("INSERT INTO streams (question, entries) VALUES (?, ?)", rows)

    def clear_indexes(self) -> None:
        """Empties every derived table."""
        for table in ("folded", "streams", "nodes"):
            self.run(f"DELETE FROM {table}")
