"""What a site and its verify page say of forecasts that are hidden until the close."""

import re
import textwrap
from pathlib import Path
from zipfile import ZipFile

import pytest

import foreseal
from foreseal.ledger.storage import hosting, snapshot
from foreseal.ledger.storage.source import opening_lines
from foreseal.report.export.letters import write_letters

OPENINGS = Path("site/snapshot/openings/000000.jsonl")
# The hidden values and the crowd's, as a line or a page would spell them.
SECRET = re.compile(rb"731000000|642000000|41725|\b(64\.2|73\.[167]|83\.1)%|563\.|A hunch")


def files_of(folder):
    paths = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder): path.read_bytes() for path in paths}


def forecasts_on(ledger, question):
    history = foreseal.load(ledger)
    number = history.state.question_ids.numbers[question]
    return history.entries.index[history.entries.question == number].tolist()


def test_pages_count_hidden_forecasts(hiding, publish, read):
    built = publish(hiding)
    assert (built.hidden, built.open_questions, built.open_and_shown) == (5, 2, 0)
    front = read("site/index.html")
    assert "5 forecasts by 2 forecasters are in, on 2 open questions" in front.text
    assert ["mayor", "3", "2", "2026-03-20"] in front.rows
    listed = {row[0]: row for row in read("site/questions.html").rows}
    assert (listed["mayor"][2], listed["mayor"][4]) == ("3 forecasts hidden", "2")
    assert (listed["seats"][2], listed["seats"][4]) == ("2 forecasts hidden", "2")
    assert re.search(
        "3 ?hidden until the close ?Forecasters ?2", read("site/questions/mayor.html").text
    )
    assert read("site/forecasters/ada.html").rows[-2:] == [["mayor", "2"], ["seats", "1"]]


def test_no_source_puts_a_hidden_value_in_the_site(hiding, clock, publish):
    foreseal.resolve(hiding, "mayor", "Crus", known=clock())
    foreseal.reopen(hiding, "mayor", reason="The count goes on")
    publish(hiding)
    files = files_of("site")
    with ZipFile("site/downloads/snapshot.zip") as archive:
        zipped = {name: archive.read(name) for name in archive.namelist()}
    for name, data in (files | zipped).items():
        assert Path(name).suffix in (".zip", ".css") or not SECRET.search(data), name

    # This snapshot verifies, and has every opening, due or not.
    history = foreseal.load(hiding)
    lines = opening_lines(history.source, history.committed.tolist())
    Path("snapshots/final/openings/000000.jsonl").write_bytes(b"".join(lines.values()))
    for source in (hiding.path, "snapshots/final"):
        foreseal.site(source, "again")
        assert files_of("again") == files


def test_the_command_says_what_is_hidden_and_what_is_shown(ledger, hiding, run):
    foreseal.seal(hiding, "hiding")
    said = run("site", "snapshots/hiding", "--out", "site").output
    assert "Hidden until the close: 5 forecasts" in said
    assert "shows the forecasts" not in said
    foreseal.forecast(ledger, "q", "A", 0.9)
    foreseal.seal(ledger, "plain")
    said = run("site", "snapshots/plain", "--out", "site").output
    assert "shows the forecasts on 1 open question" in said


def test_a_seal_and_a_site_warn_of_the_limits_of_github(hiding, monkeypatch, run):
    assert foreseal.seal(hiding, "small").notices == ()
    assert foreseal.site(hiding.path, "site").notices == ()
    monkeypatch.setattr(hosting, "MAX_FILE", 3000)
    monkeypatch.setattr(hosting, "MAX_PAGES_SITE", 5000)
    file, whole = foreseal.seal(hiding, "large").notices
    assert "events/000000.jsonl" in file
    assert "may have 1 GB" in whole
    said = " ".join(run("site", hiding.path, "--out", "site").output.split())
    assert "over 100 MiB" in said
    assert "may have 1 GB" in said


@pytest.mark.outside
def test_the_page_names_a_bad_opening(hiding, publish, reader):
    built, ada = publish(hiding), reader()
    assert ada.check(built.key) == "Verified.", ada.said
    assert "Still hidden: the values of 5 forecasts" in ada.verdict
    assert "4 forecasts opened, 5 still hidden" in ada.said
    first, *rest = OPENINGS.read_bytes().splitlines(keepends=True)
    line = forecasts_on(hiding, "rain")[0] + 1
    for lines, place in (
        ([first.replace(b"[9", b"[8"), *rest], "Line 1 of openings/000000.jsonl is not the"),
        ([*rest, first], "Line 4 of openings/000000.jsonl is not in the order"),
        (rest, f"Line {line} of events/000000.jsonl is a forecast on a question that has closed"),
    ):
        OPENINGS.write_bytes(b"".join(lines))
        assert (ada.check(built.key), ada.failed) == ("Failed.", ["The hidden forecasts"])
        assert place in ada.said


@pytest.mark.outside
def test_the_page_reads_split_files_from_a_server(hiding, publish, reader, monkeypatch):
    for name in ("ada", "bo"):
        foreseal.forecaster(hiding, f"{name}2", name=name * 20)
    monkeypatch.setattr(snapshot, "MAX_SIDE_FILE", 200)
    built, ada = publish(hiding), reader()
    assert Path("site/snapshot/texts/000001.jsonl").exists()
    first, *rest = b"".join(map(Path.read_bytes, sorted(OPENINGS.parent.iterdir()))).splitlines(
        True
    )
    assert ada.check(built.key) == "Verified.", ada.said
    assert "2 present" in ada.said
    for path in OPENINGS.parent.iterdir():
        path.unlink()
    OPENINGS.write_bytes(first)
    OPENINGS.with_stem("000001").write_bytes(b"".join(rest))
    assert (ada.check(built.key), ada.failed) == ("Failed.", ["The downloads"])


@pytest.mark.outside
def test_a_receipt_is_told_with_its_opening(hiding, publish, reader):
    mayor, other, _ = foreseal.receipts(hiding, forecasts_on(hiding, "mayor"))
    foreseal.respell_option(hiding, "mayor", "Crus", to="Cruz", reason="A slip")
    built, ada, opening = publish(hiding), reader(), mayor.opening.decode()
    assert ada.check_receipt(mayor, built.key) == "Verified."
    assert "Hidden until the close. To read them" in ada.said
    for pasted in (opening, textwrap.indent(textwrap.fill(opening, 30), "> ")):
        assert ada.check_receipt(mayor, built.key, pasted) == "Verified.", ada.said
        assert "Crus (now “Cruz”) 73.1% Other 26.9%" in ada.said
    for wrong in (
        other.opening.decode(),
        opening.replace("[73", "[83"),
        opening.replace("ada", "bo"),
    ):
        assert ada.check_receipt(mayor, built.key, wrong) == "Failed."
    assert ada.check_receipt(mayor, built.key, opening[:-9]) == "Not checked."

    seats = foreseal.receipt(hiding, forecasts_on(hiding, "seats")[0])
    assert ada.check_receipt(seats, built.key, seats.opening.decode()) == "Verified."
    assert "Median: 563.75" in ada.said
    rain = foreseal.receipt(hiding, forecasts_on(hiding, "rain")[0])
    assert ada.check_receipt(rain, built.key) == "Verified."
    assert "Yes 90% No 10%" in ada.said


@pytest.mark.outside
def test_a_whole_file_of_receipts_is_checked(hiding, publish, reader):
    own = [forecasts_on(hiding, question)[0] for question in ("mayor", "seats")]
    letter = write_letters(hiding, own, out="letters")[0].read_text()
    built, ada = publish(hiding), reader()
    asked = []
    ada.page.on("request", lambda request: asked.append(request.url))
    for pasted in (letter, textwrap.indent(letter, "> ")):
        asked.clear()
        assert ada.check_receipt(pasted, built.key) == "Verified.", ada.said
        assert "4 of the 4 proofs" in ada.verdict
        assert sum(url.endswith("events/000000.jsonl") for url in asked) == 1
        assert "Crus 73.1% Other 26.9%" in ada.said
        assert "Median: 563.75" in ada.said
    assert ada.check_receipt(letter.replace("[731", "[831"), built.key) == "Failed."
    assert "1 of the 4 proofs" in ada.verdict
