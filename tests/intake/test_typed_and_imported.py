"""A probability or a time means the same whether it is typed or stands in a file."""

import numpy as np
import polars as pl
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from msgspec import structs

from foreseal import Mapping, Refused
from foreseal.intake.files.loading import read_tables
from foreseal.intake.files.mapping import FORECASTS
from foreseal.intake.files.probabilities import read_probabilities
from foreseal.intake.numbers import parse_probability
from foreseal.intake.times import parse_time
from foreseal.schemas.frozen.fields import TOURNAMENT


def rows_with(column, text):
    cells = {"question": "q", "forecaster": "ada", "probability": "0.5", column: text}
    return read_tables([pl.DataFrame(cells)], FORECASTS, Mapping(), keep_cells=False)


def typed(parse, *words, **options):
    try:
        return parse(*words, **options)
    except Refused:
        return None


def joined(*parts):
    choices = (st.sampled_from(p) if isinstance(p, list) else p for p in parts)
    return st.tuples(*choices).map(lambda pieces: "".join(map(str, pieces)))


PROBABILITIES = st.text("0123456789.,%e-+_ ", min_size=1, max_size=6) | joined(
    ["", "", " ", "-", "+", "%"],
    ["", "0", "0", "1", "10", "12", "100", "\u0660"],
    [".", ",", ""],
    st.text("0123456789", max_size=12),
    ["", "", "%", " %", "e-2", "E1", " "],
)
DAYS = joined(["1899", "2020", "2026"], ["-01-01", "-02-30", "-03-29", "-10-25", "/3/4", "0329"])
DAYS |= st.sampled_from(["31/01/2020", "1/2/2020", "2.2.20", "Jan 5, 2020", "Sun 5th March 2020"])
TIMES = DAYS | joined(
    DAYS,
    ["T", "T", " ", "t", " at "],
    ["00", "02", "02", "7", "18", "23", "24"],
    ["", ":30", ":30", "30", ":30:15", ":59:60", ":30:15.25", ":30:15,5", ":30:15.1234567", ":61"],
    ["", "", "Z", "z", " pm", "+01:00", " -0530", "+01", "+25:00", " UTC", " CEST", " EST"],
)


@given(PROBABILITIES, st.booleans())
@example("12,500%", False)
@example("nan", False)
@example("inf", True)
@settings(max_examples=400)
def test_probabilities_agree(text, percent):
    # A second row shows the file's unit.
    rows = rows_with("probability", [text, "50" if percent else "0.5"])
    ppb, _ = read_probabilities(rows, np.ones(2, bool), np.zeros(2, int), percent=percent)
    assert typed(parse_probability, text, percent=percent) == (
        None if rows.review.rejected else ppb
    )


@given(TIMES, st.sampled_from(["UTC", "Europe/Paris"]))
@example("2020-01-01T18", "UTC")
@example("2020-01-01T23:59:60Z", "UTC")
@example("2020-01-01T23:59:00+25:00", "UTC")
@settings(max_examples=500)
def test_times_agree(text, zone):
    rules, rows = structs.replace(TOURNAMENT, zone=zone, day_start="06:00"), rows_with("made", text)
    (instant,) = rows.times("made", rules)
    assert typed(parse_time, text, "made", rules, 0) == (None if rows.review.rejected else instant)


def test_the_spellings_that_once_differed_have_their_plain_meaning():
    assert parse_probability("12,500%") == 125_000_000
    assert parse_time("2020-01-01T18", "made", TOURNAMENT, 0) == 1_577_901_600_000_000


@pytest.mark.parametrize("text", ["2030-01-31 9-17", "2030-01-31 10-11", "2030-01-31 5"])
def test_a_span_of_hours_is_no_time(text):
    assert typed(parse_time, text, "made", TOURNAMENT, 0) is None
