"""Signed, durable, receipted submissions against a route that inserts one unchecked row.

python benchmarks/serving.py [FORECASTS IN THE LARGE LEDGER]

64 clients, each with one request in flight, run in this process, on the same cores as the server.
Requests are signed beforehand. It also times `verify` on the signatures against the library alone.
"""

import asyncio
import base64
import os
import secrets
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import cycle, islice
from pathlib import Path

import msgspec
import numpy as np
import uvloop
from common import FORESEAL, HERE, scratch
from nacl.bindings import crypto_sign_open
from nacl.signing import SigningKey

import foreseal
from foreseal.intake.links import parse_link
from foreseal.ledger.log.signing import join_message
from foreseal.ledger.prepare.submissions import signed_entry, terms_in
from foreseal.ledger.verify.signatures import check_signatures
from foreseal.ledger.write.receiving import Reception
from foreseal.schemas.frozen.times import stamp
from foreseal.schemas.messages import Application, Recorded, Submission

CLIENTS, REQUESTS, ROUNDS, QUESTIONS = 64, 6400, 3, 500
dice = np.random.default_rng(0)


class Contest:
    """An invented live ledger whose forecasters have all joined."""

    def __init__(self, path, forecasters, forecasts):
        self.path, self.ids = path, [f"user{n}" for n in range(forecasters)]
        ledger = foreseal.init(path, origin="example.org/benchmark")
        Path("q.csv").write_text(
            "question,opens\n" + "".join(f"q{n},2024-01-01\n" for n in range(QUESTIONS))
        )
        foreseal.import_questions(ledger, "q.csv")
        links = foreseal.invite(ledger, self.ids, url="http://localhost").invitations
        self.keys, self.state = {id: SigningKey.generate() for id in self.ids}, ledger.head.state
        reception = Reception(ledger, lambda forecaster: None)
        for at in range(0, forecasters, 512):
            reception.take([self.application(each) for each in links[at : at + 512]])
        for _ in range(0, forecasts, 512):
            sent = [self.submission(self.ids[n]) for n in dice.integers(0, forecasters, 512)]
            assert all(isinstance(each, Recorded) for each in reception.take(sent))

    def sign(self, id, message):
        return base64.b64encode(self.keys[id].sign(message).signature).decode()

    def application(self, invitation):
        id, secret = invitation.forecaster, parse_link(invitation.link).secret
        key = base64.b64encode(bytes(self.keys[id].verify_key)).decode()
        return Application(secret, key, self.sign(id, join_message(terms_in(self.state), secret)))

    def submission(self, id, *, sound=True):
        question, share = f"q{dice.integers(QUESTIONS)}", int(dice.integers(1, 100)) * 10**7
        made, terms = stamp(time.time_ns() // 1000), terms_in(self.state, question)
        ppb = (share, 10**9 - share)
        sent = Submission(question, id, made, terms, "", ppb, salt=secrets.token_hex(16))
        message = signed_entry(sent, made).message(terms) if sound else b"something else"
        return msgspec.structs.replace(sent, signature=self.sign(id, message))

    def bodies(self, refused=0.0):
        """For each client, requests by forecasters of its own, so that each one's come in order."""
        return [
            [
                msgspec.json.encode(self.submission(id, sound=dice.random() >= refused))
                for id in islice(
                    cycle(dice.permutation(self.ids[client::CLIENTS]).tolist()), REQUESTS // CLIENTS
                )
            ]
            for client in range(CLIENTS)
        ]


@contextmanager
def running(*words):
    """Starts a server that prints its address, and yields its port."""
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield int(server.stdout.readline().strip().rstrip("/").rpartition(":")[2])
        finally:
            server.send_signal(signal.SIGTERM)


def rate(port, bodies):
    """Requests a second, and the share of them that were refused."""

    async def client(number, own):
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        head = b"POST /v1/entries HTTP/1.1\r\nHost: localhost\r\nX-Forwarded-For: 192.0.2.%d\r\n"
        refused = 0
        for body in own:
            writer.write(head % number + b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
            reply = await reader.readuntil(b"\r\n\r\n")
            await reader.readexactly(int(reply.partition(b"content-length: ")[2].split()[0]))
            refused += not reply.startswith(b"HTTP/1.1 200")
        writer.close()
        return refused

    async def everyone():
        start = time.perf_counter()
        refused = await asyncio.gather(*map(client, range(CLIENTS), bodies))
        return REQUESTS / (time.perf_counter() - start), sum(refused) / REQUESTS

    return uvloop.run(everyone())


def checking_signatures(path):
    """Seconds for `verify`'s step, and for the library on as many signatures, on every core."""
    history, key = foreseal.load(path), SigningKey.generate()
    signed, point, cores = bytes(key.sign(bytes(280))), bytes(key.verify_key), os.cpu_count()

    def alone(_):
        for _ in range(len(history.entries) // cores):
            crypto_sign_open(signed, point)

    start = time.perf_counter()
    assert not check_signatures(history).faults
    middle = time.perf_counter()
    with ThreadPoolExecutor(cores) as pool:
        list(pool.map(alone, range(cores)))
    return len(history.entries), middle - start, time.perf_counter() - middle


def main(forecasts=1_000_000):
    small = Contest("small.ledger", CLIENTS, 0)
    large = Contest("large.ledger", max(forecasts // 20, CLIENTS), forecasts)
    with (
        running(sys.executable, HERE / "unchecked_route.py") as unchecked,
        running(FORESEAL, "serve", small.path, "--port", "0") as on_small,
        running(FORESEAL, "serve", large.path, "--port", "0") as on_large,
    ):
        jobs = {
            "one unchecked row": lambda: rate(unchecked, small.bodies()),
            "serve": lambda: rate(on_small, small.bodies()),
            "serve, a tenth refused": lambda: rate(on_small, small.bodies(0.1)),
            f"serve, {forecasts:,} forecasts": lambda: rate(on_large, large.bodies()),
        }
        turns = [{name: job() for name, job in jobs.items()} for _ in range(ROUNDS)]
    best = {name: max(turn[name] for turn in turns) for name in jobs}
    print("\n| Job | A second | Refused | Against one unchecked row |\n|---|--:|--:|--:|")
    for name, (each, refused) in best.items():
        print(
            f"| {name} | {each:,.0f} | {refused:.0%} | {each / best['one unchecked row'][0]:.2f}× |"
        )
    count, step, library = checking_signatures(large.path)
    print(f"\n{count:,} signatures: {step:.2f} s, {step / library:.2f}× the library alone")


if __name__ == "__main__":
    with scratch():
        main(*map(int, sys.argv[1:2]))
