from collections import Counter

import pytest
from msgspec import structs

import foreseal
from foreseal.scoring.frozen import spells
from support import by_name
from support.agreement import assert_agrees, assert_numbers_agree, moves
from support.number_oracle import NumberOracle
from support.number_tournaments import random_numbers
from support.oracle import events_of


def assert_log_scores_agree(history, oracle):
    totals = {}
    for question in oracle.scored():
        if not oracle.levels(question):
            for name, scores in oracle.log_scores(question).items():
                weighted = {f"{f}_total": oracle.weight(question) * v for f, v in scores.items()}
                totals.setdefault(name, Counter()).update(weighted)
    board = foreseal.score(history, figures=["baseline_total", "peer_total"])
    for name, row in by_name(board).items():
        for figure in ("baseline_total", "peer_total"):
            exact = pytest.approx(totals[name][figure], abs=1e-9) if name in totals else None
            assert row.flat()[figure] == exact, (name, figure)


@pytest.mark.parametrize("seed", range(18))
def test_both_boards_agree_with_the_day_by_day_oracle(seed, monkeypatch):
    if seed % 4 == 0:
        monkeypatch.setattr(spells, "BLOCK_CELLS", 16)
    ledger = random_numbers(seed)
    history, events = foreseal.load(ledger), events_of(ledger)
    oracle = NumberOracle(events)
    assert_agrees(foreseal.score(history), oracle)
    assert_numbers_agree(foreseal.score_numbers(history), oracle)
    assert_log_scores_agree(history, oracle)

    last = foreseal.seal(ledger, "last").folder
    foreseal.verify(last)
    last = foreseal.load(last)
    for name, (index, _) in history.state.seals.items():
        then, now = NumberOracle(events, index, index), NumberOracle(events, index)
        assert_numbers_agree(foreseal.score_numbers(history, as_of=name), then)
        assert_agrees(foreseal.rescore(history, name).board, now)
        again = foreseal.rescore_numbers(history, name)
        assert_numbers_agree(again.board, now)
        found = foreseal.rescore_numbers(last, name).moves
        assert list(map(structs.astuple, found)) == moves(again)
