"""Questions are mended while a contest runs, and a seal loses no entry unsaid."""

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
