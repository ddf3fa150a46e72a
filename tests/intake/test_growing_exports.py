"""An export comes again each week: longer, saved by a spreadsheet, reworded or revised."""

from pathlib import Path

import pytest

import foreseal

HEAD = "question,forecaster,made,probability\n"
OUTCOMES = "question,outcome,known\n"


@pytest.mark.parametrize(
    ("first", "again"),
    [
        ("10:00:45", "10:00"),
        ("10:00", "10:00:45"),
        ("10:00:45.678901", "10:00:46"),
        ("10:00:45.678901", "10:00:45.679"),
        ("10:00:45", "10:00:45.25"),
        ("10:00:45", ""),
    ],
)
def test_a_time_that_was_cut_brings_back_no_excluded_forecast(cup, take, first, again):
    done = take(f"{HEAD}q,a,2026-03-05 {first},0.9\n")
    foreseal.exclude(cup, event=done.first, reason="Cheated.")
    done = take(f"{HEAD}q,a,2026-03-05 {again},0.9\nq,a,2026-03-06,0.2\n")
    assert (done.added, done.duplicates) == (1, 1)


def test_two_forecasts_that_now_share_a_minute_are_no_conflict(take):
    take(f"{HEAD}q,a,2026-03-05 10:00:05,0.9\nq,a,2026-03-05 10:00:45,0.2\n")
    assert take(f"{HEAD}q,a,2026-03-05 10:00,0.9\nq,a,2026-03-05 10:00,0.2\n").duplicates == 2


def test_a_change_of_mind_and_back_within_a_minute_is_kept(cup, take):
    take(f"{HEAD}q,a,2026-03-05 10:00:00,0.9\nq,a,2026-03-05 10:00:20,0.2\n")
    assert take(f"{HEAD}q,a,2026-03-05 10:00:40,0.9\n").added == 1


@pytest.mark.parametrize("growing", [False, True])
def test_a_later_round_may_go_back_to_numbers_that_were_sent_early(ledger, clock, growing):
    foreseal.correct_rules(ledger, grace="7d", reason="Imports are weekly.")
    rounds = ["q,a,2026-03-05,0.5\n", "q,a,2026-03-12,0.7\n", "q,a,2026-03-19,0.5\n"]
    for at, day in enumerate([2, 13 if growing else 7, 20]):
        clock.to(day)
        rows = "".join(rounds[0 if growing else at : at + 1])
        Path("f.csv").write_text(f"question,forecaster,made_before,probability\n{rows}")
        assert foreseal.import_forecasts(ledger, "f.csv").added == 1
    assert foreseal.import_forecasts(ledger, "f.csv").added == 0


def test_a_list_from_before_an_option_was_added_blocks_nothing(cup, take, refusal):
    take(rows := f"{HEAD}m,a,2026-03-05,0.2|0.3|0.5\n")
    foreseal.add_option(cup, "m", "D", reason="A late entry.")
    assert "gained an option" in refusal(f"{rows}m,a,2026-03-06,0.2|0.4|0.4\n")
    done = take(f"{rows}m,a,2026-03-06,0.2|0.3|0.4|0.1\n")
    assert (done.added, done.duplicates) == (1, 1)


def test_a_rationale_added_to_a_recorded_row_is_named(take):
    rows = f"rationale,{HEAD}Old,q,a,2026-03-05,0.9\n{{}},q,b,2026-03-05,0.9\n".format
    take(rows(""))
    assert take(rows("")).notices == ()
    assert "1 rationale" in take(rows("New")).notices[0]


def test_a_new_title_or_zone_blocks_nothing(cup, take):
    rows = "question,title,opens,closes\nr,{},2026-03-02 12:00,2026-04-01\n".format
    take(rows("Rain?"), "questions")
    foreseal.correct_rules(cup, zone="Asia/Tokyo", reason="Wrong zone.")
    foreseal.correct_question(cup, "r", weight=2, reason="It matters.")
    done = take(rows("Rain today?") + "s,Sun?,2026-03-02,\n", "questions")
    assert (done.new_questions, done.duplicates) == (("s",), 1)
    assert "another title" in done.notices[0]


def test_another_opening_is_another_question(refusal):
    assert "its opens is" in refusal("question,opens\nq,2026-03-09\n", "questions")


def test_later_forecasts_suggest_the_same_questions(take):
    rows = "question,option,made\nMayor?,C,2026-03-09\nMayor?,B,2026-03-09\n"
    done = take(rows, "questions", set={"opens": "first"})
    assert (done.added, done.duplicates) == (0, 1)


@pytest.fixture
def contest(cup, take):
    """On q, a says Yes and b says No. On r, b says Yes. Only q is resolved at the seal."""
    foreseal.question(cup, "r", opens="2026-03-01")
    cells = "q,a,{0},0.9\nq,b,{0},0.2\nr,a,{0},0.4\nr,b,{0},0.5\nm,a,{0},1|0|0\n"
    take(HEAD + cells.format("2026-03-02"))
    take(f"{OUTCOMES}q,Yes,2026-03-10\nm,void,2026-03-10\n", "resolutions")
    foreseal.seal(cup, "first")
    return cup


def test_the_same_outcome_stamped_later_is_already_there(contest, take):
    done = take(f"{OUTCOMES}q,Yes,2026-03-17\nr,No,2026-03-17\n", "resolutions")
    assert (done.added, done.duplicates, done.revised) == (1, 1, ())


@pytest.mark.parametrize("row", ["q,No,2026-03-10", "q,Yes,2026-03-09"])
def test_a_changed_resolution_needs_a_correction(contest, refusal, row):
    assert "--correct --reason" in refusal(f"{OUTCOMES}{row}\n", "resolutions")
    assert "needs a reason" in refusal(None, "resolutions", correct=True)


def test_revised_outcomes_are_corrected_in_one_commit(contest, take):
    rows, how = f"{OUTCOMES}q,No,2026-03-17\nr,No,2026-03-17\n", {"correct": True, "reason": "New."}
    size = foreseal.log(contest).matching
    tried = take(rows, "resolutions", dry_run=True, **how)
    assert foreseal.log(contest).matching == size
    assert [(m.forecaster, m.rank_before, m.rank_after) for m in tried.moves] == [
        ("b", 2, 1),
        ("a", 1, 2),
    ]
    done = take(rows, "resolutions", **how)
    assert (done.added, done.duplicates, done.missing) == (1, 0, ("m",))
    resolution, correction = foreseal.log(contest).rows()[size:]
    assert resolution["recorded"] == correction["recorded"]
    assert (correction["reason"], correction["change"]["outcome"]) == ("New.", "No")
    assert correction["change"]["known"].startswith("2026-03-10")
    assert foreseal.rescore(contest, "first").moves == tried.moves
    assert take(rows, "resolutions", **how).revised == ()


def test_two_spellings_of_a_revised_outcome_are_one_correction(contest, take):
    rows = f"{OUTCOMES}q,No,2026-03-10\nq,false,2026-03-10\n"
    done = take(rows, "resolutions", correct=True, reason="Recount.")
    assert (len(done.revised), done.duplicates) == (1, 1)


def test_the_old_row_undoes_no_correction(contest, take):
    foreseal.correct_resolution(contest, "q", outcome="No", reason="Recount.")
    done = take(f"{OUTCOMES}q,Yes,2026-03-10\n", "resolutions", correct=True, reason="Weekly.")
    assert done.revised == ()
    assert "Left as corrected" in done.notices[0]


def test_a_rescore_tells_corrections_from_new_outcomes(contest, take, run):
    foreseal.correct_resolution(contest, "q", outcome="No", reason="Recount.")
    corrected = foreseal.rescore(contest, "first")
    assert corrected.moves_from.corrections == corrected.moves
    take(f"{OUTCOMES}r,No,2026-03-17\n", "resolutions")
    steps = foreseal.rescore(contest, "first").moves_from
    assert (steps.corrections, steps.newly_resolved) == (corrected.moves, ("r",))
    assert [move.before for move in steps.resolutions] == [move.after for move in corrected.moves]
    said = run("rescore", contest.path, "first").stdout
    assert said.index("Moves from corrections") < said.index("1 newly resolved question")


def test_the_command_says_what_it_corrected(contest, run):
    Path("f.csv").write_text(f"{OUTCOMES}q,No,2026-03-10\n")
    words = "import", "resolutions", contest.path, "f.csv", "--correct", "--reason", "Recount."
    assert "up 1" in run(*words, "--dry-run").stdout
    said = run(*words).stdout
    assert "Corrected 1 resolution: q (Yes → No)." in said
    assert "not in the files: m." in said
