import numpy as np
import pytest
from scipy.special import expit, logit
from scipy.stats import bootstrap, ttest_1samp

import foreseal
from foreseal.scoring.analysis.intervals import intervals
from foreseal.scoring.frozen.board import Terms
from support import ROOT
from support.panels import panel


def invented_scores(kind, dice, shape):
    """A calibrated forecaster's scores, and what they would have been under the other outcomes."""
    p = dice.beta(0.3, 0.3, shape) if "confident" in kind else dice.random(shape)
    p = np.full(shape, 0.95) if kind == "always 95%" else p
    y = dice.random(shape) < p
    own, crowd = (expit(logit(p) + dice.normal(0, noise, shape)) for noise in (1, 0.5))

    def score(y):
        if "relative" in kind:
            return 2 * ((crowd - y) ** 2 - (own - y) ** 2)
        return 1.0 * ((p > 0.5) == y) if kind == "winners" else (p - y) ** 2

    return score(y), score(~y)


@pytest.mark.parametrize("questions", [10, 15, 20, 30, 50, 100])
@pytest.mark.parametrize(
    "kind", ["uniform", "confident", "always 95%", "winners", "relative", "relative, confident"]
)
def test_intervals_cover_the_truth_and_stay_in_range(kind, questions):
    """With 30 or 50 questions the figure is a weighted total, and else a plain mean."""
    dice, trials, total = np.random.default_rng(questions), 3000, questions in (30, 50)
    who, question = np.divmod(np.arange(trials * questions), questions)
    weights = dice.choice([0.5, 1, 3], questions) if total else np.ones(questions)
    scores, upsets = invented_scores(kind, dice, len(who))
    terms = Terms(trials, who, question, scores, weights[question], is_mean=not total)
    reach = np.minimum(scores, upsets), np.maximum(scores, upsets)
    low, high = np.divide(intervals(terms, reach, 1000, 0), weights.sum() if total else 1)

    truth = invented_scores(kind, dice, 500_000)[0].mean()
    assert np.mean((low <= truth) & (truth <= high)) >= 0.93
    least, most = (-2, 2) if "relative" in kind else (0, 1)
    assert least <= low.min() <= high.max() <= most + 1e-12
    if questions == 100:
        assert np.median(high - low) < 1.25 * 2 * 1.96 * scores.std() / 10


def test_a_run_without_an_upset_does_not_show_that_the_bolder_forecaster_is_better():
    ledger = panel({"bold": [0.99] * 12, "wary": [0.95] * 12}, [True] * 12)
    assert foreseal.compare(ledger, "bold", "wary").ahead is None
    called = foreseal.uncertainty(ledger, figure="winner_accuracy").leaderboard[0]
    assert (called.low, called.high) == pytest.approx((0.05 ** (1 / 12), 1))


@pytest.mark.parametrize("figure", ["mean_brier", "winner_accuracy", "adjusted_brier"])
def test_an_interval_allows_for_any_other_outcome(figure):
    """Each favourite is a near miss on a long scale, and the far end has yet to occur."""
    ledger = foreseal.init("l", origin="example.org/scale", archive=True)
    options = list("abcdefghij")
    for name in map(str, range(10)):
        foreseal.question(ledger, name, opens="2020-01-01", options=options, ordered=True)
        foreseal.forecast(ledger, name, "ada", {"a": 1}, made="2020-01-01")
        foreseal.resolve(ledger, name, "b", known="2020-01-02")
    (row,) = foreseal.uncertainty(ledger, figure=figure).leaderboard
    reach = {"mean_brier": 2 - 2 / 9, "winner_accuracy": 1, "adjusted_brier": 1 - 1 / 9}[figure]
    assert row.high - row.value == pytest.approx((1 - 0.05**0.1) * reach)


def test_one_question_does_not_put_the_demos_leader_above_the_crowd():
    leader = foreseal.uncertainty(ROOT / "snapshots/election/corrected").leaderboard[0]
    assert leader.forecaster == "ada"
    assert leader.low < 0 < leader.value
    assert leader.worst_rank > 1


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
        "good": (1, 3),
        "twin": (1, 3),
        "half": (3, 4),
        "bad": (4, 5),
        "late": (None, None),
    }
    assert found == foreseal.uncertainty(field[0]) != foreseal.uncertainty(field[0], seed=1)
    board = foreseal.score(field[0]).leaderboard
    assert [(r.rank, r.value) for r in found.leaderboard] == [
        (r.rank, r.final_half_brier) for r in board
    ]


def test_a_comparison_agrees_with_scipy(field):
    ledger, scores = field
    found = foreseal.compare(ledger, "good", "half", resamples=10_000)
    theirs = bootstrap([scores - 0.25], np.mean, rng=0).confidence_interval
    assert found.difference == pytest.approx(scores.mean() - 0.25)
    assert (found.low, found.high) == pytest.approx(theirs, abs=0.003)
    student = ttest_1samp(scores - 0.25, 0).confidence_interval()
    assert found.low <= student.low + 1e-9 < student.high - 1e-9 <= found.high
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
