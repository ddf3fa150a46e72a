"""Admission of numbers and dates, on events that intake would never make."""

import copy
import random

import numpy as np
import pytest
from msgspec import structs

import foreseal
from foreseal.ledger.admission.admit import admit, blank_state
from foreseal.schemas.entries import Entries, fingerprints
from foreseal.schemas.frozen import changes
from foreseal.schemas.frozen.events import Correction, Forecast, Question, Resolution, Withdrawal
from foreseal.schemas.frozen.quantities import Quantity
from support.number_tournaments import random_numbers

OPENS, NOW = (f"2026-03-{n:02}T00:00:00.000000Z" for n in (1, 20))
HALF = (500_000_000, 500_000_000)
LEVELS = (100_000_000, 500_000_000, 900_000_000)


def said(question, quantiles=(), decimals=None, ppb=()):
    return Forecast(NOW, question, "A", NOW, ppb, quantiles=quantiles, decimals=decimals)


def asked(id="new", type="number", options=0, ordered=None, **quantity):
    names, ordered = tuple(map(str, range(options))), bool(options) if ordered is None else ordered
    return Question(NOW, id, OPENS, names, ordered=ordered, quantity=Quantity(type, **quantity))


def resolved(question, outcome):
    return Resolution(NOW, question, outcome, NOW)


QUESTIONS = [
    asked("n", levels=LEVELS),
    asked("log", levels=LEVELS, scale="log"),
    asked("date", "date", levels=LEVELS),
    asked("bins", options=2, edges=("0", "1"), range=("0", None)),
    Question(NOW, "words", OPENS),
]
GOOD = [
    said("n", (-(10**15), 0, 10**15)),
    said("n", (0, 0, 0)),
    said("n", (1, 2, 3), 60),
    said("log", (0, 0, 5), 1),
    said("date", (-25_567, 0, 376_199)),
    said("bins", ppb=HALF),
    said("q", ppb=HALF),
    Withdrawal(NOW, "n", "A", NOW),
]
SPELLINGS = ["1.0", "01", "-0", "+1", "1e3", ".5", "1.", "1,5", "nan", "inf", "1\n", "\u0661"]
DATES = ["2030-02-30", "2030-1-1", "2030-01-01T00:00:00", "2030-01-01T24:00:00", "2030-01-01T01:00"]
BAD = [
    (said("n", (3, 2, 4)), "lower than the one before"),
    (said("n", (1, 2)), "2 quantiles for 3 levels"),
    (said("n", (1, 2, 3, 4)), "4 quantiles for 3 levels"),
    (said("n"), "0 quantiles for 3 levels"),
    (said("n", decimals=2), "0 quantiles for 3 levels"),
    (said("n", ppb=(1, 2, 3)), "takes quantiles"),
    (said("n", (1, 2, 3), ppb=(1, 2, 3)), "takes quantiles"),
    (said("n", (1, 2, 10**15 + 1)), "outside -10¹⁵"),
    (said("n", (1, 2, 10**15 + 1), 9), "outside -10¹⁵"),
    (said("n", (1, 2, 10**400)), "outside -10¹⁵"),
    (said("n", (-(2**63), 2, 3)), "a quantile is"),
    (said("n", (-(10**30), 2, 3)), "a quantile is"),
    (said("log", (-1, 2, 3), 60), "log scale"),
    (said("date", (1, 2, 376_200)), "years 1900 to 2999"),
    (said("q", HALF), "takes no quantiles"),
    (said("q", HALF, ppb=HALF), "takes no quantiles"),
    (said("q", decimals=1, ppb=HALF), "takes no quantiles"),
    (said("bins", HALF), "takes no quantiles"),
    (said("words", (1,)), "takes no quantiles"),
    (said("words"), "more than 0"),
    (said("q", ppb=(10**30, 0)), "outside 0 to 1"),
    (said("q", ppb=(2**32, 1)), "outside 0 to 1"),
    (said("q", ppb=(-1, 5)), "outside 0 to 1"),
    (said("nope", (1, 2, 3)), "no question"),
    (asked(), "levels or edges"),
    (asked(levels=LEVELS, edges=("0", "1")), "levels or edges"),
    (asked(levels=LEVELS, options=3), "no options"),
    (asked(levels=(*LEVELS[:2], 800_000_000)), "symmetric"),
    (asked(levels=LEVELS[::2]), "include 0.5"),
    (asked(levels=LEVELS[::-1]), "must rise"),
    (asked(levels=LEVELS[1:2] * 3), "must rise"),
    (asked(levels=(0, 500_000_000, 10**9)), "must rise"),
    (asked(levels=LEVELS, range=("1", "1")), "then a higher"),
    (asked(levels=LEVELS, range=("1", None)), "then a higher"),
    (asked(levels=LEVELS, range=("1000000", "1000001"), scale="log"), "too narrow"),
    (asked(levels=LEVELS, range=(None, None)), "needs a bound"),
    (asked(levels=LEVELS, range=("-1", "1"), scale="log"), "log scale"),
    (asked(type="date", levels=LEVELS, scale="log"), "log scale"),
    (asked(options=3, edges=("0", "1"), scale="log"), "log scale"),
    (asked(options=2, edges=("0",)), "two or more edges"),
    (asked(options=3, edges=("1", "1")), "above the one before"),
    (asked(options=3, edges=("0", "1.0")), "not spelt"),
    (asked(options=3, edges=("0", "2"), range=("1", None)), "inside the range"),
    (asked(options=2, edges=("0", "1")), "an option for each bin"),
    (asked(options=3, ordered=False, edges=("0", "1")), "is ordered"),
    *((resolved("n", value), "not spelt") for value in [*SPELLINGS, "below", "2030-01-01"]),
    *((resolved("date", value), "not spelt") for value in [*DATES, "5"]),
    (resolved("n", "1000000000000001"), "outside"),
    (resolved("log", "-0.5"), "log scale"),
    (resolved("date", "1899-12-31"), "years 1900"),
    (resolved("bins", "-1"), "closed end"),
    (resolved("bins", "below"), "closed end"),
    (Correction(NOW, changes.AddOption("bins", "x"), "invented"), "gain no option"),
    (Correction(NOW, changes.AddOption("n", "x"), "invented"), "gain no option"),
]


@pytest.fixture
def state(worked):
    state = foreseal.load(worked).state
    assert not admit(state, QUESTIONS).faults
    return state


def test_each_fault_is_found_alone_or_beside_other_events(state):
    for event, cause in BAD:
        for before, after in ([], []), (GOOD, []), ([], GOOD), (GOOD[5:], GOOD[5:]):
            faults = admit(copy.deepcopy(state), [*before, event, *after]).faults
            assert list(faults) == [state.size + len(before)], event
        # A run with no quantiles takes a quicker way, which may give another of the causes.
        assert cause in admit(copy.deepcopy(state), [event, *GOOD]).faults[state.size], event


@pytest.mark.parametrize("seed", range(4))
def test_verdicts_do_not_depend_on_the_cut(state, seed):
    dice, first = random.Random(seed), state.size
    events = [*BAD, *((event, None) for event in GOOD * 9)]
    dice.shuffle(events)
    faults = {}
    while rest := events[state.size - first :]:
        faults |= admit(state, [event for event, _ in rest[: dice.choice([1, 2, 9, 99])]]).faults
    assert faults.keys() == {first + at for at, (_, cause) in enumerate(events) if cause}


@pytest.mark.parametrize("seed", range(3))
def test_a_log_cut_into_runs_gives_the_same_entries_and_digests(seed):
    ledger, dice = random_numbers(seed), random.Random(seed)
    history = foreseal.load(ledger)
    events = [logged.event for logged in foreseal.log(history).events]
    state, parts = blank_state(events[0]), []
    while state.size < len(events):
        parts.append(admit(state, events[state.size :][: dice.choice([1, 2, 9])]).entries)
    with foreseal.Ledger(ledger.path, clock=ledger.clock).writing(dry_run=True) as draft:
        assert state == history.state == draft.state
    whole = history.entries
    for cut, column in zip(*map(structs.astuple, (Entries.join(parts), whole)), strict=True):
        assert cut.tolist() == column.tolist()
    digests = np.concatenate([fingerprints(part.offsets, part.cells) for part in parts])
    assert digests.tolist() == fingerprints(whole.offsets, whole.cells).tolist()


def test_repeats_are_known_with_quantiles_beside_probabilities(ledger, clock):
    foreseal.question(ledger, "n", opens="now", type="number")
    rows = [[0, 0, 0], [-1, 0, 0], [-2, 0, 0], [0.1, 0.2, 1 / 3], [1, 2, 3e9], [1, 2, 4e9]]
    for hour, values in enumerate(rows, 1):
        clock.to(1, hour)
        for added in (1, 0):
            assert foreseal.forecast(ledger, "n", "A", values, made=clock.now).added == added
            assert foreseal.forecast(ledger, "q", "A", hour / 10, made=clock.now).added == added
    foreseal.forecast(ledger, "n", "zero", rows[0])
    clock.to(2)
    assert foreseal.withdraw(ledger, "n", "zero").added == 1


def test_twelve_digits_are_kept_at_any_magnitude(ledger):
    foreseal.question(ledger, "n", opens="now", type="number")
    for power in range(-48, 15, 4):
        values = [float(f"{v}e{power}") for v in (-9.99999999999, 1.23456789012, 9.87654321098)]
        foreseal.forecast(ledger, "n", f"{power:+03}", values)
        assert foreseal.load(ledger).entries.cells[-3:].tolist() == pytest.approx(values, 1e-15, 0)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("nan 1 2", "is not a number"),
        ("1 2 1e400", "is not a number"),
        ("1,234 2000 3000", "reads two ways"),
        ("1 2 1000000000000001", "outside -10¹⁵ to 10¹⁵"),
        ("-1 -2 -3", "lower than the one before"),
        ("0.1=1 0.5=2", "each level"),
    ],
)
def test_typed_values_that_cannot_be_taken_record_nothing(run, words, cause):
    run("init", "l", "--origin", "example.org/typed")
    run("question", "l", "n", "--opens", "now", "--type", "number")
    assert cause in run("forecast", "l", "n", "A", *words.split(), status=1).output
    assert foreseal.load("l").state.size == 2
    run("forecast", "l", "n", "A", "-3", "-1.5e-1", ".5")
    run("resolve", "l", "n", "-2", "--known", "now")
    assert foreseal.standing("l", "n").forecasts[0].quantiles == (-3, -0.15, 0.5)


@pytest.mark.parametrize("call", [{"winner": "0.5"}, {"probabilities": 0.7}])
def test_no_call_is_read_on_a_quantile_question(ledger, call):
    foreseal.question(ledger, "n", opens="now", type="number")
    foreseal.answer(ledger, "n", "model", "About 0.5, at 70%.")
    with pytest.raises(foreseal.Refused, match="asks for quantiles"):
        foreseal.reading(ledger, "n", "model", **call)
