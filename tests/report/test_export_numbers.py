import sqlite3
from contextlib import closing
from math import log
from pathlib import Path

import polars as pl
import pytest

import foreseal
from foreseal.report.export import frames
from support import day


def test_questions_say_what_they_ask_for(numbers):
    columns = "options", "type", "levels", "edges", "range", "scale", "unit", "outcome"
    assert foreseal.tables(numbers)["questions"].select(columns).rows() == [
        ("Yes|No", "choice", None, None, None, None, None, None),
        (None, "number", "0.1|0.5|0.9", None, "180|260", "linear", "seats", "229"),
        (None, "date", "0.1|0.5|0.9", None, None, "linear", None, "2026-03-05"),
        (None, "number", "0.25|0.5|0.75", None, None, "log", None, "99"),
        (None, "number", "0.5", None, None, "linear", "%", "-3.5"),
        (None, "number", None, "0|40|50", "0|open", "linear", None, "44"),
        ("Yes|No", "choice", None, None, None, None, None, "Yes"),
    ]


def test_quantiles_are_levels_and_values_and_never_probabilities(numbers):
    said = foreseal.tables(numbers)["forecasts"]
    columns = "option", "probability", "level", "value"
    assert said.filter(forecaster="ada").select(columns).rows() == [
        *((None, None, *cell) for cell in [(0.1, "210"), (0.5, "224"), (0.9, "241")]),
        (None, None, 0.1, "2026-03-02"),
        (None, None, 0.5, "2026-03-04"),
        (None, None, 0.9, "2026-03-09T18:00:00"),
        *((None, None, *cell) for cell in [(0.25, "0"), (0.5, "9"), (0.75, "99"), (0.5, "-2.25")]),
        ("0 to 40", 0.2, None, None),
        ("40 to 50", 0.5, None, None),
        ("above 50", 0.3, None, None),
        ("Yes", 0.7, None, None),
        ("No", 0.3, None, None),
    ]
    assert said.filter("withdrawn").select(columns).rows() == [(None,) * 4]


def test_values_are_floats_where_no_question_asks_for_a_date(ledger):
    foreseal.question(ledger, "debt", opens=day(1), type="number")
    foreseal.forecast(ledger, "debt", "ada", [-1, 5, 999_999_999_999_999])
    tables = foreseal.tables(ledger, daily=True)
    for name in "forecasts", "standing", "crowd":
        assert tables[name]["value"].to_list() == [-1, 5, 999_999_999_999_999]
    assert tables["standing"].select("brier", "wis").unique().rows() == [(None, None)]
    assert tables["numbers_board"].is_empty()
    assert tables["numbers_scores"].is_empty()


def test_days_and_scores_have_the_worked_values(numbers, monkeypatch):
    monkeypatch.setattr(frames, "_PIECE_ROWS", 4)
    tables = foreseal.tables(numbers, daily=True)
    ada = tables["standing"].filter(question="seats", forecaster="ada")
    assert ada["value"].to_list() == ["210", "224", "241"] * 4
    assert ada.select("wis", "brier").unique().rows() == [(3.73333333333, 0.093333333333)]
    # The crowd is of values clipped to the range, and on the log scale of ln(1 + x).
    assert tables["crowd"].filter(question="seats")["value"][:3].to_list() == [
        "200",
        "212",
        "250.5",
    ]
    cases = tables["crowd"].filter(question="cases", level=0.5)
    assert cases.select("value", "brier").rows() == [("99", None)] * 2 + [("9", None)] * 2

    scores = tables["numbers_scores"].filter(forecaster="ada")
    wis = dict(scores.select("question", "wis").rows())
    assert wis == pytest.approx(
        {"seats": 11.2 / 3, "when": 2.55 / 3, "cases": log(100) / 3, "swing": 1.25}
    )
    last = tables["standing"].filter(forecaster="ada").drop_nulls("wis").group_by("question").last()
    assert dict(last.select("question", "wis").rows()) == wis
    assert tables["numbers_board"].to_dicts() == foreseal.score_numbers(numbers).rows()
    assert set(tables["scores"]["question"]) == {"seats", "share", "last"}


def test_every_format_holds_numbers_and_a_negative_one_stays_a_number(numbers, run):
    for format in ("csv", "parquet", "sqlite"):
        run("export", numbers.path, "--out", "out", "--format", format, "--daily")
    assert ",0.5,-2.25," in Path("out/forecasts.csv").read_text()
    assert ",resolved,-3.5," in Path("out/questions.csv").read_text()
    with closing(sqlite3.connect("out/foreseal.sqlite")) as db:
        for name, column in ("standing", "value"), ("numbers_board", "wis"):
            stored = [value for (value,) in db.execute(f"SELECT {column} FROM {name}")]
            assert pl.read_parquet(f"out/{name}.parquet")[column].to_list() == stored
            assert pl.read_csv(f"out/{name}.csv")[column].to_list() == stored


def test_a_ledger_without_numbers_has_none_of_their_columns(worked):
    tables = foreseal.tables(worked, daily=True)
    assert not {"numbers_board", "numbers_scores"} & tables.keys()
    assert not {"type", "level", "value", "wis"} & {c for t in tables.values() for c in t.columns}


def test_an_export_imports_again_with_the_same_scores(numbers, clock):
    foreseal.export(numbers, "out")
    again = foreseal.init("again.ledger", origin="example.org/again", archive=True, clock=clock)
    foreseal.import_questions(again, "out/questions.csv")
    foreseal.import_forecasts(again, "out/forecasts.csv")
    foreseal.import_resolutions(again, "out/questions.csv")
    assert foreseal.score_numbers(again).tables == foreseal.score_numbers(numbers).tables
    assert foreseal.score(again).leaderboard == foreseal.score(numbers).leaderboard
