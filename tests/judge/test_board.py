from fractions import Fraction

import numpy as np
import polars as pl
import pytest
from scipy.stats import spearmanr

import foreseal
from foreseal.ledger.write.judging import Definition, retire_judge
from foreseal.scoring.frozen.panel import krippendorff_alpha, rank_correlation
from support import by_name, day


def give(ledger, *rows):
    """Each row is a question, a forecaster, a judge, and one mark for all three axes."""
    names = ["question", "forecaster", "judge", "specificity", "grounding", "calibration"]
    frame = pl.DataFrame([(*row, row[3], row[3]) for row in rows], schema=names, orient="row")
    return foreseal.import_ratings(ledger, frame)


def test_alpha_has_its_check_value_and_is_undefined_without_variation():
    units = "111 2232 3333 3333 2222 1234 4444 1121 2222 555 11 3"
    assert krippendorff_alpha([*map(int, u)] for u in units.split()) == Fraction(951, 1120)
    assert krippendorff_alpha([[5, 5], [5, 5], [9]]) is None


def test_rank_correlation_agrees_with_scipy():
    x, y = np.random.default_rng(0).integers(0, 6, (2, 40)).tolist()
    assert rank_correlation(x, y) == pytest.approx(spearmanr(x, y).statistic)


def test_categories_weigh_alike_a_refusal_is_0_and_a_gap_is_unranked(ledger):
    for name in ("r", "s"):
        foreseal.question(ledger, name, opens=day(1), category="two")
    for question, name in ["qa", "ra", "sa", "qb", "rb"]:
        foreseal.answer(ledger, question, name, "words", refused=question == "s")
    give(ledger, ("q", "a", "j", 90), ("r", "a", "j", 60), ("q", "b", "j", 99), ("r", "b", "j", 99))
    a, b = foreseal.score_reasoning(ledger).leaderboard
    assert (a.rank, a.overall, a.categories) == (1, 60, {"(none)": 90, "two": 30})
    assert (b.rank, b.overall, b.missing) == (None, None, 1)
    assert foreseal.score_reasoning(ledger, question="r").leaderboard[0].forecaster == "b"


def test_a_panel_needs_every_judge_and_shows_family_bias(ledger):
    for name in "ab":
        foreseal.answer(ledger, "q", name, "words", family=name)
    foreseal.register_judge(ledger, Definition("j", "A"))
    give(ledger, ("q", "a", "j", 80), ("q", "b", "j", 55), ("q", "a", "k", 60))
    assert by_name(foreseal.score_reasoning(ledger))["b"].overall is None
    give(ledger, ("q", "b", "k", 50))
    board = foreseal.score_reasoning(ledger)
    assert [(row.score, row.spread) for row in board.answers] == [(70, 20), (52.5, 5)]
    assert (board.judges[0].kin, board.judges[0].bias) == (("a",), 15)
    retire_judge(ledger, "j", reason="biased")
    assert [row.score for row in foreseal.score_reasoning(ledger).answers] == [60, 50]


def test_a_corrected_rating_is_rescored_on_the_sealed_answers(answered):
    rows = ("q", "alpha-1", "j", 60), ("q", "beta-2", "j", 50)
    give(answered, *rows)
    foreseal.seal(answered, "s")
    foreseal.answer(answered, "q", "late", "words")
    with pytest.raises(foreseal.Refused, match="first rating stands"):
        give(answered, ("q", "beta-2", "j", 51))
    foreseal.correct_rating(answered, "q", "beta-2", "j", grounding=95, reason="typo")
    assert give(answered, *rows).added == 0
    again = foreseal.rescore_reasoning(answered, "s")
    assert [(m.forecaster, m.after) for m in again.moves] == [("beta-2", 65), ("alpha-1", 60)]
    assert "late" not in by_name(again.board)
