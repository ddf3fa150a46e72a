"""What the verify page tells a forecaster of a receipt."""

import re
import shutil
import textwrap
from pathlib import Path

import pytest
from msgspec import structs

import foreseal
from foreseal.ledger.log.keys import PrivateKey
from foreseal.ledger.log.proofs import Proof
from support import ROOT, day
from support.forging import take_over

pytestmark = pytest.mark.outside


def test_a_receipt_passes_for_every_type_of_event(reader):
    kept = ROOT / "snapshots/every-event/final"
    built, ada, history = foreseal.site(kept, "site"), reader(), foreseal.load(kept)
    receipts = foreseal.receipts(history, range(history.state.size))
    for receipt in {type(receipt.event): receipt for receipt in receipts}.values():
        assert ada.check_receipt(receipt, built.key) == "Verified.", ada.said
        assert f"This is event {receipt.index} of the {history.state.size}" in ada.verdict
        assert ada.page.text_content("#receipt pre") == Proof.parse(receipt.data).extra.decode()


def test_a_forecast_is_told_in_the_words_that_its_question_had(ledger, publish, reader):
    foreseal.question(ledger, "tide", opens=day(1), title="Before noon?", options=["low", "<i>"])
    foreseal.add_option(ledger, "tide", "flood", reason="It rained")
    foreseal.forecaster(ledger, "ada", name="Ada L.")
    foreseal.forecast(ledger, "tide", "ada", [0.125, 0.8, 0.075])
    receipt = foreseal.receipt(ledger, foreseal.load(ledger).state.size - 1)
    foreseal.correct_question(ledger, "tide", title="Before midnight?", reason="A slip")
    built, ada = publish(ledger), reader()
    assert ada.check_receipt(receipt, built.sha256) == "Verified."
    assert "Not shown: whether it counts towards a score" in ada.verdict
    assert "Ada L. (ada) Question Before noon? (tide) Its title now Before midnight?" in ada.said
    assert "low 12.5% <i> 80% flood 7.5% Made 1 Mar 2026" in ada.said
    assert "ppb" not in ada.said
    assert ada.check_receipt(receipt, "") == "Consistent, but tied to nothing."


def test_a_receipt_survives_the_mail_but_not_a_change(worked, publish, reader):
    built, ada = publish(worked), reader()
    good = Proof.parse(bytes(foreseal.receipt(worked, 3)))
    text = bytes(good).decode()
    wrapped = "\n".join(textwrap.fill(line, 40) for line in text.splitlines())
    for pasted in (
        text.replace("\n", " \r\n"),
        textwrap.indent(text, "    "),
        wrapped,
        re.sub("(?m)^", "> > ", f"Dear Ada,\n\n{wrapped}\n\nYours, the organiser"),
        text.replace("\n", "\n\n"),
    ):
        assert ada.check_receipt(pasted, built.key) == "Verified.", pasted

    for wrong in (
        {"extra": good.extra.replace(b"[9", b"[8")},
        {"index": 2},
        {"index": 3 + 2**32},
        {"hashes": good.hashes[::-1]},
    ):
        assert ada.check_receipt(structs.replace(good, **wrong), built.key) == "Failed.", wrong
    for slip in (
        "hello",
        text[:-20],
        text + text,
        structs.replace(good, extra=None),
        structs.replace(good, hashes=good.hashes[:-1]),
        structs.replace(good, hashes=(*good.hashes, good.hashes[0])),
    ):
        assert ada.check_receipt(slip, built.key) == "Not checked.", slip
    assert ada.check_receipt(good, str(PrivateKey.generate("example.org/cup").public)) == "Failed."


def test_a_receipt_passes_on_either_side_of_a_rotation(worked, publish, reader):
    before = foreseal.receipt(worked, 3)
    foreseal.rotate_key(worked)
    after = foreseal.receipt(worked, 3)
    publish(worked)
    ada = reader()
    for key in foreseal.load(worked).state.keys:
        assert [ada.check_receipt(one, key) for one in (before, after)] == ["Verified."] * 2


def test_a_receipt_that_the_log_contradicts_fails(ledger, publish, reader):
    shutil.copy(ledger.path, "old.ledger")
    foreseal.forecast(ledger, "q", "A", 0.9)
    receipts = {"was dropped or changed": 3, "one of the other 3 events": 1}
    receipts = {words: foreseal.receipt(ledger, index) for words, index in receipts.items()}
    rebuilt = take_over(ledger, "old.ledger")
    foreseal.forecast(rebuilt, "q", "A", 0.1)
    built, ada = publish(rebuilt), reader()
    for words, receipt in receipts.items():
        with pytest.raises(foreseal.Invalid, match=words):
            foreseal.check_receipt(receipt, key=built.key, against="site/snapshot")
        assert ada.check_receipt(receipt, built.key) == "Failed."
        assert words in ada.verdict


def test_a_receipt_that_this_log_cannot_show_is_neither_verified_nor_failed(
    ledger, clock, publish, reader
):
    built, ada = publish(ledger), reader()
    clock.to(2)
    foreseal.forecast(ledger, "q", "A", 0.9)
    later = foreseal.receipt(ledger, 4)
    assert ada.check_receipt(later, built.key) == "Signed, but not yet sealed here."
    assert "Yes 90% No 10%" in ada.said

    foreseal.rotate_key(ledger)
    rotated, new_key = foreseal.receipt(ledger, 4), foreseal.load(ledger).state.keys[-1]
    assert ada.check_receipt(rotated, built.key) == "Not checked."
    assert ada.check_receipt(rotated, new_key) == "Signed, but not found in a log."
    other = foreseal.init("other.ledger", origin="example.org/other")
    assert ada.check_receipt(foreseal.receipt(other, 0), built.key) == "Not checked."
    assert "Check it on that log’s site" in ada.verdict

    offline = reader(Path("site/verify.html").absolute().as_uri())
    assert offline.check_receipt(later, built.key) == "Signed, but not found in a log."
