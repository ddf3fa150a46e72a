import json
import sqlite3
from contextlib import closing
from datetime import date

import polars as pl
import pytest

import foreseal
from support import day
from support.model_server import ModelServer, completion, error

USAGE = {"prompt_tokens": 100, "completion_tokens": 20, "cost": 0.25}


@pytest.fixture
def asked(ledger):
    """Two rounds. The first takes two attempts, and the answer in the second is cut, then read."""
    reading = {"quote": "Yes", "kind": "winner", "calls": [{"option": "Yes", "probability": ""}]}
    with ModelServer() as server:
        server.script = [
            error(400),
            completion("<think>=1+1</think>So.\nFORECAST: Yes = 70%", model="wader-2", usage=USAGE),
            completion("Yes, because", model="wader-2", finish="length", usage=USAGE),
            completion(json.dumps(reading), usage=USAGE),
        ]
        model = server.model(language="fr", cutoff="2026-01")
        for _ in range(2):
            foreseal.ask(ledger, model, round="one", context={"q": "A poll."})
        ledger.clock.to(4)
        foreseal.ask(ledger, model, round="two")
        foreseal.read_calls(ledger, server.judge_file())
        foreseal.rate(ledger, server.judge_file(), round="one", controls=False)
    return ledger


def test_tables_show_how_each_answer_was_got(asked):
    tables = foreseal.tables(asked)
    first, second = tables["answers"].to_dicts()
    assert (first["round"], first["language"], first["thought"]) == ("one", "fr", "=1+1")
    assert (first["model"], first["returned_model"], first["cost"]) == ("wader", "wader-2", 0.25)
    assert "A poll." in first["prompt"]
    assert (first["cut"], second["cut"], second["made"].date()) == (False, True, day(4).date())
    assert tables["rounds"].select("round", "context").rows() == [("one", "A poll."), ("two", None)]
    assert tables["ratings"]["round"].to_list() == ["one"]
    assert tables["forecasters"]["cutoff"].to_list() == [date(2026, 1, 31)]
    assert tables["attempts"].select("task", "round", "model", "status", "input_tokens").rows() == [
        ("ask", "one", "wader", 400, None),
        ("ask", "one", "wader", None, 100),
        ("ask", "two", "wader", None, 100),
        ("read", "two", "m", None, 100),
        ("rate", "one", "m", None, None),
    ]
    for format in ("csv", "sqlite"):
        foreseal.export(asked, "out", format=format)
    assert pl.read_csv("out/answers.csv")["thought"][0] == "'=1+1"
    with closing(sqlite3.connect("out/foreseal.sqlite")) as db:
        assert db.execute("SELECT sum(cost) FROM attempts").fetchone() == (0.75,)

    foreseal.erase(asked, forecaster="heron", reason="Invented")
    assert foreseal.tables(asked)["answers"]["thought"].to_list() == [None, None]
