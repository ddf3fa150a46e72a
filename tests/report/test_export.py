import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import polars as pl
import pytest

import foreseal
from foreseal.report.export import frames
from support import ROOT, day
from support.oracle import CROWD, Oracle, events_of
from support.tournaments import random_tournament


@pytest.mark.parametrize("seed", [1, 2, 5])
def test_the_tables_hold_what_the_oracle_computes(seed, monkeypatch):
    monkeypatch.setattr(frames, "_PIECE_ROWS", 30)
    ledger = random_tournament(seed)
    tables, oracle = foreseal.tables(ledger, daily=True), Oracle(events_of(ledger))

    verdicts = dict(
        tables["forecasts"].select("event", pl.col("why_not").fill_null("counted")).rows()
    )
    assert verdicts == {entry["index"]: oracle.status(entry) for entry in oracle.entries}
    given = tables["forecasts"].drop_nulls("probability").sort("event", maintain_order=True)
    assert given["probability"].to_list() == [
        p / 1e9 for e in oracle.entries for p in e.get("ppb", ())
    ]

    assert oracle.scored()
    for question in oracle.scored():
        scores = tables["scores"].filter(question=question)
        exact = {name: s["relative"] for name, s in oracle.question_scores(question).items()}
        assert dict(scores.select("forecaster", "relative_brier").rows()) == pytest.approx(
            exact, abs=1e-11
        )
        days = oracle.standing(question)
        for name in exact:
            table = tables["crowd"] if name == CROWD else tables["standing"].filter(forecaster=name)
            shown = table.filter(question=question)["probability"].to_list()
            assert shown == pytest.approx([p for day in days for p in day.get(name, ())], abs=1e-11)


def test_the_three_formats_hold_the_same_rows(worked, run, monkeypatch):
    monkeypatch.setattr(frames, "_PIECE_ROWS", 4)
    for format in ("csv", "parquet", "sqlite"):
        run("export", worked.path, "--out", "out", "--format", format, "--daily")
    with closing(sqlite3.connect("out/foreseal.sqlite")) as db:
        for name, column in (
            ("standing", "probability"),
            ("crowd", "brier"),
            ("board", "mean_brier"),
        ):
            stored = [value for (value,) in db.execute(f"SELECT {column} FROM {name}")]
            assert pd.read_csv(f"out/{name}.csv")[column].tolist() == pytest.approx(stored)
            assert pd.read_parquet(f"out/{name}.parquet")[column].tolist() == stored
        crowd = db.execute(
            "SELECT date, crowd_size, brier FROM crowd WHERE option = 'Yes'"
        ).fetchall()
    assert (len(crowd), crowd[0]) == (7, ("2026-03-01", 2, 0.36125))


@pytest.mark.parametrize("format", ["csv", "parquet", "sqlite"])
def test_a_ledger_with_nothing_in_it_exports(format):
    ledger = foreseal.init("empty.ledger", origin="example.org/empty")
    written = foreseal.export(ledger, "out", format=format, daily=True)
    assert all(path.stat().st_size for path in written)


def test_text_that_starts_like_a_formula_stays_text(ledger, clock, run):
    foreseal.question(ledger, "=1+1", opens=day(1), title="@SUM(A1)", options=["+up", "-down"])
    foreseal.forecast(ledger, "=1+1", "=cmd|x", 0.1)
    foreseal.forecast(ledger, "=1+1", "plain", 0.9)
    clock.to(2)
    foreseal.resolve(ledger, "=1+1", "+up", known="now")
    foreseal.export(ledger, "out")
    assert "'=1+1,'@SUM(A1),'+up|-down" in Path("out/questions.csv").read_text()
    for text in (Path("out/board.csv").read_text(), run("score", ledger.path, "--csv").stdout):
        assert "2,'=cmd|x,1,-1.12," in text
    assert foreseal.tables(ledger)["board"]["forecaster"][1] == "=cmd|x"


def test_an_export_replaces_only_an_earlier_export(worked):
    Path("forecasts.csv").write_text("mine")
    foreseal.export(worked, ".", format="parquet")
    foreseal.export(worked, ".", format="parquet")
    with pytest.raises(foreseal.Refused, match=r"forecasts\.csv was not made by an export"):
        foreseal.export(worked, ".")
    assert Path("forecasts.csv").read_text() == "mine"
    assert not Path("questions.csv").exists()


def test_answers_and_ratings_are_exported_without_erased_texts(ledger):
    for name in ("heron", "otter"):
        foreseal.answer(ledger, "q", name, f"=Yes, says {name}.")
    marks = {"specificity": 90, "grounding": 60, "calibration": 30}
    foreseal.import_ratings(
        ledger, pl.DataFrame({"question": "q", "forecaster": "heron", "judge": "owl", **marks})
    )
    foreseal.erase(ledger, forecaster="otter", reason="asked")
    tables = foreseal.tables(ledger)
    assert tables["answers"].select("score", "text").rows() == [
        (60, "=Yes, says heron."),
        (None, None),
    ]
    assert tables["ratings"].select("forecaster", "judge", *marks).rows() == [
        ("heron", "owl", 90, 60, 30)
    ]
    foreseal.export(ledger, "out")
    assert "'=Yes" in Path("out/answers.csv").read_text()


def test_results_turn_into_frames(worked):
    board = foreseal.score(worked)
    assert board.to_polars()["forecaster"].to_list() == ["A", "C", "B"]
    assert board.to_pandas()["mean_brier"][1] == 0.0002
    assert foreseal.explain(worked, "q", "C").to_pandas()["p(Yes)"].count() == 2


def test_a_correction_gives_its_values_before_and_after(worked, run):
    foreseal.correct_resolution(worked, "q", outcome="No", reason="Misread")
    foreseal.forecaster(worked, "A", name="Ann")
    expected = [({"outcome": "Yes"}, {"outcome": "No"}), ({}, {})]
    logged = run("log", "cup.ledger", "--type", "correction", "--json").json["events"]
    assert [(e["changed"]["before"], e["changed"]["after"]) for e in logged] == expected
    table = foreseal.tables(worked)["corrections"].select("before", "after")
    assert [tuple(map(json.loads, row)) for row in table.rows()] == expected


def test_a_log_with_every_kind_of_correction_makes_a_frame():
    log = foreseal.log(ROOT / "snapshots/every-event/final", type="correction")
    assert log.to_polars()["changed"].count() == log.matching
