"""A hub's season, against the script in hub_polars.py: 40 models, 6,000 questions, 23 levels.

Usage: python benchmarks/hub.py [MODELS [ROUNDS]]
"""

import json
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from common import FORESEAL, HERE, foreseal, print_ratios, scratch, side_by_side, timed
from scipy.special import ndtri

LEVELS = np.array([0.01, 0.025, *np.arange(1, 20) / 20, 0.975, 0.99])
WEEKS, PLACES, HORIZONS = 30, 50, 4
HUB = "--mapping", "hubverse"
SCRIPT = sys.executable, HERE / "hub_polars.py", "model-output", "oracle-output.csv"


def write_hub(models, seed=0):
    """Writes an invented hub, and its oracle before and after a revision."""
    dice, rounds = np.random.default_rng(seed), []
    place, horizon = np.divmod(np.arange(PLACES * HORIZONS), HORIZONS)
    for week in range(WEEKS):
        date = np.datetime64("2024-01-06") + 7 * week
        tasks = pl.DataFrame({"location": place + 1, "horizon": horizon}).with_columns(
            pl.col("location").cast(pl.String).str.zfill(2),
            target=pl.lit("wk inc hosp"),
            target_end_date=date + 7 * horizon,
            output_type=pl.lit("quantile"),
        )
        truth = 50 * (place + 1) * dice.lognormal(0, 0.3, len(tasks))
        rounds.append(tasks.with_columns(output_type_id=pl.lit("NA"), oracle_value=truth.round()))
        rows = tasks[np.repeat(np.arange(len(tasks)), len(LEVELS))].with_columns(
            reference_date=pl.lit(str(date)), output_type_id=np.tile(LEVELS, len(tasks))
        )
        for model in range(models):
            centre = truth * dice.lognormal(0, 0.1 + model / 100, len(tasks))
            values = centre[:, None] * np.exp(0.3 * ndtri(LEVELS))
            # Teams write whole numbers, a few decimals, or every digit.
            values = values.round((0, 2, 12)[model % 3])
            (folder := Path(f"model-output/team{model}-net")).mkdir(parents=True, exist_ok=True)
            rows.with_columns(value=values.ravel()).write_csv(folder / f"{date}-{folder.name}.csv")
    oracle = pl.concat(rounds)
    oracle.with_columns(as_of=pl.lit("2024-09-07")).write_csv("oracle-output.csv")
    revised = pl.col("oracle_value") + (pl.col("location") < "06")
    oracle.with_columns(revised, as_of=pl.lit("2024-09-14")).write_csv("revised.csv")


def printed(*words):
    return json.loads(subprocess.check_output(list(map(str, words))))


def season():
    """Times the imports into a new ledger, and seals it before and after a revision."""
    for folder in ("home", "snapshots"):
        shutil.rmtree(folder, ignore_errors=True)
    Path("hub.ledger").unlink(missing_ok=True)
    foreseal("init", "hub.ledger", "--origin", "example.org/benchmark", "--archive")
    files = {"questions": "model-output", "forecasts": "model-output"}
    timings = {
        f"import {kind}": foreseal("import", kind, "hub.ledger", path, *HUB)
        for kind, path in (files | {"resolutions": "oracle-output.csv"}).items()
    }
    foreseal("seal", "hub.ledger", "first")
    revision = "revised.csv", *HUB, "--correct", "--reason", "Revised."
    timings["600 corrections"] = foreseal("import", "resolutions", "hub.ledger", *revision)
    foreseal("seal", "hub.ledger", "revised")
    return timings


def main(models=40, rounds=3):
    with scratch():
        write_hub(models)
        turns = [{"script": timed(*SCRIPT)} | season() for _ in range(rounds)]
        [table] = printed(FORESEAL, "score", "snapshots/first", "--json")["tables"]
        expected = printed(*SCRIPT)
        for row in table["leaderboard"]:
            assert np.allclose([row["wis"], row["relative_wis"]], expected[row["forecaster"]])
        reads = {
            "script": partial(timed, *SCRIPT),
            "verify": partial(foreseal, "verify", "snapshots/revised", "--fresh"),
            "rescore": partial(foreseal, "rescore", "snapshots/revised", "first"),
        }
        turns += [side_by_side(reads, rounds)]
        names = {name: None for turn in turns for name in turn}
        print_ratios({n: min(t[n] for t in turns if n in t) for n in names}, "script")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
