"""RFC 6962 hashes of lines, in bulk."""

import hashlib
from collections.abc import Iterable, Sequence
from typing import NamedTuple

# A page is a complete subtree: the unit in which hashes are kept and lines are fetched.
PAGE = 1024
HASH_BYTES = 32

_LEAF = hashlib.sha256(b"\x00")
_NODE = hashlib.sha256(b"\x01")


def leaf_hashes(entries: Iterable[bytes]) -> list[bytes]:
    """The leaf hash of each line."""
    # Copying a primed hash is quicker than making one and joining the prefix to the entry.
    fresh = _LEAF.copy
    hashes = []
    for entry in entries:
        leaf = fresh()
        leaf.update(entry)
        hashes.append(leaf.digest())
    return hashes


def root_of(hashes: Sequence[bytes]) -> bytes:
    """The root over hashes of one level. An odd one is carried up, never doubled."""
    fresh = _NODE.copy
    while len(hashes) > 1:
        above = []
        siblings = iter(hashes)
        for left, right in zip(siblings, siblings, strict=False):
            node = fresh()
            node.update(left + right)
            above.append(node.digest())
        if len(hashes) % 2:
            above.append(hashes[-1])
        hashes = above
    return hashes[0] if hashes else hashlib.sha256().digest()


def split_lines(lines: bytes) -> list[bytes]:
    """The lines without their newlines. Bytes after the last newline are not a line."""
    return lines.split(b"\n")[:-1]


def split_hashes(joined: bytes) -> list[bytes]:
    """Hashes that lie end to end, as a list."""
    return [joined[at : at + HASH_BYTES] for at in range(0, len(joined), HASH_BYTES)]


class Hashed(NamedTuple):
    """Some lines' hashes: the leaves up to a page's start, pages' roots, and the leaves left."""

    head: bytes
    roots: bytes
    tail: bytes


def hashed(lines: bytes, first: int) -> Hashed:
    """The hashes of a log's lines from an index on. It needs nothing of the lines before."""
    leaves = leaf_hashes(split_lines(lines))
    start = min(-first % PAGE, len(leaves))
    stop = len(leaves) - (len(leaves) - start) % PAGE
    roots = [root_of(leaves[at : at + PAGE]) for at in range(start, stop, PAGE)]
    return Hashed(b"".join(leaves[:start]), b"".join(roots), b"".join(leaves[stop:]))


class Pages:
    """The roots of a log's full pages, and the leaves of the page that is filling."""

    def __init__(self, tail: Iterable[bytes] = ()) -> None:
        self.roots: list[bytes] = []
        self._tail = b"".join(tail)

    @property
    def tail(self) -> list[bytes]:
        """The leaves of the page that is filling."""
        return split_hashes(self._tail)

    def add(self, more: Hashed) -> Hashed:
        """Takes the next lines' hashes. Gives them with the page that they fill as its root."""
        leaves = self._tail + more.head
        if len(leaves) == PAGE * HASH_BYTES:
            more = Hashed(b"", root_of(split_hashes(leaves)) + more.roots, more.tail)
        self.roots += split_hashes(more.roots)
        self._tail = more.tail if more.roots else leaves + more.tail
        return more
