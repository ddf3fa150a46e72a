"""Servers on loopback, and invented entrants who sign by the manual and not by Foreseal's code."""

import base64
import hashlib
import json
import queue
import secrets
import threading
import time
from contextlib import contextmanager
from urllib.parse import parse_qsl

import msgspec
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

import foreseal
from foreseal.ledger.write.receiving import Reception
from foreseal.schemas.frozen.codec import line_of
from foreseal.schemas.frozen.times import from_datetime, stamp
from foreseal.schemas.messages import Application, Submission

NOWHERE = "http://127.0.0.1:9/"


@contextmanager
def serving(ledger, **settings):
    """Serves a ledger from a thread, by default on any free port, and yields its address."""
    stop, started = threading.Event(), queue.Queue()
    settings = {"port": 0, "on_start": started.put, "stop": stop} | settings
    thread = threading.Thread(target=foreseal.serve, args=[ledger], kwargs=settings)
    thread.start()
    try:
        yield started.get(timeout=30)
    finally:
        stop.set()
        thread.join()


def link_for(ledger, name, url=NOWHERE, **settings):
    return foreseal.invite(ledger, name or (), url=url, **settings).invitations[0].link


def secret_in(link):
    return dict(parse_qsl(link.partition("#")[2]))["invite"]


def spelt(members):
    return json.dumps(members, ensure_ascii=False, separators=(",", ":"))


def terms_of(lines):
    leaves = (hashlib.sha256(b"\0" + line.encode()).digest() for line in lines)
    return hashlib.sha256(b"".join(leaves)).hexdigest()


class Signer:
    """Makes the bodies and headers of requests, for the log with this genesis line."""

    def __init__(self, genesis, id=None):
        self.genesis, self.id, self.key = genesis, id, Ed25519PrivateKey.generate()
        self.public = base64.b64encode(self.key.public_key().public_bytes_raw()).decode()

    def sign(self, message):
        return base64.b64encode(self.key.sign(message.encode())).decode()

    def application(self, secret, **more):
        signature = self.sign(f"foreseal join v1 {terms_of([self.genesis])} {secret}")
        return {"secret": secret, "key": self.public, "signature": signature, **more}

    def submission(self, lines, made, values=None, *, hide=True, why=None):
        """`values` has `ppb`, or `quantiles` and any `decimals`. With none, it is a withdrawal."""
        about = {"question": json.loads(lines[0])["id"], "forecaster": self.id}
        body, said = about | {"made": made} | (values or {"withdraw": True}), {}
        if values and not hide and "ppb" in values:
            said |= values
        if why:
            body["rationale"] = {"salt": (salt := secrets.token_hex(16)), "text": why}
            said["rationale"] = hashlib.sha256(bytes.fromhex(salt) + why.encode()).hexdigest()
        if values and hide:
            body["salt"] = secrets.token_hex(16)
            opening = spelt({"index": 0, "salt": body["salt"]} | about | values)
            said["commitment"] = hashlib.sha256(opening.encode()).hexdigest()
        elif values:
            said |= values
        kind, terms = "forecast" if values else "withdrawal", terms_of([self.genesis, *lines])
        entry = spelt({"type": kind} | about | {"made": made} | said)
        return body | {"terms": terms, "signature": self.sign(f"foreseal entry v1 {terms} {entry}")}

    def authorization(self, time, host, target):
        message = f"foreseal read v1 {terms_of([self.genesis])} {time} {host} {target}"
        return {"Authorization": f"Foreseal {self.public} {time} {self.sign(message)}"}


def yes(share):
    return {"ppb": [round(share * 1e9), 10**9 - round(share * 1e9)]}


class Desk:
    """Entrants at a ledger with no server between, for tests of what follows from signing."""

    def __init__(self, ledger):
        self.ledger, self.signers = ledger, {}
        self.reception = Reception(ledger, lambda forecaster: None)

    def take(self, *bodies):
        kinds = (Application if "secret" in body else Submission for body in bodies)
        return self.reception.take(list(map(msgspec.convert, bodies, kinds)))

    def join(self, name):
        signer = self.signers[name] = Signer(line_of(self.ledger.genesis).decode())
        (enrolled,) = self.take(signer.application(secret_in(link_for(self.ledger, name))))
        signer.id = enrolled.forecaster
        return signer

    def lines(self, question):
        self.take()
        versions = self.reception.latest.state.versions[question]
        return [line_of(event).decode() for _, event in versions]

    def body(self, name, question, values=None, **more):
        """A signed submission, made at the time that the next commit will have."""
        lines, state = self.lines(question), self.reception.latest.state
        made = max(state.recorded + 1, from_datetime(self.ledger.clock()))
        values = yes(values) if isinstance(values, float) else values
        more = {"hide": bool(state.rules.reveal)} | more
        return self.signers[name].submission(lines, stamp(made), values, **more)

    def send(self, name, question, values=None, **more):
        """Records an entry, and gives its index."""
        if name not in self.signers:
            self.join(name)
        (outcome,) = self.take(self.body(name, question, values, **more))
        if isinstance(outcome, Exception):
            raise outcome
        return outcome.index


def until(condition):
    for _ in range(600):
        if found := condition():
            return found
        time.sleep(0.1)
    raise TimeoutError
