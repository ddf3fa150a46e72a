"""How often intervals on quantile questions hold the truth. `pytest -s` prints the shares."""

import numpy as np
import pytest
from scipy.special import ndtri

import foreseal
from foreseal.scoring.analysis.intervals import intervals, unseen_miss
from foreseal.scoring.frozen.board import Terms
from foreseal.scoring.frozen.quantiles import wis
from support.panels import number_panel

LEVELS = np.array([0.1, 0.5, 0.9])
TRIALS = 2000
# The standard deviation of the logarithms of the questions' sizes.
SIZES = {"alike": 0, "log-normal": 0, "sizes 1": 1, "sizes 1.5": 1.5, "sizes 2": 2}


def invented(dice, count):
    """Normal outcomes, calibrated quantiles, and those of someone noisy and overconfident."""
    z = ndtri(LEVELS)[:, None]
    return dice.normal(size=count), z + np.zeros(count), 0.4 * z + dice.normal(0, 0.3, count)


def scores(skew, dice, count):
    """The WIS of both forecasters."""
    y, *both = map(np.exp if skew == "log-normal" else np.asarray, invented(dice, count))
    return [wis(q, LEVELS, y) for q in both] * dice.lognormal(0, SIZES[skew], count)


def terms_of(values, questions):
    who, question = np.divmod(np.arange(len(values)), questions)
    return Terms(TRIALS, who, question, values, np.ones(len(values)), is_mean=True)


def covered(truth, low, high):
    return float(np.mean((low <= truth) & (truth <= high)))


@pytest.mark.parametrize("skew", SIZES)
def test_intervals_of_wis_and_of_a_difference_cover_the_truth(skew):
    truths = scores("alike" if SIZES[skew] else skew, np.random.default_rng(0), 500_000).mean(1)
    truths *= np.exp(SIZES[skew] ** 2 / 2)
    for questions in (10, 20, 50, 100):
        wary, bold = scores(skew, np.random.default_rng(questions), TRIALS * questions)
        shares = []
        for values, truth, least in [
            (wary, truths[0], 0),
            (bold, truths[1], 0),
            (bold - wary, truths[1] - truths[0], -1),
        ]:
            terms = terms_of(values, questions)
            reach = least * unseen_miss(terms), unseen_miss(terms)
            shares.append(covered(truth, *intervals(terms, reach, 400, 0, bounded=False)))
        print(skew, questions, shares)
        assert min(shares) >= 0.93


@pytest.mark.parametrize("top", [3, 50])
def test_intervals_of_relative_brier_on_a_range_cover_the_truth(top):
    """Outcomes are log-normal about 1, on a range from 0 that they often pass, or hardly fill."""

    def gains(dice, count):
        y, crowd, own = (np.exp(v).clip(0, top) / top for v in invented(dice, count))
        tried = y, *np.linspace(0, 1, 12)
        return np.array([2 * (wis(crowd, LEVELS, at) - wis(own, LEVELS, at)) for at in tried])

    truth = gains(np.random.default_rng(0), 300_000)[0].mean()
    for questions in (10, 20, 50, 100):
        found = gains(np.random.default_rng(questions), TRIALS * questions)
        bounds = intervals(terms_of(found[0], questions), (found.min(0), found.max(0)), 400, 0)
        print(top, questions, covered(truth, *bounds))
        assert covered(truth, *bounds) >= 0.93


@pytest.mark.parametrize("unit", [1e-14, 1, 1e9])
def test_intervals_do_not_depend_on_the_unit(unit):
    guesses = {"near": [unit] * 30, "far": [3 * unit] * 30}
    ledger = number_panel(guesses, [0] * 30, levels=[0.5])
    near, far = foreseal.uncertainty(ledger).leaderboard
    share = 1 - 0.05 ** (1 / 30)
    expected = np.array([1, 1 - share, 1 + share * (1 + 100 / 30)]) * unit
    assert (near.value, near.low, near.high) == pytest.approx(expected, rel=1e-9, abs=0)
    assert (near.worst_rank, far.best_rank) == (1, 2)
    assert foreseal.compare(ledger, "far", "near").ahead == "near"


def test_an_interval_on_a_range_allows_for_an_outcome_at_its_far_end():
    ledger = number_panel({"ada": [0] * 10}, [0] * 10, levels=[0.5], range=(0, 99), scale="log")
    (row,) = foreseal.uncertainty(ledger, figure="mean_brier").leaderboard
    assert (row.low, row.high) == pytest.approx((0, 2 * (1 - 0.05**0.1)))
