from collections import defaultdict
from math import log

import numpy as np
import pytest
import scoringrules

import foreseal
from support import by_name
from support.oracle import CROWD, Oracle, events_of, instant, mean
from support.panels import panel
from support.tournaments import random_tournament

POINTS = ["baseline_total", "peer_total", "spot_baseline_total", "spot_peer_total"]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("baseline_total", [89.257, -118.396, 28.157]),
        ("peer_total", [121.086, -144.523, 23.438]),
        ("spot_baseline_mean", [92.600, -132.193, 98.550]),
        ("spot_peer_mean", [75.845, -157.877, 82.032]),
    ],
)
def test_worked_values(worked, name, values):
    rows = by_name(foreseal.score(worked, figures=[name]))
    assert [rows[who].more[name] for who in "ABC"] == pytest.approx(values, abs=5e-4)


def naive_points(oracle):
    totals = defaultdict(lambda: np.zeros(4))
    for question in oracle.scored():
        asked, days = oracle.questions[question], oracle.standing(question)
        end = asked.get("closes") or oracle.resolutions[question]["known"]
        scheduled = len(oracle.day_ends(instant(asked["opens"]), instant(end)))
        width, floor = len(asked["options"]), oracle.rules["floor"] / 1e9
        for at, day in enumerate(days):
            logs = {who: log(max(p[oracle.outcome(question)], floor)) for who, p in day.items()}
            for who, own in logs.items():
                others = [
                    v for name, v in logs.items() if name not in {who, CROWD, *oracle.outside}
                ]
                daily = [(own + log(width)) / log(width), own - mean(others) if others else 0]
                shares = (at < scheduled) / scheduled, at == len(days) - 1
                totals[who] += (
                    100 * float(oracle.weight(question)) * np.outer(shares, daily).ravel()
                )
    return totals


@pytest.mark.parametrize("seed", range(6))
def test_points_agree_with_the_day_by_day_oracle(seed):
    ledger = random_tournament(seed)
    oracle = Oracle(events_of(f"random-{seed}.ledger"))
    expected = naive_points(oracle)
    board = foreseal.score(ledger, figures=POINTS)
    rows = list(filter(None, [*board.leaderboard, board.crowd]))
    # Someone who only named winners is on the board, with no points.
    assert {row.forecaster for row in rows} == set(oracle.board()) >= set(expected)
    for row in rows:
        found = [row.more[name] or 0 for name in POINTS]
        assert found == pytest.approx(expected[row.forecaster], abs=1e-9)


def test_baseline_is_a_rescaled_log_score():
    p, y = np.array([0.9, 0.3, 0.55, 0.02]), np.array([1, 1, 0, 0])
    (row,) = foreseal.score(panel({"a": p}, y), figures=["baseline_mean"]).leaderboard
    loss = scoringrules.log_score(y, p).mean()
    assert row.more["baseline_mean"] == pytest.approx(100 * (1 - loss / log(2)))


def test_adjusted_brier_is_the_least_squares_fit():
    dice = np.random.default_rng(1)
    p, y = dice.random((8, 30)).round(2), dice.random(30) < 0.5
    answered, weights = dice.random(p.shape) < 0.5, dice.integers(1, 5, 30)
    who, question = np.nonzero(answered)
    design, scores = np.hstack([np.eye(8)[who], np.eye(30)[question]]), (p - y) ** 2
    effect = np.linalg.lstsq(design, scores[answered])[0][8:]
    effect -= np.average(effect, weights=weights * answered.any(axis=0))
    expected = np.average(scores - effect, axis=1, weights=weights * answered)

    given = {f"f{n}": row for n, row in enumerate(np.where(answered, p, None))}
    rows = by_name(
        foreseal.score(panel(given, y, weights=weights.tolist(), rank_by="adjusted_brier"))
    )
    assert [rows[name].more["adjusted_brier"] for name in given] == pytest.approx(
        expected, abs=1e-10
    )


def test_always_saying_half_scores_a_quarter():
    ledger = panel({"half": [0.5] * 3, "a": [0.9, 0.2, None], "b": [None, 0.6, 0.7]}, [1, 0, 0])
    rows = by_name(foreseal.score(ledger, figures=["adjusted_brier"]))
    assert rows["half"].more["adjusted_brier"] == pytest.approx(0.25, abs=1e-12)


def test_groups_that_share_no_question_are_not_ranked_together(run):
    given = {"lone": [0.99, None], "a": [None, 0.6], "b": [None, 0.7]}
    ledger = panel(given, [1, 1], rank_by="adjusted_brier")
    found = [(r["forecaster"], r["rank"], r["group"]) for r in foreseal.score(ledger).rows()]
    assert found == [("b", 1, 1), ("a", 2, 1), ("lone", None, 2)]
    assert "fall into 2 groups" in " ".join(run("score", "panel.ledger").stdout.split())
    run("seal", "panel.ledger", "end")
    run("verify", "snapshots/end")
