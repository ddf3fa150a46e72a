"""Fails, and then kills, a command at each call that changes a file.

strace counts each kind of call by itself, so a point is a kind and a number. `pytest -s` prints
how many points each command has. The installed command gives the points, and meets the middle one.
Forks, which must have the same points, meet the rest.
"""

import os
import re
import shlex
import shutil
import signal
import subprocess
from collections import Counter
from pathlib import Path

import pytest

import foreseal
from foreseal.ledger.log.checkpoint import Checkpoint
from support import FORESEAL, program

pytestmark = pytest.mark.outside

KINDS = {
    "write": ["write", "pwrite64"],
    "sync": ["fsync", "fdatasync"],
    "rename": ["rename", "renameat", "renameat2"],
    "unlink": ["unlink", "unlinkat", "rmdir"],
}
KIND_OF = {call: kind for kind, calls in KINDS.items() for call in calls}
FAULTS = {"fail": "error=EIO", "kill": "signal=KILL"}
ROWS = """question,forecaster,probability,rationale
q,bo@example.org,0.2,the polls
q,cy,0.6,
"""
COMMANDS = {
    "init": "init cup.ledger --origin example.org/cup --recovery-key offline.secret",
    "import": "import forecasts cup.ledger rows.csv",
    "seal": "seal cup.ledger one",
    "rotate": "rotate cup.ledger",
}
# The events that each command adds.
ADDED = {
    "init": ["Genesis"],
    "import": ["Forecaster", "Forecaster", "Forecast", "Forecast"],
    "seal": ["Seal"],
    "rotate": ["Rotation"],
}


def traced(runner, command, *options):
    """Runs the installed or the forked command under strace. Gives its result and its calls."""
    log = Path("../strace.log")
    # A name with ? may be one that this processor lacks.
    calls = ",".join(f"?{call}" for call in KIND_OF)
    strace = [program("strace"), "-y", "-s0", "-o", str(log), "-e", f"trace={calls}", *options]
    result = subprocess.run(
        [*(strace if runner == FORESEAL else []), runner, *COMMANDS[command].split()],
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1", "TRACER": shlex.join(strace)},
        capture_output=True,
        text=True,
    )
    return result, [line for line in log.read_text().splitlines() if re.match(r"\w+\(", line)]


def points(calls):
    """Every call but those that write to a pipe: the command's output is not part of the job."""
    seen = Counter()
    for line in calls:
        call = line.partition("(")[0]
        seen[call] += 1
        if not re.match(r"write\(\d+<(pipe|anon_inode|socket):", line):
            yield call, seen[call]


def kinds_of_events():
    if not Path("cup.ledger").exists():
        return []
    assert foreseal.verify("cup.ledger").status == "verified"
    return [type(logged.event).__name__ for logged in foreseal.log("cup.ledger").events]


def signed_checkpoints():
    """Every whole checkpoint on the disk, even in a scratch file."""
    files = [path for path in Path().rglob("*checkpoint*") if path.stat().st_size]
    notes = [path.read_bytes() for path in files]
    if Path("cup.ledger").exists():
        notes.append(foreseal.load("cup.ledger").note)
    return [Checkpoint.claimed_by(note) for note in notes]


def check_finished(command, events):
    assert kinds_of_events() == events
    history, keyring = foreseal.load("cup.ledger"), foreseal.Ledger("cup.ledger").keyring
    assert keyring.last_signed() == history.checkpoint
    assert [str(key.public) for key in keyring.private_keys()] == history.state.keys[-1:]
    if command == "seal":
        assert foreseal.verify("snapshots/one", since="cup.ledger").status == "verified"
    if command == "import":
        assert (len(history.texts()), len(history.source.aliases())) == (2, 2)


@pytest.fixture
def start_again(run, monkeypatch):
    """Gives a function that puts the folder, with the home in it, back as it was before."""
    monkeypatch.setenv("FORESEAL_HOME", "home")
    work = Path.cwd()

    def prepare(command):
        if command != "init":
            run(*COMMANDS["init"].split())
            run("question", "cup.ledger", "q", "--opens", "now")
            run("forecast", "cup.ledger", "q", "ada@example.org", "0.7", "--rationale", "a hunch")
            Path("rows.csv").write_text(ROWS)
        shutil.copytree(work, "../before")

        def reset():
            os.chdir(work.parent)
            shutil.rmtree(work)
            os.chdir(shutil.copytree(work.with_name("before"), work))

        return reset

    return prepare


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("command", COMMANDS)
def test_a_fault_at_any_call_loses_nothing_and_a_repeat_finishes(
    command, fault, start_again, run, files_holding, forked
):
    reset = start_again(command)
    before, acknowledged = kinds_of_events(), signed_checkpoints()
    after = before + ADDED[command]
    result, calls = traced(FORESEAL, command)
    assert result.returncode == 0, result.stderr
    found, outcomes = list(points(calls)), Counter()
    assert {KIND_OF[call] for call, _ in found} == set(KINDS)
    reset()
    result, calls = traced(forked, command)
    assert (result.returncode, list(points(calls))) == (0, found), result.stderr

    for call, number in found:
        reset()
        runner = FORESEAL if (call, number) == found[len(found) // 2] else forked
        injection = f"inject={call}:{FAULTS[fault]}:when={number}"
        result, calls = traced(runner, command, "-e", injection)
        where = f"{call} {number}: {result.stderr}"
        if fault == "kill":
            assert result.returncode == -signal.SIGKILL, where
        else:
            assert sum("(INJECTED)" in line for line in calls) == 1, where
            assert result.returncode == 0 or result.stderr.startswith("Error: "), where
            assert "Traceback" not in result.stderr, where

        events, checkpoints = kinds_of_events(), signed_checkpoints()
        assert events in (before, after), where
        if Path("snapshots/one").exists():
            assert foreseal.verify("snapshots/one").status == "verified", where
        if result.returncode == 0:
            check_finished(command, after)
        else:
            run(*COMMANDS[command].split())
            check_finished(command, after)
            assert list(Path().rglob("*.partial*")) == [], where
            assert len(files_holding("PRIVATE+KEY")) == 2 + 2 * (command != "init"), where
        final = foreseal.load("cup.ledger")
        for checkpoint in acknowledged + checkpoints:
            assert final.tree.extends(checkpoint, final.checkpoint), where
        run("rotate", "cup.ledger", "--recovery-key", "offline.secret")
        outcomes["went on" if result.returncode == 0 else "all" if events == after else "none"] += 1

    kinds = Counter(KIND_OF[call] for call, _ in found)
    print(f"\n{command}, {fault}: {len(found)} points {dict(kinds)}; recorded {dict(outcomes)}")
    assert outcomes["all"] and outcomes["none"]
