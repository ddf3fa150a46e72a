"""A clock that runs ahead: the question before a jump, and the way back."""

from datetime import timedelta

import pytest

import foreseal
from foreseal.schemas.frozen.changes import ResetClock
from foreseal.schemas.frozen.events import Correction
from support import by_name, day


@pytest.fixture(autouse=True)
def any_pause():
    """Here a pause is questioned, as it is for users."""


def effective(ledger):
    rows = foreseal.tables(ledger)["forecasts"].unique("event", maintain_order=True)
    return [(row["forecaster"], row["effective"], row["counts"]) for row in rows.to_dicts()]


def test_a_clock_jump_is_questioned_unless_the_ledger_leads_one_to_expect_it(ledger, clock):
    foreseal.question(ledger, "slow", opens="now", closes=day(200))
    clock.to(100)
    with pytest.raises(foreseal.Refused, match="unusual for this ledger"):
        foreseal.forecast(ledger, "q", "ada", 0.5)
    clock.to(210)
    foreseal.resolve(ledger, "slow", "Yes", known="now")
    clock.to(500)
    foreseal.seal(ledger, "as-long-again")
    clock.to(901)
    with pytest.raises(foreseal.Refused, match="--confirm-clock"):
        foreseal.seal(ledger, "later")
    assert foreseal.seal(foreseal.Ledger(ledger, clock=clock, confirm_clock=True), "later").new


@pytest.mark.parametrize("ahead", [timedelta(hours=2), timedelta(days=365)], ids=str)
def test_time_resumes_after_a_clock_ran_ahead(ledger, clock, ahead):
    ledger.confirm_clock = True
    clock.to(2)
    foreseal.forecast(ledger, "q", "ada", 0.5)
    clock.now = day(3) + ahead
    first = foreseal.forecast(ledger, "q", "ada", 0.4).first
    foreseal.answer(ledger, "q", "heron", "Yes, 80%.")
    foreseal.reading(ledger, "q", "heron", 0.8)
    wrong = foreseal.seal(ledger, "wrongly-dated")

    clock.to(3, 1)
    with pytest.raises(foreseal.Refused, match="foreseal correct clock"):
        foreseal.forecast(ledger, "q", "ada", 0.9)
    reset = foreseal.correct_clock(ledger, reason="The clock ran ahead").index
    assert foreseal.log(ledger).events[reset].event.change == ResetClock(first)
    assert not foreseal.correct_clock(ledger, reason="Again").changes_anything
    clock.now += timedelta(minutes=1)
    # The last would look like a repeat if the wrongly dated forecast still seemed the latest.
    later = [foreseal.forecast(ledger, "q", "ada", p) for p in (0.9, 0.4, 0.7)]
    assert [appended.added for appended in later] == [1, 1, 1]
    foreseal.exclude(ledger, import_of=later[0].first, reason="Found by its time")
    assert foreseal.standing(ledger, "q").day == "2026-03-03"

    clock.to(9)
    foreseal.resolve(ledger, "q", "Yes", known=day(8))
    assert effective(ledger)[:3] == [
        ("ada", day(2), True),
        ("ada", day(3, 1), True),
        ("heron", day(3, 1), True),
    ]
    assert [counts for *_, counts in effective(ledger)[3:]] == [False, True, True]
    assert by_name(foreseal.score(ledger))["ada"].final_half_brier == pytest.approx(0.09)
    checked = foreseal.verify(foreseal.seal(ledger, "final").folder, since=wrong.folder)
    assert checked and foreseal.verify(ledger)
    assert checked.claims.clock_resets == (reset,)
    assert any(f"Event {reset} set the log's time back" in s for s in checked.maintainers_word)


@pytest.mark.parametrize("reopened", [False, True])
def test_setting_the_clock_back_gets_no_forecast_in_before_an_outcome(ledger, clock, reopened):
    clock.to(9)
    foreseal.forecast(ledger, "q", "late", 1)
    foreseal.resolve(ledger, "q", "Yes", known=day(8))
    if reopened:
        foreseal.reopen(ledger, "q", reason="To slip one in")
    clock.to(2)
    foreseal.correct_clock(ledger, reason="Untrue")
    foreseal.forecast(ledger, "q", "later", 1, late=True)
    clock.to(10)
    foreseal.resolve(ledger, "q", "Yes", known=day(8))
    assert effective(ledger) == [("late", day(9), False), ("later", day(8), False)]


def test_a_clock_correction_must_name_exactly_the_events_dated_after_it(ledger, clock):
    clock.to(5)
    foreseal.forecast(ledger, "q", "ada", 0.5)
    clock.to(2)
    with ledger.writing(behind="resume") as draft:
        draft.add([Correction(draft.recorded, ResetClock(draft.first - 1), "Leaves one out")])
    (problem,) = foreseal.verify(ledger).problems
    assert "is not the first that is dated after this" in problem.cause


def test_erasure_and_recovery_do_not_wait_for_the_clock(ledger, clock):
    clock.to(30)
    foreseal.forecast(ledger, "q", "ada", 0.5, rationale="Private")
    clock.to(2)
    assert foreseal.erase(ledger, forecaster="ada", reason="Asked").texts == 1
    assert foreseal.rotate_key(ledger, recovery_key=ledger.keyring.recovery_file).new
    assert foreseal.correct_clock(ledger, reason="The clock ran ahead").index
    assert foreseal.verify(ledger)


def test_a_forecast_that_was_in_time_stays_so_and_one_after_the_close_stays_late(ledger, clock):
    foreseal.question(ledger, "r", opens="now", closes=day(5))
    clock.to(9)
    foreseal.forecast(ledger, "q", "ada", 0.9)
    late = foreseal.forecast(ledger, "r", "ada", 0.9).first
    foreseal.resolve(ledger, "q", "Yes", known="now")
    clock.to(3)
    notices = " ".join(foreseal.correct_clock(ledger, reason="It ran ahead").notices)
    assert f"do not count: event {late}." in notices and "Known in the future: q" in notices
    clock.to(3, 1)
    foreseal.correct_resolution(ledger, "q", known="now", reason="By the right clock")
    assert [(time.day, counts) for _, time, counts in effective(ledger)] == [(3, True), (9, False)]


@pytest.mark.parametrize("number", [-20_000, 3])
def test_a_clock_that_seems_to_be_behind_is_questioned(ledger, clock, number):
    for later in range(2, 12):
        clock.to(later)
        foreseal.forecast(ledger, "q", "ada", 0.5)
    clock.to(number, 12)
    with pytest.raises(foreseal.Refused, match="this clock that is wrong"):
        foreseal.correct_clock(ledger, reason="Mistaken")


def test_a_witness_shows_a_clock_correction_to_be_false(ledger, clock):
    clock.to(9)
    sealed, witness = foreseal.seal(ledger, "s"), foreseal.witness_key("example.org/ben")
    foreseal.cosign(sealed.folder, key=sealed.key, clock=clock)
    foreseal.attest(ledger, sealed.folder)
    clock.to(3)
    with pytest.raises(foreseal.Refused, match="outside evidence"):
        foreseal.correct_clock(ledger, reason="Untrue")
    ledger.confirm_clock = True
    foreseal.correct_clock(ledger, reason="Untrue")
    assert foreseal.verify(ledger)
    assert "had passed" in str(*foreseal.verify(ledger, witnesses=[witness]).problems)

    # Without the witness, a later receipt proves nothing against the earlier snapshot.
    held = foreseal.receipt(ledger, foreseal.forecast(ledger, "q", "ada", 0.5).first)
    with pytest.raises(foreseal.Invalid, match="or its clock has been corrected"):
        foreseal.check_receipt(held, key=sealed.key, against=sealed.folder)


def test_a_clock_far_ahead_needs_confirming(ledger, clock):
    clock.now += timedelta(days=401)
    with pytest.raises(foreseal.Refused, match="--confirm-clock"):
        foreseal.forecast(ledger, "q", "A", 0.5)
    confirmed = foreseal.Ledger(ledger, clock=clock, confirm_clock=True)
    assert foreseal.forecast(confirmed, "q", "A", 0.5).added
