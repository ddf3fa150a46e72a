"""C2SP tlog-checkpoint: a note whose text is an origin, a size and a root, a line each."""

import re
from typing import Self

from msgspec import Struct

from foreseal.ledger.log.hashing import HASH_BYTES
from foreseal.ledger.log.keys import PrivateKey, PublicKey, from_base64, to_base64
from foreseal.ledger.log.notes import Note
from foreseal.schemas.errors import Invalid


class Checkpoint(Struct, frozen=True):
    """A log's origin, size and root."""

    origin: str
    size: int
    root: bytes

    @property
    def text(self) -> str:
        """The three lines that are signed."""
        return f"{self.origin}\n{self.size}\n{to_base64(self.root)}\n"

    def sign(self, key: PrivateKey) -> bytes:
        """The checkpoint as a signed note."""
        return bytes(Note.sign(self.text, key))

    @classmethod
    def open(cls, note: bytes, key: PublicKey) -> Self:
        """The checkpoint in a note, if this key signed it for its own log."""
        checkpoint = cls._parse(Note.parse(note).open(key))
        if checkpoint.origin != key.name:
            raise Invalid(f"the checkpoint is for {checkpoint.origin}, not {key.name}")
        return checkpoint

    @classmethod
    def claimed_by(cls, note: bytes) -> Self:
        """What a note says, whoever signed it."""
        return cls._parse(Note.parse(note).unverified_text)

    @classmethod
    def _parse(cls, text: str) -> Self:
        lines = text.split("\n")[:-1]
        if len(lines) != 3 or not lines[0]:
            raise Invalid("a checkpoint has three lines: origin, size and root")
        origin, size, encoded = lines
        root = parse_hash(encoded, "the checkpoint's root")
        return cls(origin, whole_number(size, "the checkpoint's size"), root)


def parse_hash(text: str, what: str) -> bytes:
    """A SHA-256 from its base64."""
    digest = from_base64(text, what)
    if len(digest) != HASH_BYTES:
        raise Invalid(f"{what} is not a SHA-256 hash")
    return digest


def whole_number(text: str, what: str) -> int:
    """Reads plain decimal digits. `int` would also take +7, 1_0 and other scripts' digits."""
    if not re.fullmatch("0|[1-9][0-9]{0,17}", text):
        raise Invalid(f"{what} is not a plain decimal number")
    return int(text)
