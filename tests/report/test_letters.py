import csv
import subprocess
import textwrap
from pathlib import Path

import pytest

import foreseal
from support import day

ADA = "ada@example.org"


@pytest.fixture
def letters(run):
    """Imports a form, and gives the rows of its mail merge by address."""
    run("init", "l", "--origin", "example.org/l", "--archive")
    run("question", "l", "rain", "--title", "Will it rain?", "--opens", "2025-03-01")
    title = "c2sp.org/tlog-proof@v1 extra\nindex 3"
    run("question", "l", "odd", "--title", title, "--opens", "2025-03-01", "--closes", "2025-03-01")
    rows = [f"rain,{ADA},0.9,=Ada", f"odd,{ADA},0.125,", "rain,bo@example.org,0.37,Bo"]
    Path("f.csv").write_text("\n".join(["question,forecaster,probability,forecaster_name", *rows]))
    run("import", "forecasts", "l", "f.csv", "--set", "made=2025-03-02", "--receipts", "out")
    (listing,) = Path("out").glob("mail-merge-*.csv")
    assert listing.stat().st_mode & 0o077 == 0
    assert listing.name in Path("out/.gitignore").read_text()
    with listing.open() as file:
        return {row["address"]: row for row in csv.DictReader(file)}


def test_each_person_has_one_file_in_words_with_no_address_or_rival(letters):
    assert len(list(Path("out").glob("*.txt"))) == len(letters) == 2
    ada = letters[ADA]
    text = Path(ada["file"]).read_text()
    assert Path(ada["file"]).name.startswith(ada["forecaster"])
    assert ada["name"] == "'=Ada"
    assert ada["summary"] in text
    assert "Will it rain? Yes 90%, No 10%" in text
    assert "does not count: it takes effect after the close" in text
    assert ADA not in text
    assert "37%" not in text


def test_checking_a_letter_reads_its_proofs_and_not_its_summary(letters, run):
    path, key = Path(letters[ADA]["file"]), foreseal.public_key("l")
    text = path.read_text().replace("Yes 90%", "Yes 99%")
    path.write_text("".join(f"> {line}\r\n" for line in text.splitlines()))
    for against in ([], ["--against", "l"]):
        told = run("check-receipt", path, "--key", key, *against).stdout
        assert "Will it rain? Yes 90%, No 10%" in told
        assert "Yes 12.5%" in told
    assert foreseal.verify("l", key=key, receipts=[path])
    for held in foreseal.check_receipts(path, key=key):
        path.write_text(text.replace(f"\nindex {held.index}\n", "\nindex 0\n"))
        with pytest.raises(foreseal.Invalid):
            foreseal.check_receipt(path, key=key)
        assert not foreseal.verify("l", key=key, receipts=[path])


def test_letters_can_be_written_again_but_not_over_another_file(letters, run):
    path = Path(letters[ADA]["file"])
    first, last = path.stem.split("-")[-2:]
    again = "receipt", "l", first, "--through", last, "--out", "out", "--by-person"
    before = path.read_bytes()
    run(*again)
    assert path.read_bytes() == before
    path.write_text("Mine")
    assert "left as it is" in run(*again, status=1).output


def test_one_persons_standing_forecasts(worked, clock, run):
    foreseal.question(worked, "gone", opens=day(8))
    foreseal.question(worked, "seats", opens=day(8), type="number")
    foreseal.forecast(worked, "gone", "A", 0.5)
    foreseal.forecast(worked, "seats", "A", [210, 224, 241])
    clock.to(10)
    foreseal.withdraw(worked, "gone", "A")
    shown = run("standing", "cup.ledger", "--forecaster", "A").stdout
    assert "Yes 95%, No 5%" in shown
    assert "210 at 10%, 224 at 50%" in shown
    assert "gone" not in shown
    assert len(run("standing", "cup.ledger", "--forecaster", "A", "--csv").stdout.split()) == 6
    (then,) = foreseal.standing_of(worked, "A", day=str(day(2))[:10]).forecasts
    assert then.forecast.probabilities == (0.9, 0.1)
    assert "No forecast" in run("standing", "cup.ledger", "seats", "--forecaster", "B").stdout
    run("standing", "cup.ledger", status=2)


def test_a_letter_opens_its_owners_hidden_forecast_and_no_other(ledger):
    foreseal.correct_rules(ledger, reveal="close", reason="Invented.")
    first, last = (
        foreseal.forecast(ledger, "q", *given).first for given in [("a", 0.83), ("b", 0.37)]
    )
    own, _ = foreseal.write_letters(ledger, [first, last], out="letters")
    key = foreseal.public_key(ledger)
    assert foreseal.check_receipts(own, key=key)[-1].event.ppb == (830_000_000, 170_000_000)
    assert "370000000" not in own.read_text()
    own.write_text(own.read_text().replace("830000000,170000000", "930000000,70000000"))
    with pytest.raises(foreseal.Invalid, match="not the one that event"):
        foreseal.check_receipts(own, key=key)
    assert foreseal.standing_of(foreseal.seal(ledger, "s").folder, "a").hidden == ("q",)


def test_git_would_commit_no_letter_and_no_opening(ledger):
    foreseal.correct_rules(ledger, reveal="close", reason="Invented.")
    hidden = [foreseal.forecast(ledger, "q", name, 0.83).first for name in ("a", "b c")]
    foreseal.write_letters(ledger, hidden, out="out")
    proofs = foreseal.write_receipts(ledger, hidden, out="out")
    subprocess.run(["git", "init", "-q"], cwd="out", check=True)
    new = subprocess.check_output(["git", "ls-files", "-o", "--exclude-standard"], cwd="out")
    assert set(new.decode().split()) == {".gitignore", *(path.name for path in proofs)}


@pytest.mark.parametrize("width", [76, 85])
def test_a_letter_still_opens_once_mail_has_wrapped_it(ledger, width):
    foreseal.correct_rules(ledger, reveal="close", reason="Invented.")
    hidden = [foreseal.forecast(ledger, "q", "Ann B Cole", p).first for p in (0.83, 0.37)]
    (path,), key = foreseal.write_letters(ledger, hidden, out="out"), foreseal.public_key(ledger)
    lines = (part for line in path.read_text().splitlines() for part in textwrap.wrap(line, width))
    mailed = "".join(f"> {line}\r\n" for line in lines)
    held = foreseal.check_receipts(mailed.encode(), key=key)
    assert [each.event.ppb[0] for each in held[1:]] == [830_000_000, 370_000_000]
    with pytest.raises(foreseal.Invalid, match="not the one that event"):
        foreseal.check_receipts(mailed.replace("Cole", "Dole").encode(), key=key)


def test_a_letter_that_is_partly_newer_than_a_snapshot_is_checked_as_far_as_that_goes(ledger, run):
    old = foreseal.forecast(ledger, "q", "ada", 0.1).first
    folder, key = foreseal.seal(ledger, "one").folder, foreseal.public_key(ledger)
    new = foreseal.forecast(ledger, "q", "ada", 0.2).first
    (both,), (last,) = (foreseal.write_letters(ledger, at, out="out") for at in ([old, new], [new]))
    said = run("check-receipt", both, "--key", key, "--against", folder).stdout
    assert f"a later one for: event {new}." in said
    assert "holds the others" in said
    assert f"event {new}" in " ".join(foreseal.verify(folder, receipts=[both]).notices)
    assert (
        "ends before"
        in run("check-receipt", last, "--key", key, "--against", folder, status=1).stderr
    )
    assert not foreseal.verify(folder, receipts=[last])
