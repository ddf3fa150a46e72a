"""A parser refuses mangled bytes with Invalid, or reads them as the one spelling of a value."""

from contextlib import suppress

from hypothesis import given, settings
from hypothesis import strategies as st

import foreseal
from foreseal.ledger.log.checkpoint import Checkpoint
from foreseal.ledger.log.keys import PublicKey
from foreseal.ledger.log.notes import Note
from foreseal.ledger.log.proofs import Proof
from foreseal.ledger.storage.snapshot import parse_sums, sums_file


def checkpoint(data):
    return bytes(Note(Checkpoint.claimed_by(data).text, Note.parse(data).signatures))


def sums(data):
    *events, scores = parse_sums(data).values()
    return sums_file(events, scores)


def key(data):
    return str(PublicKey.parse(data.decode(errors="surrogateescape"))).encode()


def proof(data):
    return bytes(Proof.parse(data))


def test_mangled_files_are_refused_or_round_trip(worked):
    sealed = foreseal.seal(worked, "s")
    samples = {
        checkpoint: (sealed.folder / "checkpoint").read_bytes(),
        sums: (sealed.folder / "SHA256SUMS").read_bytes(),
        key: sealed.key.encode(),
        proof: bytes(foreseal.receipt(worked, 3)),
    }
    assert all(again(sample) == sample for again, sample in samples.items())
    traps = st.sampled_from([b"\n", b"\r", b"0", b"+", b"_", b"=", b" ", "\u2028".encode()])

    @settings(max_examples=500)
    @given(st.integers(0, 1000), st.integers(0, 3), traps | st.binary(max_size=4))
    def check(at, cut, new):
        for again, sample in samples.items():
            start = at % (len(sample) + 1)
            data = sample[:start] + new + sample[start + cut :]
            with suppress(foreseal.Invalid):
                assert again(data) == data

    check()
