"""Checking and reading a board, against scripts that compute it unchecked. All are whole processes.

python benchmarks/headline.py [FORECASTS]
"""

import io
import os
import shutil
import subprocess
import sys
from pathlib import Path

import polars as pl
from common import (
    FORESEAL,
    HERE,
    Shape,
    foreseal,
    import_afresh,
    print_ratios,
    scratch,
    sealed_tournament,
    side_by_side,
    timed,
)

SCRIPTS = {name: (sys.executable, HERE / f"{name}_board.py") for name in ("polars", "pandas")}
LATER = "snapshots/corrected"


def require_the_same_board(script):
    theirs, ours = (
        pl.read_csv(io.BytesIO(subprocess.check_output(words))).drop_nulls("forecaster")
        for words in (script, (FORESEAL, "score", "snapshots/final", "--csv"))
    )
    both = theirs.join(ours, on="forecaster")
    gap = (both["relative"] - both["relative_brier_total"]).abs().max()
    if not len(both) == len(theirs) == len(ours) or gap > 1e-9:
        sys.exit(f"The two boards differ, by up to {gap}.")


def grow():
    """A correction and 2,000 more forecasts, and a second seal."""
    rows = "".join(f"q1,user{n},2024-04-01T00:00:00.5,0.5\n" for n in range(2000))
    Path("more.csv").write_text(f"question,forecaster,made,probability\n{rows}")
    foreseal("import", "forecasts", "big.ledger", "more.csv", "--late")
    foreseal("correct", "resolution", "big.ledger", "q0", "--outcome", "void", "--reason", "test")
    foreseal("seal", "big.ledger", "corrected")


def after_checking_the_first(*words):
    """A job on a machine whose cache has seen the first snapshot, and nothing since."""

    def job():
        shutil.rmtree(cache)
        shutil.copytree("first-cache", cache)
        return foreseal(*words)

    return job


def one_forecast(ledger):
    """A job that records a new forecast each time it runs."""
    seconds = iter(range(60))
    words = ("forecast", ledger, "q1", "user1", "0.5", "--late", "--made")
    return lambda: foreseal(*words, f"2024-06-01T00:00:{next(seconds):02}")


with scratch():
    cache = os.environ["XDG_CACHE_HOME"]
    sealed_tournament(Shape(forecasts=int(sys.argv[1])) if sys.argv[1:] else Shape())
    for script in SCRIPTS.values():
        require_the_same_board(script)
    foreseal("verify", "snapshots/final")
    shutil.copytree(cache, "first-cache")
    grow()
    reads = {
        "verify": (),
        "score": (),
        "rescore": ("final",),
        "standing": ("q1",),
        "explain": ("q1", "user1"),
        "log": (),
    }
    jobs = {name: (lambda words=words: timed(*words)) for name, words in SCRIPTS.items()}
    jobs |= {name: after_checking_the_first(name, LATER, *rest) for name, rest in reads.items()}
    jobs["score, on the ledger"] = after_checking_the_first("score", "big.ledger")
    jobs["verify --fresh"] = lambda: foreseal("verify", LATER, "--fresh")
    jobs["import"] = import_afresh
    print_ratios(side_by_side(jobs, rounds=5), "polars")

    foreseal("init", "empty.ledger", "--origin", "example.org/empty", "--archive")
    foreseal("question", "empty.ledger", "q1", "--opens", "2024-01-01")
    jobs = {
        "forecast, empty ledger": one_forecast("empty.ledger"),
        "forecast, full ledger": one_forecast("big.ledger"),
    }
    print_ratios(side_by_side(jobs, rounds=7), "forecast, empty ledger")
