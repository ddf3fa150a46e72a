"""The verifier in JavaScript, against what the one in Python writes, and against forgeries."""

import hashlib
import json
from pathlib import Path

import pytest
from msgspec import structs

import foreseal
from foreseal.ledger.log.checkpoint import Checkpoint
from foreseal.ledger.log.hashing import leaf_hashes, root_of
from foreseal.ledger.log.keys import LOG_KEY, PrivateKey, PublicKey, to_base64
from foreseal.ledger.log.proofs import Proof
from support.bulk import add_forecasts

pytestmark = pytest.mark.outside

ORIGIN = "example.org/cup"
SNAPSHOT = Path("site/snapshot")
EVENTS = SNAPSHOT / "events/000000.jsonl"


def check(page, pin):
    """The verdict, and the checks that failed."""
    page.fill("#pin", pin)
    page.get_by_role("button", name="Check the snapshot").click()
    verdict = page.inner_text("#snapshot .verdict b")
    return verdict, page.locator(".checks li:has(.bad) b").all_text_contents()


def check_receipt(page, receipt, key):
    page.fill("#proof", receipt)
    page.fill("#key", key)
    page.get_by_role("button", name="Check the receipt").click()
    return page.inner_text("#receipt .verdict")


def change(name, old, new):
    before = (SNAPSHOT / name).read_bytes()
    assert old in before
    (SNAPSHOT / name).write_bytes(before.replace(old, new, 1))


def hash_again():
    names = "events/000000.jsonl", "scores.json"
    sums = (f"{hashlib.sha256((SNAPSHOT / n).read_bytes()).hexdigest()}  {n}\n" for n in names)
    (SNAPSHOT / "SHA256SUMS").write_text("".join(sums))


def test_it_passes_with_the_key_or_the_hash_and_fails_with_others(worked, publish, visit):
    built = foreseal.seal(worked, "final")
    foreseal.witness_key("example.org/clerk")
    foreseal.cosign("snapshots/final", key=built.key)
    publish(worked)
    page = visit("verify.html")
    assert check(page, f" {built.key} ") == ("Verified.", [])
    assert check(page, built.sha256.upper()) == ("Verified.", [])
    assert check(page, "") == ("Consistent, but tied to nothing.", [])
    other = str(PrivateKey.generate(ORIGIN).public)
    for pin in (other, "0" * 64, built.key[:-4], built.sha256[1:], "<b>hello</b>"):
        assert check(page, pin) == ("Failed.", ["The log you meant. "])
    page.fill("#pin", "something else")
    assert page.locator(".verdict").count() == 0


@pytest.mark.parametrize(
    ("name", "old", "new", "failed"),
    [
        ("events/000000.jsonl", b"[900000000,", b"[800000000,", "The events. "),
        ("scores.json", b"0.2935", b"0.9935", "The scores file. "),
        ("texts.jsonl", b"polls", b"polos", "The texts. "),
    ],
)
def test_it_fails_on_a_changed_byte(worked, publish, visit, name, old, new, failed):
    foreseal.forecast(worked, "q", "A", 0.5, rationale="The polls, 投票")
    built, page = publish(worked), visit("verify.html")
    assert check(page, built.key) == ("Verified.", [])
    change(name, old, new)
    assert check(page, built.key)[0] == "Failed."
    hash_again()
    assert check(page, built.key) == ("Failed.", [failed])


def test_it_fails_on_a_new_root_under_the_old_signature(worked, publish, visit):
    built = publish(worked)
    old = root_of(leaf_hashes(EVENTS.read_bytes().splitlines()))
    change("events/000000.jsonl", b"[900000000,", b"[800000000,")
    hash_again()
    new = root_of(leaf_hashes(EVENTS.read_bytes().splitlines()))
    change("checkpoint", to_base64(old).encode(), to_base64(new).encode())
    assert check(visit("verify.html"), built.key) == ("Failed.", ["The signature. "])


def test_it_follows_rotations_over_more_than_one_file(worked, publish, visit, tmp_path):
    foreseal.rotate_key(worked)
    add_forecasts(worked, 68_000)
    foreseal.rotate_key(worked, recovery_key=next(tmp_path.rglob("recovery.secret")))
    publish(worked)
    page, keys = visit("verify.html"), foreseal.load("cup.ledger").state.keys
    assert check(page, keys[0]) == ("Verified.", [])
    assert "after 2 authorised changes of key" in page.inner_text(".checks")
    assert "3 files match" in page.inner_text(".checks")


@pytest.mark.parametrize("trick", ["authorisation", "recovery key", "endorsement of the genesis"])
def test_a_forger_cannot_take_over_the_key(worked, publish, visit, trick):
    built, forger = publish(worked), PrivateKey.generate(ORIGIN)
    *events, seal = map(json.loads, EVENTS.read_bytes().splitlines())
    mine = str(forger.public)
    if trick == "endorsement of the genesis":
        events[0]["recovery"] = hashlib.sha256(mine.encode()).hexdigest()
    endorsed = f"foreseal endorsement v1 {ORIGIN} {events[0]['recovery']}"
    authorised = f"foreseal rotation v1 {len(events)} {built.key} {mine}"
    rotation = {"type": "rotation", "recorded": seal["recorded"], "key": mine}
    rotation["endorsement"] = to_base64(forger.sign(endorsed.encode()))
    rotation["authorisation"] = to_base64(forger.sign(authorised.encode()))
    if trick != "authorisation":
        rotation["recovery_key"] = mine
    lines = [json.dumps(e, separators=(",", ":")).encode() for e in [*events, rotation, seal]]
    EVENTS.write_bytes(b"\n".join([*lines, b""]))
    hash_again()
    note = Checkpoint(ORIGIN, len(lines), root_of(leaf_hashes(lines))).sign(forger)
    (SNAPSHOT / "checkpoint").write_bytes(note)

    page = visit("verify.html")
    assert check(page, built.key) == ("Failed.", ["The signature. ", "The log you meant. "])
    assert f"The {trick}" in page.inner_text(".checks")


@pytest.mark.parametrize(
    "point",
    [
        "01" + "00" * 31,
        "00" * 31 + "80",
        "ec" + "ff" * 30 + "7f",
        "c7176a703d4dd84fba3c0b760d10670f2a2053fa2c39ccc64ec7fd7792ac037a",
        "26e8958fc2b227b045c3f489f2ef98f0d5dfac05d3c63339b13802886d53fc05",
    ],
)
def test_a_key_of_small_order_is_refused(worked, publish, visit, point):
    publish(worked)
    key = str(PublicKey(ORIGIN, LOG_KEY, bytes.fromhex(point)))
    assert "small order" in check_receipt(visit("verify.html"), "anything", key)


def test_a_page_opened_from_a_file_checks_a_folder(worked, publish, visit):
    built, page = publish(worked), visit(Path("site/verify.html").absolute().as_uri())
    assert check(page, built.key)[0] == "Not checked."
    page.set_input_files("#folder", "snapshots/final")
    assert check(page, built.key) == ("Verified.", [])


def test_a_receipt_passes_for_every_event_and_fails_when_changed(worked, publish, visit):
    built, page = publish(worked), visit("verify.html")
    receipts = foreseal.receipts("cup.ledger", range(foreseal.load("cup.ledger").state.size))
    proofs = [Proof.parse(bytes(receipt)) for receipt in receipts]
    for proof in proofs:
        said = check_receipt(page, bytes(proof).decode(), built.key)
        assert said.startswith(f"Verified. This is event {proof.index} in a log of {len(proofs)}")
        assert page.inner_text("#receipt pre") == proof.extra.decode()

    good = proofs[3]
    assert check_receipt(page, bytes(good).decode(), "").startswith("Consistent, but")
    other = str(PrivateKey.generate(ORIGIN).public)
    assert check_receipt(page, bytes(good).decode(), other).startswith("Failed.")
    for wrong in (
        {"extra": good.extra.replace(b"[9", b"[8")},
        {"extra": None},
        {"index": 2},
        {"index": 3 + 2**32},
        {"hashes": good.hashes[:-1]},
        {"hashes": (*good.hashes, good.hashes[0])},
        {"hashes": good.hashes[::-1]},
    ):
        changed = bytes(structs.replace(good, **wrong)).decode()
        assert check_receipt(page, changed, built.key).startswith("Failed."), wrong
