"""The events that keep a ledger trustworthy over a long life."""

from typing import Literal

from foreseal.schemas.frozen.fields import BaseEvent, Id, TextHash


class Attestation(BaseEvent, frozen=True):
    """Outside evidence for an earlier seal's checkpoint.

    `data` is an RFC 3161 response in base64, or a cosignature line without its newline.
    """

    seal: Id
    kind: Literal["timestamp", "cosignature"]
    data: str


class Rotation(BaseEvent, frozen=True):
    """A new signing key, authorised by the key in force or, if given, by the recovery key."""

    key: str
    endorsement: str
    authorisation: str
    recovery_key: str | None = None


class Erasure(BaseEvent, frozen=True):
    """Texts that were removed. The events that hold their hashes stand.

    `forecaster` is one whose alias went too, so that no older copy can bring it back.
    """

    hashes: tuple[TextHash, ...]
    reason: str
    forecaster: Id | None = None


EvidenceEvent = Attestation | Rotation | Erasure
