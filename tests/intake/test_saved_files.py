"""However a file was saved, it gives the same forecasts, or a message that says what to do."""

from datetime import UTC, datetime

import pandas as pd
import polars as pl
import pytest
import xlsxwriter

import foreseal

HEAD = "question,forecaster,made,probability\n"
PLAIN = HEAD + "q,01,2026-03-14 09:30,0.7\nq,NA,2026-03-02 18:05,0.00006\n"
EXPECTED = [("q", "01", "03-14T09:30", [70, 30]), ("q", "NA", "03-02T18:05", [0.006, 99.994])]
FRAME = pl.read_csv(PLAIN.encode(), schema_overrides={"made": pl.Datetime})


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        "\ufeff" + PLAIN.replace("\n", "\r\n"),
        PLAIN.replace("\n", "\r"),
        PLAIN.replace(",", ";").replace(".", ","),
        PLAIN.replace(",", "\t"),
        PLAIN.replace(",", ", "),
        PLAIN.replace("\n", ",,\n"),
        "Spring cup, invented\n\n" + PLAIN.replace("\n", "\n,,,\n\n"),
        PLAIN.replace(HEAD, " Question,FORECASTER ,Made,Probability\n").rstrip(),
        PLAIN.replace("0.7", "70 %").replace("0.00006", "6.00E-05"),
        PLAIN.replace("0.7", ".7").replace("q,", "Q ,"),
        PLAIN.replace("2026-03-14", "14/3/26").replace("2026-03-02", "02/03/2026"),
        PLAIN.replace("2026-03-14", "3/14/2026").replace("2026-03-02 18:05", "3/2/26 6:05 PM"),
        PLAIN.replace("2026-03-14", '"Sat, March 14th, 2026').replace("09:30", '9:30 am"'),
        PLAIN.replace(" 09:30", "T10:30:00.5+01:00").replace(" 18:05", " 1:05:00 PM GMT-5"),
    ],
)
def test_spellings_of_one_file_agree(take, recorded, text):
    take(text)
    assert recorded() == EXPECTED


@pytest.mark.parametrize("writer", ["parquet", "json", "ndjson", "excel"])
def test_formats_agree(take, recorded, writer):
    getattr(FRAME, f"write_{writer}")("f.xlsx" if writer == "excel" else "f")
    take(None, name="f.xlsx" if writer == "excel" else "f")
    assert recorded() == EXPECTED


@pytest.mark.parametrize("frame", [FRAME, FRAME.lazy(), FRAME.to_pandas().set_index("question")])
def test_frames_agree(cup, recorded, frame):
    foreseal.import_forecasts(cup, frame)
    assert recorded() == EXPECTED


def test_pandas_floats_are_whole_ids_and_zones_are_kept(cup, recorded):
    made = pd.Timestamp("2026-03-02 10:00", tz="Europe/Paris")
    frame = pd.DataFrame({"question": "q", "forecaster": [7.0], "made": made, "probability": 1})
    foreseal.import_forecasts(cup, frame)
    assert recorded() == [("q", "7", "03-02T09:00", [100, 0])]


@pytest.mark.parametrize(
    ("made", "mapping"),
    [
        ("02/03/2026 18:00", {"date_format": "dmy"}),
        ("18h00 02-03-26", {"date_format": "%Hh%M %d-%m-%y"}),
        ("46083.75", {"date_format": "excel"}),
        (str(int(datetime(2026, 3, 2, 18, tzinfo=UTC).timestamp())), {"date_format": "unix"}),
        ("2026/03/02 1:00:00 PM EST", {"zone": "America/New_York"}),
        ("2026-03-02 19:00", {"zone": "Europe/Paris"}),
    ],
)
def test_an_option_settles_a_time(take, recorded, made, mapping):
    take(f"{HEAD}q,a,{made},1\n", **mapping)
    assert recorded()[0][2] == "03-02T18:00"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "is empty"),
        (HEAD + "q,a,01/03/2026,1\n", "--date-format"),
        (HEAD + "q,a,26-03-01,1\n", "--date-format"),
        (HEAD + "q,a,2026-02-30,1\n", "row 2: made ('2026-02-30') is not a date"),
        (HEAD + "q,a,2026-03-02,0,7\n", "row 2: the row has 5 cells"),
        (HEAD + "q,a,2026-03-02,nan\n", "is not a number"),
        (HEAD + "q,a,2026-03-02,-0.1\n", "is outside 0 to 1"),
        (HEAD + 'q,a,2026-03-02,1\nq,"b', "line 3: a quotation mark"),
        (HEAD + "q,Al,2026-03-02,1\nq,al,2026-03-03,1\n", "--id-case"),
        (HEAD + "q,007,2026-03-02,1\nq,7,2026-03-03,1\n", "leading zeros"),
        (HEAD + "q,1.23457E+17,2026-03-02,1\n", "rounded"),
        (HEAD + "m,a,2026-03-02,1\n", "more than two options"),
        (
            "question,forecaster,probability,made\nq,a,0.5,2026-03-02\nq,b,0.",
            "row 3: the row has 3",
        ),
        (PLAIN.replace("made", "Timestamp"), '--column "made=Timestamp"'),
        (PLAIN.replace("\n", ",optoin\n"), '--column "option=optoin"'),
        (PLAIN.replace("\n", ",Made\n"), "2 columns named 'made'"),
        (PLAIN.replace("NA", "Zoé").encode("cp1252"), "line 3: this is not UTF-8"),
        (PLAIN.replace("0.7", "70"), "--percent"),
        ("q,z,2026-03-01,1\n" + PLAIN, "--header-row 2"),
    ],
)
def test_doubt_is_refused_with_its_cause(refusal, text, said):
    assert said in refusal(text)


def test_a_time_that_a_clock_change_repeats_is_refused(refusal):
    assert "happened twice" in refusal(f"{HEAD}q,a,2025-10-26 02:30,1\n", zone="Europe/Paris")


def test_a_place_has_the_spreadsheets_row_and_the_editors_line(refusal):
    text = f'Title\n{HEAD[:-1]},rationale\nq,a,2026-03-02,1,"two\nlines"\n\nq,b,2026-03-02,x,\n'
    assert "row 5 (line 6): probability" in refusal(text)
    assert "row 5 (line 6): probability" in refusal(text.replace("\n", "\r"))


def workbook(*rows, sheets=("Data",)):
    with xlsxwriter.Workbook("f.xlsx") as book:
        for sheet in map(book.add_worksheet, sheets):
            for at, row in enumerate([HEAD.strip().split(","), *rows], 2):
                sheet.write_row(at, 1, row)


def test_a_workbook_is_not_guessed_at(take, refusal, recorded):
    workbook(["q", "12345678901234567890", "2026-03-02", 0.7], sheets=("One", "Two"))
    assert "--sheet" in refusal(None, name="f.xlsx")
    assert "may not be in percent" in refusal(None, name="f.xlsx", sheet="two", percent=True)
    take(None, name="f.xlsx", sheet="two")
    assert recorded() == [("q", "12345678901234567890", "03-02T00:00", [70, 30])]
    workbook(["q", 12345678901234567890, "2026-03-02", 0.7])
    assert "row 4: forecaster" in refusal(None, name="f.xlsx")


def test_a_point_among_decimal_commas_may_mark_thousands(refusal):
    assert "reads two ways" in refusal("question;opens;weight\nn;2026-03-01;1.500\n", "questions")


@pytest.mark.parametrize("text", ["7", "[7]", "// note\n[]", '[{"question": "q"'])
def test_json_that_is_not_a_table_is_refused_with_a_place(refusal, text):
    assert refusal(text, name="f.json").startswith(("f.json, line 1", "f.json, record 1"))


def test_a_sheet_of_notes_beside_the_table_is_passed_over(take, recorded):
    with xlsxwriter.Workbook("f.xlsx") as book:
        book.add_worksheet("Read me").write(0, 0, "Invented forecasts")
        book.add_worksheet("Empty")
        table = book.add_worksheet("Data")
        table.write_row(0, 0, HEAD.strip().split(","))
        table.write_row(1, 0, ["q", "ida", "2026-03-02", 0.7])
    take(None, name="f.xlsx")
    assert recorded() == [("q", "ida", "03-02T00:00", [70, 30])]


def test_a_date_saved_as_a_number_names_the_option_that_reads_it(take, refusal, recorded):
    assert "--date-format excel" in refusal(f"{HEAD}q,ida,46083.5,0.7\n")
    take(None, date_format="excel")
    assert recorded() == [("q", "ida", "03-02T12:00", [70, 30])]


def test_a_workbooks_midnight_among_other_times_is_a_time(cup, take, recorded):
    foreseal.correct_rules(cup, day_start="06:00", reason="A bare date is then not a midnight.")
    made = [datetime(2026, 3, 2), datetime(2026, 3, 2, 18)]
    frame = pl.DataFrame({"question": "q", "forecaster": "a", "made": made, "probability": 0.5})
    frame.write_excel("f.xlsx")
    take(None, name="f.xlsx")
    assert [row[2] for row in recorded()] == ["03-02T00:00", "03-02T18:00"]
