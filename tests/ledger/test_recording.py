from pathlib import Path

import pytest

import foreseal
from support import by_name, day


def size(ledger):
    return foreseal.load(ledger).state.size


def test_a_forecast_cannot_be_backdated_by_default(ledger, clock):
    clock.to(5)
    with pytest.raises(foreseal.Refused) as refusal:
        foreseal.forecast(ledger, "q", "A", 0.9, made=day(1))
    assert all(way in str(refusal.value) for way in ("--late", "--grace", "--archive"))
    assert size(ledger) == 2

    assert foreseal.forecast(ledger, "q", "A", 0.9, made=day(1), late=True).late == 1
    assert not foreseal.standing(ledger, "q", day="2026-03-04").forecasts
    assert foreseal.standing(ledger, "q", day="2026-03-05").forecasts


def test_a_seal_closes_the_past_of_the_questions_that_it_holds(ledger, clock):
    foreseal.correct_rules(ledger, grace="7d", reason="weekly form")
    clock.to(4)
    foreseal.seal(ledger, "s")
    clock.to(6)
    foreseal.question(ledger, "new", opens=day(1))
    assert foreseal.forecast(ledger, "new", "A", 0.9, made=day(1)).late == 0
    assert foreseal.forecast(ledger, "q", "A", 0.9, made=day(1), late=True).late == 1
    assert [d.forecast is not None for d in foreseal.explain(ledger, "q", "A").days].index(
        True
    ) == 3


def test_repeating_any_command_adds_nothing(ledger, clock):
    def everything():
        foreseal.question(ledger, "r", opens=day(1), title="Invented?")
        foreseal.forecaster(ledger, "bot", kind="model", name="A Bot")
        foreseal.forecast(ledger, "q", "A", 0.9, made=day(2))
        foreseal.forecast(ledger, "q", "bot", 0.8)
        foreseal.withdraw(ledger, "r", "A")
        foreseal.resolve(ledger, "r", "No", known=day(2))
        foreseal.correct_question(ledger, "q", weight=2, reason="invented")
        foreseal.merge(ledger, "bot", into="A", reason="invented")
        foreseal.exclude(ledger, forecaster="bot", reason="invented")
        return foreseal.seal(ledger, "s").sha256, size(ledger)

    clock.to(2, 1)
    assert everything() == everything()


def test_going_back_to_an_earlier_forecast_is_an_update(ledger, clock):
    clock.to(1, 5)
    for made in (day(1), None):
        added = [foreseal.forecast(ledger, "q", "A", p, made=made).added for p in (0.9, 0.2, 0.9)]
        assert added[1:] == [1, 1]
        assert foreseal.standing(ledger, "q").forecasts[0].probabilities == (0.9, 0.1)


def test_a_forecast_just_before_resolving_now_counts():
    ledger = foreseal.init("now.ledger", origin="example.org/now")
    foreseal.question(ledger, "q", opens="now")
    foreseal.forecast(ledger, "q", "A", 0.9)
    foreseal.resolve(ledger, "q", "Yes", known="now")
    assert by_name(foreseal.score(ledger))["A"].mean_brier == 0.02


def test_resolve_says_how_many_forecasts_its_time_leaves_out(worked, run):
    foreseal.reopen(worked, "q", reason="invented")
    said = run(
        "resolve", worked.path, "q", "yes", "--known", "2026-03-04", "--confirm-clock"
    ).stdout
    assert "leaves out 3 forecasts" in said


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"probabilities": 70}, "--percent"),
        ({"probabilities": [0.7, 0.7]}, "add up to 1.4, not 1; mend them$"),
        ({"probabilities": "nan"}, "not a number"),
        ({"probabilities": {"Yse": 1}}, "no option 'Yse'"),
        ({"question": "qq"}, "no question 'qq'"),
        ({"forecaster": "(Crowd)"}, "boards use"),
        ({"forecaster": " "}, "1 to 200 characters"),
        ({"forecaster": "a\x1b[2J"}, "control character"),
        ({"made": "2031-01-01"}, "in the future"),
        ({"made": "03/01/2026"}, "more than one date"),
        ({"made": "1850-01-01"}, "outside the years"),
    ],
)
def test_a_bad_forecast_is_refused_with_its_cause(ledger, arguments, cause):
    with pytest.raises(foreseal.Refused, match=cause):
        foreseal.forecast(
            ledger, **{"question": "q", "forecaster": "A", "probabilities": 0.5, **arguments}
        )
    assert size(ledger) == 2


def test_a_sum_within_half_a_point_per_option_is_scaled(ledger):
    foreseal.question(ledger, "three", opens=day(1), options=list("abc"))
    foreseal.forecast(ledger, "three", "A", [0.33] * 3)
    assert foreseal.standing(ledger, "three").crowd == pytest.approx([1 / 3] * 3)
    assert foreseal.log(ledger, last=1).events[0].event.ppb == (330_000_000,) * 3


def test_an_archive_takes_no_forecast_without_a_time(ledger):
    foreseal.correct_rules(ledger, archive=True, reason="invented")
    with pytest.raises(foreseal.Refused, match="without a time"):
        foreseal.forecast(ledger, "q", "A", 0.5)


@pytest.mark.parametrize(
    ("typed", "cause"), [("2026-03-29 02:30", "did not happen"), ("2025-10-26T02:30", "twice")]
)
def test_a_time_that_a_clock_change_skips_or_repeats_is_not_guessed(typed, cause):
    ledger = foreseal.init("z.ledger", origin="example.org/z", zone="Europe/Paris")
    with pytest.raises(foreseal.Refused, match=cause):
        foreseal.question(ledger, "q", opens=typed)
    assert foreseal.question(ledger, "q", opens=f"{typed}+02:00").added


def test_the_same_numbers_are_recorded_again_later_or_with_a_reason(ledger, clock):
    assert [foreseal.forecast(ledger, "q", "A", 0.9).added for _ in range(2)] == [1, 0]
    with_reason = [foreseal.forecast(ledger, "q", "A", 0.9, rationale="So.") for _ in range(2)]
    assert [appended.added for appended in with_reason] == [1, 0]
    with pytest.raises(foreseal.Refused, match="only in letter case"):
        foreseal.forecaster(ledger, "a")
    clock.to(2)
    assert foreseal.forecast(ledger, "q", "A", 0.9).added


def test_a_merged_account_can_return_to_its_own_earlier_numbers(ledger):
    foreseal.forecast(ledger, "q", "A", 0.9)
    foreseal.forecast(ledger, "q", "B", 0.2)
    foreseal.merge(ledger, "B", into="A", reason="one person")
    assert foreseal.forecast(ledger, "q", "A", 0.9).added


def test_an_address_whose_alias_was_not_restored_does_not_enter_twice(ledger, clock):
    export = Path("form.csv")
    export.write_text("question,forecaster,made,probability\nq,kim@example.org,2026-03-01,0.7\n")
    foreseal.import_forecasts(ledger, export)
    foreseal.forecast(ledger, "q", "kim@example.org", 0.8)
    foreseal.restore("again.ledger", source=foreseal.seal(ledger, "s").folder)
    ledger = foreseal.Ledger("again.ledger", clock=clock)
    export.write_text(export.read_text() + "q,lee@example.org,2026-03-01,0.2\n")
    with pytest.raises(foreseal.Refused, match="row 2: this address repeats the") as refusal:
        foreseal.import_forecasts(ledger, export)
    assert len(refusal.value.problems) == 1
    foreseal.forecaster(ledger, "kim@example.org")
    assert foreseal.import_forecasts(ledger, export).added == 2
