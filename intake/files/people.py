"""Reads who forecasters are: from a roster, or from a column of names beside forecasts."""

from typing import Any

import polars as pl

from foreseal.intake.files.rows import Rows
from foreseal.intake.given import GivenForecaster
from foreseal.intake.names import tidy
from foreseal.intake.review import Review
from foreseal.schemas.arrays import Ints


def roster_in(rows: Rows) -> tuple[dict[int, tuple[str, GivenForecaster]], Review]:
    """By row: a forecaster as typed, and what the row says of them. An empty cell says nothing."""
    kinds = rows.kinds("kind").replace("", None).to_list()
    flags = {name: rows.flags(name).tolist() for name in ("outside_crowd", "unranked")}
    offered = {}
    for row, cells in rows.records():
        texts: dict[str, Any] = {name: tidy(cells[name]) or None for name in ("name", "family")}
        stated = {name: column[row] for name, column in flags.items() if cells[name].strip()}
        offered[row] = cells["forecaster"], GivenForecaster(kind=kinds[row], **texts, **stated)
    return offered, rows.review


def display_names(rows: Rows, forecaster: Ints) -> dict[int, str]:
    """By a forecaster's code: the last name that any of their rows gives."""
    if "forecaster_name" not in rows.frame:
        return {}
    named = pl.DataFrame({"who": forecaster, "name": rows.frame["forecaster_name"]})
    last = named.filter(pl.col("name").str.strip_chars() != "").unique("who", keep="last")
    return {who: tidy(name) for who, name in last.sort("who").iter_rows()}
