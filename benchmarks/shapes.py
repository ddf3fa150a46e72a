"""Imports a million cells in each shape and format, against the plain CSV file.

Usage: python benchmarks/shapes.py [CELLS [ROUNDS]]
"""

import sys
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
import polars as pl
from common import (
    Shape,
    foreseal,
    new_ledger,
    print_ratios,
    scratch,
    side_by_side,
    write_tournament,
)

ACROSS = 20


def write_shapes(size):
    """Writes one tournament in every way. Gives each job's file and options."""
    write_tournament(Shape(forecasts=size))
    plain = pl.read_csv("forecasts.csv")
    p, made = pl.col("probability"), pl.col("made").str.to_datetime()
    both = plain.with_columns(Yes=p, No=(1 - p).round(2)).drop("probability").head(len(plain) // 2)
    both.write_csv("options.csv")
    long = both.unpivot(
        ["Yes", "No"], index=plain.columns[:3], variable_name="option", value_name="probability"
    )
    long.sort("made", "question", "forecaster").write_csv("long.csv")
    grid = np.resize(plain["probability"].to_numpy(), (len(plain) // ACROSS, ACROSS))
    for axis, other, prefix in (
        ("question", "forecaster", "q"),
        ("forecaster", "question", "user"),
    ):
        cells = pl.DataFrame(grid, [f"{prefix}{at}" for at in range(ACROSS)], orient="row")
        keys = plain.select(other, "made").unique(maintain_order=True).gather_every(ACROSS - 1)
        keys.head(len(grid)).hstack(cells).write_csv(f"{axis}s-across.csv")
    plain.with_columns(made.dt.to_string("%d.%m.%Y %H:%M:%S")).write_csv(
        "european.csv", separator=";", decimal_comma=True, line_terminator="\r\n"
    )
    lists = pl.format("[{}, {}]", "Yes", "No")
    both.select(*plain.columns[:3], probability=lists).write_csv("lists.csv")
    following = pl.col("made").shift(-1).over("question", "forecaster", order_by="made")
    plain.with_columns(until=following).write_csv("until.csv")
    # Half the rows, since each gives two events: a forecast and its withdrawal.
    ends = (made + pl.duration(minutes=1)).dt.to_string("%Y-%m-%dT%H:%M:%S")
    plain.head(len(plain) // 2).with_columns(until=ends).write_csv("ends.csv")
    days = plain["made"].str.head(10).unique().sort().head(ACROSS).to_list()
    streams = plain.select("question", "forecaster").unique(maintain_order=True).head(len(grid))
    streams.hstack(pl.DataFrame(grid, days, orient="row").head(len(streams))).write_csv("dates.csv")
    spanish = made.dt.to_string("%Y/%m/%d %-I:%M:%S %p GMT+0")
    plain.with_columns(spanish.str.replace_many(["AM", "PM"], ["a. m.", "p. m."])).write_csv(
        "spanish.csv"
    )
    with ZipFile("forecasts.zip", "w", ZIP_DEFLATED) as archive:
        archive.write("forecasts.csv")
    rows = plain.drop("forecaster").write_json()
    Path("outer.json").write_text(f'{{"model": "heron", "forecasts": {rows}}}')
    plain.write_csv("forecasts.tsv", separator="\t")
    plain.with_columns(made).write_parquet("forecasts.parquet")
    plain.write_json("forecasts.json")
    plain.write_ndjson("forecasts.jsonl")
    plain.head(1_000_000).write_excel("forecasts.xlsx")
    plain.head(len(plain) // 10).write_csv("tenth.csv")
    return {
        "plain CSV": ["forecasts.csv"],
        "a tenth of the plain CSV": ["tenth.csv"],
        "a row per option": ["long.csv"],
        "a column per option": ["options.csv", "--across", "options"],
        "questions across": ["questions-across.csv", "--across", "questions"],
        "forecasters across": ["forecasters-across.csv", "--across", "forecasters"],
        "semicolons, decimal commas, 31.01.2024": ["european.csv", "--date-format", "dmy"],
        "a list in a cell": ["lists.csv"],
        "until the next forecast": ["until.csv"],
        "until a withdrawal": ["ends.csv"],
        "dates across": ["dates.csv", "--across", "dates"],
        "2:14:07 p. m. GMT+0": ["spanish.csv"],
        "ids built with {folder}": [
            "forecasts.csv",
            "--column",
            "forecaster={folder}-{forecaster}",
        ],
        "JSON with outer fields": [
            "outer.json",
            "--column",
            "forecaster=model",
            "--same-time",
            "last",
        ],
        **{
            name: [f"forecasts.{name}"]
            for name in ("zip", "tsv", "parquet", "json", "jsonl", "xlsx")
        },
    }


def fresh_import(words):
    new_ledger()
    return foreseal("import", "forecasts", "big.ledger", *words)


def main(cells=1_000_000, rounds=3):
    with scratch():
        # A child's peak memory starts from its parent's size, so the files are written elsewhere.
        with get_context("spawn").Pool(1) as pool:
            jobs = {
                name: partial(fresh_import, words)
                for name, words in pool.apply(write_shapes, [cells]).items()
            }
        new_ledger("full.ledger")
        again = partial(foreseal, "import", "forecasts", "full.ledger", "forecasts.csv")
        again()
        print_ratios(side_by_side(jobs | {"all duplicates": again}, rounds), "plain CSV")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
