"""Admission by itself, on events that intake would never make."""

import copy
import random

import pytest
from msgspec import structs

import foreseal
from foreseal.ledger.admission.admit import admit, blank_state
from foreseal.schemas.entries import Entries
from foreseal.schemas.frozen import changes
from foreseal.schemas.frozen.events import (
    Correction,
    Forecast,
    Forecaster,
    Question,
    Resolution,
    Seal,
    Withdrawal,
)
from support.tournaments import random_tournament

OPENS, NOW, LATER = (f"2026-03-{n:02}T00:00:00.000000Z" for n in (1, 20, 21))
HALF = (500_000_000, 500_000_000)


def corrected(change):
    return Correction(NOW, change, "invented")


@pytest.mark.parametrize(
    ("event", "cause"),
    [
        (Forecast(NOW, "q", "A", LATER, HALF), "later than the time of recording"),
        (Withdrawal(NOW, "q", "A", LATER), "later than the time of recording"),
        (Forecast(OPENS, "q", "A", OPENS, HALF), "earlier than that of an event before"),
        (Forecast(NOW, "nope", "A", NOW, HALF), "no question 'nope'"),
        (Forecast(NOW, "q", "nobody", NOW, HALF), "no forecaster 'nobody'"),
        (Forecast(NOW, "q", "A", NOW, (1_200_000_000, -200_000_000)), "outside 0 to 1"),
        (Forecast(NOW, "q", "A", NOW, (10**30, 0)), "outside 0 to 1"),
        (Forecast(NOW, "q", "A", NOW, (0, 0)), "more than 0"),
        (Forecast(NOW, "q", "A", NOW, ()), "0 probabilities for 2 options"),
        (Forecast(NOW, "q", "A", NOW, (1, 1, 1)), "3 probabilities for 2 options"),
        (Forecast(NOW, "q", "A", "2026-02-30T00:00:00.000000Z", HALF), "made is not a time"),
        (Forecast(NOW, "q", "A", "1899-12-31T00:00:00.000000Z", HALF), "made is not a time"),
        (Forecast("2026-03-20T00:00:00Z", "q", "A", OPENS, HALF), "recorded is not a time"),
        (Forecaster(NOW, "A", "person"), "already defined"),
        (Question(NOW, "q", OPENS, ("a", "b")), "already defined"),
        (Question(NOW, "r", OPENS, ("a",)), "two or more options"),
        (Question(NOW, "r", OPENS, ("a", "a")), "same name"),
        (Question(NOW, "r", OPENS, closes=OPENS), "closes must be later"),
        (Question(NOW, "r", OPENS, weight="0"), "above 0"),
        (Resolution(NOW, "q", "No", NOW), "already resolved"),
        (corrected(changes.ReplaceResolution("q", "Maybe", NOW)), "no option 'Maybe'"),
        (corrected(changes.ReplaceResolution("q", "No", LATER)), "later than the time of"),
        (corrected(changes.ReplaceResolution("q", "No", OPENS)), "must be later than opens"),
        (corrected(changes.AmendQuestion("q", opens=NOW)), "must be later than opens"),
        (corrected(changes.AmendQuestion("q", closes=OPENS)), "closes must be later"),
        (corrected(changes.AmendQuestion("q", weight="0")), "above 0"),
        (corrected(changes.AddOption("q", "Yes")), "same name"),
        (corrected(changes.Exclude(3, 99)), "not earlier events"),
        (corrected(changes.Merge("A", "A")), "into itself"),
        (corrected(changes.Unmerge("A")), "not merged"),
    ],
)
def test_admission_refuses(worked, event, cause):
    state = foreseal.load(worked).state
    index = state.size
    assert cause in admit(state, [event]).faults[index]


def test_an_entry_cannot_use_what_is_defined_after_it_in_the_same_run(worked):
    state = foreseal.load(worked).state
    first = state.size
    run = [
        Forecast(NOW, "r", "A", NOW, HALF),
        Question(NOW, "r", OPENS, ("a", "b")),
        Forecast(NOW, "r", "D", NOW, HALF),
        Forecaster(NOW, "D", "person"),
        Forecast(NOW, "r", "D", NOW, (1, 1, 1)),
        Forecast(NOW, "r", "D", NOW, HALF),
        corrected(changes.AddOption("r", "c")),
        Forecast(NOW, "r", "D", NOW, (1, 1, 1)),
        Forecast(NOW, "r", "D", NOW, HALF),
    ]
    assert sorted(index - first for index in admit(state, run).faults) == [0, 2, 4, 8]


def test_a_new_scoring_method_must_be_adopted_before_it_seals(worked):
    state = foreseal.load(worked).state
    first, second = Seal(NOW, "one", "0" * 64, 1), Seal(NOW, "two", "0" * 64, 2)
    assert admit(copy.deepcopy(state), [first, second]).faults
    assert not admit(state, [first, corrected(changes.AdoptMethod(2)), second]).faults


@pytest.mark.parametrize("seed", range(8))
def test_an_append_uses_the_state_that_a_full_replay_reaches(seed):
    kept_open = random_tournament(seed)
    replayed = foreseal.load(kept_open).state
    for ledger in (kept_open, foreseal.Ledger(kept_open.path, clock=kept_open.clock)):
        with ledger.writing(dry_run=True) as draft:
            assert draft.state == replayed


@pytest.mark.parametrize("seed", range(4))
def test_it_does_not_matter_how_a_log_is_cut_into_runs(seed):
    history, dice = foreseal.load(random_tournament(seed, reveal="seal")), random.Random(seed)
    events = [logged.event for logged in foreseal.log(history).events]
    state, parts = blank_state(events[0]), []
    while state.size < len(events):
        admitted = admit(state, events[state.size :][: dice.choice([1, 2, 9])])
        assert not admitted.faults
        parts.append(admitted.entries)
    assert state == history.state
    cut, whole = (structs.astuple(entries) for entries in (Entries.join(parts), history.entries))
    assert [column.tolist() for column in cut] == [column.tolist() for column in whole]


def test_a_draft_with_one_bad_event_appends_nothing(worked):
    before = worked.path.read_bytes()
    with pytest.raises(foreseal.Refused, match="no question"), worked.writing() as draft:
        draft.add([Forecaster(draft.recorded, "D", "person")])
        draft.add([Withdrawal(draft.recorded, "nope", "D", draft.recorded)])
    assert worked.path.read_bytes() == before
    assert foreseal.forecaster(worked, "D").added == 1


@pytest.mark.parametrize("field", [{"id": "x" * 201}, {"title": "x" * 70_000}, {"weight": "1.0"}])
def test_nothing_is_signed_that_the_decoder_would_refuse(ledger, field):
    with pytest.raises(foreseal.Refused), ledger.writing() as draft:
        draft.add([structs.replace(Question(draft.recorded, "r", OPENS), **field)])
    assert foreseal.verify(ledger)


def test_a_chain_of_merges_is_kept_short(worked):
    state = foreseal.load(worked).state
    people = [Forecaster(NOW, f"p{n}", "person") for n in range(101)]
    chain = [corrected(changes.Merge(f"p{n}", f"p{n + 1}")) for n in range(100)]
    faults = admit(state, [*people, *chain]).faults
    assert faults == {state.size - 1: "at most 100 accounts can be merged as one"}
    assert not admit(state, [corrected(changes.Unmerge("p0")), chain[-1]]).faults
