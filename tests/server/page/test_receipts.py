"""The entrant's page in real browsers: checking and saving receipts."""

import re
import shutil
from datetime import UTC, datetime

import pytest

import foreseal
from foreseal.intake.links import parse_link
from foreseal.ledger.storage.keyring import home
from support.entrants import serving, until
from support.page import IN, UPDATE, downloaded, entries, forecast, new_contest

pytestmark = pytest.mark.outside


def test_receipts_hold_through_a_rotation_and_the_site_is_a_tap_away(cup, ada):
    forecast(ada, "rain", {"Yes": "70"})
    foreseal.rotate_key(cup.ledger)
    forecast(ada, "seats", {"Low": "1", "Best": "2", "High": "3.5"})
    ada.press("Score", then="No score yet")
    ada.press("History", then="receipt kept")
    letter, key = downloaded(ada, "Download my receipts"), foreseal.load(cup.ledger).state.keys[-1]
    _, first, again, seats = foreseal.check_receipts(letter, key=key, against=cup.ledger)
    assert (first.event, first.checkpoint.size) == (again.event, first.index + 1)
    assert (again.event.ppb, seats.event.quantiles) == ((700_000_000, 300_000_000), (10, 20, 35))

    foreseal.resolve(cup.ledger, "rain", "Yes", known=datetime.now(UTC))
    foreseal.seal(cup.ledger, "first")
    until(lambda: ada.run("async () => (await (await fetch('v1/contest')).json()).seal"))
    ada.open(f"{cup.url}#score")
    ada.sees("See your score")
    ada.page.get_by_role("link", name="Score", exact=True).click()
    ada.page.wait_for_url("**/site/forecasters/ada.html")
    ada.sees("Signs their own forecasts")
    ada.page.get_by_role("link", name="Your page").click()
    ada.page.wait_for_url(cup.url)
    ada.open(f"{cup.url}site/verify.html")
    ada.type("The organiser’s key", parse_link(ada.link).log)
    ada.type("The receipt", letter.read_text())
    said = ada.press("Check the receipt", then="Verified. That holds for 4 of the 4 proofs")
    assert "90% level: 3.5" in said


def test_a_false_receipt_is_not_believed_and_true_ones_outlast_the_key(cup, ada, phone):
    forecast(ada, "rain", {"Yes": "70"})
    earlier = foreseal.receipt(cup.ledger, foreseal.load(cup.ledger).state.size - 1).data.decode()
    foreign = foreseal.receipt(new_contest("other"), 1).data.decode()
    ada.press("Change it")
    ada.type("Yes", "80")
    for falsify, cause in [
        (lambda _: earlier, "something other than what you sent"),
        (lambda _: foreign, "not signed by the contest’s key"),
        (lambda own: re.sub(r"(?m)^.{43}=$", "A" * 43 + "=", own, count=1), "does not lead"),
        (lambda _: "Thank you", "cannot be read"),
    ]:
        cup.proxy.meddle = lambda _, reply, falsify=falsify: (
            reply | {"receipt": falsify(reply["receipt"])} if "receipt" in reply else reply
        )
        assert "No valid receipt." in ada.press(UPDATE, then=cause)
    cup.proxy.meddle = lambda _, reply: reply | ({"entries": []} if "entries" in reply else {})
    ada.press(UPDATE, then=IN)
    assert len(entries(cup.ledger)) == 2
    ada.press("History", then="The server no longer lists this")

    phone().join(cup.invite())
    ada.page.reload()
    ada.sees("This personal link no longer works")
    letter = downloaded(ada, "Download my receipts")
    joining, *sent = foreseal.check_receipts(letter, key=parse_link(ada.link).log)
    assert joining.event.forecaster == "ada"
    assert [held.event.ppb[0] for held in sent] == [700_000_000, 800_000_000]


def test_a_download_has_every_original_receipt_of_a_rewritten_log(cup, ada, run):
    shutil.copytree(home(), "earlier-home")
    foreseal.backup(cup.ledger, "earlier.ledger")
    forecast(ada, "rain", {"Yes": "70"})
    index = foreseal.load(cup.ledger).state.size - 1
    original = foreseal.receipt(cup.ledger, index).data.decode()

    # The organiser goes back, and another entry takes that index.
    shutil.copytree("earlier-home", home(), dirs_exist_ok=True)
    with serving("earlier.ledger") as address:
        cup.proxy.mount("cup", address)
        ada.open(cup.url)
        ada.sees("The server no longer lists an entry of yours")
        forecast(ada, "rain", {"Yes": "10"})
        second = foreseal.receipt("earlier.ledger", index).data.decode()
        foreseal.rotate_key("earlier.ledger")
        said = ada.press("History", then="The server no longer lists this")
        assert said.count(f"entry {index} · receipt kept") == 2
        letter = downloaded(ada, "Download my receipts")
        ada.sees("The server no longer lists 1 of them")
    assert original in letter.read_text()
    assert second in letter.read_text()
    assert '"ppb":[700000000,300000000]' in letter.read_text()
    key = parse_link(ada.link).log
    with pytest.raises(foreseal.Invalid, match=f"event {index} of the receipt was dropped"):
        foreseal.check_receipts(letter, key=key, against="earlier.ledger")


def test_receipts_can_be_saved_when_the_contest_does_not_open(cup, ada):
    forecast(ada, "rain", {"Yes": "70"})
    cup.proxy.meddle = lambda *_: None
    ada.page.reload()
    ada.sees("The contest did not open")
    letter = downloaded(ada, "Download my receipts")
    assert foreseal.check_receipt(letter, key=parse_link(ada.link).log).event.ppb[0] == 7e8
