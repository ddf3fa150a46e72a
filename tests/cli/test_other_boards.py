"""Where one board is shown, moves on another do not pass in silence."""

from pathlib import Path

import pytest

import foreseal
from support import day


@pytest.fixture
def mixed(ledger, clock):
    """Invented. On the number, Ada stays ahead of Ben whether it is 10 or 11."""
    foreseal.question(ledger, "n", opens=day(1), type="number", levels=[0.25, 0.5, 0.75])
    for name, share, quantiles in (("ada", 0.8, [9, 10, 12]), ("ben", 0.4, [20, 30, 40])):
        foreseal.forecast(ledger, "q", name, share)
        foreseal.forecast(ledger, "n", name, quantiles)
    clock.to(3)
    foreseal.resolve(ledger, "q", "Yes", known=day(2))
    foreseal.resolve(ledger, "n", 10, known=day(2))
    foreseal.seal(ledger, "one")
    return ledger


MOVED = "On the numbers board, scores move for 2 forecasters, and ranks for 0."


def test_a_rescore_says_that_scores_move_on_the_numbers_board(mixed, run):
    assert not run("rescore", mixed.path, "one").stderr
    foreseal.correct_resolution(mixed, "n", outcome=11, reason="Invented.")
    assert MOVED in run("rescore", mixed.path, "one").stderr
    assert not run("rescore", mixed.path, "one", "--board", "numbers").stderr


def test_a_dry_run_that_moves_two_boards_names_both(mixed):
    Path("new.csv").write_text(f"question,outcome,known\nq,No,{day(2)}\nn,11,{day(2)}\n")
    tried = foreseal.import_resolutions(
        mixed, "new.csv", correct=True, reason="Invented.", dry_run=True
    )
    assert (tried.rank_by, len(tried.moves)) == ("relative_brier_total", 2)
    assert MOVED in tried.notices
