"""Duplicates and contradictions, against a model that looks at one row at a time."""

from types import SimpleNamespace

import numpy as np
import pytest

from foreseal.ledger.prepare.duplicates import Offered, compare
from foreseal.schemas.entries import STREAM
from foreseal.schemas.frozen.changes import Exclude
from foreseal.schemas.frozen.times import NOT_A_TIME


def naive(old, new, last_wins):
    """Rows are (key, mark). An old one also has its fate: live, excluded or undone."""
    verdicts = ["duplicate"] * len(new)
    for key in {key for key, _ in new}:
        live, excluded = (
            [m for k, m, f in old if (k, f) == (key, fate)] for fate in ("live", "excluded")
        )
        ordered = last_wins or key[2] == NOT_A_TIME
        had = set(excluded) - set(live) if ordered else {*live, *excluded}
        fresh = [(at, mark) for at, (k, mark) in enumerate(new) if k == key and mark not in had]
        if not last_wins and (len({mark for _, mark in fresh}) > 1 or (live and not ordered)):
            for at, _ in fresh:
                verdicts[at] = "conflict"
        elif fresh and live[-1:] != [fresh[-1][1]]:
            verdicts[fresh[-1][0]] = "new"
    return verdicts


@pytest.mark.parametrize("last_wins", [False, True])
def test_columns_agree_with_the_naive_model(last_wins):
    dice, seen = np.random.default_rng(4), set()

    def row():
        question, forecaster, time, mark = dice.integers(0, [2, 2, 3, 3]).tolist()
        return (question, forecaster, time or NOT_A_TIME), mark

    for _ in range(1000):
        fates = dice.choice(["live", "live", "excluded", "undone"], dice.integers(0, 15))
        old, new = [(*row(), fate) for fate in fates], [row() for _ in range(dice.integers(1, 12))]
        known = np.array(
            [
                (q, f, at, t == NOT_A_TIME, max(t, 1), 0, m)
                for at, ((q, f, t), m, _) in enumerate(old)
            ],
            STREAM,
        )
        exclusions = [
            Exclude(first=at, last=at, whole_import=fate == "undone")
            for at, fate in enumerate(fates)
            if fate != "live"
        ]
        keys, marks = np.array([key for key, _ in new]), np.array([m for _, m in new], np.uint64)
        state = SimpleNamespace(exclusions=exclusions)
        state.exclusion_bounds = [at for c in state.exclusions for at in (c.first, c.last + 1)]
        duplicate, conflict = compare(state, known, Offered(*keys.T, marks), last_wins=last_wins)
        assert not (duplicate & conflict).any()
        found = np.select([duplicate, conflict], ["duplicate", "conflict"], "new").tolist()
        assert found == naive(old, new, last_wins)
        seen.update(found)
    assert len(seen) == 3 - last_wins
