"""The standard formats against public vectors and other implementations."""

import json
from base64 import b64decode

import pytest
from pymerkle import InmemoryTree

from foreseal import Invalid
from foreseal.ledger.log import merkle, offload
from foreseal.ledger.log.checkpoint import Checkpoint
from foreseal.ledger.log.cosignatures import is_cosigned
from foreseal.ledger.log.hashing import PAGE, leaf_hashes, root_of
from foreseal.ledger.log.keys import PrivateKey, PublicKey
from foreseal.ledger.log.notes import Note
from foreseal.ledger.log.proofs import Proof
from foreseal.ledger.log.tree import Tree
from support import shared


def vectors(name):
    return json.loads(shared(f"vectors/{name}.json").read_bytes())


def hashes(case):
    return [b64decode(text) for text in case["proof"] or []]


def spoiled(proof):
    for at, digest in enumerate(proof):
        yield [*proof[:at], bytes([digest[0] ^ 1]) + digest[1:], *proof[at + 1 :]]


def test_rfc_6962_roots():
    given = vectors("rfc6962/roots")
    leaves = leaf_hashes(map(bytes.fromhex, given["leaves_hex"]))
    assert [root_of(leaves[:size]).hex() for size in range(9)] == given["root_hex_by_size"]


def test_rfc_6962_inclusion():
    for case in vectors("rfc6962/inclusion"):
        leaf, root = b64decode(case["leafHash"]), b64decode(case["root"])
        # Hash lengths are the parser's to check.
        good = len(leaf) == 32 and merkle.check_inclusion(
            hashes(case), leaf=leaf, index=case["leafIdx"], size=case["treeSize"], root=root
        )
        assert good != case["wantErr"], case["file"]


def test_rfc_6962_consistency():
    for case in vectors("rfc6962/consistency"):
        old, new = b64decode(case["root1"]), b64decode(case["root2"])
        good = merkle.check_consistency(
            hashes(case), old_size=case["size1"], old_root=old, size=case["size2"], root=new
        )
        assert good != case["wantErr"], case["file"]


def test_signed_notes_open_and_signing_reproduces_gos():
    for case in vectors("notes/notes"):
        data, key = case["note"].encode(), PublicKey.parse(case["vkeys"][0])
        text = Note.parse(data).open(key)
        assert text == case["note"].split("\n\n")[0] + "\n"
        with pytest.raises(Invalid):
            Note.parse(b"x" + data).open(key)
        if "published_test_skey" in case:
            assert bytes(Note.sign(text, PrivateKey.parse(case["published_test_skey"]))) == data


def test_rekors_proof_and_cosignatures():
    folder = shared("vectors/rekor-v2")
    policy = (folder / "policy").read_text().splitlines()[:4]
    log, *witnesses = (PublicKey.parse(line.split()[-1]) for line in policy)
    data = (folder / "entry.tlog-proof").read_bytes()
    proof = Proof.parse(data)
    text = proof.open((folder / "entry.bin").read_bytes(), log).text
    assert bytes(proof) == data
    for line, key in zip(Note.parse(proof.note).signatures[1:], witnesses, strict=True):
        assert is_cosigned(text, line, key)
        assert not is_cosigned(text.replace("4026479", "4026480"), line, key)


def test_every_size_to_100_matches_pymerkle_and_a_flipped_bit_fails_every_proof():
    entries = [b"%d" % number for number in range(100)]
    theirs, leaves = InmemoryTree.init_from_entries(entries), leaf_hashes(entries)
    nodes = {(a, b): root_of(leaves[a:b]) for b in range(101) for a in range(b)}

    def subtree(*node):
        return nodes[node]

    for size in range(1, 101):
        head = {"size": size, "root": theirs.get_root(size)}
        assert nodes[0, size] == head["root"]
        for at in range(size):
            proof = merkle.prove_inclusion(subtree, index=at, size=size)
            claim = {"leaf": leaves[at], "index": at, **head}
            assert merkle.check_inclusion(proof, **claim)
            assert not any(merkle.check_inclusion(bad, **claim) for bad in spoiled(proof))
            proof = merkle.prove_consistency(subtree, old_size=at + 1, size=size)
            claim = {"old_size": at + 1, "old_root": nodes[0, at + 1], **head}
            assert merkle.check_consistency(proof, **claim)
            assert not any(merkle.check_consistency(bad, **claim) for bad in spoiled(proof))


@pytest.mark.parametrize("size", [PAGE - 1, PAGE, PAGE + 1, 3 * PAGE, 4 * PAGE + 7])
@pytest.mark.parametrize("helper_after", [0, 3000, 1 << 30])
def test_pages_and_the_helper_across_their_boundaries(size, helper_after, monkeypatch):
    monkeypatch.setattr(offload, "WORTH_A_HELPER", helper_after)
    entries = [b"%d" % number for number in range(size)]
    with offload.Hasher() as hasher:
        for at in range(0, size, 700):
            hasher.add(b"\n".join(entries[at : at + 700]) + b"\n")
        pages = hasher.finish()
    leaves = leaf_hashes(entries)
    assert pages.tail == leaves[size - size % PAGE :]
    tree = Tree(
        lambda at, n: root_of(pages.roots[at : at + n]), lambda n: leaves[n * PAGE :][:PAGE]
    )
    head = Checkpoint("o", size, root_of(leaves))
    for at in {min(edge, size - 1) for edge in (0, PAGE - 1, PAGE, 2 * PAGE, size)}:
        assert tree.includes(leaves[at], at, head)
        assert tree.extends(Checkpoint("o", at + 1, root_of(leaves[: at + 1])), head)
