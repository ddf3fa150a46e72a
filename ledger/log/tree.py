"""A Merkle tree of which only the hashes from whole pages upwards are kept."""

from collections.abc import Callable

from msgspec import Struct

from foreseal.ledger.log import merkle
from foreseal.ledger.log.checkpoint import Checkpoint
from foreseal.ledger.log.hashing import PAGE, root_of


class Tree(Struct, frozen=True):
    """A Merkle tree in which any root or proof costs a few stored hashes and a page or two.

    What the two functions return is not trusted: a caller checks its proof against a checkpoint.
    """

    # The root of the pages [first, first + count), where count is a power of two.
    pages: Callable[[int, int], bytes]
    # The leaf hashes of a page, as far as it is filled.
    leaves: Callable[[int], list[bytes]]

    def subtree(self, start: int, stop: int) -> bytes:
        """The hash of the node over the leaves [start, stop)."""
        size = stop - start
        if size < PAGE:
            return root_of(self.leaves(start // PAGE)[start % PAGE :][:size])
        if size.bit_count() == 1:
            return self.pages(start // PAGE, size // PAGE)
        middle = start + merkle.left_size(size)
        return root_of([self.subtree(start, middle), self.subtree(middle, stop)])

    def root(self, size: int) -> bytes:
        """The root over the first `size` leaves."""
        return self.subtree(0, size)

    def checkpoint(self, origin: str, size: int) -> Checkpoint:
        """The checkpoint of the first `size` leaves."""
        return Checkpoint(origin, size, self.root(size))

    def includes(self, leaf: bytes, index: int, head: Checkpoint) -> bool:
        """Whether a leaf is at an index of the log that `head` describes."""
        proof = merkle.prove_inclusion(self.subtree, index=index, size=head.size)
        return merkle.check_inclusion(proof, leaf=leaf, index=index, size=head.size, root=head.root)

    def extends(self, old: Checkpoint, head: Checkpoint) -> bool:
        """Whether the log that `head` describes begins with the one that `old` does."""
        if old.origin != head.origin or old.size > head.size:
            return False
        proof = merkle.prove_consistency(self.subtree, old_size=old.size, size=head.size)
        return merkle.check_consistency(
            proof, old_size=old.size, old_root=old.root, size=head.size, root=head.root
        )
