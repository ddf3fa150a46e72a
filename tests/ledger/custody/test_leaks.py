"""What is private stays so, and what was erased stays erased."""

import stat
import subprocess
from pathlib import Path

import polars as pl
import pytest

import foreseal
from support import program

KIM, WORDS = "kim@example.org", "My knee aches."


def rows(*people, **more):
    cells = {"question": "q", "made": "2026-03-01", "probability": 0.5, "rationale": WORDS}
    return pl.DataFrame({"forecaster": people, **cells, **more})


@pytest.mark.parametrize("through", ["itself", "a backup", "an older backup and a snapshot"])
def test_an_erased_address_is_left_out_of_later_imports(ledger, clock, files_holding, through):
    foreseal.import_forecasts(ledger, rows(KIM))
    foreseal.forecast(ledger, "q", KIM, 0.6)
    foreseal.backup(ledger, "copy.ledger")
    foreseal.erase(ledger, forecaster=KIM, reason="Asked")
    if through == "a backup":
        foreseal.backup(ledger, "new.ledger")
        ledger = foreseal.Ledger("new.ledger", clock=clock)
    elif through != "itself":
        foreseal.restore("copy.ledger", source=foreseal.seal(ledger, "s").folder)
        ledger = foreseal.Ledger("copy.ledger", clock=clock)
    again = rows(
        KIM, "Kim <KIM+cup@example.org>", "lee", probability=0.9, rationale=[WORDS] * 2 + [""]
    )
    done = foreseal.import_forecasts(ledger, again)
    assert (done.added, done.filtered, done.duplicates) == (1, 2, 0)
    answers = pl.DataFrame({"question": "q", "forecaster": KIM, "text": WORDS})
    assert "erased" in foreseal.import_answers(ledger, answers).notices[0]
    foreseal.import_forecasts(ledger, rows(KIM, question="mistyped"), rejects="bad.csv")
    assert "erased" in foreseal.forecast(ledger, "q", "bo", 0.1, rationale=f"Ask {KIM}").notices[0]
    with pytest.raises(foreseal.Refused, match="this address was erased"):
        foreseal.forecast(ledger, "q", KIM, 0.5)
    assert {ledger.path.name, "bad.csv"}.isdisjoint([*files_holding(WORDS), *files_holding(KIM)])

    foreseal.forecaster(ledger, KIM)
    assert foreseal.import_forecasts(ledger, rows(KIM)).added == 0
    assert foreseal.import_forecasts(ledger, rows(KIM, probability=0.3)).added == 1
    assert ledger.path.name not in files_holding(WORDS)


def test_erased_words_go_from_each_copy_and_do_not_return(ledger, files_holding):
    foreseal.question(ledger, "r", opens="2026-03-01")
    both = rows("ada", "ada", question=["q", "r"])
    first = foreseal.import_forecasts(ledger, both).first
    assert foreseal.erase(ledger, events=[first], reason="Asked").events == (first, first + 1)
    foreseal.exclude(ledger, import_of=first, reason="To import it again")
    again = foreseal.import_forecasts(ledger, both)
    assert again.added == 2 and "2 rationales" in again.notices[0]
    with pytest.raises(foreseal.Refused, match="were erased"):
        foreseal.answer(ledger, "q", "ada", WORDS)
    assert files_holding(WORDS) == []

    # Someone else's words are their own, even if they are the same.
    assert foreseal.import_forecasts(ledger, rows("ben")).notices == ()
    foreseal.erase(ledger, forecaster="ada", reason="Asked")
    assert files_holding(WORDS) == ["cup.ledger"]


def test_an_address_goes_in_every_spelling_and_text(ledger, files_holding):
    for name in (
        KIM,
        f"Kim <{KIM}>",
        f"mailto:{KIM.upper()}",
        "kim＠example.org",
        "a" + KIM,
        f"{KIM}, a{KIM}",
    ):
        foreseal.forecast(ledger, "q", name, 0.5)
    foreseal.forecast(ledger, "q", "ben", 0.5, rationale=f"Ask {KIM}.")
    done = foreseal.erase(ledger, forecaster=KIM, reason="Asked")
    assert (done.aliases, done.texts) == (4, 1)
    assert [alias.address for alias in foreseal.aliases(ledger).aliases] == ["a" + KIM]


def test_an_export_removes_earlier_files_that_may_hold_erased_words(ledger, files_holding):
    foreseal.answer(ledger, "q", "heron", WORDS)
    foreseal.export(ledger, "tables")
    Path("tables/mine.csv").write_text("mine")
    foreseal.erase(ledger, forecaster="heron", reason="Asked")
    foreseal.export(ledger, "tables", format="sqlite")
    assert files_holding(WORDS) == []
    foreseal.export(ledger, "tables", format="parquet")
    assert Path("tables/mine.csv").exists() and Path("tables/foreseal.sqlite").exists()


@pytest.mark.outside
def test_git_takes_the_snapshot_and_nothing_private(run, monkeypatch):
    monkeypatch.setenv("FORESEAL_HOME", "home")
    run("init", "my cup[1].ledger", "--origin", "example.org/cup", "--recovery-key", "recovery")
    run("question", "my cup[1].ledger", "q", "--opens", "now")
    table = f"question,forecaster,probability\nq,{KIM},0.5\nq,{KIM},maybe\n"
    Path("form.csv").write_text(table)
    run("import", "forecasts", "my cup[1].ledger", "form.csv", "--rejects", "bad.csv")
    run("backup", "my cup[1].ledger", "safe/cup", "--keys", "safe/keys")
    run("seal", "my cup[1].ledger", "s")
    assert stat.S_IMODE(Path("bad.csv").stat().st_mode) == 0o600

    for words in ("init", "add -A"):
        subprocess.run([program("git"), *words.split()], check=True, capture_output=True)
    staged = subprocess.check_output(["git", "ls-files", "-z"], text=True).split("\0")[:-1]
    assert "snapshots/s/checkpoint" in staged
    assert not [
        n for n in staged for s in (KIM, "PRIVATE+KEY") if s.encode() in Path(n).read_bytes()
    ]
    subprocess.run(["git", "add", "--force", "my cup[1].ledger"], check=True)
    assert "git rm --cached" in run("seal", "my cup[1].ledger", "s").stderr


@pytest.mark.parametrize(
    "words",
    [
        ["question", "r", "--opens", "now", "--title", f"Will {KIM} win?"],
        ["question", "r", "--opens", "now", "--criteria", f"Ask\n{KIM}."],
        ["question", "r", "--opens", "now", "--option", "kim＠example.org", "--option", "No"],
        ["resolve", "q", "Yes", "--known", "now", "--source", f"mailto:{KIM}"],
        ["resolve", "q", "Yes", "--known", "now", "--source", "example.org?by=kim%40example.org_"],
        ["forecaster", "heron", "--family", KIM],
    ],
)
def test_an_address_enters_the_log_only_once_confirmed(ledger, run, words):
    command = [words[0], "cup.ledger", *words[1:]]
    assert "--public-address" in run(*command, status=1).stderr
    run(*command, "--public-address", "a" + KIM, status=1)
    run(*command, "--public-address", KIM)
    run("correct", "question", "cup.ledger", "q", "--title", f"Ask {KIM}", "--reason", "Public now")


@pytest.mark.parametrize(
    "name", ["lee@163,com", "kim(at)example.org", "kim at example.org", "kim＠x"]
)
def test_a_mistyped_address_is_no_id(ledger, name):
    with pytest.raises(foreseal.Refused, match="mistyped e-mail address"):
        foreseal.forecast(ledger, "q", name, 0.5)
    assert foreseal.forecast(ledger, "q", "model@20240229", 0.5).added
