"""What could be misread is read as it is meant, or stops the import. No advice damages data."""

from pathlib import Path

import pytest
import xlsxwriter

import foreseal

HEAD = "question,forecaster,made,probability\n"
LONG = "question,forecaster,made,option,probability\n"


def workbook(cells, shown="0%"):
    """A probability for each name. One that is text is a cell formatted as a percentage."""
    with xlsxwriter.Workbook("f.xlsx") as book:
        sheet, style = book.add_worksheet(), book.add_format({"num_format": shown})
        sheet.write_row(0, 0, HEAD.strip().split(","))
        for row, (name, cell) in enumerate(cells.items(), 1):
            sheet.write_row(row, 0, ["q", name, "2026-03-05"])
            sheet.write(row, 3, *([float(cell), style] if isinstance(cell, str) else [cell]))


@pytest.mark.parametrize("shown", ["0%", "0.00%", "#,##0.0 %"])
def test_a_cell_that_shows_a_percentage_is_that_percentage(take, recorded, shown):
    workbook({"a": 40, "b": "0.7", "c": "0.005"}, shown)
    take(None, name="f.xlsx", percent=True)
    assert [row[3][0] for row in recorded()] == [40, 70, 0.5]


def test_a_percent_sign_in_quotes_scales_nothing(take, recorded):
    workbook({"a": "70"}, '0"%"')
    take(None, name="f.xlsx", percent=True)
    assert recorded()[0][3] == [70, 30]


def test_half_a_percent_needs_a_giver_who_writes_percentages(take, refusal, recorded):
    rows = f"{HEAD}q,a,2026-03-05,40\nq,b,2026-03-05,0.5\n"
    assert "row 3" in refusal(rows, percent=True)
    take(f"{rows}q,b,2026-03-06,30\n", percent=True)
    assert recorded()[1][3] == [0.5, 99.5]


def test_a_column_of_fractions_among_percentages_stops_even_the_good_rows(cup, refusal):
    foreseal.question(cup, "r", opens="2026-03-01")
    rows = "forecaster,made,q,r\na,2026-03-05,40,0.3\nb,2026-03-05,60,0.9\n"
    assert "this column" in refusal(rows, across="questions", percent=True, rejects="bad.csv")


@pytest.mark.parametrize("cells", ["30,,", "30,0,0", "30,20,"])
@pytest.mark.parametrize("normalise", [False, True])
def test_a_forecast_half_filled_in_is_never_scaled(refusal, cells, normalise):
    rows = f"question,forecaster,made,Zoé,B,C\nm,a,2026-03-05,{cells}\n"
    said = refusal(rows, across="options", percent=True, normalise=normalise)
    assert "other options" in said
    assert "--normalise" not in said


def test_a_typed_forecast_with_options_left_out_is_not_scaled_either(cup):
    with pytest.raises(foreseal.Refused, match="other options"):
        foreseal.forecast(cup, "m", "a", {"B": 0.3}, made="2026-03-05", normalise=True)


def test_scaling_is_offered_for_a_slip_only(take, refusal):
    rows = "question,forecaster,made,Zoé,B,C\nm,a,2026-03-05,{}\n".format
    assert "--normalise" in refusal(rows("0.5,0.3,0.3"), across="options")
    assert "--normalise" not in refusal(rows("0.9,0.9,0.9"), across="options")
    done = take(rows("0.5,0.5,0.25"), across="options", normalise=True, dry_run=True)
    assert done.understood[0]["forecast"] == "Zoé 0.4, B 0.4, C 0.2"


@pytest.mark.parametrize("same_time", ["refuse", "last"])
def test_rows_that_an_unread_column_tells_apart_are_not_merged(take, refusal, recorded, same_time):
    rows = f"team,{HEAD}red,q,kim,2026-03-05,0.2\nblue,q,kim,2026-03-05,0.9\n"
    said = refusal(rows, same_time=same_time)
    assert "'team'" in said
    assert "--same-time" not in said
    take(rows, ignore=["team"], same_time="last")
    assert [row[3][0] for row in recorded()] == [90]


def test_an_unread_column_also_tells_a_new_row_from_a_recorded_one(take, refusal):
    take(rows := f"team,{HEAD}red,q,kim,2026-03-05,0.2\n")
    assert "'team'" in refusal(f"{rows}blue,q,kim,2026-03-05,0.9\n")


@pytest.mark.parametrize("same_time", ["refuse", "last"])
def test_no_row_wins_a_time_that_the_ledger_has_more_exactly(take, refusal, same_time):
    take(f"{HEAD}q,a,2026-03-05 10:00:05,0.9\n")
    rows = f"{HEAD}q,a,2026-03-05 10:00,0.9\nq,a,2026-03-05 10:00,0.2\n"
    said = refusal(rows, same_time=same_time)
    assert "row 3: the ledger has a more exact time" in said
    assert "--same-time" not in said


def test_one_option_for_all_is_not_offered_where_other_rows_name_theirs(cup, refusal):
    foreseal.question(cup, "s", opens="2026-03-01", options=["No", "Yes"])
    assert "--set option" in refusal(rows := f"{LONG}s,a,2026-03-05,,0.9\n")
    assert "--set" not in refusal(f"{rows}s,b,2026-03-05,No,0.9\n")


def test_two_spellings_with_different_forecasts_at_one_time_are_not_merged(refusal):
    rows = f"{HEAD}q,kim,2026-03-05,0.2\nq,Kim,2026-03-05,0.9\n"
    assert "two people" in refusal(rows, id_case="same", same_time="last")


def test_skipping_names_what_it_leaves_out_and_spares_a_reworded_question(cup, take, refusal):
    foreseal.question(cup, "snow", opens="2026-03-01", title="Will it snow in town by May?")
    rows = "forecaster,made,q,{}\na,2026-03-05,0.4,0.3\n".format
    wide = {"across": "questions", "skip_unknown": True}
    assert "--skip-unknown" not in refusal(rows("Will it snow in the town by May?"), **wide)
    assert take(rows("Shoe size"), **wide).skipped_questions == ("Shoe size",)


def test_a_dry_run_names_all_that_would_become_public(cup, run):
    heads = [f"Q{number}" for number in range(30)] + ["Age"]
    Path("f.csv").write_text(f"forecaster,{','.join(heads)}\na{',10' * 31}\n")
    how = "--across", "questions", "--set", "opens=2026-03-01", "--dry-run"
    assert "Q29, Age." in run("import", "questions", cup.path, "f.csv", *how).stdout
    Path("f.csv").write_text(f"rationale,{HEAD}Because,q,a,2026-03-05,0.5\n")
    assert "(1 rationale)" in run("import", "forecasts", cup.path, "f.csv", "--dry-run").stdout


@pytest.mark.parametrize(
    ("name", "cells"), [("Religion", "10,Quaker"), ("Age", "0.7,34"), ("Born", "70,1988")]
)
def test_a_column_of_words_or_of_other_numbers_becomes_no_question(refusal, name, cells):
    rows = f"forecaster,Q1,{name}\na,{cells}\n"
    said = refusal(rows, "questions", across="questions", set={"opens": "2026-03-01"})
    assert f"column {name!r}" in said


@pytest.mark.parametrize(("no", "yes"), [("FALSE", "TRUE"), ("0", "1"), ("N", "Y")])
def test_a_lone_number_is_never_the_chance_of_a_no(cup, take, refusal, no, yes):
    rows = f"{LONG}r,a,2026-03-05,{no},0.1\nr,a,2026-03-05,{yes},0.9\n"
    take(rows, "questions", set={"opens": "first"})
    assert foreseal.standing(cup, "r").options == (yes, no)
    foreseal.question(cup, "s", opens="2026-03-01", options=[no, yes])
    assert "either" in refusal(f"{HEAD}s,a,2026-03-05,0.9\n")
    with pytest.raises(foreseal.Refused, match="either"):
        foreseal.forecast(cup, "s", "a", 0.9, made="2026-03-05")


def test_ids_that_differ_in_leading_zeros_make_no_second_question(take, refusal):
    built = {"columns": {"question": "flu/{place}"}, "set": {"opens": "2026-03-01"}}
    take("place\n01\n", "questions", **built)
    assert "leading zeros" in refusal("place\n1\n", "questions", **built)
    assert take("place\n10\n", "questions", **built).added == 1


def test_a_withdrawal_defines_no_forecaster(take, refusal):
    head = f"withdrawn,{HEAD}"
    take(f"{head},q,adam,2026-03-05,0.5\nyes,q,adam,2026-03-06,\n")
    assert "did you mean 'adam'" in refusal(f"{head}yes,q,adan,2026-03-07,\n")
    rows = f"{head},q,bo,2026-03-05,much\nyes,q,bo,2026-03-06,\n"
    assert take(rows, rejects="bad.csv").new_forecasters == ()


def test_an_empty_list_of_options_means_the_usual_two(cup, take):
    take("question,opens,options\nr,2026-03-01,[]\n", "questions")
    assert foreseal.standing(cup, "r").options == ("Yes", "No")


def test_an_abbreviation_has_the_offset_of_its_day(cup, take):
    take("question,opens\nr,2012-06-01 12:00 MSK\n", "questions", zone="Europe/Moscow")
    assert foreseal.log(cup).rows()[-1]["opens"].startswith("2012-06-01T08:00")


def test_ut_is_universal_time_and_no_half_of_the_day(cup, take):
    take("question,opens\nr,2026-03-02 12:30 UT\n", "questions", zone="Asia/Tokyo")
    assert foreseal.log(cup).rows()[-1]["opens"].startswith("2026-03-02T12:30")


def test_an_ignored_last_column_excuses_no_row_that_was_cut(take, refusal):
    rows = "question,made,noor,piet,notes,more\nq,2026-03-05,0.8,0.35,x\n"
    wide = {"across": "forecasters", "ignore": ["notes", "more"]}
    assert "cut short" in refusal(f"{rows}q,2026-03-07,0.8,0.3", **wide)
    assert take(rows, **wide).added == 2


def test_a_1_among_a_givers_fractions_is_not_1_percent(take, recorded):
    rows = f"{HEAD}q,a,2026-03-05,40\nq,b,2026-03-05,0.7\nq,b,2026-03-06,1\n"
    take(rows, percent=True, rejects="bad.csv")
    assert [row[1] for row in recorded()] == ["a"]


def test_a_documents_title_is_not_that_of_its_questions(take):
    data = '{"title": "My export", "opens": "2026-03-01", "questions": [{"question": "r"}]}'
    assert take(data, "questions", name="f.json").understood[0]["title"] == ""


def test_one_cause_is_said_once_with_a_count(refusal):
    said = refusal(HEAD + "".join(f"q,f{n},2026-03-05,maybe {n}\n" for n in range(3000)))
    assert len(said.splitlines()) < 8
    assert "2,997 more like it" in said


def test_short_addresses_at_one_host_are_not_nearly_the_same(take):
    names = "jo@example.org", "mo@example.org", "harriet@example.org", "hariet@example.org"
    done = take(HEAD + "".join(f"q,{name},2026-03-05,0.5\n" for name in names), dry_run=True)
    assert [set(pair) for pair in done.similar] == [set(names[2:])]


def test_a_whole_number_is_an_id(cup, recorded):
    foreseal.forecast(cup, "q", 42, 0.5, made="2026-03-05")
    assert recorded()[0][1] == "42"


def test_a_mapping_files_percent_holds_on_the_command_line(cup, run, recorded):
    Path("m.toml").write_text("percent = true")
    Path("f.csv").write_text(f"{HEAD}q,a,2026-03-05,1\nq,a,2026-03-06,40\n")
    run("import", "forecasts", cup.path, "f.csv", "--mapping", "m.toml")
    assert recorded()[0][3] == [1, 99]


def test_an_address_in_a_later_column_of_a_form_is_not_the_forecaster(cup):
    Path("f.csv").write_text("Timestamp,Name,Referred by,q\n2026-03-05,Kim,b@example.org,0.7\n")
    mapping = ["google-forms", foreseal.Mapping(skip_unknown=True)]
    with pytest.raises(foreseal.Refused, match="--column forecaster="):
        foreseal.import_forecasts(cup, "f.csv", mapping=mapping)


def test_a_bad_cell_of_a_form_costs_no_other_question(take):
    rows = "forecaster,made,q,m [B],m [C]\na,2026-03-05,about 70,0.8,0.2\n"
    pattern = r"(?P<question>\w+)(?: \[(?P<option>.*)\])?"
    assert take(rows, across="questions", header_pattern=pattern, rejects="bad.csv").added == 1


def test_no_option_lets_a_live_forecast_be_rewritten_after_its_outcome(ledger, clock):
    foreseal.correct_rules(ledger, grace="30d", reason="Weekly files.")
    clock.to(10)
    Path("f.csv").write_text(f"{HEAD}q,a,2026-03-05,0.1\n")
    foreseal.import_forecasts(ledger, "f.csv")
    foreseal.resolve(ledger, "q", "Yes", known="now")
    Path("f.csv").write_text(f"{HEAD}q,a,2026-03-05,0.9\n")
    with pytest.raises(foreseal.Refused, match="outcome is known"):
        foreseal.import_forecasts(ledger, "f.csv", same_time="last")
