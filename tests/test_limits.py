"""Awkward input, under caps on memory and processor time: it is done, or refused in words."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from zipfile import ZipFile

import polars as pl
import pytest
import xlsxwriter

import foreseal
from support import FORESEAL, program

HEADER = ["question", "forecaster", "probability"]


def capped(*words, limits="-v 4000000 -t 30"):
    """The exit status and messages of the installed command."""
    script = f'trap "" XFSZ; ulimit {limits}; exec "$@"'
    done = subprocess.run(
        [program("bash"), "-c", script, "-", FORESEAL, *words], capture_output=True, text=True
    )
    assert "Traceback" not in done.stderr, done.stderr
    return done.returncode, done.stdout + done.stderr


def take(file):
    return capped("import", "forecasts", "cup.ledger", file, "--confirm-clock")


@pytest.mark.parametrize(("cell", "status"), [("XFD1048576", 1), ("Z1000000", 1), ("XFD9", 0)])
def test_a_workbook_with_a_far_cell(ledger, cell, status):
    with xlsxwriter.Workbook("far.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, HEADER)
        sheet.write_row(1, 0, ["q", "ada", 0.5])
        sheet.write(cell.replace("9", "2"), "stray")
        sheet.write_blank("XFC1048575", None, book.add_format({"bold": True}))
    got, said = take("far.xlsx")
    assert got == status and ("Ctrl+End" in said) == bool(status)


def test_an_opendocument_sheet_with_a_far_cell(ledger):
    value = '<table:table-cell office:value-type="float" office:value="1"/>'
    gap = '<table:table-cell table:number-columns-repeated="16000"/>'
    skipped = f'<table:table-row table:number-rows-repeated="6000">{gap}</table:table-row>'
    table = f"<table:table-row>{value}</table:table-row>{skipped}<table:table-row>{gap}{value}"
    with ZipFile("far.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        book.writestr(
            "content.xml", f'<table:table table:name="a">{table}</table:table-row></table:table>'
        )
    status, said = take("far.ods")
    assert status == 1 and "6,002 rows and 16,001 columns" in said


def test_json_with_a_new_key_in_each_row(ledger):
    rows = [
        dict(zip(HEADER, ["q", f"a{n}", 0.5], strict=True), **{f"k{n}": 1}) for n in range(20_000)
    ]
    Path("keys.json").write_text(json.dumps(rows))
    status, said = take("keys.json")
    assert status == 0 and "Recorded 20,000" in said and "k0, k1" in said


def test_a_far_cell_that_does_not_name_its_place(ledger):
    far = f'<row r="1000000">{"<c/>" * 3000}<c><v>1</v></c></row>'
    with ZipFile("far.xlsx", "w") as book:
        book.writestr("[Content_Types].xml", "<Types/>")
        book.writestr("xl/worksheets/sheet1.xml", f"<row><c><v>1</v></c></row>{far}")
    status, said = take("far.xlsx")
    assert status == 1 and "nearly all empty" in said


def test_parquet_with_millions_of_empty_rows(ledger):
    pl.select(**dict.fromkeys(HEADER, pl.repeat(None, 20_000_000, dtype=pl.Int8))).write_parquet(
        "p"
    )
    status, said = take("p")
    assert status == 1 and "nearly all empty" in said


def test_a_wide_header_over_many_empty_rows(ledger):
    Path("wide.csv").write_text(",".join([*HEADER, *map(str, range(16_000))]) + "\n" * 100_000)
    status, said = take("wide.csv")
    assert status == 1 and "nearly all empty" in said


@pytest.mark.parametrize("format", ["csv", "parquet", "sqlite"])
def test_an_export_to_a_full_disk_says_so_and_leaves_nothing(worked, format):
    status, said = capped("export", "cup.ledger", "--out", "out", "--format", format, limits="-f 0")
    assert status == 1 and "could not be written" in said
    assert list(Path("out").rglob("*")) == []


def test_many_options_over_a_long_window(ledger):
    options = [f"o{n}" for n in range(1000)]
    foreseal.correct_rules(ledger, archive=True, reason="History")
    foreseal.question(ledger, "big", opens="2001-01-01", options=options)
    for number in range(60):
        foreseal.forecast(ledger, "big", f"a{number}", {"o1": 1}, made="2001-01-02")
    assert capped("export", "cup.ledger", "--out", "out", "--format", "parquet")[0] == 0
    assert capped("standing", "cup.ledger", "big")[0] == 0
    status, said = capped("export", "cup.ledger", "--out", "out", "--daily")
    assert status == 1 and "Leave out --daily" in said


def test_threads_share_a_ledger_and_a_history(ledger):
    history = foreseal.load(ledger)
    jobs = [
        lambda n: foreseal.forecast(ledger, "q", f"a{n}", 0.5),
        lambda n: foreseal.forecast(ledger, "q", f"b{n}", 0.5),
        lambda n: foreseal.backup(ledger, "copy.ledger"),
        lambda n: foreseal.score(ledger),
        lambda n: foreseal.log(history),
        lambda n: foreseal.receipt(history, 1),
    ]
    with ThreadPoolExecutor(len(jobs)) as threads:
        list(threads.map(lambda job: [job(n) for n in range(40)], jobs))
    assert len(foreseal.load(ledger).entries) == 80
    assert foreseal.verify(ledger, since="copy.ledger")
