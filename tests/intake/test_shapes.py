"""The less usual shapes of file give the forecasts that their plain form would."""

import json
import zipfile
from pathlib import Path

import pytest

import foreseal

HEAD = "question,forecaster,made,probability\n"
UNTIL = "question,forecaster,made,until,probability\n"


@pytest.mark.parametrize(
    "cell", ["[0.2, 0.5, 0.3]", "0.2|0.5|0.3", "[0,2; 0,5; 0,3]", "['20%', '50%', '30%']"]
)
def test_a_list_is_one_forecast(take, recorded, cell):
    take(f'{HEAD}m,a,2026-03-05,"{cell}"\nq,a,2026-03-05,0.4\n')
    assert [row[3] for row in recorded()] == [[20, 50, 30], [40, 60]]


def test_a_list_of_the_wrong_length_is_refused_once(take, refusal):
    cause = "2 probabilities for 3 options"
    assert refusal(f'{HEAD}m,a,2026-03-05,"[0.5, 0.5]"\n').count(cause) == 1
    assert len(take(None, rejects="bad.csv").problems) == 1
    assert Path("bad.csv").read_text().count(cause) == 1


def test_an_end_is_a_withdrawal_unless_a_forecast_follows(take, recorded):
    first = f"{UNTIL}q,a,2026-03-02,2026-03-04,0.1\nq,a,2026-03-04,{{}},0.2\n".format
    take(first(""))
    done = take(first("2026-03-06") + "q,a,2026-03-08,2027-01-01,0.3\n")
    assert (done.added, done.withdrawals) == (2, 1)
    assert "still to come" in done.notices[0]
    days = [(row[2][:5], row[3][:1]) for row in sorted(recorded())]
    assert days == [("03-02", [10]), ("03-04", [20]), ("03-06", []), ("03-08", [30])]
    assert take(None).added == 0


def test_an_end_withdraws_no_successor_that_only_the_ledger_has(take):
    take(f"{HEAD}q,a,2026-03-03,0.2\n")
    assert take(f"{UNTIL}q,a,2026-03-02,2026-03-04,0.1\n").withdrawals == 0


def test_an_end_goes_with_its_bad_row(take, refusal, recorded):
    assert "not later" in refusal(f"{UNTIL}q,a,2026-03-04,2026-03-02,0.1\n")
    rows = "q,a,2026-03-01,,0.5\nq,a,2026-03-02,2026-03-04,0.1|0.1\n"
    take(UNTIL + rows, rejects="bad.csv")
    assert len(recorded()) == 1


def test_any_row_of_a_forecast_may_give_its_end(take, refusal):
    rows = f"option,{UNTIL}B,m,a,2026-03-05,{{}},0.4\nC,m,a,2026-03-05,2026-03-07,0.6\n".format
    assert "another until" in refusal(rows("2026-03-06"))
    assert take(rows("")).withdrawals == 1


def test_the_ends_of_an_excluded_import_come_again_with_it(cup, take):
    done = take(f"{UNTIL}q,a,2026-03-05,2026-03-07,0.4\n")
    foreseal.exclude(cup, import_of=done.first, reason="Wrong file.")
    done = take(None)
    assert (done.added, done.withdrawals) == (2, 1)


def test_ends_survive_lost_seconds(take, recorded):
    rows = f"{UNTIL}q,a,2026-03-05 10:00{{}},{{}},0.4\nq,b,2026-03-05 10:00{{}},{{}},0.4\n".format
    take(rows(":45", "", ":05", "2026-03-05 10:00:45"))
    assert take(rows("", "2026-03-07", "", "2026-03-05 10:00")).added == 1
    assert recorded()[-1] == ("q", "a", "03-07T00:00", [])


def test_a_row_with_no_time_ends_once_its_end_has_passed(ledger, clock):
    Path("f.csv").write_text(f"{UNTIL}q,a,,2026-03-05,0.4\n")
    foreseal.import_forecasts(ledger, "f.csv")
    clock.to(10)
    done = foreseal.import_forecasts(ledger, "f.csv", late=True)
    assert (done.added, done.withdrawals) == (1, 1)
    assert foreseal.import_forecasts(ledger, "f.csv").added == 0


def test_rows_and_folders_name_forecasters(cup, refusal, take, recorded):
    Path("owls").mkdir()
    rows, made = "q\n0.7\n0.2\n", {"across": "questions", "set": {"made": "2026-03-05"}}
    take(rows, name="owls/f.csv", columns={"forecaster": "{folder}-{row}"}, **made)
    assert [row[1] for row in recorded()] == ["owls-2", "owls-3"]
    Path("g.csv").write_text(rows)
    mapping = foreseal.Mapping(columns={"forecaster": "p{row}"}, **made)
    with pytest.raises(foreseal.Refused, match="two people"):
        foreseal.import_forecasts(cup, ["owls/f.csv", "g.csv"], mapping=mapping)


def test_a_numbered_column_keeps_its_number_among_rejected_rows(take, recorded):
    how = {"across": "questions", "columns": {"made": "{#1}", "forecaster": "p{row}"}}
    take("Zeit,q\n2026-03-05,x\n", rejects="bad.csv", **how)
    take(Path("bad.csv").read_text().replace(",x", ",0.4"), **how)
    assert recorded() == [("q", "p2", "03-05T00:00", [40, 60])]


def test_json_fields_around_the_list_are_columns(take, recorded):
    rows = [{"question": "q", "probability": 0.4}]
    data = json.dumps({"by": {"model": "heron"}, "made": "2026-03-05", "forecasts": rows})
    take(data, name="f.json", columns={"forecaster": "by.model"})
    assert recorded() == [("q", "heron", "03-05T00:00", [40, 60])]


def test_true_and_false_are_outcomes(take):
    data = json.dumps([{"question": "q", "outcome": False, "known": "2026-03-05"}])
    assert take(data, "resolutions", name="f.json").understood[0]["outcome"] == "No"


def test_dates_across(take, recorded):
    take("question,forecaster,02.03.2026,14.03.2026\nq,a,0.1,0.2\nq,b,,0.3\n", across="dates")
    assert [(row[1], row[2][:5], row[3][0]) for row in recorded()] == [
        ("a", "03-02", 10),
        ("a", "03-14", 20),
        ("b", "03-14", 30),
    ]


def test_a_zip_file_of_one_table(take, refusal):
    with zipfile.ZipFile("f.zip", "w") as archive:
        archive.writestr("export/one.csv", f"{HEAD}q,a,2026-03-05,0.4\n")
        archive.writestr("__MACOSX/export/._one.csv", "\0")
        archive.writestr("README.md", "Invented.")
    assert take(None, name="f.zip").added == 1
    with zipfile.ZipFile("f.zip", "a") as archive:
        archive.writestr("two.csv", f"{HEAD}q,b,2026-03-05,0.4\n")
    assert "--sheet" in refusal(None, name="f.zip")
    assert take(None, name="f.zip", sheet="two").new_forecasters == ("b",)


@pytest.mark.parametrize("how", [zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_an_odd_zip_file_is_read_and_a_damaged_one_refused(take, refusal, how):
    with zipfile.ZipFile("f.zip", "w", how) as archive:
        archive.writestr("./one.csv", f"{HEAD}q,a,2026-03-05,0.4\n")
    assert take(None, name="f.zip").added == 1
    data = Path("f.zip").read_bytes()
    assert "not a readable" in refusal(data[:50] + b"\xff" * 10 + data[60:], name="f.zip")


@pytest.mark.parametrize(
    ("header", "time"),
    [
        ("Horodateur,Adresse e-mail", "2026/03/14 5:14:07 PM UTC"),
        ("Marca temporal,Nombre de usuario", "2026/03/14 2:14:07 p. m. GMT-3"),
        ("Zeitstempel,E-Mail-Adresse", "14. März 2026 17:14:07"),
        ("タイムスタンプ,メールアドレス", "2026/03/14 5:14:07 午後 GMT+0"),
        ("타임스탬프,이메일 주소", "2026. 3. 14 오후 5:14:07"),
    ],
)
def test_a_form_in_another_language(cup, recorded, header, time):
    Path("f.csv").write_text(f"{header},Mayor? [B],Mayor? [C]\n{time},kim@example.org,60,40\n")
    foreseal.import_forecasts(cup, "f.csv", mapping="google-forms", percent=True)
    [(question, name, made, cells)] = recorded()
    assert (question, name[:5], made, cells) == ("m", "anon-", "03-14T17:14", [0, 60, 40])


def test_a_title_that_ends_in_brackets_is_no_grid(cup, recorded):
    foreseal.question(cup, "cup", opens="2026-03-01", title="Home win? [Round 2]")
    Path("f.csv").write_text("Timestamp,Username,Home win? [Round 2]\n2026-03-05,a,0.7\n")
    foreseal.import_forecasts(cup, "f.csv", mapping="google-forms")
    assert recorded()[0][::3] == ("cup", [70, 30])
