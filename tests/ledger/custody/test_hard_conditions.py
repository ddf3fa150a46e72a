"""A full disk, a read-only folder and many writers, each met by the installed command."""

import os
import resource
import subprocess
import sys
import threading
from pathlib import Path

import pytest

import foreseal
from foreseal.ledger.storage import durable
from foreseal.ledger.storage.keyring import home
from support import FORESEAL, program

WRITES = {
    "init": "init new.ledger --origin example.org/new",
    "forecast": f"forecast cup.ledger q bo 0.2 --rationale {'x' * 100_000}",
    "seal": "seal cup.ledger one",
    "rotate": "rotate cup.ledger",
    "erase": "erase cup.ledger --forecaster ada --reason asked",
    "backup": "backup cup.ledger new.ledger",
}


@pytest.fixture(autouse=True)
def cup(own_folders, run):
    run("init", "cup.ledger", "--origin", "example.org/cup")
    run("question", "cup.ledger", "q", "--opens", "now")
    run("forecast", "cup.ledger", "q", "ada", "0.7", "--rationale", "a hunch")


def refused_cleanly(words, *prefix, **options):
    """Runs a command that must fail with one message, and change nothing."""
    before = foreseal.load("cup.ledger").note, sorted(Path().rglob("*"))
    result = subprocess.run([*prefix, FORESEAL, *words], capture_output=True, text=True, **options)
    assert (result.returncode, result.stdout, result.stderr[:7]) == (1, "", "Error: ")
    assert result.stderr.count("\n") == 1
    assert foreseal.verify("cup.ledger").status == "verified"
    assert (foreseal.load("cup.ledger").note, sorted(Path().rglob("*"))) == before
    return result.stderr


@pytest.mark.parametrize("command", WRITES)
def test_a_full_disk_records_nothing_and_a_repeat_succeeds(command, run, monkeypatch):
    # Python would keep a bytecode file that the limit had cut short.
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")

    def no_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    words = WRITES[command].split()
    assert "repeat the command" in refused_cleanly(words, preexec_fn=no_room)
    run(*words)


@pytest.mark.outside
@pytest.mark.parametrize("room", [0, 5, 20])
def test_a_disk_that_fills_during_a_commit_and_stays_full(room, run):
    strace = program("strace"), "-o", os.devnull
    full = "-e", "trace=pwrite64", "-e", f"inject=pwrite64:error=ENOSPC:when={room + 1}+"
    words = WRITES["forecast"].split()
    assert "Free some disk space" in refused_cleanly(words, *strace, *full)
    run(*words)


def bound_by_file_modes():
    """Root may write anywhere, until it gives up that power."""
    dropped = "--bounding-set=-dac_override", "--inh-caps=-dac_override"
    return (program("setpriv"), *dropped) if os.geteuid() == 0 else ()


@pytest.mark.outside
@pytest.mark.parametrize(
    ("command", "folder"),
    [*((command, "work") for command in WRITES), ("forecast", "keys"), ("rotate", "keys")],
)
def test_a_read_only_folder_is_refused_and_can_still_be_read(command, folder, run):
    locked = Path() if folder == "work" else next(home().glob("ledgers/*"))
    prefix, words = bound_by_file_modes(), WRITES[command].split()
    locked.chmod(0o500)
    try:
        assert "writable" in refused_cleanly(words, *prefix)
        if command == "forecast":
            subprocess.run([*prefix, FORESEAL, "verify", "cup.ledger"], check=True)
    finally:
        locked.chmod(0o700)
    run(*words)


WRITER = """
import sys, foreseal
ledger = foreseal.Ledger("cup.ledger")
forecast = foreseal.forecast
print("ready", flush=True)
sys.stdin.read()
for number in range(1, 11):
    forecast(ledger if number % 2 else "cup.ledger", "q", sys.argv[1], number / 100)
"""


def test_sixteen_writers_queue_while_readers_see_one_history():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    names = [f"writer-{number}" for number in range(16)]
    writers = [subprocess.Popen([sys.executable, "-c", WRITER, name], **pipes) for name in names]
    for writer in writers:
        assert writer.stdout.readline() == b"ready\n"
    seen, failures = [], []

    def read(look):
        try:
            while any(writer.poll() is None for writer in writers):
                seen.append(look())
        except Exception as error:
            failures.append(error)

    def from_a_backup():
        foreseal.backup("cup.ledger", "backup.ledger")
        return foreseal.load("backup.ledger").checkpoint

    looks = from_a_backup, *[lambda: foreseal.load("cup.ledger").checkpoint] * 2
    readers = [threading.Thread(target=read, args=[look]) for look in looks]
    for reader in readers:
        reader.start()
    for writer in writers:
        writer.stdin.close()
    for writer in writers:
        with writer:
            assert (writer.stdout.read(), writer.wait()) == (b"", 0)
    for reader in readers:
        reader.join()

    final = foreseal.load("cup.ledger")
    assert failures == []
    assert len(set(seen)) > 2
    assert all(final.tree.extends(checkpoint, final.checkpoint) for checkpoint in set(seen))
    assert foreseal.Ledger("cup.ledger").keyring.last_signed() == final.checkpoint
    for name in names:
        logged = foreseal.log(final, type="forecast", forecaster=name).events
        assert [each.event.ppb[0] for each in logged] == [n * 10_000_000 for n in range(1, 11)]


def test_only_a_dead_processs_scratch_files_are_swept():
    leave = (
        "from foreseal.ledger.storage.durable import Path, scratch_beside as at;"
        "(at(Path('one')) / 'events').mkdir(parents=True); at(Path('two')).touch()"
    )
    subprocess.run([sys.executable, "-c", leave], check=True)
    (other,) = Path().glob(".two.*")
    Path(".one.notes.partial").touch()
    (live := durable.scratch_beside(Path("one"))).touch()
    durable.scratch_beside(Path("one"))
    assert set(Path().glob(".*.partial")) == {live, other, Path(".one.notes.partial")}
