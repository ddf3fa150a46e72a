"""What the verify page makes of one person's file of receipts."""

import pytest

import foreseal
from support import day

pytestmark = pytest.mark.outside


def test_an_opening_is_read_whole_whatever_its_ids_hold(clock, publish, reader):
    ledger = foreseal.init("cup.ledger", origin="example.org/cup", clock=clock)
    indexes = []
    for question in ("in {0, 1}", "rain"):
        foreseal.question(ledger, question, opens=day(1))
        indexes.append(foreseal.forecast(ledger, question, "ada", 0.7).first)
    (letter,) = foreseal.write_letters(ledger, indexes, out="letters")
    built, ada = publish(ledger), reader()
    assert foreseal.check_receipts(letter, key=built.key)[-1].opening
    assert ada.check_receipt(letter.read_text(), built.key) == "Verified.", ada.said
    assert ada.said.count("Your opening is the one") == 2
