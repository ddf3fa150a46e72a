"""Inclusion and consistency proofs (RFC 9162, section 2.1)."""

from collections.abc import Callable, Iterator, Sequence

from foreseal.ledger.log.hashing import root_of

# The hash of the leaves [start, stop), for a range that is a node of the tree.
Subtree = Callable[[int, int], bytes]


def left_size(size: int) -> int:
    """How many of `size` leaves lie left of the root: the largest power of two below it."""
    return 1 << ((size - 1).bit_length() - 1)


def prove_inclusion(subtree: Subtree, *, index: int, size: int) -> list[bytes]:
    """The hashes that lead from a leaf to the root."""
    return [subtree(*sibling) for sibling in _siblings(index, size)]


def check_inclusion(
    proof: Sequence[bytes], *, leaf: bytes, index: int, size: int, root: bytes
) -> bool:
    """Whether a proof leads from a leaf at an index to the root."""
    siblings = _siblings(index, size)
    if not 0 <= index < size or len(proof) != len(siblings):
        return False
    node = leaf
    for (start, _), other in zip(siblings, proof, strict=True):
        node = root_of([other, node] if start <= index else [node, other])
    return node == root


def prove_consistency(subtree: Subtree, *, old_size: int, size: int) -> list[bytes]:
    """The hashes that show a tree to extend its first `old_size` leaves."""
    if old_size in (0, size):
        return []
    shared, siblings = _fork(old_size, size)
    # Where the shared node is the whole old tree, the verifier has its hash already.
    return [subtree(*node) for node in ([shared] if shared[0] else []) + siblings]


def check_consistency(
    proof: Sequence[bytes], *, old_size: int, old_root: bytes, size: int, root: bytes
) -> bool:
    """Whether the tree of `size` leaves extends the one of `old_size`, which is not empty."""
    if not 0 < old_size <= size:
        return False
    if old_size == size:
        return not proof and old_root == root
    shared, siblings = _fork(old_size, size)
    hashes = list(proof) if shared[0] else [old_root, *proof]
    if len(hashes) != len(siblings) + 1:
        return False
    old = new = hashes[0]
    for (start, _), other in zip(siblings, hashes[1:], strict=True):
        if start < old_size:
            old, new = root_of([other, old]), root_of([other, new])
        else:
            new = root_of([new, other])
    return old == old_root and new == root


def _descend(index: int, size: int) -> Iterator[tuple[tuple[int, int], tuple[int, int]]]:
    """From the root down to a leaf: each node on the way, and its sibling."""
    start, stop = 0, size
    while stop - start > 1:
        middle = start + left_size(stop - start)
        left, right = (start, middle), (middle, stop)
        node, sibling = (left, right) if index < middle else (right, left)
        yield node, sibling
        start, stop = node


def _siblings(index: int, size: int) -> list[tuple[int, int]]:
    return [sibling for _, sibling in _descend(index, size)][::-1]


def _fork(old_size: int, size: int) -> tuple[tuple[int, int], list[tuple[int, int]]]:
    """The highest node that ends where the old tree ends, and the siblings from it upwards."""
    siblings: list[tuple[int, int]] = []
    for node, sibling in _descend(old_size - 1, size):
        siblings.insert(0, sibling)
        if node[1] == old_size:
            return node, siblings
    raise ValueError("the old tree must be smaller than the new one")
