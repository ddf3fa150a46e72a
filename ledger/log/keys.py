"""Ed25519 keys in the text forms of C2SP signed-note.

verifier key   name+hex(key id)+base64(type || public key)
private key    PRIVATE+KEY+name+hex(key id)+base64(type || seed)
"""

import binascii
import hashlib
import hmac
import re
from contextlib import suppress
from typing import Self

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from msgspec import Struct

from foreseal.schemas.errors import Invalid, Refused

LOG_KEY = 0x01
WITNESS_KEY = 0x04
KEY_ID_BYTES = 4

_PRIVATE = "PRIVATE+KEY+"
_FIELD = 2**255 - 19
_ORDER_8 = 0x7A03AC9277FDC74EC6CC392CFA53202A0F67100D760B3CBA4FD84D3D706A17C7
# The y of each point of order 1, 2, 4 or 8. Anyone can forge signatures for such a key.
_SMALL_ORDER = {0, 1, _FIELD - 1, _ORDER_8, _FIELD - _ORDER_8}


def to_base64(data: bytes) -> str:
    """Bytes in standard base64."""
    return binascii.b2a_base64(data, newline=False).decode()


def from_base64(text: str, what: str) -> bytes:
    """Decodes base64, in only the one spelling that `to_base64` writes."""
    with suppress(ValueError):
        data = binascii.a2b_base64(text)
        if to_base64(data) == text:
            return data
    raise Invalid(f"{what} is not standard base64")


def is_key_name(name: str) -> bool:
    """Whether a name can stand in a key and a signature line."""
    return bool(name) and name.isprintable() and " " not in name and "+" not in name


def entrant_point(key: str) -> bytes:
    """The bytes of an entrant's key. It refuses one on which verifiers could disagree."""
    point = from_base64(key, "the key")
    if len(point) != 32 or _y(point) >= _FIELD or _y(point) in _SMALL_ORDER:
        raise Invalid("the key is not a canonical Ed25519 key of large order")
    return point


def _y(point: bytes) -> int:
    return int.from_bytes(point, "little") & ((1 << 255) - 1)


class PublicKey(Struct, frozen=True):
    """A named Ed25519 public key, of a log or a witness."""

    name: str
    kind: int
    point: bytes

    @property
    def id(self) -> bytes:
        """The four bytes by which a signature names the key."""
        named = self.name.encode() + b"\n" + bytes([self.kind]) + self.point
        return hashlib.sha256(named).digest()[:KEY_ID_BYTES]

    def __str__(self) -> str:
        return f"{self.name}+{self.id.hex()}+{to_base64(bytes([self.kind]) + self.point)}"

    @classmethod
    def parse(cls, text: str) -> Self:
        """Reads a verifier key, and refuses one that anyone could sign for."""
        if text.startswith(_PRIVATE):
            raise Invalid("that is a private key, where a public one is needed")
        name, key_id, kind, point = _fields(text)
        key = cls(name, kind, point)
        if key.id.hex() != key_id:
            raise Invalid("the key's id does not match its name and bytes; copy it again, whole")
        if _y(point) % _FIELD in _SMALL_ORDER:
            raise Invalid("the key has small order, so its signatures prove nothing")
        return key

    def verifies(self, signature: bytes, message: bytes) -> bool:
        """Whether this key signed a message."""
        try:
            Ed25519PublicKey.from_public_bytes(self.point).verify(signature, message)
        except InvalidSignature:
            return False
        return True


class PrivateKey:
    """A signing key. It is not a Struct, so that no repr or encoder ever shows the seed."""

    def __init__(self, name: str, kind: int, key: Ed25519PrivateKey) -> None:
        self._key = key
        self.public = PublicKey(name, kind, key.public_key().public_bytes_raw())

    @classmethod
    def generate(cls, name: str, kind: int = LOG_KEY) -> Self:
        """Makes a new key."""
        return cls(name, kind, Ed25519PrivateKey.generate())

    @classmethod
    def parse(cls, text: str) -> Self:
        """Reads what `secret` wrote."""
        if not text.startswith(_PRIVATE):
            raise Invalid(f"a private key starts with {_PRIVATE}")
        name, key_id, kind, seed = _fields(text.removeprefix(_PRIVATE))
        key = cls(name, kind, Ed25519PrivateKey.from_private_bytes(seed))
        if key.public.id.hex() != key_id:
            raise Invalid("the private key's id does not match its name and bytes")
        return key

    def secret(self) -> str:
        """The key as the text of its file."""
        material = to_base64(bytes([self.public.kind]) + self._key.private_bytes_raw())
        return f"{_PRIVATE}{self.public.name}+{self.public.id.hex()}+{material}"

    def sign(self, message: bytes) -> bytes:
        """Signs a message."""
        return self._key.sign(message)

    def mac(self, message: bytes) -> bytes:
        """A mark that only this key's holder can make or check. It is not a signature."""
        return hmac.digest(self._key.private_bytes_raw(), b"foreseal tag\n" + message, "sha256")


def pasted(text: str) -> str:
    """A key or a hash without the quotes, full stop and line breaks of the prose that it was in."""
    text = text.strip().rstrip(".,;")
    quoted = re.fullmatch(r"[\"'`“‘<](.*)[\"'`”’>]", text, re.S)
    words = (quoted[1].rstrip(".,;") if quoted else text).split()
    # `seal` prints each after a label.
    return "".join(words[1:] if words[:1] in (["key"], ["sha256"]) else words)


def typed_key(text: str, option: str, kind: int = LOG_KEY) -> PublicKey:
    """A key that a user gave for an option."""
    try:
        key = PublicKey.parse(pasted(text))
    except Invalid as error:
        raise Refused(f"{option}: {error.summary}.") from None
    if key.kind != kind:
        owners = {LOG_KEY: "a log's", WITNESS_KEY: "a witness's"}
        raise Refused(f"{option} takes {owners[kind]} key, and this is {owners[key.kind]}.")
    return key


def _fields(text: str) -> tuple[str, str, int, bytes]:
    parts = text.split("+", 2)
    if len(parts) != 3 or not is_key_name(parts[0]):
        raise Invalid("a key has the form NAME+ID+BASE64, as `foreseal key LEDGER` prints it")
    material = from_base64(parts[2], "the key's last part")
    if len(material) != 33 or material[0] not in (LOG_KEY, WITNESS_KEY):
        raise Invalid("the key is not an Ed25519 log key or witness key")
    return parts[0], parts[1], material[0], material[1:]
