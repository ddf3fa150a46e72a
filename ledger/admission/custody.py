"""Admits the genesis, new signing keys, outside evidence and erasures.

Every key endorses the hash of the recovery key. Without that, a forger could put someone else's
public key in a log of their own, beside their own recovery key, and then "recover" it.
"""

import hashlib

from foreseal.ledger.admission.fold import Fold, Inadmissible, require, require_forecaster
from foreseal.ledger.log.checkpoint import Checkpoint
from foreseal.ledger.log.keys import LOG_KEY, PublicKey, from_base64
from foreseal.schemas.errors import Invalid
from foreseal.schemas.frozen.events import Attestation, Erasure, Genesis, Rotation
from foreseal.schemas.frozen.fields import FORMAT
from foreseal.schemas.state import State


def recovery_hash(key: str) -> str:
    """The hash by which the genesis names the recovery key."""
    return hashlib.sha256(key.encode()).hexdigest()


# Neither message ends in a newline, so neither can be taken for a checkpoint.
def endorsement_message(origin: str, recovery: str) -> bytes:
    """What a key signs to accept the recovery key."""
    return f"foreseal endorsement v1 {origin} {recovery}".encode()


def rotation_message(index: int, old_key: str, new_key: str) -> bytes:
    """What an authority signs to hand the log to a new key."""
    return f"foreseal rotation v1 {index} {old_key} {new_key}".encode()


def _begin(state: State, index: int, genesis: Genesis) -> None:
    require(index == 0, "only the first event is a genesis")
    require(genesis.format == FORMAT, f"format {genesis.format} needs a newer Foreseal")
    _require_endorsed(genesis, genesis.key, genesis.endorsement)
    if genesis.succeeds is not None:
        try:
            old = Checkpoint.claimed_by(genesis.succeeds.encode())
        except Invalid as error:
            raise Inadmissible(f"succeeds is not a signed checkpoint: {error.summary}") from None
        require(old.origin != genesis.origin, "a successor needs an origin of its own")
    state.keys.append(genesis.key)
    state.keys_since.append(index)
    state.past_rules.append((index, genesis.rules))


def _rotate(state: State, index: int, rotation: Rotation) -> None:
    require(state.keys, "the log has no valid genesis, so no key to replace")
    require(rotation.key not in state.keys, "the log has had this key before")
    _require_endorsed(state.genesis, rotation.key, rotation.endorsement)
    authority = state.keys[-1]
    if rotation.recovery_key is not None:
        authority = rotation.recovery_key
        require(
            recovery_hash(authority) == state.genesis.recovery,
            "the recovery key is not the one that the genesis names",
        )
    message = rotation_message(index, state.keys[-1], rotation.key)
    _require_signed(state.genesis, authority, rotation.authorisation, message, "authorisation")
    state.keys.append(rotation.key)
    state.keys_since.append(index)


def _attest(state: State, _: int, attestation: Attestation) -> None:
    require(attestation.seal in state.seals, f"there is no seal named {attestation.seal!r}")
    state.attestations.append(attestation)


def _erase(state: State, _: int, erasure: Erasure) -> None:
    require(erasure.reason, "an erasure needs a reason")
    if erasure.forecaster is not None:
        require_forecaster(state, erasure.forecaster)
        state.erased_forecasters.add(erasure.forecaster)
    state.erased.update(erasure.hashes)


def _require_endorsed(genesis: Genesis, key: str, endorsement: str) -> None:
    message = endorsement_message(genesis.origin, genesis.recovery)
    _require_signed(genesis, key, endorsement, message, "endorsement")


def _require_signed(genesis: Genesis, key: str, signature: str, message: bytes, what: str) -> None:
    try:
        signer = PublicKey.parse(key)
        signed = signer.verifies(from_base64(signature, f"the {what}"), message)
    except Invalid as error:
        raise Inadmissible(error.summary) from None
    require((signer.name, signer.kind) == (genesis.origin, LOG_KEY), "the key is for another log")
    require(signed, f"the {what} is not a signature by the key {key}")


FOLDS: dict[type, Fold] = {
    Genesis: _begin,
    Rotation: _rotate,
    Attestation: _attest,
    Erasure: _erase,
}
