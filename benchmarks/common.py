"""What the benchmarks share: invented tournaments, and timing whole processes."""

import os
import subprocess
import sys
import tempfile
from contextlib import chdir, contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

FORESEAL = str(Path(sys.executable).with_name("foreseal"))
HERE = Path(__file__).resolve().parent
START = np.datetime64("2024-01-01", "s")


class Shape(NamedTuple):
    forecasts: int = 1_000_000
    questions: int = 500
    forecasters: int = 5000
    days: int = 120
    options: int = 2


class Timing(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float


@contextmanager
def scratch():
    """A working folder and a Foreseal home that are removed afterwards."""
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        os.environ["FORESEAL_HOME"] = str(Path(folder, "home"))
        os.environ["XDG_CACHE_HOME"] = str(Path(folder, "cache"))
        yield Path(folder)


def write_tournament(shape, seed=0):
    """Writes questions.csv, forecasts.csv and resolutions.csv, all invented, with random times."""
    dice = np.random.default_rng(seed)
    ids = pl.Series([f"q{number}" for number in range(shape.questions)])
    options = ["Yes", "No"] if shape.options == 2 else [f"o{k}" for k in range(shape.options)]
    opens, known = (str((START + np.timedelta64(d, "D")).astype("M8[D]")) for d in (0, shape.days))
    outcomes = dice.choice(options, shape.questions)
    pl.DataFrame({"question": ids, "opens": opens, "options": "|".join(options)}).write_csv(
        "questions.csv"
    )
    pl.DataFrame({"question": ids, "outcome": outcomes, "known": known}).write_csv(
        "resolutions.csv"
    )

    n = shape.forecasts
    seconds = np.sort(dice.integers(0, shape.days * 86_400, n))
    rows = pl.DataFrame(
        {
            "question": ids.gather(dice.integers(0, shape.questions, n)),
            "forecaster": dice.integers(0, shape.forecasters, n),
            "made": (START + seconds).astype("M8[ms]"),
        }
    ).with_columns(forecaster=pl.format("user{}", "forecaster"))
    rows = rows.unique(maintain_order=True)
    if shape.options == 2:
        rows = rows.with_columns(probability=dice.integers(1, 100, len(rows)) / 100)
    else:
        p = dice.dirichlet(np.ones(shape.options), len(rows)).round(4)
        rows = rows[np.repeat(np.arange(len(rows)), shape.options)]
        rows = rows.with_columns(option=np.tile(options, len(p)), probability=p.ravel())
    rows.write_csv("forecasts.csv", datetime_format="%Y-%m-%dT%H:%M:%S")


def new_ledger(name="big.ledger"):
    """An archive with the questions of `write_tournament`."""
    Path(name).unlink(missing_ok=True)
    foreseal("init", name, "--origin", "example.org/benchmark", "--archive")
    foreseal("import", "questions", name, "questions.csv")


def import_afresh(name="fresh.ledger"):
    """Times the import of forecasts.csv into a new ledger."""
    new_ledger(name)
    return foreseal("import", "forecasts", name, "forecasts.csv")


def sealed_tournament(shape):
    """Makes big.ledger, and its snapshot in snapshots/final."""
    write_tournament(shape)
    import_afresh("big.ledger")
    foreseal("import", "resolutions", "big.ledger", "resolutions.csv")
    foreseal("seal", "big.ledger", "final")


# A process starts with its parent's peak memory, so a small one stands between.
_STOPWATCH = """
import os, subprocess, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL).pid, 0)
print(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
sys.exit(status != 0)
"""


def timed(*words):
    """Runs a process to its end. Memory is the peak of its largest process."""
    words = list(map(str, words))
    done = subprocess.run(
        [sys.executable, "-c", _STOPWATCH, *words], capture_output=True, text=True
    )
    if done.returncode:
        sys.exit(f"{' '.join(words)} failed:\n{done.stderr[-2000:]}")
    return Timing(*map(float, done.stdout.split()))


def foreseal(*words):
    return timed(FORESEAL, *words)


def side_by_side(jobs, rounds=3):
    """Each job's best time. The jobs take turns, so that a noisy minute hits them all."""
    timings = [{name: job() for name, job in jobs.items()} for _ in range(rounds)]
    return {name: min(turn[name] for turn in timings) for name in jobs}


def print_ratios(timings, baseline):
    print(
        f"\n| Job | Seconds | CPU seconds | MB | Time against {baseline} |\n|---|--:|--:|--:|--:|"
    )
    for name, (seconds, cpu, megabytes) in timings.items():
        ratio = seconds / timings[baseline].seconds
        print(
            f"| {name} | {seconds:.2f} | {cpu:.2f} | {megabytes:.0f} | {ratio:.2f}× |", flush=True
        )
