"""A write prepares, which may refuse, and only then appends."""

import re
import shutil
import sqlite3
from pathlib import Path, PureWindowsPath
from typing import get_args

import pytest
from msgspec import structs

import foreseal
from foreseal.ledger import writer
from foreseal.ledger.storage.database import uri_of
from foreseal.schemas.errors import Code
from foreseal.schemas.frozen.events import Forecast, Forecaster
from support import ROOT


@pytest.mark.parametrize("last", [False, True])
@pytest.mark.parametrize(
    "fault",
    [
        {"rationale": "not a hash"},
        {"rationale": ""},
        {"rationale": 7},
        {"ppb": (True, False)},
        {"ppb": (0.5, 0.5)},
        {"untimed": 1},
        {"untimed": None},
        {"made": None},
    ],
    ids=str,
)
def test_a_forecast_that_would_not_decode_is_never_signed(worked, fault, last):
    before = worked.store.note()
    with pytest.raises(foreseal.Refused), worked.writing() as draft:
        good = Forecast(draft.recorded, "q", "A", draft.recorded, (1, 1))
        events = [good, structs.replace(good, **fault), good]
        draft.end_with([events]) if last else draft.add(events)
    assert worked.store.note() == before
    assert foreseal.verify(worked)
    assert foreseal.forecast(worked, "q", "A", 0.5).added


def test_a_refusal_or_a_dry_run_keeps_the_loaded_state_and_leaves_no_mark_on_it(
    worked, monkeypatch
):
    monkeypatch.setattr(writer, "refold", None)
    monkeypatch.setattr(writer, "replay", None)
    with pytest.raises(foreseal.Refused):
        foreseal.withdraw(worked, "q", "newcomer")
    with pytest.raises(foreseal.Refused), worked.writing() as draft:
        draft.add([Forecaster(draft.recorded, name, "person") for name in ("newcomer", "A")])
    foreseal.reopen(worked, "q", reason="invented", dry_run=True)

    assert foreseal.forecast(worked, "q", "newcomer", 0.5).new_forecasters == ("newcomer",)
    assert foreseal.reopen(worked, "q", reason="invented").index
    assert foreseal.verify(worked)


@pytest.mark.parametrize(
    ("code", "request_"),
    [
        ("bad-value", lambda ledger: foreseal.forecast(ledger, "q", "A", "likely")),
        ("unknown-name", lambda ledger: foreseal.forecast(ledger, "r", "A", 0.7)),
        ("ambiguous", lambda ledger: foreseal.forecast(ledger, "q", "a", 0.7)),
        ("late", lambda ledger: foreseal.forecast(ledger, "q", "A", 0.7, made="2026-03-02")),
        ("conflict", lambda ledger: foreseal.resolve(ledger, "q", "No", known="now")),
        ("exists", lambda ledger: foreseal.init(ledger.path, origin="example.org/again")),
        ("not-found", lambda ledger: foreseal.import_forecasts(ledger, "absent.csv")),
    ],
)
def test_a_refusal_has_a_code(worked, code, request_):
    with pytest.raises(foreseal.Refused) as refusal:
        request_(worked)
    assert refusal.value.code == code


def test_the_manual_explains_every_code():
    page = (ROOT / "docs/python.md").read_text("utf-8")
    assert set(get_args(Code)) <= set(re.findall(r"`([a-z-]+)`", page))


@pytest.mark.parametrize("path", [r"\\server\share\my cup?.ledger", r"C:\cup.ledger"])
def test_sqlite_takes_a_windows_path_as_a_file_and_not_as_a_host(path):
    with pytest.raises(sqlite3.OperationalError, match="unable to open"):
        sqlite3.connect(uri_of(PureWindowsPath(path)), uri=True)


def test_a_path_with_two_slashes_and_odd_signs_opens(ledger):
    copy = Path(shutil.copy(ledger, "a #1?%41é.ledger")).absolute()
    assert foreseal.verify(f"/{copy}")
