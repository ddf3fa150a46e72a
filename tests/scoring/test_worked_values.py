"""The worked values of Hinsley's guides to Brier scores, of the election benchmark's protocol,
and of the IARPA HFC scoring note."""

import pytest

import foreseal
from foreseal.report.words.text import figure
from support import by_name, day


def lone(ledger, clock, forecasts, outcome, **question):
    """The row of one forecaster, who forecasts on the given days of a seven-day window."""
    foreseal.question(ledger, "lone", opens=day(1), **question)
    for number, probabilities in forecasts.items():
        clock.to(number, 9)
        foreseal.forecast(ledger, "lone", "A", probabilities)
    clock.to(8)
    foreseal.resolve(ledger, "lone", outcome, known=day(8))
    return foreseal.score(ledger).leaderboard[0]


@pytest.mark.parametrize(
    ("forecasts", "outcome", "shown"),
    [
        ({1: 0.9}, "Yes", "0.0200"),
        ({1: 0.95}, "Yes", "0.0050"),
        ({1: 0.9, 4: 0.95}, "Yes", "0.0114"),
        ({1: 0.5}, "Yes", "0.5000"),
        ({1: 0.5}, "No", "0.5000"),
        ({1: 1}, "Yes", "0.0000"),
        ({1: 0}, "Yes", "2.0000"),
        ({6: 0.99}, "Yes", "0.0002"),
    ],
)
def test_mean_brier(ledger, clock, forecasts, outcome, shown):
    assert figure(lone(ledger, clock, forecasts, outcome).mean_brier) == shown


@pytest.mark.parametrize(
    ("call", "outcome", "half_brier", "winner"),
    [
        ("Dem", "Dem", 0.09, 1),
        ("Rep", "Dem", 0.49, 0),
        ("Dem", "Rep", 0.49, 0),
        ("Rep", "Rep", 0.09, 1),
    ],
)
def test_a_call_at_70_percent_is_30_for_the_other(ledger, clock, call, outcome, half_brier, winner):
    row = lone(ledger, clock, {1: {call: "70%"}}, outcome, options=["Dem", "Rep"])
    assert (row.final_half_brier, row.winner_accuracy) == (half_brier, winner)


@pytest.mark.parametrize(
    ("forecast", "outcome", "expected"),
    [
        ((0.25, 0.25, 0.5, 0), "b", 0.208333),
        ((0.2, 0.3, 0.4, 0.1), "b", 0.2),
        ((0.15, 0.45, 0.25, 0.15), "c", 0.27),
    ],
)
def test_ordered_brier(ledger, clock, forecast, outcome, expected):
    row = lone(ledger, clock, {1: forecast}, outcome, options=list("abcd"), ordered=True)
    assert round(row.mean_brier, 6) == expected
    assert row.final_half_brier == pytest.approx(expected / 2, abs=1e-6)


def test_three_forecasters_on_one_question(worked):
    board = foreseal.score(worked)
    assert [
        (row.rank, row.forecaster, round(row.mean_brier, 6), round(row.relative_brier_total, 6))
        for row in board.leaderboard
    ] == [(1, "A", 0.011429, 0.293566), (2, "C", 0.0002, 0.046902), (3, "B", 1.213571, -0.908577)]
    a, c = by_name(board)["A"], by_name(board)["C"]
    assert int(a.relative_brier_total / c.relative_brier_total) == 6
    assert a.mean_brier > 50 * c.mean_brier


def test_the_crowd_rises_when_the_third_forecaster_arrives(worked):
    days = foreseal.explain(worked, "q", "C").days
    shown = [(figure(day.crowd[0]), figure(day.crowd_brier)) for day in days]
    assert shown == [("0.5750", "0.3613")] * 5 + [("0.7133", "0.1644")] * 2
    assert days[0].crowd_brier == 0.36125
    assert [day.brier for day in days] == [None] * 5 + [0.0002] * 2
