from collections import Counter

import pytest
from msgspec import structs

import foreseal
from foreseal.scoring.frozen import spells
from support.agreement import assert_agrees, moves
from support.oracle import CROWD, Oracle, events_of
from support.tournaments import random_tournament


@pytest.mark.parametrize("seed", range(36))
def test_the_fast_scorer_agrees_with_the_day_by_day_oracle(seed, monkeypatch):
    if seed % 4 == 0:
        monkeypatch.setattr(spells, "BLOCK_CELLS", 16)
    ledger = random_tournament(seed)
    history, events = foreseal.load(ledger), events_of(ledger)
    oracle = Oracle(events)

    board = foreseal.score(history)
    assert_agrees(board, oracle)
    statuses = Counter(oracle.status(entry) for entry in oracle.entries if "ppb" in entry)
    assert +Counter(structs.asdict(board.disclosure.forecasts)) == statuses

    category = oracle.questions["q0"]["category"]
    alike = [
        name for name, question in oracle.questions.items() if question["category"] == category
    ]
    assert_agrees(foreseal.score(history, category=category), oracle, alike)
    last = foreseal.load(foreseal.seal(ledger, "last").folder)
    for name, (index, _) in history.state.seals.items():
        assert_agrees(foreseal.score(history, as_of=name), Oracle(events, index, index))
        again = foreseal.rescore(history, name)
        assert_agrees(again.board, Oracle(events, index))
        # A later snapshot lacks the published scores, and must find the same moves without them.
        assert list(map(structs.astuple, foreseal.rescore(last, name).moves)) == moves(again)


@pytest.mark.parametrize("seed", range(100, 106))
def test_the_days_shown_are_the_oracles(seed):
    ledger = random_tournament(seed)
    history, oracle = foreseal.load(ledger), Oracle(events_of(ledger))
    assert oracle.scored()
    for question in oracle.scored():
        days = oracle.standing(question)
        explained = foreseal.explain(history, question, "ann")
        for day, exact in zip(explained.days, days, strict=True):
            for shown, name in ((day.forecast, explained.forecaster), (day.crowd, CROWD)):
                assert shown == (pytest.approx(exact[name]) if name in exact else None)
            standing = foreseal.standing(history, question, day=day.date)
            assert {row.forecaster for row in standing.forecasts} == exact.keys() - {CROWD}


def test_generated_tournaments_hold_every_kind_of_event():
    events = [event for seed in range(8) for event in events_of(random_tournament(seed, 120))]
    kinds = {event.get("change", {}).get("kind", event["type"]) for event in events}
    assert kinds >= {"withdrawal", "seal", "reopen", "option", "rules", "exclude", "merge"}
    calls = {key for event in events if event["type"] == "reading" for key in event["call"]}
    assert calls >= {"ppb", "winner", "refusal"}
    assert any(event.get("change", {}).get("kind") == "reading" for event in events)
    assert any(event.get("outcome", "") is None for event in events)


def test_a_ledger_and_its_snapshot_see_someone_leave_who_only_named_a_winner(worked):
    foreseal.question(worked, "r", opens="now")
    foreseal.answer(worked, "r", "model", "Yes, surely.")
    foreseal.reading(worked, "r", "model", winner="Yes")
    worked.clock.to(10)
    foreseal.resolve(worked, "r", "Yes", known="now")
    foreseal.seal(worked, "first")
    foreseal.exclude(worked, forecaster="model", reason="invented")
    for source in (worked, foreseal.seal(worked, "second").folder):
        assert [move.forecaster for move in foreseal.rescore(source, "first").moves] == ["model"]
