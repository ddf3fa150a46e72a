"""C2SP tlog-proof: that one entry is in a signed log.

c2sp.org/tlog-proof@v1
extra BASE64            optional; a receipt carries the entry here
index DECIMAL
BASE64                  the inclusion proof, a hash a line
                        a blank line, then the signed checkpoint
"""

import re
from typing import Self

from msgspec import Struct

from foreseal.ledger.log.checkpoint import Checkpoint, parse_hash, whole_number
from foreseal.ledger.log.hashing import leaf_hashes
from foreseal.ledger.log.keys import PublicKey, from_base64, to_base64
from foreseal.ledger.log.merkle import check_inclusion
from foreseal.schemas.errors import Invalid

MAX_PROOF = 200_000

HEADER = "c2sp.org/tlog-proof@v1"
_HASH = "[A-Za-z0-9+/]{43}="
_MANGLED = re.compile(
    rf"{re.escape(HEADER)} extra (.+?) index (\d+) ((?:{_HASH} )*)(\S+) (\d+) ({_HASH}) (— .+)"
)


class Proof(Struct, frozen=True):
    """A proof as parsed. It means nothing until `open` has returned."""

    extra: bytes | None
    index: int
    hashes: tuple[bytes, ...]
    note: bytes

    def __bytes__(self) -> bytes:
        extra = [] if self.extra is None else [f"extra {to_base64(self.extra)}"]
        lines = [HEADER, *extra, f"index {self.index}", *map(to_base64, self.hashes)]
        return "\n".join(lines).encode() + b"\n\n" + self.note

    @classmethod
    def parse(cls, data: bytes) -> Self:
        """Reads a proof, and checks nothing but its form."""
        if len(data) > MAX_PROOF:
            raise Invalid(f"it is longer than {MAX_PROOF:,} bytes")
        head, blank, note = data.partition(b"\n\n")
        header, *lines = head.decode(errors="replace").split("\n")
        if header != HEADER:
            raise Invalid(f"its first line is not {HEADER}")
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


def mended(data: bytes) -> bytes:
    """A proof as it was before an e-mail or an editor indented, quoted or wrapped its lines.

    Its parts are found by their shapes. What comes out must still pass every check.
    """
    lines = data[: MAX_PROOF + 1].decode("utf-8-sig", "replace").splitlines()
    found = _MANGLED.fullmatch(" ".join(" ".join(re.sub(r"^[>\s]+", "", x) for x in lines).split()))
    if not found or len(data) > MAX_PROOF:
        return data
    extra, index, hashes, origin, size, root, signatures = found.groups()
    head = [HEADER, f"extra {extra.replace(' ', '')}", f"index {index}", *hashes.split()]
    signed = (line.strip().partition(" ") for line in signatures.split("— ")[1:])
    tail = [f"— {name} {encoded.replace(' ', '')}" for name, _, encoded in signed]
    return "\n".join([*head, "", origin, size, root, "", *tail, ""]).encode()


def proofs_in(data: bytes) -> list[bytes]:
    """The proofs in a file that has them end to end, after any words. Else the file itself."""
    header = HEADER.encode()
    return [header + rest for rest in data.split(header)[1:]] or [data]
