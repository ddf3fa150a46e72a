import pytest

import foreseal
from support import day

SAID = "Yes, at 70%, and the ferry sails at 60%."


def test_the_answer_with_no_round_is_found_under_the_boards_name_for_that(ledger):
    for round in (None, "week-1"):
        foreseal.answer(ledger, "q", "wren", SAID, round=round)
    foreseal.reading(ledger, "q", "wren", 0.7, round="(none)")
    found = foreseal.transcripts(ledger).answers
    assert [(each.round, len(each.calls)) for each in found] == [(None, 1), ("week-1", 0)]


@pytest.mark.parametrize("call", [["60%"], ["--winner", "Yes"]])
@pytest.mark.parametrize("on", ["q", "ferry"])
def test_a_reading_says_when_its_call_came_too_late_to_count(ledger, clock, run, on, call):
    foreseal.question(ledger, "ferry", opens=day(1), closes=day(2))
    clock.to(3)
    foreseal.answer(ledger, "q", "wren", SAID)
    said = run("reading", ledger.path, "q", "wren", *call, "--on", on).stdout
    assert ("Kept, but not counted: 1 after the close." in said) == (on == "ferry")
    shown = " ".join(run("answers", ledger.path).stdout.split())
    assert ("Not scored, as the answer came after" in shown) == (on == "ferry")
