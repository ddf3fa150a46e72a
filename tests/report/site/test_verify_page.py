"""What the verify page tells a reader of a snapshot, and of the site around it."""

import json
import shutil
import zipfile
from contextlib import contextmanager
from pathlib import Path

import pytest

import foreseal
from foreseal.ledger.log.keys import LOG_KEY, WITNESS_KEY, PrivateKey, PublicKey
from foreseal.schemas.frozen.events import Forecast, Forecaster
from foreseal.schemas.frozen.fields import text_hash
from foreseal.schemas.frozen.judging import Call
from support import ROOT, day
from support.bulk import add_forecasts
from support.forging import EVENTS, reseal

pytestmark = pytest.mark.outside

ORIGIN = "example.org/cup"
SITE = Path("site")
SNAPSHOT = SITE / "snapshot"
SMALL_ORDER = [
    "01" + "00" * 31,
    "00" * 31 + "80",
    "ec" + "ff" * 30 + "7f",
    "c7176a703d4dd84fba3c0b760d10670f2a2053fa2c39ccc64ec7fd7792ac037a",
    "26e8958fc2b227b045c3f489f2ef98f0d5dfac05d3c63339b13802886d53fc05",
]


@contextmanager
def changed(path, old, new):
    before = path.read_bytes()
    assert old.encode() in before
    path.write_bytes(before.replace(old.encode(), new.encode(), 1))
    yield
    path.write_bytes(before)


def test_it_passes_with_the_key_or_the_hash_and_fails_with_others(worked, publish, reader):
    built = foreseal.seal(worked, "final")
    foreseal.witness_key("example.org/clerk")
    foreseal.cosign("snapshots/final", key=built.key)
    publish(worked)
    ada, key, digest = reader(), built.key, built.sha256
    for pin in (f" {key} ", f'"{key}"', f"“{key}”.", f"{key}.", f"{key[:40]} {key[40:]}"):
        assert ada.check(pin) == "Verified.", pin
    for pin in (digest.upper(), f"sha256:{digest}", f"'SHA-256: {digest}'."):
        assert ada.check(pin) == "Verified.", pin
    assert "Not recomputed: whether the scores follow from the forecasts" in ada.verdict
    assert "Not compared: the boards’ intervals" in ada.verdict
    assert ada.check("") == "Consistent, but tied to nothing."
    for pin in (str(PrivateKey.generate(ORIGIN).public), "0" * 64):
        assert (ada.check(pin), ada.failed) == ("Failed.", ["The log you meant"])
    ada.page.fill("#pin", "something else")
    assert ada.page.locator(".verdict").count() == 0


def test_a_slip_in_pasting_is_not_checked_and_says_what_to_mend(worked, publish, reader):
    built, ada = publish(worked), reader()
    slips = {
        built.key[:-1]: "Copy the log’s key again",
        built.key[1:]: "a character is wrong or missing",
        built.sha256[1:]: "yours has 63",
        "<b>hello</b>": "neither a key",
        PrivateKey.generate(ORIGIN).secret(): "keep it secret",
        str(PrivateKey.generate(ORIGIN, WITNESS_KEY).public): "not a log's",
        **{str(PublicKey(ORIGIN, LOG_KEY, bytes.fromhex(y))): "small order" for y in SMALL_ORDER},
    }
    for pin, advice in slips.items():
        assert ada.check(pin) == "Not checked."
        assert advice in ada.verdict


def test_earlier_keys_hashes_and_receipts_hold_over_several_files(
    worked, publish, reader, tmp_path
):
    first = foreseal.seal(worked, "first")
    foreseal.rotate_key(worked)
    add_forecasts(worked, 68_000)
    second, receipt = foreseal.seal(worked, "second"), foreseal.receipt(worked, 67_900)
    foreseal.rotate_key(worked, recovery_key=next(tmp_path.rglob("recovery.secret")))
    publish(worked)
    ada = reader()
    assert ada.check(first.sha256) == "Verified."
    assert "extends the seal “first”" in ada.verdict
    assert "after 2 authorised changes of key" in ada.said
    assert "3 files match" in ada.said
    assert ada.check_receipt(receipt, second.sha256) == "Verified."


def test_texts_are_those_that_events_hold_and_the_absent_are_counted(worked, publish, reader):
    foreseal.forecaster(worked, "D", name="Dee")
    foreseal.erase(worked, forecaster="D", reason="She asked")
    foreseal.forecaster(worked, "E", name="Eve, 投票")
    built, ada = publish(worked), reader()
    assert ada.check(built.key) == "Verified."
    assert "1 present, 1 erased, 0 withheld" in ada.said

    texts = SNAPSHOT / "texts.jsonl"
    text = json.loads(texts.read_bytes())
    with changed(texts, "Eve", "Ева"):
        assert (ada.check(built.key), ada.failed) == ("Failed.", ["The texts"])
        with changed(texts, text["hash"], text_hash(text["salt"], "Ева, 投票")):
            assert (ada.check(built.key), ada.failed) == ("Failed.", ["The texts"])
            assert "no event holds its hash" in ada.said
    texts.unlink()
    assert ada.check(built.key) == "Verified."
    assert "0 present, 1 erased, 1 withheld" in ada.said
    assert "1 text that the snapshot withholds" in ada.verdict


def test_an_added_event_file_fails_on_a_site_and_in_a_folder(worked, publish, reader):
    built, ada = publish(worked), reader()
    shutil.copy(SNAPSHOT / EVENTS, SNAPSHOT / "events/000001.jsonl")
    assert (ada.check(built.key), ada.failed) == ("Failed.", ["The files"])
    ada.choose(SNAPSHOT)
    assert (ada.check(built.key), ada.failed) == ("Failed.", ["The files"])


def test_what_a_later_release_signed_is_not_checked(worked, publish, reader):
    foreseal.exclude(worked, forecaster="C", reason="A test account")
    built, ada = publish(worked), reader()
    (key,), scores = worked.keyring.private_keys(), (SNAPSHOT / "scores.json").read_bytes()
    for old, new, unknown in [
        ('"type":"resolution"', '"type":"constructor"', "the type “constructor”"),
        ('"kind":"exclude-forecaster"', '"kind":"pardon"', "the kind “pardon”"),
        ('"rules":{', '"rules":{"tides":true,', "the field “tides”"),
        ('"format":1', '"format":2', "format 2"),
    ]:
        with changed(SNAPSHOT / EVENTS, old, new):
            assert ada.check(built.key) == "Failed."
            reseal(SNAPSHOT, key, scores)
            assert ada.check(built.key) == "Not checked."
            assert unknown in ada.verdict


@pytest.mark.parametrize("sums", sorted(ROOT.glob("snapshots/*/*/SHA256SUMS")))
def test_the_site_of_each_kept_snapshot_agrees_with_it(sums, reader):
    built, ada = foreseal.site(sums.parent, SITE), reader()
    assert ada.check(built.key) == "Verified.", ada.said
    assert "boards and downloads agree" in ada.verdict
    for download in (SITE / "downloads").iterdir():
        assert download.name in ada.page.inner_text(".checks")


def test_a_changed_board_or_table_fails(worked, add_answers, publish, reader):
    add_answers(worked, {"heron": "Yes, surely."}, question="essay")
    foreseal.forecaster(worked, "B", name="=Bo, Jr")
    built, ada = publish(worked), reader()
    assert ada.check(built.key) == "Verified."
    crowd = (SITE / "downloads/accuracy.csv").read_text().splitlines(keepends=True)[-1]
    assert crowd.startswith(",(crowd),1,")
    with changed(SITE / "downloads/accuracy.csv", crowd, ""):
        assert ada.check(built.key) == "Verified."
        assert "the crowd, which accuracy.csv leaves out" in ada.verdict
    for name, old, new in [
        ("index.html", "<td>0.0114", "<td>0.0115"),
        ("index.html", '<td class="rank">2', '<td class="rank">1'),
        ("index.html", ">A</a>", ">Z</a>"),
        ("index.html", "Mean Brier", "Days covered"),
        ("index.html", "<tr><td", '<tr class="crowd"><td'),
        ("index.html", 'id="board"', 'id="other"'),
        ("index.html", ">60.0", ">70.0"),
        ("reasoning.html", ">90.0", ">99.0"),
        ("downloads/accuracy.csv", ",0.0114", ",0.0115"),
        ("downloads/accuracy.csv", "1,A,", "1,Z,"),
        ("downloads/accuracy.csv", "mean_brier", "brier"),
        ("downloads/accuracy.csv", "=Bo, Jr", "=Bo, Sr"),
        ("downloads/accuracy.csv", ",\n", ",Impostor\n"),
        ("downloads/accuracy.csv", crowd, crowd.replace(",0.3", ",0.2")),
        ("downloads/accuracy.csv", crowd, crowd * 2),
        ("downloads/intervals.csv", "1,A,", "2,A,"),
        ("downloads/intervals.csv", "=Bo, Jr", ""),
        ("downloads/intervals.csv", "(crowd),1,0.0", "(crowd),1,0.5"),
        ("downloads/reasoning.csv", "90.0", "99.0"),
    ]:
        with changed(SITE / name, old, new):
            check = "The downloads" if "/" in name else "The boards"
            assert (ada.check(built.key), ada.failed) == ("Failed.", [check]), (name, old)
    (SITE / "downloads/accuracy.csv").unlink()
    assert ada.check(built.key) == "Verified."
    assert "accuracy.csv, which is missing" in ada.verdict


def test_a_long_board_with_odd_names_is_compared_on_every_page(ledger, clock, publish, reader):
    ids = ['=1,"2"', "'-x", "a\\x41\u202e\r\n", "🫩 \x1b", "long " * 30, *map(str, range(120))]
    foreseal.forecaster(ledger, "named", name="<b>Søren</b> " * 9)
    with ledger.writing() as draft:
        now = draft.recorded
        draft.add([Forecaster(now, id, "person") for id in ids])
        draft.add([Forecast(now, "q", id, now, (1, n)) for n, id in enumerate(["named", *ids])])
    clock.to(8)
    foreseal.resolve(ledger, "q", "Yes", known=day(8))
    built, ada = publish(ledger, charts=0), reader()
    assert ada.check(built.key) == "Verified.", ada.said
    assert "126 rows on accuracy" in ada.said
    for name, old, new in [
        ("index.board-2.html", ">119</a>", ">911</a>"),
        ("index.html", 'rel="next"', ""),
        ("index.html", 'auto">&lt;b&gt;Søren', 'auto">&lt;b&gt;Karen'),
    ]:
        with changed(SITE / name, old, new):
            assert (ada.check(built.key), ada.failed) == ("Failed.", ["The boards"]), old
    (SNAPSHOT / "texts.jsonl").unlink()
    assert ada.check(built.key) == "Verified."
    assert "1 name that the snapshot does not publish" in ada.verdict


def test_a_board_with_groups_and_unranked_rows_agrees(ledger, clock, add_answers, publish, reader):
    foreseal.correct_rules(ledger, rank_by="adjusted_brier", reason="Few answer everything")
    foreseal.question(ledger, "r", opens=day(1))
    for question, name, yes in [("q", "A", 0.9), ("q", "B", 0.4), ("r", "C", 0.7)]:
        foreseal.forecast(ledger, question, name, yes)
    add_answers(ledger, {"heron": "Yes, surely."}, call=Call(winner="Yes"))
    clock.to(8)
    for question in "qr":
        foreseal.resolve(ledger, question, "Yes", known=day(8))
    built, ada = publish(ledger), reader()
    assert foreseal.score(ledger).groups
    assert ada.check(built.key) == "Verified.", ada.said


def test_another_archive_or_an_older_snapshot_fails(worked, publish, reader):
    foreseal.forecaster(worked, "E", name="Eve")
    older = foreseal.seal(worked, "older").folder
    built, ada, archive = publish(worked), reader(), SITE / "downloads/snapshot.zip"
    with zipfile.ZipFile(archive) as packed:
        files = {name: packed.read(name) for name in packed.namelist()}

    def check_with(others):
        with zipfile.ZipFile(archive, "w") as packed:
            for name, data in (files | others).items():
                if data is not None:
                    packed.writestr(name, data)
        return ada.check(built.key), ada.failed

    for others in [
        {f"snapshot/{EVENTS}": files[f"snapshot/{EVENTS}"].replace(b"[9", b"[8")},
        {"snapshot/events/000001.jsonl": b"{}\n"},
        {"snapshot/./scores.json": b"{}"},
        {"snapshot/scores.json": None},
        {"snapshot/checkpoint": (older / "checkpoint").read_bytes()},
        {"snapshot/texts.jsonl": files["snapshot/texts.jsonl"].replace(b"Eve", b"Ava")},
    ]:
        assert check_with(others) == ("Failed.", ["The downloads"]), list(others)
    assert check_with({}) == ("Verified.", [])
    with changed(archive, "PK\x05\x06", "none"):
        assert (ada.check(built.key), ada.failed) == ("Failed.", ["The downloads"])
    shutil.copytree(older, SNAPSHOT, dirs_exist_ok=True)
    assert (ada.check(built.key), ada.failed) == ("Failed.", ["The boards", "The downloads"])


def test_a_page_opened_from_a_file_checks_a_folder(worked, publish, reader):
    foreseal.seal(worked, "hidden", embargo=True)
    foreseal.seal(worked, "final", embargo=False)
    built, ada = publish(worked), reader((SITE / "verify.html").absolute().as_uri())
    assert ada.check(built.key) == "Not checked."
    for folder, verdict, words in [
        ("snapshots/final", "Verified.", "Not compared: any site’s pages"),
        ("site", "Verified.", "boards and downloads agree"),
        ("snapshots/hidden", "Not checked.", "under embargo"),
        ("snapshots", "Not checked.", "holds 2 snapshots"),
        ("snapshots/final/events", "Not checked.", "no snapshot here"),
    ]:
        ada.choose(folder)
        assert ada.check(built.key) == verdict, folder
        assert words in ada.verdict


def test_a_folder_can_be_cleared_and_none_is_never_taken_for_the_site(worked, publish, reader):
    built, ada = publish(worked), reader()
    ada.choose("snapshots/final")
    ada.page.get_by_label("This site").check()
    assert ada.check(built.key) == "Verified."
    assert "This site’s snapshot" in ada.verdict
    ada.page.get_by_label("A folder on this computer").check()
    assert ada.check(built.key) == "Not checked."
    assert "No folder is chosen, or it is empty" in ada.verdict


def test_a_hosts_own_answers_are_not_taken_for_forgery(worked, publish, reader):
    built, ada = publish(worked), reader()
    for name, answer, verdict in [
        ("events/000001.jsonl", {"status": 403}, "Verified."),
        ("events/000001.jsonl", {"body": "<!doctype html>Not found"}, "Verified."),
        ("scores.json", {"status": 503}, "Not checked."),
    ]:
        ada.page.route(f"**/{name}", lambda route, _, answer=answer: route.fulfill(**answer))
        assert ada.check(built.key) == verdict, answer


def test_a_check_that_hangs_can_be_stopped_and_the_focus_stays(worked, publish, reader):
    built, ada, held = publish(worked), reader(), []
    page, focus = ada.page, "document.activeElement.textContent"
    page.route("**/scores.json", lambda route: held.append(route), times=1)
    with page.expect_request("**/scores.json"):
        page.press("#pin", "Enter")
    assert page.is_editable("#pin")
    page.get_by_role("button", name="Stop").click()
    assert page.inner_text(".verdict") == "Not checked. You stopped the check."
    assert page.evaluate(focus) == "Check the snapshot"
    assert ada.check(built.key) == "Verified."
    assert page.evaluate(focus) == "Check the snapshot"
    held[0].abort()


def test_it_compares_the_latest_names_and_passes_the_unranked(worked, publish, reader):
    for id, name in [("A", "Ann One"), ("A", "Ann Two"), ("B", "Bo"), ("B", "")]:
        foreseal.forecaster(worked, id, name=name)
    foreseal.correct_forecaster(worked, "C", ranked=False, reason="Staff")
    key = publish(worked).key
    assert reader().check(key) == "Verified."
    page = SITE / "index.html"
    page.write_text(page.read_text().replace("Ann Two", "Ann One"))
    assert reader().check(key) == "Failed."
