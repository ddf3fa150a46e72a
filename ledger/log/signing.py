"""What an entrant signs, and the one check of it. docs/format.md specifies the messages.

Each starts with its purpose, so that no signature can serve another. libsodium checks them: it is
twice as quick as OpenSSL, and its rule for which signatures hold is exact.
"""

import hashlib
from collections.abc import Iterable

from nacl.bindings import crypto_sign_open
from nacl.exceptions import BadSignatureError

from foreseal.ledger.log.hashing import leaf_hashes
from foreseal.ledger.log.keys import from_base64
from foreseal.schemas.errors import Invalid
from foreseal.schemas.frozen.codec import line_of
from foreseal.schemas.frozen.events import Event

_RECORDED = len('"recorded":"2030-01-31T23:59:59.000000Z",')
_SIGNATURE_BYTES = 64


def terms_of(genesis: Event, versions: Iterable[tuple[int, Event]] = ()) -> str:
    """The hash that ties a signature to a genesis, and for an entry to its question's versions."""
    lines = map(line_of, [genesis, *(event for _, event in versions)])
    return hashlib.sha256(b"".join(leaf_hashes(lines))).hexdigest()


def entry_message(terms: str, line: bytes) -> bytes:
    """What is signed of a forecast or withdrawal: its line, less `recorded` and `signature`."""
    at, rest = line.index(b",") + 1, line.partition(b',"signature":')[0].removesuffix(b"}")
    return b"foreseal entry v1 %s %s%s}" % (terms.encode(), rest[:at], rest[at + _RECORDED :])


def join_message(terms: str, secret: str) -> bytes:
    """What a new key signs to take up an invitation."""
    return f"foreseal join v1 {terms} {secret}".encode()


def read_message(terms: str, time: str, host: str, target: str) -> bytes:
    """What a key signs to read its own entries. `target` is the path from v1/, with any query."""
    return f"foreseal read v1 {terms} {time} {host} {target}".encode()


def is_signed(point: bytes, signature: str, message: bytes) -> bool:
    """Whether an entrant's key made a signature, given in base64, of a message."""
    try:
        if len(signed := from_base64(signature, "the signature")) != _SIGNATURE_BYTES:
            return False
        crypto_sign_open(signed + message, point)
    except (BadSignatureError, Invalid):
        return False
    return True
