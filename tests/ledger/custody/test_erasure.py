import random
import re
from collections import Counter
from pathlib import Path

import pytest

import foreseal
from foreseal.ledger.prepare.forecasters import public_id
from foreseal.ledger.storage.store import Store
from foreseal.schemas.frozen.events import Correction, Forecast, Forecaster
from foreseal.schemas.frozen.judging import (
    Answer,
    Asked,
    Call,
    Judge,
    JudgeMethod,
    Marks,
    Rating,
    Reading,
    ReplaceReading,
    Settings,
)
from support import day

ADA = "ada@example.org"
PERSONAL = ADA, "Ada Invented", "my cousin counts the votes"


def texts(source):
    return sorted(text.text for text in foreseal.load(source).texts().values())


@pytest.fixture
def sealed(ledger, clock):
    foreseal.forecaster(ledger, ADA, name=PERSONAL[1])
    foreseal.forecast(ledger, "q", ADA, 0.9, rationale=f"{PERSONAL[2]}. " * 3000)
    foreseal.forecast(ledger, "q", "bo@example.org", 0.4, rationale="the polls")
    clock.to(3)
    foreseal.resolve(ledger, "q", "Yes", known="now")
    return foreseal.seal(ledger, "before")


def test_a_forecasters_bytes_go_and_every_proof_and_score_stands(ledger, sealed, files_holding):
    board = foreseal.score(ledger).leaderboard
    assert all("cup.ledger" in files_holding(words) for words in PERSONAL)
    erased = foreseal.erase(ledger, forecaster=ADA, reason="asked")
    assert (erased.texts, erased.aliases, erased.seals) == (2, 1, ("before",))
    assert files_holding(PERSONAL[2]) == ["snapshots/before/texts.jsonl"]

    assert foreseal.seal(ledger, "before").sha256 == sealed.sha256
    after = foreseal.seal(ledger, "after")
    assert [files_holding(words) for words in PERSONAL] == [[], [], []]
    assert foreseal.verify(sealed.folder, sha256=sealed.sha256).status == "verified"
    verified = foreseal.verify(after.folder, key=sealed.key, since=sealed.folder)
    assert verified.status == "verified"
    assert verified.checks[5].detail.startswith("1 present, 2 erased, 0 withheld")
    assert foreseal.score(ledger).leaderboard == board
    assert [alias for alias, _ in ledger.store.aliases()] == ["bo@example.org"]


def test_no_copy_is_left_by_page_splits(ledger):
    order = random.Random(1).sample(range(3000), 3000)
    with ledger.writing() as draft:
        names = {n: public_id(draft, f"person{n:04}@example.org") for n in order}
        draft.add([Forecaster(draft.recorded, name, "person") for name in names.values()])
    stored = ledger.path.read_bytes()
    # An alias is in the table and in its index. A third copy is one that SQLite has lost track of.
    ((address, copies),) = Counter(re.findall(rb"person[0-9]{4}@", stored)).most_common(1)
    assert copies > 2
    foreseal.erase(ledger, forecaster=f"{address.decode()}example.org", reason="asked")
    assert address not in ledger.path.read_bytes()


def test_one_text_is_erased_by_its_event_or_its_hash(ledger, sealed):
    history = foreseal.load(ledger)
    by_words = {text.text[:9]: digest for digest, text in history.texts().items()}
    foreseal.erase(ledger, events=[history.text_hashes[by_words["my cousin"]]], reason="libel")
    assert texts(ledger) == ["Ada Invented", "the polls"]
    foreseal.erase(ledger, texts=[by_words["the polls"]], reason="libel")
    assert (texts(ledger), len(ledger.store.aliases())) == (["Ada Invented"], 2)


@pytest.mark.parametrize("by", ["forecaster", "event", "text"])
def test_what_was_made_from_an_answer_goes_with_it(ledger, by):
    settings, marks = Settings("http://127.0.0.1", "m"), Marks(1, 2, 3)
    with ledger.writing() as draft:
        now, keep = draft.recorded, draft.keep_text
        draft.add([Forecaster(now, "a", "model"), Forecaster(now, "b", "model")])
        draft.add([Judge(now, "j", method=JudgeMethod(settings, "none", "{answer}", "Be fair."))])
        for name in "ba":
            at, text = draft.state.size, keep(f"{name} says yes")
            asked = Asked(settings, keep(f"{name} prompt"))
            reply = keep(f"{name} is")
            first, second = (Call(winner="Yes", quote=keep(f"{name} says"), at=0) for _ in "12")
            draft.add(
                [
                    Answer(now, "q", name, now, text, 10, asked=asked),
                    Reading(now, at, "q", name, first),
                    Correction(now, ReplaceReading(at, "q", name, second), "misread"),
                    Rating(now, at, "q", name, "j", marks=marks, request="0" * 64, reply=reply),
                ]
            )
    which = {"forecaster": {by: "a"}, "event": {"events": [at]}, "text": {"texts": [text]}}
    assert foreseal.erase(ledger, reason="asked", **which[by]).texts == 5
    assert texts(ledger) == ["b is", "b prompt", "b says", "b says", "b says yes"]


def test_merged_accounts_are_one_person(ledger, sealed):
    foreseal.forecast(ledger, "q", "ada@work.example", 0.8, rationale="as before")
    foreseal.merge(ledger, "ada@work.example", into=ADA, reason="one person")
    erased = foreseal.erase(ledger, forecaster=ADA, reason="asked")
    assert (erased.aliases, len(erased.forecasters), texts(ledger)) == (2, 2, ["the polls"])


def test_more_texts_than_fit_on_one_line(ledger):
    foreseal.forecaster(ledger, "ada")
    with ledger.writing() as draft:
        now = draft.recorded
        draft.add(
            [Forecast(now, "q", "ada", now, (1, 1), draft.keep_text("x")) for _ in range(2000)]
        )
    assert foreseal.erase(ledger, forecaster="ada", reason="\x01" * 400).texts == 2000
    assert len(foreseal.load(ledger).state.erased) == 2000


def test_nothing_erased_comes_back_from_an_older_copy(ledger, sealed, files_holding):
    foreseal.backup(ledger, "backup.ledger")
    foreseal.erase(ledger, forecaster=ADA, reason="asked")
    foreseal.restore("new.ledger", source=foreseal.seal(ledger, "after").folder)
    for target in ("cup.ledger", "new.ledger"):
        for source in (sealed.folder, "backup.ledger"):
            restored = foreseal.restore(target, source=source)
        assert (restored.missing_texts, restored.missing_aliases) == (0, 0)
    assert files_holding(ADA) == ["backup.ledger"]
    assert files_holding(PERSONAL[2]) == ["backup.ledger", "snapshots/before/texts.jsonl"]
    foreseal.backup(ledger, "backup.ledger")
    assert files_holding(ADA) == []
    assert files_holding(PERSONAL[2]) == ["snapshots/before/texts.jsonl"]


def test_a_dry_run_and_a_repeat_record_nothing(ledger, sealed):
    before = ledger.path.read_bytes()
    planned = foreseal.erase(ledger, forecaster=ADA, reason="asked", dry_run=True)
    assert ledger.path.read_bytes() == before
    assert foreseal.erase(ledger, forecaster=ADA, reason="asked") == planned
    size = foreseal.load(ledger).state.size
    again = foreseal.erase(ledger, forecaster=planned.forecasters[0], reason="asked")
    assert (again.texts, again.aliases, foreseal.load(ledger).state.size) == (0, 0, size)


def test_a_repeat_by_address_still_rewrites_the_file(ledger, sealed, failing):
    failing(Store, "scrub")
    with pytest.raises(OSError):
        foreseal.erase(ledger, forecaster=ADA, reason="asked")
    assert ledger.store.one("PRAGMA freelist_count") > 0
    assert not foreseal.erase(ledger, forecaster=ADA, reason="asked").aliases
    assert ledger.store.one("PRAGMA freelist_count") == 0


@pytest.mark.parametrize(
    ("request_", "cause"),
    [
        ({}, "Say what to erase"),
        ({"forecaster": "nobody"}, "no forecaster"),
        ({"events": [1]}, "Event 1 holds no text"),
        ({"texts": ["ab12"]}, "No event holds"),
        ({"forecaster": ADA, "reason": " "}, "needs a reason"),
        ({"forecaster": ADA, "reason": f"{ADA} asked"}, "public for ever"),
    ],
)
def test_a_bad_request_erases_nothing(ledger, sealed, request_, cause):
    with pytest.raises(foreseal.Refused, match=cause):
        foreseal.erase(ledger, **{"reason": "asked"} | request_)
    assert (len(texts(ledger)), len(ledger.store.aliases())) == (3, 2)


def test_the_command_says_what_it_cannot_reach(run):
    run("init", "cup.ledger", "--origin", "example.org/cup")
    run("question", "cup.ledger", "q", "--opens", day(1).date())
    run("forecast", "cup.ledger", "q", ADA, "0.7", "--rationale", "a hunch")
    run("seal", "cup.ledger", "week-1")
    result = run("erase", "cup.ledger", "--forecaster", ADA, "--reason", "asked")
    assert result.stdout.startswith("Erased 1 text and 1 alias from cup.ledger.")
    for words in ("Backups", "published snapshots", "week-1", "source files"):
        assert words in result.stderr
    assert not Path("cup.ledger-journal").exists()
