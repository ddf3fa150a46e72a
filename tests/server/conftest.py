from types import SimpleNamespace

import httpx2
import pytest

import foreseal
from support.entrants import Signer, link_for, secret_in, serving


@pytest.fixture
def live():
    """A ledger on the real clock that hides forecasts, with a question of each kind."""
    made = foreseal.init("live.ledger", origin="example.org/live")
    foreseal.question(made, "rain", opens="2026-01-01", title="Will it rain?", closes="2999-01-01")
    foreseal.question(made, "mayor", opens="2026-01-01", options=["Ames", "Bell", "Other"])
    foreseal.question(made, "seats", opens="2026-01-01", type="number", unit="seats")
    return made


@pytest.fixture
def limits():
    return foreseal.Limits()


@pytest.fixture
def address(live, limits):
    with serving(live, limits=limits) as found:
        yield found


@pytest.fixture
def web(live, address):
    """Plain HTTP, with `join` and `body` for entrants who sign by the manual."""
    with httpx2.Client(base_url=address, trust_env=False) as http:
        genesis = http.get("v1/contest").json()["keys"][0]["line"]

        def now():
            return http.get("v1/contest").json()["now"]

        def join(name):
            signer = Signer(genesis)
            application = signer.application(secret_in(link_for(live, name)))
            signer.id = http.post("v1/enrolments", json=application).json()["forecaster"]
            return signer

        def lines(question):
            found = http.get("v1/questions").json()["questions"]
            return next(posed["lines"] for posed in found if posed["asked"]["id"] == question)

        def body(signer, question, values=None, **more):
            return signer.submission(lines(question), now(), values, **more)

        def read(signer, query=""):
            target = f"v1/entries{query}"
            host = http.base_url.netloc.decode()
            return http.get(target, headers=signer.authorization(now(), host, target))

        def send(body):
            return http.post("v1/entries", json=body)

        yield SimpleNamespace(
            http=http,
            genesis=genesis,
            now=now,
            join=join,
            lines=lines,
            body=body,
            read=read,
            send=send,
        )
