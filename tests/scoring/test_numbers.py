"""Worked values and hard cases of numbers and dates."""

import json
from math import log, log1p

import numpy as np
import pytest
import scoringrules
from pytest import approx

import foreseal
from foreseal.intake.quantities import HUB_LEVELS
from foreseal.scoring.frozen import numbers
from support import by_name, day, forging
from support.panels import OPENS, number_panel

SEATS = {"ada": [[210, 224, 241]]}


def table_of(ledger):
    (table,) = foreseal.score_numbers(ledger).tables
    return table


def relative(table):
    return {name: row.relative_wis for name, row in by_name(table).items()}


def test_the_worked_example_on_both_boards():
    ledger = number_panel(SEATS, [229], range=(180, 260))
    (row,) = table_of(ledger).leaderboard
    parts = row.dispersion, row.overprediction, row.underprediction
    assert (row.wis, *parts) == approx((3.733333, 2.066667, 0, 1.666667), abs=1e-6)
    assert (row.median_error, row.coverage_80, row.coverage_90) == (5, 1, None)
    assert (row.rank, row.relative_wis) == (None, None)
    (row,) = foreseal.score(ledger, figures=["peer_total"]).leaderboard
    assert row.mean_brier == approx(0.093333, abs=1e-6)
    assert (row.winner_accuracy, row.flat()["peer_total"]) == (None, None)


def test_the_worked_example_of_bins():
    ledger = number_panel({"ada": [[0.1, 0.2, 0.6, 0.1]]}, [229], edges=[200, 220, 240])
    (row,) = foreseal.score(ledger, figures=["baseline_total"]).leaderboard
    assert row.flat()["baseline_total"] == approx(50 * log(0.6 / 0.45))
    assert foreseal.score_numbers(ledger).disclosure.left_out == 1


@pytest.mark.parametrize("scale", ["linear", "log"])
def test_scoringrules_agrees(scale):
    dice, levels = np.random.default_rng(0), np.array(HUB_LEVELS)
    q, y = np.sort(dice.lognormal(5, 1, (12, 23)).round(2)), dice.lognormal(5, 2, 12).round()
    (row,) = table_of(number_panel({"ada": q}, y, levels="hub", scale=scale)).leaderboard
    q, y = (np.log1p(q), np.log1p(y)) if scale == "log" else (q, y)
    pinball = scoringrules.quantile_score(y[:, None], q, levels, backend="numpy")
    assert row.wis == approx(2 * pinball.mean())
    assert row.wis == approx(scoringrules.crps_quantile(y, q, levels, backend="numpy").mean())
    alpha, median = 2 * levels[:11], np.abs(q[:, 11] - y)
    each = scoringrules.interval_score(y, q[:, :11], q[:, :11:-1], alpha, backend="numpy")
    assert row.wis == approx(((each @ alpha + median) / 23).mean())


def test_scoringrules_agrees_on_bins():
    p = [0.1, 0.2, 0.6, 0.1]
    (row,) = foreseal.score(number_panel({"ada": [p]}, [220], edges=[200, 220, 240])).leaderboard
    ranked = scoringrules.rps_score(np.eye(4)[1], np.array(p), onehot=True, backend="numpy")
    assert row.mean_brier == approx(2 / 3 * ranked)


def test_sums_of_zero_and_pairs_with_nothing_in_common():
    guesses = {"a": [0, None], "b": [0, None], "c": [2, None], "d": [8, None], "e": [None, 1]}
    ledger = number_panel(guesses, [0, 0], levels=[0.5])
    assert relative(table_of(ledger)) == approx({"a": 0, "b": 0, "c": 0.5, "d": 2, "e": None})
    for baseline, used, figure in ("d", "d", 0.25), ("a", None, 0.5), ("e", None, 0.5):
        board = foreseal.what_if(ledger, board="numbers", baseline=baseline).board
        assert (board.tables[0].baseline, relative(board.tables[0])["c"]) == (used, approx(figure))


def test_a_baseline_that_names_nobody_is_said_to(run):
    ledger = number_panel({"ada": [1], "ben": [2]}, [0], levels=[0.5])
    assert "no forecaster 'Ada'" in run("score", ledger.path, "--baseline", "Ada").output
    foreseal.correct_rules(ledger, baseline="adda", reason="invented")
    assert "no forecaster 'adda'" in run("score", ledger.path).output


def test_too_many_rivals_are_ranked_by_wis(monkeypatch):
    monkeypatch.setattr(numbers, "MAX_RIVALS", 1)
    table = table_of(number_panel({"ada": [2e-12], "ben": [1e-12]}, [0], levels=[0.5]))
    assert table.rank_by == "wis"
    assert [(row.rank, row.forecaster) for row in table.leaderboard] == [(1, "ben"), (2, "ada")]


@pytest.mark.parametrize(
    "asked", [{}, {"scale": "log"}, {"range": (-7, 333)}, {"range": (-1e15, 1e15)}]
)
def test_a_crowd_that_hits_the_outcome_covers_it(asked):
    outcomes = [0, 0.1, 0.7, 3, 9, 29, 47, 100, 229]
    exact = [[y] * 3 for y in outcomes]
    ledger = number_panel(dict.fromkeys("abc", exact), outcomes, **asked)
    crowd = table_of(ledger).crowd
    assert (crowd.coverage_80, crowd.wis) == (1, 0)
    assert {(s.under, s.at_or_under) for s in foreseal.calibration(ledger).levels} == {(0, 1)}


def test_a_crowd_returns_to_zero_once_others_have_left(ledger, clock):
    foreseal.question(ledger, "n", opens="now", levels=[0.5])
    for number, name, value in [(1, "z", 0), (1, "a", 0.1), (2, "b", 0.2), (2, "wild", 1e15)]:
        clock.to(number, 1)
        foreseal.forecast(ledger, "n", name, value)
    for number, name in enumerate(["wild", "a", "b"], 3):
        clock.to(number)
        foreseal.withdraw(ledger, "n", name)
    clock.to(6)
    assert foreseal.standing(ledger, "n").crowd == (0,)
    assert foreseal.standing(ledger, "n", day="2026-03-03").crowd == (0.1,)


def test_a_date_with_a_time_of_day_can_be_hit():
    time = "2030-01-31T08:00:01"
    ledger = number_panel({"ada": [[time] * 3]}, [time], type="date")
    (row,) = table_of(ledger).leaderboard
    assert (row.wis, row.coverage_80) == (0, 1)


def test_near_misses_on_a_log_scale_keep_their_digits():
    """Otherwise the last bit of one machine's logarithm would decide whether a seal verifies."""
    guesses = {"ada": [10**9 + 1], "ben": [10**9 + 4]}
    table = table_of(number_panel(guesses, [10**9], levels=[0.5], scale="log"))
    ratio = log1p(1 / (10**9 + 1)) / log1p(4 / (10**9 + 1))
    assert relative(table)["ada"] == approx(ratio**0.5, rel=1e-11)


def test_tables_of_the_same_name_each_show_their_moves():
    ledger = number_panel({"ada": [1]}, [0], levels=[0.5], unit="seats")
    foreseal.question(ledger, "other", opens=OPENS, levels=[0.5], category="seats")
    foreseal.forecast(ledger, "other", "ada", 1, made=OPENS)
    foreseal.resolve(ledger, "other", 0, known="2020-01-02")
    foreseal.seal(ledger, "first")
    foreseal.correct_resolution(ledger, "q0", outcome=5, reason="invented")
    assert [move.forecaster for move in foreseal.rescore_numbers(ledger, "first").moves] == ["ada"]


@pytest.mark.parametrize(("factor", "passes"), [(1 + 1e-10, True), (1 + 1e-8, False)])
def test_large_figures_verify_within_a_relative_tolerance(run, factor, passes):
    ledger = number_panel({"ada": [[1e12, 2e12, 4e12]]}, [3e12])
    folder = foreseal.seal(ledger, "first").folder
    assert "(1 forecaster, 1 question)" in run("verify", folder).output
    scores = json.loads((folder / "scores.json").read_bytes())
    scores["numbers"]["tables"][0]["leaderboard"][0]["wis"] *= factor
    key = ledger.keyring.signer_of(ledger.store.note())
    forging.reseal(folder, key, json.dumps(scores).encode())
    result = run("verify", folder, "--key", key.public, status=int(not passes))
    assert passes or "leaderboard[ada].wis" in result.output


def test_two_tables_that_would_share_a_name_are_told_apart(ledger):
    for id, table in {"a": {"unit": "seats"}, "b": {"category": "seats"}}.items():
        foreseal.question(ledger, id, type="number", levels=[0.5], opens=day(1), **table)
        foreseal.forecast(ledger, id, "ada", [10])
        foreseal.forecast(ledger, id, "ben", [20])
    ledger.clock.to(9)
    foreseal.resolve(ledger, "a", 18, known=day(9))
    foreseal.resolve(ledger, "b", 12, known=day(9))
    foreseal.seal(ledger, "first")
    foreseal.correct_resolution(ledger, "b", outcome=19, reason="Invented")
    rows = foreseal.rescore_numbers(ledger, "first").rows()
    assert [(r["table"], r["forecaster"], r["published_rank"], r["rank"]) for r in rows] == [
        ("seats (2)", "ben", 1, 1),
        ("seats (2)", "ada", 2, 2),
        ("seats", "ben", 2, 1),
        ("seats", "ada", 1, 2),
    ]
    with pytest.raises(foreseal.Refused, match=r"'seats \(2\)', 'seats'"):
        foreseal.uncertainty(ledger)
    assert foreseal.compare(ledger, "ada", "ben", category="seats (2)").difference == 8 - 2
