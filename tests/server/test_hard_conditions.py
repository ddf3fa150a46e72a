"""The installed server is killed, starved of disk and written beside, while entrants send."""

import random
import resource
import signal
import subprocess
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx2
import pytest

import foreseal
from foreseal.ledger.storage.database import locked
from foreseal.schemas.frozen.times import stamp
from support import FORESEAL
from support.entrants import Desk, until, yes

WHY = {"reason": "Invented."}


class Server:
    def __init__(self, ledger):
        self.ledger, self.log = ledger, Path("server.log").open("a")  # noqa: SIM115
        self.start()

    def start(self):
        words = [FORESEAL, "serve", self.ledger.path, "--port", "0"]
        self.process = subprocess.Popen(words, stdout=subprocess.PIPE, stderr=self.log, text=True)
        with self.process.stdout:
            self.address = self.process.stdout.readline().split()[-1]

    def end(self, how):
        self.process.send_signal(how)
        return self.process.wait(60)


@pytest.fixture
def server(live):
    made = Server(live)
    yield made
    made.end(signal.SIGKILL)
    made.log.close()


@pytest.fixture
def desk(live):
    made = Desk(live)
    for number in range(6):
        made.join(f"entrant{number}")
    return made


@contextmanager
def load(server, desk):
    """Entrants who send each forecast until it is acknowledged. Yields receipts by signature."""
    receipts, statuses, stop, lines = {}, Counter(), threading.Event(), desk.lines("rain")

    def enter(signer):
        with httpx2.Client(trust_env=False, timeout=60) as http:
            while not stop.wait(0.01):
                made = stamp(time.time_ns() // 1000)
                body = signer.submission(lines, made, yes(0.3), why=f"At {made}. " * 20)
                for _ in range(2000):
                    with suppress(httpx2.TransportError):
                        reply = http.post(f"{server.address}v1/entries", json=body)
                        statuses[reply.status_code] += 1
                        if reply.status_code != 503:
                            receipts[body["signature"]] = reply.json()["receipt"].encode()
                            break
                    time.sleep(0.03)

    with ThreadPoolExecutor(len(desk.signers)) as pool:
        entrants = pool.map(enter, desk.signers.values())
        try:
            yield receipts, statuses
        finally:
            stop.set()
        list(entrants)


def more_arrive(receipts):
    before = len(receipts)
    until(lambda: len(receipts) > before + 12)


def assert_each_is_there_once(ledger, receipts):
    foreseal.resolve(ledger, "rain", "Yes", known="now")
    folder = foreseal.seal(ledger, "final").folder
    verification = foreseal.verify(folder, receipts=receipts.values())
    assert verification, verification.problems
    logged = [
        row["signature"]
        for row in foreseal.log(folder).rows()
        if row["type"] == "forecast" and "signature" in row
    ]
    assert sorted(logged) == sorted(receipts)
    assert "Traceback" not in Path("server.log").read_text()


def test_killed_at_random_and_written_beside(live, desk, server):
    dice = random.Random(0)
    Path("rows.csv").write_text("question,forecaster,probability\nrain,paper,0.2\n")
    commands = [
        lambda: foreseal.import_forecasts(live, "rows.csv"),
        lambda: foreseal.seal(live, "midway"),
        lambda: foreseal.correct_question(live, "mayor", title="Who?", **WHY),
        lambda: foreseal.rotate_key(live),
        lambda: foreseal.erase(live, forecaster="entrant0", **WHY),
    ]
    with load(server, desk) as (receipts, statuses):
        for command in commands:
            more_arrive(receipts)
            command()
            more_arrive(receipts)
            time.sleep(dice.random() / 20)
            server.end(signal.SIGKILL)
            server.start()
    assert statuses.keys() == {200}
    assert_each_is_there_once(live, receipts)


def test_a_full_disk_acknowledges_nothing_until_there_is_room(live, desk, server):
    with load(server, desk) as (receipts, statuses):
        more_arrive(receipts)
        room = live.path.stat().st_size + 20_000
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (room, resource.RLIM_INFINITY))
        until(lambda: statuses[503] > 20)
        assert httpx2.get(f"{server.address}v1/questions", trust_env=False).is_success
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        more_arrive(receipts)
    assert "live.ledger" in Path("server.log").read_text()
    assert_each_is_there_once(live, receipts)


def test_sigterm_finishes_what_is_in_flight(live, desk, server):
    bodies = [desk.body(name, "rain", 0.3) for name in desk.signers]
    with (
        httpx2.Client(base_url=server.address, trust_env=False) as http,
        ThreadPoolExecutor(6) as pool,
    ):
        http.get("v1/contest")
        with locked(live.keyring.folder):
            replies = pool.map(lambda body: http.post("v1/entries", json=body), bodies)
            time.sleep(1)
            server.process.terminate()
            time.sleep(0.3)
        receipts = {
            b["signature"]: r.json()["receipt"].encode()
            for b, r in zip(bodies, replies, strict=True)
        }
    assert server.process.wait(60) == 0
    assert_each_is_there_once(live, receipts)
