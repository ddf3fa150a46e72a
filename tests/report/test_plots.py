import re
from pathlib import Path

import pytest

import foreseal
from support import day


@pytest.fixture
def words(run):
    """Runs a command with --plot, and gives the texts of its chart."""

    def words(command, *rest):
        run(command, "cup.ledger", *rest, "--plot", "chart.svg")
        return re.findall(r">([^<>]+)</text>", Path("chart.svg").read_text("utf-8"))

    return words


def test_a_fan_is_the_crowds_or_the_one_forecasters(numbers, words):
    shown = {"Medians, over the intervals of the crowd", "80% interval", "Outcome: 229", "ben"}
    assert shown <= set(words("standing", "seats"))
    assert "Medians, over the intervals of ada" in words("explain", "seats", "ada")
    assert "Medians" in words("standing", "swing")


def test_the_axis_is_of_dates_or_on_the_log_scale(numbers, words):
    assert "2026-03-09" in words("standing", "when")
    assert {"log scale", "0", "10", "100", "1,000"} <= set(words("standing", "cases"))


def test_bins_are_named_and_the_outcome_is_marked(numbers, words):
    assert {"0 to 40", "above 50", "Outcome: 44"} <= set(words("standing", "share"))
    assert "Medians, over each bin's probability for ben" in words("explain", "share", "ben")


@pytest.mark.parametrize(
    ("asked", "said"),
    [
        ({"type": "number"}, [0, 0, 0]),
        ({"scale": "log"}, [0, 0, 0]),
        ({"scale": "log"}, [0, 1, 1e15]),
        ({"type": "number"}, [1e15] * 3),
        ({"type": "date", "levels": [0.5]}, ["2026-03-01"]),
        ({"edges": range(200)}, [1] + [0] * 200),
    ],
)
def test_an_open_question_with_no_crowd_is_drawn_at_any_extreme(ledger, words, asked, said):
    foreseal.question(ledger, "n", opens=day(1), **asked)
    for name in "bot", "rival":
        foreseal.forecaster(ledger, name, in_crowd=False)
        foreseal.forecast(ledger, "n", name, said)
    assert "rival" in words("standing", "n")
    assert "bot" in words("explain", "n", "bot")


def test_a_wild_entry_runs_off_the_chart_which_says_so(ledger, clock, words):
    foreseal.question(ledger, "n", opens=day(1), range=(0, 100))
    for name, median in {"ada": 40, "ben": 50, "wild": 1e9}.items():
        foreseal.forecast(ledger, "n", name, [median - 9, median, median + 9])
    clock.to(2)
    foreseal.resolve(ledger, "n", 45, known="now")
    assert any(text.endswith("Off the chart: 1 forecaster") for text in words("standing", "n"))
    assert sum("off the chart" in text for text in words("score", "--board", "numbers")) == 1


def test_calibration_draws_levels_beside_probabilities(numbers, words):
    titles = {"Calibration of final forecasts", "Calibration of final quantiles"}
    assert {*titles, "At or under", "1 to 4 questions, by level"} <= set(words("calibration"))


def test_the_numbers_board_is_drawn_in_parts_and_a_what_if_says_so(numbers, words, run):
    shown = words("score", "--board", "numbers")
    assert {"seats: 1 question", " 3.733", "Overprediction (too high)"} <= set(shown)
    supposed = words("score", "--board", "numbers", "--without", "ben")
    assert any(text.startswith("Unofficial") for text in supposed)
    assert "--board numbers" in run("score", "cup.ledger", "--plot", "x.svg", status=2).stderr


def test_an_empty_numbers_board_is_not_drawn(worked):
    with pytest.raises(foreseal.Refused, match="nothing to plot"):
        foreseal.plot_numbers(foreseal.score_numbers(worked), "chart.svg")
