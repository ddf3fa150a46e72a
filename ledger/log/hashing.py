"""RFC 6962 hashes of lines, in bulk.

This file imports nothing but the standard library, because it is also the program that
`offload.py` runs on a second core.
"""

import hashlib
import sys
from collections.abc import Iterable, Sequence

# A page is a complete subtree: the unit in which hashes are kept and lines are fetched.
PAGE = 1024
HASH_BYTES = 32
LENGTH_BYTES = 8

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


class Pages:
    """Folds lines into the roots of full pages, and the leaves of the page that is filling."""

    def __init__(self, tail: Iterable[bytes] = ()) -> None:
        self.roots: list[bytes] = []
        self.tail = list(tail)

    def add(self, lines: bytes) -> None:
        """Takes the log's next lines."""
        leaves = self.tail + leaf_hashes(split_lines(lines))
        full = len(leaves) - len(leaves) % PAGE
        self.roots += [root_of(leaves[at : at + PAGE]) for at in range(0, full, PAGE)]
        self.tail = leaves[full:]


def frame(payload: bytes) -> bytes:
    """The prefix that tells the other process how much follows."""
    return len(payload).to_bytes(LENGTH_BYTES)


def _serve() -> None:
    """Reads framed tail leaves, then framed lines. Writes framed page roots, then tail leaves."""
    read, write = sys.stdin.buffer.read, sys.stdout.buffer.write
    pages = Pages(split_hashes(read(int.from_bytes(read(LENGTH_BYTES)))))
    while prefix := read(LENGTH_BYTES):
        pages.add(read(int.from_bytes(prefix)))
    roots = b"".join(pages.roots)
    write(frame(roots) + roots + b"".join(pages.tail))


if __name__ == "__main__":
    _serve()
