"""Openings survive what an organiser does, and a lost one does not end the contest."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import foreseal
from foreseal.ledger.storage import snapshot
from support import day

WHY = {"reason": "Invented."}


def sql(path, statement, *values):
    with closing(sqlite3.connect(path)) as db, db:
        return db.execute(statement, values).fetchall()


def restored(contest, *sources):
    for source in sources:
        done = foreseal.restore("again.ledger", source=source)
    return foreseal.Ledger("again.ledger", clock=contest.clock), done


def finish(ledger):
    ledger.clock.to(10)
    foreseal.resolve(ledger, "late", "No", known=day(9))


@pytest.mark.parametrize("order", [1, -1])
def test_a_backup_and_a_later_snapshot_restore_all_in_either_order(contest, order):
    foreseal.backup(contest, "safe.ledger")
    foreseal.rotate_key(contest)
    again, done = restored(contest, *["safe.ledger", foreseal.seal(contest, "one").folder][::order])
    assert (done.missing_openings, done.missing_texts) == ((), 0)
    finish(again)
    verdict = foreseal.verify(foreseal.seal(again, "two").folder)
    assert (verdict.status, verdict.claims.hidden) == ("verified", 0)


def test_a_backup_keeps_the_openings_that_its_ledger_has_lost(contest):
    folder = foreseal.seal(contest, "one").folder
    foreseal.backup(contest, "safe.ledger")
    again, done = restored(contest, folder)
    assert len(done.missing_openings) == 3
    foreseal.forecast(again, "late", "di", 0.5)
    copied = foreseal.backup(again, "safe.ledger")
    assert (copied.added_openings, copied.missing_openings) == (1, ())


def test_an_unchecked_row_of_a_source_replaces_no_opening(contest):
    foreseal.forecast(contest, "late", "ada", 0.3)
    foreseal.backup(contest, "safe.ledger")
    last = foreseal.forecast(contest, "late", "ada", 0.35).first
    *_, (_, true) = contest.store.openings(last)
    forged = true.replace(b"[350000000,650000000]", b"[650000000,350000000]")
    assert forged != true
    sql("safe.ledger", "INSERT INTO openings VALUES (?, ?)", last, forged)
    sql(contest, "DELETE FROM openings WHERE first = (SELECT min(first) FROM openings)")
    assert foreseal.restore(contest, source="safe.ledger").added_openings == 1
    assert foreseal.verify(contest)


def test_a_file_of_the_first_layout_takes_openings(contest, clock):
    old = foreseal.init("old.ledger", origin="example.org/old", clock=clock, reveal="seal")
    foreseal.question(old, "q", opens="now")
    foreseal.backup(old, "safe.ledger")
    for path in ("old.ledger", "safe.ledger"):
        for table in ("openings", "erased", "invitations"):
            sql(path, f"DROP TABLE {table}")
        sql(path, "PRAGMA user_version = 1")
    assert foreseal.verify("safe.ledger")
    foreseal.correct_rules(old, reveal="close", **WHY)
    foreseal.forecast(old, "q", "ada", 0.5)
    assert foreseal.backup(old, "safe.ledger").added_openings == 1
    assert foreseal.verify("safe.ledger").claims.hidden == 0


def test_a_contest_goes_on_once_lost_forecasts_are_excluded(contest):
    again, done = restored(contest, foreseal.seal(contest, "one").folder)
    foreseal.forecast(again, "late", "di", 0.5)
    finish(again)
    with pytest.raises(foreseal.Refused, match="lacks the openings of 3"):
        foreseal.seal(again, "two")
    for index in done.missing_openings:
        foreseal.exclude(again, event=index, dry_run=True, **WHY)
        foreseal.exclude(again, event=index, **WHY)
    folder = foreseal.seal(again, "two").folder
    for source in (again, folder):
        verdict = foreseal.verify(source)
        assert (verdict.status, verdict.claims.excluded_unopened) == ("verified", 3)
    foreseal.rescore(folder, "one")
    foreseal.export(folder, "tables", daily=True)
    foreseal.site(folder, "site")


def test_a_ledger_that_has_lost_a_published_opening_fails(contest):
    foreseal.correct_question(contest, "late", closes=day(2), **WHY)
    folder = foreseal.seal(contest, "one").folder
    sql(contest, "UPDATE openings SET lines = '' WHERE first = (SELECT max(first) FROM openings)")
    assert "its opening is missing" in str(foreseal.verify(contest))
    foreseal.restore(contest, source=folder)
    assert foreseal.verify(contest)


def test_an_emptied_row_is_a_lost_opening(contest):
    sql(contest, "UPDATE openings SET lines = '' WHERE first = (SELECT max(first) FROM openings)")
    assert foreseal.verify(foreseal.seal(contest, "one").folder)


def test_a_damaged_row_is_named_and_never_backed_up(contest):
    foreseal.backup(contest, "safe.ledger")
    sql(contest, "UPDATE openings SET lines = replace(lines, '[900', '[800')")
    assert "table openings, row" in str(foreseal.verify(contest))
    with pytest.raises(foreseal.Invalid):
        foreseal.backup(contest, "safe.ledger")
    sql(contest, "DELETE FROM openings")
    assert foreseal.restore(contest, source="safe.ledger").missing_openings == ()


@pytest.mark.parametrize("who", ["di", "di@example.org"])
@pytest.mark.parametrize("made", [",2026-03-02 18:00", ""])
def test_a_row_that_matches_an_unopened_entry_is_never_added(contest, who, made):
    header = "question,forecaster,probability" + ",made" * bool(made)
    Path("week.csv").write_text(f"{header}\nlate,{who},0.3{made}\n")
    foreseal.import_forecasts(contest, "week.csv", late=True)
    again, _ = restored(contest, foreseal.seal(contest, "one").folder)
    if "@" in who:
        with pytest.raises(foreseal.Refused, match="restore the aliases"):
            foreseal.import_forecasts(again, "week.csv", late=True)
    else:
        done = foreseal.import_forecasts(again, "week.csv", late=True)
        assert done.added == 0
        assert "openings this file lacks" in str(done.notices)


def test_the_rule_governs_only_later_lines(contest):
    foreseal.correct_rules(contest, reveal="seal", **WHY)
    foreseal.forecast(contest, "late", "di", 0.5)
    foreseal.correct_rules(contest, reveal="close", **WHY)
    foreseal.correct_rules(contest, grace="1d", **WHY)
    foreseal.forecast(contest, "late", "ed", 0.5)
    sealed = foreseal.seal(contest, "one")
    assert (sealed.hidden, sealed.unhidden) == (4, 1)
    assert foreseal.verify(sealed.folder).claims.hidden == 4


def test_a_question_stays_revealed_when_its_close_moves(contest):
    foreseal.seal(contest, "one")
    foreseal.reopen(contest, "early", **WHY)
    foreseal.correct_question(contest, "early", closes=day(8), **WHY)
    foreseal.forecast(contest, "early", "di", 0.99)
    assert foreseal.seal(contest, "two").hidden == 3
    contest.clock.to(8)
    foreseal.resolve(contest, "early", "Yes", known="now")
    assert foreseal.verify(foreseal.seal(contest, "three").folder).claims.after_revealed == 1


def test_a_question_stays_revealed_when_the_clock_is_set_back(contest):
    contest.clock.to(20)
    foreseal.seal(contest, "ahead")
    contest.clock.to(4)
    foreseal.correct_clock(contest, **WHY)
    assert foreseal.verify(foreseal.seal(contest, "right").folder).claims.hidden == 0


def test_a_question_reopened_between_seals_stays_hidden(contest):
    foreseal.resolve(contest, "late", "Yes", known="now")
    foreseal.reopen(contest, "late", **WHY)
    verdict = foreseal.verify(foreseal.seal(contest, "one").folder)
    assert (verdict.status, verdict.claims.hidden) == ("verified", 3)


def test_side_files_are_split_and_shrink_with_an_erasure(contest, monkeypatch):
    monkeypatch.setattr(snapshot, "MAX_SIDE_FILE", 300)
    finish(contest)
    folder = foreseal.seal(contest, "one").folder
    files = [folder / "texts.jsonl", *folder.glob("texts/*"), *folder.glob("openings/*")]
    assert {"texts/000001.jsonl", "openings/000002.jsonl"} <= {
        file.relative_to(folder).as_posix() for file in files
    }
    assert max(file.stat().st_size for file in files) <= 300
    assert foreseal.verify(folder)
    _, done = restored(contest, folder)
    assert (done.added_openings, done.added_texts) == (6, 3)
    foreseal.erase(contest, forecaster="cy", **WHY)
    foreseal.seal(contest, "one")
    assert not (folder / "texts").exists()
    assert foreseal.verify(folder)


def test_rows_with_ends_and_deadlines_go_in_beside_unopened_entries(contest):
    header = "question,forecaster,probability,made_before,until"
    rows = (f"late,{who},0.3,2026-03-02 10:00,2026-03-02 18:00" for who in ("ada", "di"))
    Path("week.csv").write_text("\n".join([header, *rows]))
    again, _ = restored(contest, foreseal.seal(contest, "one").folder)
    done = foreseal.import_forecasts(again, "week.csv", late=True)
    assert (done.added, done.withdrawals) == (4, 2)
