"""C2SP tlog-proof: that one entry is in a signed log.

c2sp.org/tlog-proof@v1
extra BASE64            optional; a receipt carries the entry here
index DECIMAL
BASE64                  the inclusion proof, a hash a line
                        a blank line, then the signed checkpoint
"""

from typing import Self

from msgspec import Struct

from foreseal.ledger.log.checkpoint import Checkpoint, parse_hash, whole_number
from foreseal.ledger.log.hashing import leaf_hashes
from foreseal.ledger.log.keys import PublicKey, from_base64, to_base64
from foreseal.ledger.log.merkle import check_inclusion
from foreseal.schemas.errors import Invalid

MAX_PROOF = 200_000

_HEADER = "c2sp.org/tlog-proof@v1"


class Proof(Struct, frozen=True):
    """A proof as parsed. It means nothing until `open` has returned."""

    extra: bytes | None
    index: int
    hashes: tuple[bytes, ...]
    note: bytes

    def __bytes__(self) -> bytes:
        extra = [] if self.extra is None else [f"extra {to_base64(self.extra)}"]
        lines = [_HEADER, *extra, f"index {self.index}", *map(to_base64, self.hashes)]
        return "\n".join(lines).encode() + b"\n\n" + self.note

    @classmethod
    def parse(cls, data: bytes) -> Self:
        """Reads a proof, and checks nothing but its form."""
        if len(data) > MAX_PROOF:
            raise Invalid(f"it is longer than {MAX_PROOF:,} bytes")
        head, blank, note = data.partition(b"\n\n")
        header, *lines = head.decode(errors="replace").split("\n")
        if header != _HEADER:
            hint = " (its line ends were changed)" if header.startswith(f"{_HEADER}\r") else ""
            raise Invalid(f"its first line is not {_HEADER}{hint}")
        extra = None
        if lines and lines[0].startswith("extra "):
            extra = from_base64(lines.pop(0).removeprefix("extra "), "its extra line")
        if not (blank and lines and lines[0].startswith("index ")):
            raise Invalid("it must have an index line, and a blank line before its checkpoint")
        index = whole_number(lines[0].removeprefix("index "), "its index")
        hashes = tuple(parse_hash(line, "a line of its proof") for line in lines[1:])
        return cls(extra, index, hashes, note)

    def open(self, entry: bytes, key: PublicKey) -> Checkpoint:
        """The checkpoint, if this key signed it and the entry is in it at the index."""
        checkpoint = Checkpoint.open(self.note, key)
        if not self.leads_to(entry, checkpoint):
            raise Invalid(f"its proof does not show the event at index {self.index} of the log")
        return checkpoint

    def leads_to(self, entry: bytes, checkpoint: Checkpoint) -> bool:
        """Whether the hashes lead from an entry to a checkpoint's root."""
        (leaf,) = leaf_hashes([entry])
        return check_inclusion(
            self.hashes, leaf=leaf, index=self.index, size=checkpoint.size, root=checkpoint.root
        )
