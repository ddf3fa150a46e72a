from pathlib import Path

import pytest

import foreseal
from support import by_name, day


def test_a_dry_run_shows_who_would_move_and_records_nothing(worked):
    before = worked.path.read_bytes()
    preview = foreseal.correct_resolution(worked, "q", outcome="No", reason="x", dry_run=True)
    assert [(m.forecaster, m.rank_before, m.rank_after) for m in preview.moves] == [
        ("B", 3, 1),
        ("C", 2, 2),
        ("A", 1, 3),
    ]
    assert worked.path.read_bytes() == before
    assert foreseal.correct_resolution(worked, "q", outcome="No", reason="x").changes_anything


def test_a_rescore_takes_the_inputs_as_sealed_and_the_decisions_to_date(worked, clock):
    first = foreseal.seal(worked, "s")
    foreseal.correct_rules(worked, min_questions="all", reason="invented")
    foreseal.reopen(worked, "q", reason="called too soon")
    foreseal.question(worked, "later", opens=day(8))
    for question in ("q", "later"):
        foreseal.forecast(worked, question, "latecomer", 0)
    clock.to(10)
    for question in ("q", "later"):
        foreseal.resolve(worked, question, "No", known="now")

    again = foreseal.rescore(foreseal.seal(worked, "t").folder, "s")
    assert {row.forecaster: row.rank for row in again.board.leaderboard} == {"B": 1, "C": 2, "A": 3}
    assert "latecomer" in by_name(foreseal.score(worked))
    assert (again.later_inputs, len(again.causes)) == (2, 4)
    assert [(m.forecaster, m.rank_before) for m in again.moves] == [("B", 3), ("C", 2), ("A", 1)]
    assert foreseal.score(worked, as_of="s") == foreseal.score(first.folder)
    assert foreseal.verify(first.folder, sha256=first.sha256)


def test_an_import_is_excluded_and_reinstated_whole(worked, clock):
    foreseal.reopen(worked, "q", reason="invented")
    Path("more.csv").write_text("question,forecaster,probability\nq,D,0.1\nq,E,0.2\nq,A,0.3\n")
    foreseal.import_forecasts(worked, "more.csv")
    index = foreseal.log(worked, type="forecast", forecaster="E").events[0].index
    foreseal.forecast(worked, "q", "F", 0.5)

    def standing():
        return {
            row.forecaster: row.probabilities[0] for row in foreseal.standing(worked, "q").forecasts
        }

    imported = standing()
    foreseal.exclude(worked, import_of=index, reason="the wrong file")
    assert standing() == {"A": 0.95, "B": 0.2, "C": 0.99, "F": 0.5}
    foreseal.reinstate(worked, import_of=index, reason="it was the right one")
    assert standing() == imported


def test_merged_accounts_are_one_stream_until_unmerged(worked):
    apart = foreseal.score(worked)
    foreseal.merge(worked, "C", into="A", reason="one person")
    rows = by_name(foreseal.score(worked))
    assert (rows.keys(), rows["A"].final_half_brier) == ({"A", "B"}, 0.0001)
    with pytest.raises(foreseal.Refused, match="into itself"):
        foreseal.merge(worked, "A", into="C", reason="a loop")
    foreseal.unmerge(worked, "C", reason="two after all")
    assert foreseal.score(worked) == apart


def test_a_correction_needs_a_reason_and_a_fit_target(worked):
    with pytest.raises(foreseal.Refused, match="needs a reason"):
        foreseal.reopen(worked, "q", reason=" ")
    with pytest.raises(foreseal.Refused, match="Event 1 is a question"):
        foreseal.exclude(worked, event=1, reason="x")
    with pytest.raises(foreseal.Refused, match="no event 99"):
        foreseal.exclude(worked, event=99, reason="x")


def test_read_calls_are_counted_and_late_ones_are_disclosed(ledger, clock, run):
    clock.to(3)
    for name in ("heron", "otter"):
        foreseal.answer(ledger, "q", name, "Yes, 70%.")
    foreseal.reading(ledger, "q", "heron", {"Yes": "70%"})
    clock.to(4)
    assert foreseal.resolve(ledger, "q", "Yes", known=day(2)).forecasts.after_known == 1
    assert foreseal.correct_resolution(ledger, "q", known=day(4), reason="x").forecasts.counted == 1
    foreseal.reading(ledger, "q", "otter", {"Yes": "70%"})
    assert "once the outcome was known: 2." in run("score", ledger.path).stdout


def test_before_any_outcome_a_dry_run_shows_the_reasoning_board(ledger):
    foreseal.answer(ledger, "q", "heron", "", refused=True)
    preview = foreseal.exclude(ledger, forecaster="heron", reason="x", dry_run=True)
    assert (preview.rank_by, [move.forecaster for move in preview.moves]) == ("overall", ["heron"])


def test_a_dry_run_notices_figures_that_the_board_is_not_ranked_by(ledger, clock):
    foreseal.forecast(ledger, "q", "A", 0.9)
    clock.to(2)
    foreseal.resolve(ledger, "q", "Yes", known="now")
    preview = foreseal.correct_resolution(ledger, "q", outcome="No", reason="x", dry_run=True)
    assert [(m.forecaster, m.before, m.after) for m in preview.moves] == [("A", 0, 0)]
