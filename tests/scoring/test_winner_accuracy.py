"""Winner accuracy for those who answer in words, by scoring methods 1 and 2."""

import pytest
from msgspec import structs

import foreseal
from foreseal.ledger.read import boards
from foreseal.ledger.read.accuracy import board_of
from support import ROOT, by_name, day
from support.agreement import assert_agrees
from support.oracle import Oracle, events_of
from support.tournaments import random_benchmark

CANDIDATES = ["Durand", "Martin", "Petit", "Other"]


def by_method(ledger, number):
    record = foreseal.load(ledger).view()
    return board_of(structs.replace(record, state=structs.replace(record.state, method=number)))


def accuracy(board):
    return {row.forecaster: row.winner_accuracy for row in board.leaderboard}


def says(ledger, question, name, shares=None, *, round=None, on=None, **call):
    foreseal.answer(ledger, question, name, "Invented words.", round=round)
    foreseal.reading(ledger, question, name, shares, quote="Invented", round=round, on=on, **call)


def resolve(ledger, **outcomes):
    ledger.clock.to(9)
    for question, outcome in outcomes.items():
        foreseal.resolve(ledger, question, outcome, known=day(9))


@pytest.fixture
def race(ledger):
    foreseal.question(ledger, "mayor", options=CANDIDATES, opens=day(1))
    return ledger


@pytest.mark.parametrize("seed", range(8))
def test_both_methods_agree_with_the_oracle(seed):
    events = events_of(ledger := random_benchmark(seed))
    for method in (1, 2):
        assert_agrees(by_method(ledger, method), Oracle(events, method=method))


def test_what_is_left_to_other_names_nobody(race):
    says(race, "mayor", "plain", {"Durand": 0.4})
    says(race, "mayor", "tied", {"Durand": 0.3, "Martin": 0.3})
    says(race, "mayor", "other", {"Durand": 0.4, "Other": 0.6})
    says(race, "mayor", "doubter", {"Durand": 0.1})
    foreseal.forecast(race, "mayor", "person", [0.4, 0, 0, 0.6])
    foreseal.respell_option(race, "mayor", "Other", to="Anyone else", reason="Invented")
    resolve(race, mayor="Durand")
    old, new = by_method(race, 1), foreseal.score(race)
    assert set(accuracy(old).values()) == {0}
    assert accuracy(new) == {"plain": 1, "tied": 0.5, "other": 0, "doubter": 0, "person": 0}
    assert [structs.replace(row, winner_accuracy=0) for row in new.leaderboard] == [
        *old.leaderboard
    ]


def test_a_winner_named_beside_probabilities_is_the_call(ledger):
    foreseal.question(ledger, "duel", options=["Durand", "Martin"], opens=day(1))
    says(ledger, "duel", "names", {"Durand": 0.4}, winner="Durand")
    says(ledger, "duel", "only-figures", {"Durand": 0.4})
    says(ledger, "duel", "wrong", {"Durand": 0.6}, winner="Martin")
    foreseal.answer(ledger, "duel", "json", '{"winner": "Durand", "probability": 0.4}', round="1")
    foreseal.respell_option(ledger, "duel", "Durand", to="A. Durand", reason="Invented")
    resolve(ledger, duel="A. Durand")
    old, new = by_method(ledger, 1), foreseal.score(ledger)
    assert accuracy(old) == {"names": 0, "only-figures": 0, "wrong": 1, "json": 0}
    assert accuracy(new) == {"names": 1, "only-figures": 0, "wrong": 0, "json": 1}
    assert by_name(new)["names"].final_half_brier == pytest.approx(0.6**2)
    bins = foreseal.calibration(ledger, by="confidence").rows()
    used = [row for row in bins if row["forecaster"] == "names" and row["bin_count"]]
    assert [(row["bin_mean_forecast"], row["bin_observed"]) for row in used] == [(0.4, 1)]
    assert foreseal.verify(foreseal.seal(ledger, "final").folder)


def test_the_last_call_decides_but_not_against_a_forecast(race):
    for name in ("turns", "falls-silent"):
        says(race, "mayor", name, {"Martin": 0.7}, round="one")
    race.clock.to(4)
    foreseal.forecast(race, "mayor", "states", [0.3, 0.7, 0, 0])
    for name in ("turns", "states"):
        says(race, "mayor", name, winner="Durand", round="two")
    foreseal.answer(race, "mayor", "falls-silent", "No.", refused=True, round="two")
    resolve(race, mayor="Martin")
    assert accuracy(foreseal.score(race)) == {"turns": 0, "falls-silent": 1, "states": 1}


def test_a_refusal_is_a_miss_and_an_unread_answer_is_not(race, run):
    foreseal.question(race, "seats", type="number", range=(0, 9), opens=day(1))
    for name in ("picky", "vague", "pending"):
        says(race, "q", name, {"Yes": 0.9})
    says(race, "mayor", "vague", no_call=True)
    foreseal.answer(race, "mayor", "pending", "Invented words.")
    for question, name in [("mayor", "picky"), ("seats", "picky"), ("mayor", "silent")]:
        foreseal.answer(race, question, name, "No.", refused=True)
    resolve(race, q="Yes", mayor="Durand", seats=3)
    board = foreseal.score(race)
    assert accuracy(board) == {"picky": 0.5, "vague": 0.5, "pending": 1, "silent": 0}
    assert (by_name(board)["silent"].rank, by_name(board)["silent"].mean_brier) == (None, None)
    assert "neither a call nor a miss: 1." in board.notices[0]
    assert "Winner accuracy 0.00" in run("explain", race.path, "mayor", "silent").output
    assert foreseal.compare(race, "picky", "silent", figure="winner_accuracy").difference == 0
    ranks = foreseal.uncertainty(race, figure="winner_accuracy").leaderboard
    assert [row.rank for row in ranks] == [1, 2, 2, 4]
    folder = foreseal.seal(race, "final").folder
    assert foreseal.verify(folder)
    foreseal.site(folder, "site")


def test_to_refuse_an_essay_is_to_refuse_the_races_that_it_is_about(race):
    foreseal.question(race, "essay", options=(), opens=day(1))
    says(race, "essay", "bold", winner="Durand", on="mayor")
    foreseal.answer(race, "essay", "silent", "No.", refused=True)
    resolve(race, q="Yes", mayor="Durand")
    board = foreseal.score(race)
    assert accuracy(board) == {"bold": 1, "silent": 0}
    assert by_name(board)["silent"].questions == 1


def test_an_old_snapshot_with_no_answers_is_scored_only_once(monkeypatch):
    monkeypatch.setattr(boards, "scores_of", lambda *_: pytest.fail("scored again"))
    folder = ROOT / "snapshots/election/corrected"
    assert foreseal.verify(folder).notices == foreseal.score(folder).notices == ()


@pytest.mark.parametrize(
    "call", [{"Durand": 0.6, "Other": 0}, {"Durand": 0.4, "Other": 0.1}, {"Durand": 0.4}]
)
def test_of_two_catch_alls_the_likelier_holds_the_leftover(ledger, call):
    options = ["Durand", "Martin", "Other", "None of these"]
    foreseal.question(ledger, "two", options=options, opens="2026-01-01")
    foreseal.answer(ledger, "two", "heron", "Invented words.")
    foreseal.reading(ledger, "two", "heron", call, quote="Invented")
    foreseal.resolve(ledger, "two", "Durand", known="now")
    assert foreseal.score(ledger).leaderboard[0].winner_accuracy == 1
