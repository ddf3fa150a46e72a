import gc
import json
import os
import shlex
import socket
import ssl
import subprocess
import sys
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

import foreseal
from foreseal.cli.main import cli
from foreseal.ledger.storage import database
from foreseal.schemas.machine import CORES
from support import WORKED, Clock, day, forks
from support.browsers import browser, firefox  # noqa: F401

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
# As in the command: idle BLAS threads only cost time.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def pytest_collection_modifyitems(items):
    """Firefox takes seconds to start. Its tests come first, so that one worker gets them all."""
    items.sort(key=lambda item: "firefox" not in item.fixturenames)


def pytest_collection_finish():
    """What has been imported stays, so it need not be searched for cycles again and again."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """One more than there are cores, since tests also wait for disks and servers."""
    return CORES + 1


@pytest.fixture(scope="session", autouse=True)
def compiled_templates(tmp_path_factory):
    forks.keep_templates(folder := tmp_path_factory.mktemp("templates"))
    return folder


@pytest.fixture(scope="session", autouse=True)
def no_waiting_for_the_disk():
    """Only a power cut could tell. Commands that have a process of their own do sync."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "fsync", lambda descriptor: None)
        patch.setattr(database, "_SETTINGS", f"{database._SETTINGS} PRAGMA synchronous = OFF;")
        yield


@pytest.fixture(scope="session", autouse=True)
def no_certificates():
    """Each HTTP client would load them, though every server here speaks plain HTTP."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ssl.SSLContext, "load_verify_locations", lambda *_, **__: None)
        yield


@pytest.fixture(autouse=True)
def own_folders(tmp_path, monkeypatch):
    """Each test has a working folder and a Foreseal home of its own."""
    monkeypatch.setenv("FORESEAL_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("COLUMNS", "80")
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")


@pytest.fixture(autouse=True)
def any_pause(monkeypatch):
    """A command's clock is the real one, which is far past the day of an invented ledger."""
    monkeypatch.setattr("foreseal.ledger.prepare.clock.USUAL_PAUSE", 1 << 60)


@pytest.fixture
def become_stranger(tmp_path, monkeypatch):
    """Call it to go on without the organiser's keys."""
    return lambda: monkeypatch.setenv("FORESEAL_HOME", str(tmp_path / "stranger"))


@pytest.fixture
def run():
    """Runs a command in this process and checks its exit status. `.json` is its parsed output."""

    def run(*words, status=0, input=None):
        result = CliRunner().invoke(cli, list(map(str, words)), input, catch_exceptions=False)
        assert result.exit_code == status, result.output
        result.json = json.loads(result.stdout) if "--json" in words and result.stdout else None
        return result

    return run


@pytest.fixture(scope="session")
def forked(compiled_templates):
    """The path of a `foreseal` that starts at once. See support/forks.py."""
    # A socket's path has to be short.
    with TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as listener:
        listener.bind(address := f"{folder}/socket")
        listener.listen()
        call = shlex.join([sys.executable, "-IS", forks.__file__, "call", address])
        (command := Path(folder, "foreseal")).write_text(f'#!/bin/sh\nexec {call} "$@"\n')
        command.chmod(0o700)
        serve = forks.__file__, "serve", str(listener.fileno()), compiled_templates
        with subprocess.Popen(
            [sys.executable, "-P", *serve],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            pass_fds=[listener.fileno()],
        ):
            listener.close()
            yield command


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def ledger(clock):
    """A live ledger that hides nothing, with one Yes/No question, `q`, which opens on day 1."""
    clock.now -= timedelta(days=1)
    made = foreseal.init("cup.ledger", origin="example.org/cup", clock=clock, reveal="seal")
    foreseal.question(made, "q", opens=day(1))
    clock.to(1)
    return made


@pytest.fixture
def worked(ledger, clock):
    """The worked example of docs/scoring.md: seven days, three forecasters, and Yes occurs."""
    for number, name, yes in WORKED:
        clock.to(number, 9)
        foreseal.forecast(ledger, "q", name, yes)
    clock.to(8, 12)
    foreseal.resolve(ledger, "q", "Yes", known=day(8))
    return ledger
