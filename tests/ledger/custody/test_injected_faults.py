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
from support import FORESEAL, forks, program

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
    """Runs the installed or the forked command under strace. Gives its status, errors and calls."""
    log = Path("../strace.log")
    # A name with ? may be one that this processor lacks.
    calls = ",".join(f"?{call}" for call in KIND_OF)
    strace = [program("strace"), "-y", "-s0", "-o", str(log), "-e", f"trace={calls}", *options]
    words, env = COMMANDS[command].split(), os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
    if runner == FORESEAL:
        done = subprocess.run([*strace, runner, *words], env=env, capture_output=True, text=True)
        status, errors = done.returncode, done.stderr
    else:
        status, errors = forks.run(runner, words, env | {"TRACER": shlex.join(strace)})
    return status, errors, re.findall(r"^\w+\(.*", log.read_text(), re.M)


def points(calls):
    """Every call but those that write to a pipe: the command's output is not part of the job."""
    seen = Counter()
    for line in calls:
        call = line.partition("(")[0]
        seen[call] += 1
        if not re.match(r"write\(\d+<(pipe|anon_inode|socket):", line):
            yield call, seen[call]


def verified():
    """The history of the ledger, which must verify, if there is one."""
    if not Path("cup.ledger").exists():
        return None
    assert foreseal.verify("cup.ledger").status == "verified"
    return foreseal.load("cup.ledger")


def kinds_of_events(history):
    return (
        [type(logged.event).__name__ for logged in foreseal.log(history).events] if history else []
    )


def signed_checkpoints(history):
    """Every whole checkpoint on the disk, even in a scratch file."""
    files = [path for path in Path().rglob("*checkpoint*") if path.stat().st_size]
    notes = [path.read_bytes() for path in files]
    if history:
        notes.append(history.note)
    return [Checkpoint.claimed_by(note) for note in notes]


def check_finished(command, history, events):
    assert kinds_of_events(history) == events
    keyring = foreseal.Ledger("cup.ledger").keyring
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
    history = verified()
    before, acknowledged = kinds_of_events(history), signed_checkpoints(history)
    after = before + ADDED[command]
    status, errors, calls = traced(FORESEAL, command)
    assert status == 0, errors
    found, outcomes = list(points(calls)), Counter()
    assert {KIND_OF[call] for call, _ in found} == set(KINDS)
    reset()
    status, errors, calls = traced(forked, command)
    assert (status, list(points(calls))) == (0, found), errors

    for call, number in found:
        reset()
        runner = FORESEAL if (call, number) == found[len(found) // 2] else forked
        injection = f"inject={call}:{FAULTS[fault]}:when={number}"
        status, errors, calls = traced(runner, command, "-e", injection)
        where = f"{call} {number}: {errors}"
        if fault == "kill":
            assert status == -signal.SIGKILL, where
        else:
            assert sum("(INJECTED)" in line for line in calls) == 1, where
            assert status == 0 or errors.startswith("Error: "), where
            assert "Traceback" not in errors, where

        history = verified()
        events, checkpoints = kinds_of_events(history), signed_checkpoints(history)
        assert events in (before, after), where
        if Path("snapshots/one").exists():
            assert foreseal.verify("snapshots/one").status == "verified", where
        if status == 0:
            check_finished(command, history, after)
        else:
            run(*COMMANDS[command].split())
            check_finished(command, history := verified(), after)
            assert list(Path().rglob("*.partial*")) == [], where
            assert len(files_holding("PRIVATE+KEY")) == 2 + 2 * (command != "init"), where
        for checkpoint in acknowledged + checkpoints:
            assert history.tree.extends(checkpoint, history.checkpoint), where
        run("rotate", "cup.ledger", "--recovery-key", "offline.secret")
        outcomes["went on" if status == 0 else "all" if events == after else "none"] += 1

    kinds = Counter(KIND_OF[call] for call, _ in found)
    print(f"\n{command}, {fault}: {len(found)} points {dict(kinds)}; recorded {dict(outcomes)}")
    assert outcomes["all"] and outcomes["none"]
