"""Every correction says who or what changed, from what, to what: on the site and in a terminal."""

from pathlib import Path

import foreseal
from foreseal.report.words.events import describe_logged, log_lines
from foreseal.schemas.frozen.changes import AmendForecaster
from foreseal.schemas.frozen.events import Correction
from foreseal.schemas.frozen.judging import Call, Marks, ReplaceRating, ReplaceReading
from support import day

LONG = "Will the returning officer declare the result of the count before {}?"


def logged(ledger):
    return " ".join(" ".join(log_lines(foreseal.log(ledger, type="correction"))).split())


def test_an_exclusion_names_whose_forecast_and_both_pages_link_to_it(worked, publish, read):
    at = foreseal.log(worked, type="forecast", forecaster="C").events[0].index
    foreseal.exclude(worked, event=at, reason="A slip")
    publish(worked)
    assert f"event {at}: 1 forecast by C on q" in read("site/record.html").text
    assert f"event {at}: 1 forecast by C on q. Reason: A slip" in logged(worked)
    for path in ("site/questions/q.html", next(Path().glob("site/forecasters/c_*"))):
        assert any("record.html#event-" in link for link in read(path).links)


def test_each_value_is_given_whole_before_and_after(worked, publish, read):
    foreseal.seal(worked, "first")
    for time in ("noon", "midnight"):
        foreseal.correct_question(worked, "q", title=LONG.format(time), reason="Wording")
    foreseal.correct_question(worked, "q", weight=3, criteria="By the clerk", reason="Vague")
    foreseal.correct_resolution(worked, "q", source="The clerk", reason="A source")
    foreseal.respell_option(worked, "q", "Yes", to="Aye", reason="Custom")
    foreseal.add_option(worked, "q", "Tie", out_of="No", reason="Possible")
    foreseal.correct_rules(worked, min_questions=2, reason="Fairer")
    foreseal.merge(worked, "C", into="A", reason="One person")
    publish(worked)
    causes = " ".join(map(describe_logged, foreseal.rescore(worked, "first").causes))
    for said in (read("site/record.html").text, logged(worked), causes):
        for words in (
            f"title from “{LONG.format('noon')}” to “{LONG.format('midnight')}”",
            "weight from 1 to 3",
            "criteria from none to “By the clerk”",
            "source from none to “The clerk”",
            "option from Yes to Aye",
            "add the option Tie to q, out of No",
            "options from Aye | No to Aye | No | Tie",
            "min questions from 1 to 2",
            "scored as from C to A",
        ):
            assert words.lower() in said.lower()
        assert "zone" not in said.lower()


def test_a_rating_and_a_reading_give_the_earlier_one(ledger, add_answers):
    add_answers(ledger, {"m1": "Yes, at 80%."})
    with ledger.writing() as draft:
        about = next(iter(draft.state.judging.answers)), "q", "m1"
        rating = ReplaceRating(*about, "strict", Marks(10, 60, 30))
        reading = ReplaceReading(*about, Call(refusal=True))
        draft.add([Correction(draft.recorded, change, "A slip") for change in (rating, reading)])
    assert "m1 on q: specificity from 90 to 10. Reason" in logged(ledger)
    assert "call from 0.8 0.2, read by the organiser to refusal" in logged(ledger)


def test_a_forecasters_earlier_family_is_given(ledger):
    foreseal.forecaster(ledger, "m1", family="acme")
    with ledger.writing() as draft:
        change = AmendForecaster("m1", family="apex", unranked=True)
        draft.add([Correction(draft.recorded, change, "Staff")])
    assert "amend m1: family from acme to apex; ranked from yes to no" in logged(ledger)


def test_the_outcome_after_a_reopening_is_there_with_its_moves(worked, publish, read):
    foreseal.reopen(worked, "q", reason="A recount")
    foreseal.resolve(worked, "q", "No", known=day(8))
    publish(worked)
    page = read("site/record.html")
    assert "Outcome from Yes to none" in page.text and "Outcome from none to No" in page.text
    assert page.rows[1][:2] == ["B", "– → 1"]
    assert "Corrections1" in read("site/index.html").text


def test_erasures_have_reasons_and_rotations_have_keys(ledger, publish, read):
    foreseal.forecaster(ledger, "ann", name="Ann Lee")
    foreseal.erase(ledger, forecaster="ann", reason="She asked")
    old = foreseal.public_key(ledger)
    foreseal.rotate_key(ledger)
    publish(ledger)
    text = read("site/record.html").text
    assert "1 text erased" in text and "She asked" in text and "Ann Lee" not in text
    assert f"from {old} to {foreseal.public_key(ledger)}" in text


def test_who_moved_has_no_row_without_a_visible_move(worked, publish, read):
    foreseal.correct_question(worked, "q", weight="1.000001", reason="A hair")
    publish(worked)
    page = read("site/record.html")
    assert page.rows == [] and "For 3 forecasters, only other figures or later" in page.text


def test_corrections_are_told_with_names(worked, publish, read, run):
    for id in "AB":
        foreseal.forecaster(worked, id, name="Ann")
    foreseal.forecaster(worked, "C", name="Cy")
    foreseal.seal(worked, "first")
    foreseal.exclude(worked, forecaster="C", reason="A test account")
    foreseal.merge(worked, "B", into="A", reason="One person")
    publish(worked)
    text = read("site/record.html").text
    assert "Merge Ann (B) into Ann " in text and "from Ann (B) to Ann " in text
    assert "Exclude forecaster Cy" in text
    assert "exclude forecaster Cy" in run("rescore", "cup.ledger", "first").stdout
