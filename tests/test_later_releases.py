"""A later release may change what these tests change, and every released file must still verify.

Each test edits a copy of the source as that release would, and runs its command.
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import foreseal
from foreseal.scoring.methods import LATEST_METHOD
from support import ROOT, by_name

KEPT = ROOT / "snapshots"
NEXT = LATEST_METHOD + 1
# The invented method turns relative Brier scores round, which no release would, so that ranks move.
NEW_METHOD = (
    "scoring/methods.py",
    "LATEST_METHOD = max(METHODS)",
    f"""
from msgspec.structs import replace
_last = METHODS[max(METHODS)]
_turned = {{**_last.measures, "relative_brier": lambda s: -_last.measures["relative_brier"](s)}}
METHODS = {{number: replace(m, fault=Fault("an invented one")) for number, m in METHODS.items()}}
METHODS[{NEXT}] = replace(_last, number={NEXT}, measures=_turned)
LATEST_METHOD = max(METHODS)
""",
)
CHANGES = {
    "a new method": NEW_METHOD,
    "a new member of a row": (
        "schemas/frozen/scores.py",
        "    more: dict[str, float | None]\n",
        "    more: dict[str, float | None]\n    invented: int | None = None\n",
    ),
    "a new table": (
        "ledger/storage/layouts.py",
        "LATEST_LAYOUT =",
        'MIGRATIONS.append(["CREATE TABLE invented (name TEXT)"])\nLATEST_LAYOUT =',
    ),
    "a space in the SQL": (
        "ledger/storage/layouts.py",
        "CREATE TABLE head (",
        "CREATE TABLE head  ( ",
    ),
    "a new length for a judge's reasons": (
        "schemas/frozen/prompts.py",
        "2: _SECOND}",
        "2: _SECOND, 99: msgspec.structs.replace(_SECOND, schema=_reply_schema(900))}",
    ),
}


def release(file, old, new):
    """Gives a function that runs the command of a release with one edit."""
    copy = Path("release").absolute()
    shutil.copytree(ROOT / ".dev/foreseal", copy / "foreseal")
    path = copy / "foreseal" / file
    assert path.read_text("utf-8").count(old) == 1
    path.write_text(path.read_text("utf-8").replace(old, new), "utf-8")
    script = f"import foreseal.cli.main as m; assert m.__file__.startswith({str(copy)!r}); m.main()"

    def run(*words):
        done = subprocess.run(
            [sys.executable, "-c", script, *map(str, words)],
            capture_output=True,
            text=True,
            env={**os.environ, "PYTHONPATH": str(copy), "COLUMNS": "1000"},
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return json.loads(done.stdout) if "--json" in words else done.stdout + done.stderr

    return run


@pytest.mark.parametrize("change", CHANGES)
def test_the_kept_files_verify_after(change):
    later = release(*CHANGES[change])
    kept = "election/corrected", "every-event/final", "every-event/kept.ledger", "methods/second"
    for source in kept:
        key = (KEPT / source).with_name("key.txt").read_text().strip()
        assert later("verify", KEPT / source, "--key", key, "--json")["status"] == "verified"


def test_an_old_seal_keeps_its_figures_until_a_new_method_is_adopted(worked):
    old = foreseal.seal(worked, "old")
    ranks = {name: row.rank for name, row in by_name(foreseal.score(worked)).items()}
    assert ranks == {"A": 1, "C": 2, "B": 3}
    later, write = release(*NEW_METHOD), [worked.path, "--confirm-clock"]

    def order(*source):
        return [row["forecaster"] for row in later("score", *source, "--json")["leaderboard"]]

    (notice,) = later("verify", old.folder, "--json")["notices"]
    assert "known fault: an invented one" in notice
    assert "B from 3 to 1, A from 1 to 3" in notice
    assert "foreseal correct method" in later("score", worked.path)
    assert "foreseal correct method" in later("score", worked.path, "--board", "reasoning")
    assert "known fault" in later("score", worked.path, "--as-of", "old")
    later("site", old.folder, "--out", "site")
    assert "known fault" in Path("site/index.html").read_text("utf-8")
    assert "foreseal correct method" in later("seal", *write, "still-old")
    assert order(worked.path) == ["A", "C", "B"]

    later("correct", "method", *write, "--reason", "invented")
    assert "correct method" not in later("seal", *write, "new")
    assert order("snapshots/new") == ["B", "C", "A"]
    assert order("snapshots/new", "--as-of", "old") == ["A", "C", "B"]
    assert later("verify", worked.path, "--since", old.folder, "--json")["status"] == "verified"

    # This release does not know the new method, and says so.
    assert {p.code for p in foreseal.verify("snapshots/new").problems} == {"newer-format"}
    with pytest.raises(foreseal.Refused, match="newer Foreseal"):
        foreseal.score("snapshots/new")


def test_a_new_ledger_takes_the_latest_method():
    later = release(*NEW_METHOD)
    later("init", "new.ledger", "--origin", "example.org/new")
    later("seal", "new.ledger", "first")
    assert json.loads(Path("snapshots/first/scores.json").read_text())["method"] == NEXT
