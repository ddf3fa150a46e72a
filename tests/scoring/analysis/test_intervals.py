import numpy as np
import pytest
from scipy.stats import bootstrap

import foreseal
from foreseal.scoring.analysis.estimates import intervals, resampled
from foreseal.scoring.frozen.board import Terms
from support.panels import panel


@pytest.mark.parametrize(("questions", "answered"), [(10, 1), (30, 1), (100, 1), (60, 0.5)])
@pytest.mark.parametrize("is_mean", [True, False])
def test_intervals_cover_the_truth(questions, answered, is_mean):
    """A calibrated forecaster whose probabilities are uniform expects a half Brier of 1/6."""
    dice, trials, covered = np.random.default_rng(questions), 200, []
    who, question = np.divmod(np.arange(trials * questions), questions)
    truth = 1 / 6 if is_mean else answered * questions / 6
    for seed in range(10):
        p = dice.random(len(who))
        scores = (p - (dice.random(len(p)) < p)) ** 2
        kept = dice.random(len(p)) < answered
        terms = Terms(trials, who[kept], question[kept], scores[kept], np.ones(kept.sum()), is_mean)
        low, high = intervals(terms, questions, resampled(terms, questions, 1000, seed))
        covered += [(low <= truth) & (truth <= high)]
    assert 0.92 <= np.mean(covered) <= 0.98


@pytest.fixture
def field():
    dice = np.random.default_rng(0)
    p = dice.random(200).round(2)
    y = dice.random(200) < p
    given = {"good": p, "twin": p, "half": [0.5] * 200, "bad": 1 - p}
    given["late"] = [*np.full(3, 1.0 - y[:3]), *[None] * 197]
    return panel(given, y, rank_by="final_half_brier"), (p - y) ** 2


def test_rank_ranges_and_too_few_questions(field):
    found = foreseal.uncertainty(field[0])
    ranges = {row.forecaster: (row.best_rank, row.worst_rank) for row in found.leaderboard}
    assert ranges == {
        "good": (1, 1),
        "twin": (1, 1),
        "half": (3, 3),
        "bad": (4, 4),
        "late": (None, None),
    }
    assert found == foreseal.uncertainty(field[0]) != foreseal.uncertainty(field[0], seed=1)
    board = foreseal.score(field[0]).leaderboard
    assert [(r.rank, r.value) for r in found.leaderboard] == [
        (r.rank, r.final_half_brier) for r in board
    ]


def test_a_comparison_agrees_with_scipys_bootstrap(field):
    ledger, scores = field
    found = foreseal.compare(ledger, "good", "half", resamples=10_000)
    theirs = bootstrap([scores - 0.25], np.mean, rng=0).confidence_interval
    assert found.difference == pytest.approx(scores.mean() - 0.25)
    assert (found.low, found.high) == pytest.approx(theirs, abs=0.002)
    assert found.ahead == "good"
    assert foreseal.compare(ledger, "good", "twin").ahead is None


def test_a_comparison_takes_shared_questions_only(field, run):
    found = run("compare", "panel.ledger", "half", "late", "--json").json
    assert (found["questions"], found["difference"], found["low"]) == (3, -0.75, None)
    assert "Too few questions" in run("compare", "panel.ledger", "half", "late").stdout
    assert "same forecaster" in run("compare", "panel.ledger", "bad", "bad", status=1).stderr


@pytest.mark.parametrize("command", ["calibration", "uncertainty"])
def test_nothing_resolved_is_said_plainly(ledger, run, command):
    assert "no forecast stood" in run(command, "cup.ledger").stdout
