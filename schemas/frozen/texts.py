"""Long or personal text. It sits beside the log, so that it can be erased with proofs intact."""

import hashlib
from typing import Annotated

from msgspec import Meta

from foreseal.schemas.frozen.fields import Part, TextHash

MAX_TEXT = 1_000_000
SALT_BYTES = 16
# How a cell starts that a spreadsheet would run. Python and polars read it alike.
FORMULA = r"(?:\s*[=+\-@]|[\t\r])"


class Text(Part, frozen=True):
    """A line of texts.jsonl."""

    hash: TextHash
    salt: Annotated[str, Meta(pattern="^[0-9a-f]{32}$", max_length=2 * SALT_BYTES)]
    text: Annotated[str, Meta(max_length=MAX_TEXT)]

    @property
    def intact(self) -> bool:
        return text_hash(self.salt, self.text) == self.hash


def text_hash(salt: str, text: str) -> str:
    return hashlib.sha256(bytes.fromhex(salt) + text.encode()).hexdigest()
