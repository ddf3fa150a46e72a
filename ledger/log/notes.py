"""C2SP signed notes: a text, a blank line, and a line for each signature.

— NAME base64(key id || signature)
"""

from typing import Self

from msgspec import Struct

from foreseal.ledger.log import keys
from foreseal.schemas.errors import Invalid

MAX_NOTE = 100_000
MAX_SIGNATURES = 100


class Signature(Struct, frozen=True):
    """One signature line of a note."""

    name: str
    key_id: bytes
    payload: bytes

    def __str__(self) -> str:
        return f"— {self.name} {keys.to_base64(self.key_id + self.payload)}"

    @classmethod
    def parse(cls, line: str) -> Self:
        """Reads a signature line."""
        parts = line.split(" ")
        if len(parts) != 3 or parts[0] != "—" or not keys.is_key_name(parts[1]):
            raise Invalid("a signature line is not of the form '— NAME BASE64'")
        data = keys.from_base64(parts[2], "a signature")
        if len(data) <= keys.KEY_ID_BYTES:
            raise Invalid("a signature is too short")
        return cls(parts[1], data[: keys.KEY_ID_BYTES], data[keys.KEY_ID_BYTES :])

    def names(self, key: keys.PublicKey) -> bool:
        """Whether the line claims to be by this key."""
        return (self.name, self.key_id) == (key.name, key.id)


class Note(Struct, frozen=True):
    """A note as parsed. Its text means nothing until `open` has returned it."""

    unverified_text: str
    signatures: tuple[Signature, ...]

    def __bytes__(self) -> bytes:
        lines = "".join(f"{signature}\n" for signature in self.signatures)
        return f"{self.unverified_text}\n{lines}".encode()

    @classmethod
    def sign(cls, text: str, key: keys.PrivateKey) -> Self:
        """A note with one signature."""
        return cls(text, (Signature(key.public.name, key.public.id, key.sign(text.encode())),))

    @classmethod
    def parse(cls, data: bytes) -> Self:
        """Reads a note, and checks no signature."""
        if len(data) > MAX_NOTE:
            raise Invalid(f"the note is longer than {MAX_NOTE:,} bytes")
        try:
            note = data.decode()
        except UnicodeDecodeError:
            raise Invalid("the note is not UTF-8") from None
        if any(character < " " and character != "\n" for character in note):
            raise Invalid("the note holds a control character (were its line ends changed?)")
        text, blank, block = note.rpartition("\n\n")
        if not blank or not block.endswith("\n"):
            raise Invalid("the note does not end with a blank line and signature lines")
        lines = block.split("\n")[:-1]
        if len(lines) > MAX_SIGNATURES:
            raise Invalid(f"the note has more than {MAX_SIGNATURES} signatures")
        return cls(text + "\n", tuple(map(Signature.parse, lines)))

    def open(self, key: keys.PublicKey) -> str:
        """The text, if this key signed it. Signatures of other keys are ignored."""
        claimed = [signature for signature in self.signatures if signature.names(key)]
        if not claimed:
            raise Invalid(f"there is no signature by the key {key}")
        text = self.unverified_text
        if not all(key.verifies(signature.payload, text.encode()) for signature in claimed):
            raise Invalid(f"the signature by the key {key} does not match the text")
        return text


def own_note(note: bytes, key: str) -> bytes:
    """A checkpoint as the log signed it, without the cosignatures that a snapshot may have."""
    parsed, signer = Note.parse(note), keys.PublicKey.parse(key)
    own = next(signature for signature in parsed.signatures if signature.names(signer))
    return bytes(Note(parsed.unverified_text, (own,)))
