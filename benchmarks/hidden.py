"""Hidden forecasts against plain ones: import, seal and a cold `verify`. The target is 2×.

python benchmarks/hidden.py [FORECASTS]
"""

import sys
from pathlib import Path
from shutil import rmtree

from common import Shape, foreseal, print_ratios, scratch, write_tournament

ROUNDS = 2


def journey(reveal):
    """Every question resolves, so the snapshot has every opening."""
    ledger, folder = Path(f"{reveal}.ledger"), f"snapshots/{reveal}"
    foreseal("init", ledger, "--origin", "example.org/benchmark", "--archive", "--reveal", reveal)
    foreseal("import", "questions", ledger, "questions.csv")
    jobs = {"import": foreseal("import", "forecasts", ledger, "forecasts.csv")}
    foreseal("import", "resolutions", ledger, "resolutions.csv")
    jobs["seal"] = foreseal("seal", ledger, "final", "--out", folder)
    jobs["verify"] = foreseal("verify", folder, "--fresh")
    assert Path(folder, "openings").exists() == (reveal == "close")
    ledger.unlink()
    rmtree(folder)
    return jobs


with scratch():
    write_tournament(Shape(*map(int, sys.argv[1:2])))
    turns = [{"plain": journey("seal"), "hidden": journey("close")} for _ in range(ROUNDS)]
for job in turns[0]["plain"]:
    best = {f"{job}, {kind}": min(turn[kind][job] for turn in turns) for kind in turns[0]}
    print_ratios(best, f"{job}, plain")
