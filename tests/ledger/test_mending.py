"""Questions are mended while a contest runs, and a seal loses no entry unsaid."""

from pathlib import Path

import pytest

import foreseal

WHY = {"reason": "Invented."}


@pytest.fixture
def mayor(ledger):
    foreseal.question(ledger, "m", opens="now", options=["Ames", "Bell", "Other"], criteria="Count")
    foreseal.forecast(ledger, "m", "ada", [0.2, 0.2, 0.6])
    foreseal.forecast(ledger, "m", "ben", [0.5, 0.5, 0])
    return ledger


def briers(ledger, outcome):
    board = foreseal.what_if(ledger, outcomes={"m": outcome}).board
    return {row.forecaster: pytest.approx(row.mean_brier) for row in board.leaderboard}


def test_an_added_option_scores_as_the_one_it_came_from(mayor):
    as_other, as_ames = briers(mayor, "Other"), briers(mayor, "Ames")
    foreseal.add_option(mayor, "m", "Cruz", **WHY)
    foreseal.forecast(mayor, "m", "cy", {"Other": 0.5, "Cruz": 0.5})
    foreseal.add_option(mayor, "m", "Cruz Jr", out_of="cruz", **WHY)
    assert as_other == {"ada": 0.24, "ben": 1.5}
    for outcome in ("Other", "Cruz", "Cruz Jr"):
        assert briers(mayor, outcome) == {"ada": 0.24, "ben": 1.5, "cy": 0.5}
    assert briers(mayor, "Ames").keys() == {*as_ames, "cy"}
    assert briers(mayor, "Ames")["ada"] == 1.04


def test_an_option_from_nowhere_had_nothing(mayor):
    foreseal.add_option(mayor, "m", "Cruz", out_of="", **WHY)
    assert briers(mayor, "Cruz") == {"ada": 1.44, "ben": 1.5}


@pytest.mark.parametrize(("offered", "brier"), [(False, 0.24), (True, 1.44)])
def test_a_reply_to_a_form_without_the_new_option_is_scored_as_an_earlier_one(
    mayor, offered, brier
):
    foreseal.add_option(mayor, "m", "Cruz", **WHY)
    shares = {"Ames": 0.2, "Bell": 0.2, "Other": 0.6} | ({"Cruz": 0} if offered else {})
    rows = "".join(f"m,cy,{option},{share}\n" for option, share in shares.items())
    Path("form.csv").write_text(f"question,forecaster,option,probability\n{rows}")
    done = foreseal.import_forecasts(mayor, "form.csv")
    assert any("lacks the option 'Cruz'" in notice for notice in done.notices) != offered
    assert foreseal.import_forecasts(mayor, "form.csv").added == 0
    (letter,) = foreseal.write_letters(mayor, [done.first], out="letters")
    assert ("Cruz 0%" in letter.read_text()) == offered
    assert briers(mayor, "Cruz")["cy"] == brier
    assert foreseal.verify(foreseal.seal(mayor, "end").folder)


def test_respelling_and_clarifying_change_no_score(mayor, clock):
    clock.to(3)
    foreseal.resolve(mayor, "m", "Bell", known="now")
    foreseal.seal(mayor, "before")
    for _ in range(2):
        done = foreseal.respell_option(mayor, "m", "Bell", to="Belle", **WHY)
    assert not done.changes_anything
    foreseal.correct_question(mayor, "m", criteria="The certified count", **WHY)
    assert foreseal.rescore(mayor, "before").moves == ()
    assert foreseal.explain(mayor, "m", "ada").outcome == "Belle"
    assert foreseal.load(mayor).state.questions["m"].criteria == "The certified count"
    assert foreseal.verify(foreseal.seal(mayor, "after").folder)
    with pytest.raises(foreseal.Refused, match="same name"):
        foreseal.respell_option(mayor, "m", "Ames", to="Belle", **WHY)


def test_an_entry_that_a_seal_made_late_is_refused_for_that(ledger, clock):
    foreseal.correct_rules(ledger, grace="9d", **WHY)
    foreseal.question(ledger, "ship", opens="2026-03-01", closes="2026-03-02 06:00")
    clock.to(2)
    clock.now = clock.now.replace(hour=12)
    foreseal.seal(ledger, "week-1")
    with pytest.raises(foreseal.Refused, match="the seal 'week-1'"):
        foreseal.forecast(ledger, "ship", "ada", 0.9, made="2026-03-02 05:00")
    after = foreseal.forecast(ledger, "ship", "ben", 0.9, made="2026-03-02 07:00")
    assert after.forecasts.after_close == 1


def test_a_plain_seal_after_an_embargo_shows_nothing_unasked(mayor):
    foreseal.seal(mayor, "week-1", embargo=True)
    with pytest.raises(foreseal.Refused, match="--no-embargo"):
        foreseal.seal(mayor, "week-2")
    assert foreseal.seal(mayor, "week-2", embargo=False).unhidden == 2


def test_a_winner_named_before_a_split_is_right_if_the_new_option_occurs(mayor):
    foreseal.answer(mayor, "m", "before", "Other.")
    foreseal.reading(mayor, "m", "before", winner="Other")
    foreseal.add_option(mayor, "m", "Cruz", **WHY)
    foreseal.answer(mayor, "m", "after", "Other, and not Cruz.")
    foreseal.reading(mayor, "m", "after", winner="Other")
    foreseal.respell_option(mayor, "m", "Other", to="Anyone else", **WHY)
    board = foreseal.what_if(mayor, outcomes={"m": "Cruz"}).board
    right = {row.forecaster: row.winner_accuracy for row in board.leaderboard}
    assert right == {"ada": 1, "ben": 0, "before": 1, "after": 0}


def test_files_with_an_old_spelling_still_import(mayor, clock):
    row = "m,cy,2026-03-01 06:00"
    Path("f.csv").write_text(
        f"question,forecaster,made,option,probability\n{row},Ames,0.3\n{row},Bell,0.7\n"
    )
    Path("r.csv").write_text("question,outcome,known\nm,Bell,2026-03-01 07:00\n")
    clock.to(1, 8)
    foreseal.import_forecasts(mayor, "f.csv", late=True)
    foreseal.import_resolutions(mayor, "r.csv")
    foreseal.respell_option(mayor, "m", "Bell", to="Campbell", **WHY)
    assert foreseal.import_forecasts(mayor, "f.csv").added == 0
    assert foreseal.import_resolutions(mayor, "r.csv").added == 0


def test_a_forecast_made_before_a_split_and_imported_after_it_is_an_earlier_one(mayor, clock):
    clock.to(1, 8)
    foreseal.add_option(mayor, "m", "Cruz", **WHY)
    clock.to(1, 10)
    for name, hour in [("cy", 7), ("di", 9)]:
        foreseal.forecast(
            mayor, "m", name, [0.2, 0.2, 0.6, 0], made=f"2026-03-01 0{hour}:00", late=True
        )
    assert briers(mayor, "Cruz") == {"ada": 0.24, "ben": 1.5, "cy": 0.24, "di": 1.44}


def test_reopening_a_revealed_question_says_that_it_stays_revealed(ledger, clock, run):
    foreseal.correct_rules(ledger, reveal="close", **WHY)
    foreseal.forecast(ledger, "q", "ada", 0.9)
    assert "still hidden" in run("export", ledger.path, "--out", "tables").stderr
    clock.to(2)
    foreseal.resolve(ledger, "q", "Yes", known="now")
    foreseal.seal(ledger, "week-1")
    assert "has revealed 'q'" in foreseal.reopen(ledger, "q", **WHY).notices[0]
    foreseal.forecast(ledger, "q", "ben", 0.3)
    sealed = foreseal.seal(ledger, "week-2")
    assert (sealed.hidden, sealed.unhidden) == (0, 2)
