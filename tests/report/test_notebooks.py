"""Results in a notebook: tables, frames and charts."""

import io
from datetime import date
from pathlib import Path
from xml.etree import ElementTree

import polars as pl

import foreseal
from support import day

RISKY = "<img src=x onerror=alert(1)> $\\nope{$"


def test_a_table_shows_users_text_as_text(worked):
    foreseal.forecaster(worked, "A", name=RISKY)
    page = ElementTree.fromstring(foreseal.score(worked)._repr_html_())
    heads, first, *rest = [[cell.text for cell in row] for row in page.iter("tr")]
    assert (heads[:2], first[:2], first[-1]) == (["rank", "forecaster"], ["1", "A"], RISKY)
    assert len(rest) == 2 and not list(page.iter("img"))


def test_a_table_keeps_its_verdict_and_is_cut_when_long(worked):
    assert "status: verified" in foreseal.verify(foreseal.seal(worked, "s").folder)._repr_html_()
    assert "B is left out" in foreseal.what_if(worked, without="B")._repr_html_()
    assert (
        "and 340 more rows"
        in foreseal.calibration(worked, bins=100, forecasters=["A", "B"])._repr_html_()
    )


def test_times_in_frames_are_datetimes_and_texts_are_not(worked):
    foreseal.correct_question(worked, "q", title="2026-03-01T00:00:00Z", reason="2026-03-01")
    log = foreseal.log(worked)
    for frame in log.to_polars(), log.to_pandas():
        assert day(1, 9) in frame["made"].to_list() and day(8) in frame["known"].to_list()
        assert "2026-03-01" in frame["reason"].to_list()
    assert log.to_polars()["recorded"].dtype == pl.Datetime("us", "UTC")
    days = foreseal.explain(worked, "q", "A")
    assert days.to_polars()["date"][0] == days.to_pandas()["date"][0].date() == date(2026, 3, 1)


def test_quantiles_of_a_date_are_dates(ledger):
    foreseal.question(ledger, "when", type="date", levels=[0.5], opens=day(1))
    foreseal.forecast(ledger, "when", "ada", ["2026-05-04"])
    assert foreseal.standing(ledger, "when").to_polars()["q(0.5)"][0] == date(2026, 5, 4)
    assert foreseal.standing_of(ledger, "ada").to_polars()["value"][0] == date(2026, 5, 4)


def test_a_chart_needs_no_file(numbers):
    foreseal.forecaster(numbers, "ada", name=RISKY)
    before = set(Path().iterdir())
    chart = foreseal.plot_numbers(foreseal.score_numbers(numbers))
    chart.savefig(drawn := io.StringIO(), format="svg")
    assert "&lt;img src=x" in drawn.getvalue()
    for each in (
        foreseal.plot_forecasts(numbers, "seats"),
        foreseal.plot_calibration(foreseal.calibration(numbers, forecasters=["ada"])),
    ):
        assert each._repr_png_().startswith(b"\x89PNG")
    assert set(Path().iterdir()) == before
