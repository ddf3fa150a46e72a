"""C2SP tlog-cosignature: a witness's signature line on a checkpoint, with the time of signing.

— NAME base64(key id || seconds since 1970 || signature)
"""

from foreseal.ledger.log.keys import PrivateKey, PublicKey
from foreseal.ledger.log.notes import Signature
from foreseal.schemas.frozen.times import LATEST, SECOND

_TIME_BYTES = 8
_SIGNATURE_BYTES = 64


def cosignature(text: str, key: PrivateKey, seconds: int) -> Signature:
    """Cosigns a checkpoint's text at a time."""
    payload = seconds.to_bytes(_TIME_BYTES) + key.sign(_message(text, seconds))
    return Signature(key.public.name, key.public.id, payload)


def claimed_seconds(signature: Signature) -> int | None:
    """The time that a line states, whoever wrote it. None if it is no cosignature."""
    seconds = int.from_bytes(signature.payload[:_TIME_BYTES])
    shaped = len(signature.payload) == _TIME_BYTES + _SIGNATURE_BYTES
    return seconds if shaped and seconds * SECOND <= LATEST else None


def is_cosigned(text: str, signature: Signature, key: PublicKey) -> bool:
    """Whether a line is this witness's cosignature of a checkpoint's text."""
    seconds = claimed_seconds(signature)
    return (
        seconds is not None
        and signature.names(key)
        and key.verifies(signature.payload[_TIME_BYTES:], _message(text, seconds))
    )


def _message(text: str, seconds: int) -> bytes:
    return f"cosignature/v1\ntime {seconds}\n{text}".encode()
