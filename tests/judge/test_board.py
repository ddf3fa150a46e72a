from fractions import Fraction

import numpy as np
import polars as pl
import pytest
from scipy.stats import sem, spearmanr, t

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


def test_an_interval_needs_ten_questions_and_holds_students(ledger):
    marks = {f"q{at}": 35 + at * 7 % 31 for at in range(40)}
    foreseal.import_questions(
        ledger, pl.DataFrame({"question": list(marks), "opens": "2026-03-01"})
    )
    foreseal.import_answers(
        ledger, pl.DataFrame({"question": list(marks), "forecaster": "a", "text": "Yes."})
    )
    give(ledger, *((id, "a", "j", mark) for id, mark in marks.items()))
    [own], scores = foreseal.score_reasoning(ledger).contestants, list(marks.values())
    low, high = t.interval(0.95, 39, np.mean(scores), sem(scores))
    assert low - 2 < own.low <= low
    assert high <= own.high < high + 2
    assert foreseal.score_reasoning(ledger, question="q1").contestants[0].low is None


def test_the_board_tells_of_dates_cutoffs_and_changed_models(server, run):
    ledger = foreseal.init("a.ledger", origin="example.org/a", archive=True)
    for id, known in {"early": "2025-06-30", "late": "2025-07-01"}.items():
        foreseal.question(ledger, id, opens="2025-01-01")
        foreseal.answer(ledger, id, "otter", "Yes.", made="2025-02-03")
        foreseal.resolve(ledger, id, "Yes", known=known)
    foreseal.correct_forecaster(ledger, "otter", cutoff="2025-06", reason="invented")
    foreseal.question(ledger, "open", opens="2025-01-01")
    foreseal.ask(ledger, server.model(), round="1")
    foreseal.ask(ledger, server.model(temperature=1), round="2", accept_model_change=True)

    def shown(*words):
        return " ".join(run("score", ledger.path, "--board", "reasoning", *words).stdout.split())

    assert "then wader (returned stand-in, temperature 1, from 2)" in shown()
    assert "changed" not in shown("--round", "1")
    earliest = shown("--round", "(none)")
    assert "2025-02-03" in earliest
    assert "the outcome of early was known by the training cutoff of otter" in earliest
    assert [a.known_by_cutoff for a in foreseal.transcripts(ledger).answers] == [True] + [False] * 3


def test_every_table_and_note_has_display_names(ledger, run):
    for number, id in enumerate("rst"):
        foreseal.question(ledger, id, opens=day(1), category=f"c{number}")
    foreseal.forecaster(ledger, "m-1", name="Heron", family="birds")
    foreseal.forecaster(ledger, "m-2", name="Otter")
    foreseal.register_judge(ledger, Definition("j", "birds"))
    foreseal.answer(ledger, "q", "m-2", "", refused=True)
    for id in "rst":
        foreseal.answer(ledger, id, "m-1", "Yes.")
    give(ledger, ("r", "m-1", "j", 50))
    shown = " ".join(run("score", ledger.path, "--board", "reasoning").stdout.split())
    assert "Refusals, which score 0: Otter (1)" in shown
    assert "m-" not in shown
