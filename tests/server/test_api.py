"""The HTTP API, as a client that was written from the manual meets it."""

import json
import re
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from pathlib import Path

import httpx2
import jsonschema
import pytest
from msgspec import structs

import foreseal
from foreseal.ledger.storage.database import locked
from foreseal.schemas.frozen.times import from_datetime, stamp
from foreseal.server import reading
from support import ROOT
from support.entrants import Desk, Signer, link_for, secret_in, serving, until, yes

WHY = {"reason": "Invented."}
PLANTED = {"ppb": [123_456_789, 876_543_211]}


def size(ledger):
    return foreseal.load(ledger).state.size


@contextmanager
def recording_nothing(ledger):
    before = size(ledger)
    yield
    assert size(ledger) == before


def refused(reply, status, code):
    assert (reply.status_code, reply.json()["code"]) == (status, code), reply.text
    assert reply.json().keys() == {"code", "message"}
    assert not re.search(r"123456789|\.ledger|@|Traceback", reply.text)
    return reply.json()["message"]


@pytest.mark.parametrize("reveal", ["close", "seal"])
def test_the_manuals_client_works(live, address, reveal):
    foreseal.correct_rules(live, reveal=reveal, **WHY)
    foreseal.correct_question(live, "rain", title='Un "déluge"\\ à \U0001f327?', **WHY)
    (script,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/http.md").read_text("utf-8"), re.S)
    words = [sys.executable, "-c", script, link_for(live, 'zoë "z"', address)]
    done = subprocess.run(words, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    held = foreseal.check_receipt(done.stdout.encode(), key=foreseal.public_key(live), against=live)
    assert json.loads(done.stderr)["signature"] == held.event.signature
    (own,) = foreseal.standing_of(live, 'zoë "z"').forecasts
    assert own.forecast.probabilities == pytest.approx((0.7, 0.3))
    assert foreseal.verify(live)


def test_replies_are_as_the_openapi_document_says(live, web):
    described, ada = web.http.get("v1/openapi.json").json(), Signer(web.genesis, "ada")
    secret = secret_in(link_for(live, "ada"))
    requests = [
        ("post", "/v1/invitation", {"secret": secret}),
        ("post", "/v1/enrolments", ada.application(secret, name="Ada")),
        ("post", "/v1/entries", web.body(ada, "seats", {"quantiles": [1, 2, 3]}, why="So.")),
        ("get", "/v1/entries", None),
        ("get", "/v1/contest", None),
        ("get", "/v1/questions", None),
    ]
    assert {(m, p) for p, each in described["paths"].items() for m in each} == {
        r[:2] for r in requests
    }
    for method, path, body in requests:
        operation, signed = (
            described["paths"][path][method],
            (method, path) == ("get", "/v1/entries"),
        )
        reply = (
            web.read(ada, "?receipts=true")
            if signed
            else web.http.request(method, path[1:], json=body)
        )
        checked = [(reply.json(), operation["responses"]["200"])]
        for value, about in checked + [(body, operation.get("requestBody"))] * bool(body):
            schema = about["content"]["application/json"]["schema"]
            jsonschema.validate(value, schema | {"components": described["components"]})


def test_an_invitation_works_once_and_looking_uses_nothing(live, web):
    first, second = (secret_in(link_for(live, "ada@example.org")) for _ in range(2))
    assert first.encode() not in Path("live.ledger").read_bytes()
    for _ in range(2):
        assert (
            "@"
            not in web.http.post("v1/invitation", json={"secret": first}).raise_for_status().text
        )
    application = Signer(web.genesis).application(first, name="Ada")
    joined = web.http.post("v1/enrolments", json=application).json()
    assert (joined["name"], joined["forecaster"][:5]) == ("Ada", "anon-")
    with recording_nothing(live):
        assert web.http.post("v1/enrolments", json=application).json() == joined
        for secret in (first, second):
            reply = web.http.post("v1/enrolments", json=Signer(web.genesis).application(secret))
            assert "has been used" in refused(reply, 403, "bad-invitation")


def test_bad_invitations_are_refused(live, web):
    good, cancelled, erased = (
        secret_in(link_for(live, n)) for n in ("ada", "bo", "cy@example.org")
    )
    expired = secret_in(link_for(live, "di", expires="1s"))
    assert foreseal.cancel_invitations(live, "bo") == 1
    foreseal.erase(live, forecaster="cy@example.org", **WHY)
    time.sleep(1)
    altered, signer = f"{int(good, 16) ^ 1:032x}", Signer(web.genesis)
    with recording_nothing(live):
        for secret, cause in [
            (altered, "not one of"),
            (cancelled, "cancelled"),
            (erased, "cancelled"),
            (expired, "expired"),
        ]:
            for path, body in [
                ("invitation", {"secret": secret}),
                ("enrolments", signer.application(secret)),
            ]:
                assert cause in refused(
                    web.http.post(f"v1/{path}", json=body), 403, "bad-invitation"
                )
        for body, status, code in [
            (signer.application(good) | {"key": Signer(web.genesis).public}, 401, "bad-signature"),
            (Signer(web.genesis + " ").application(good), 401, "bad-signature"),
            (signer.application(good) | {"key": "AQ" + "A" * 41 + "="}, 400, "bad-value"),
            (signer.application(good, name="Ada ada@example.org"), 400, "bad-value"),
        ]:
            refused(web.http.post("v1/enrolments", json=body), status, code)
    assert web.http.post("v1/enrolments", json=signer.application(good)).is_success


def test_one_link_admits_as_many_as_it_has_places(live, web):
    secret = secret_in(link_for(live, None, places=3))
    bodies = [Signer(web.genesis).application(secret, name=f"Name {n}") for n in range(8)]
    with ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(lambda body: web.http.post("v1/enrolments", json=body), bodies))
    assert sorted(reply.status_code for reply in replies) == [200] * 3 + [403] * 5
    names = foreseal.load(live).names()
    assert len(names) == 3
    foreseal.erase(live, forecaster=min(names), **WHY)
    assert names[min(names)].encode() not in Path("live.ledger").read_bytes()


def test_what_the_forecaster_did_not_sign_is_refused(live, web):
    ada, bo = web.join("ada"), web.join("bo")
    web.send(web.body(ada, "rain", PLANTED)).raise_for_status()
    good, lines = web.body(ada, "rain", yes(0.5), why="Mine."), web.lines("rain")
    impostor = Signer(web.genesis, "ada")
    impostor.key = bo.key
    elsewhere = Signer(web.genesis.replace("example.org", "example.net"), "ada")
    elsewhere.key = ada.key
    foreign = elsewhere.submission(lines, web.now(), yes(0.5))
    swapped = ada.submission([lines[0].replace('"Yes","No"', '"No","Yes"')], web.now(), yes(0.5))
    with recording_nothing(live):
        for body in [
            web.body(impostor, "rain", yes(0.5)),
            web.body(Signer(web.genesis, "nobody"), "rain", yes(0.5)),
            good | {"forecaster": "bo"},
            good | yes(0.6),
            good | {"salt": "0" * 32},
            good | {"rationale": good["rationale"] | {"text": "Not mine."}},
            good | {"made": web.now()},
            {key: value for key, value in good.items() if key != "rationale"},
            foreign | {"terms": good["terms"]},
            swapped | {"terms": good["terms"]},
        ]:
            refused(web.send(body), 401, "bad-signature")
        for body in (foreign, swapped, web.body(ada, "rain", yes(0.5), hide=False)):
            refused(web.send(body), 409, "changed")
    foreseal.respell_option(live, "rain", "Yes", to="Wet", **WHY)
    refused(web.send(good), 409, "changed")


def test_unsound_entries_are_refused_and_fail_alone(live, web):
    ada = web.join("ada")
    foreseal.add_option(live, "mayor", "Cruz", **WHY)
    foreseal.question(live, "later", opens="2998-01-01", title="Not yet")
    assert "Not yet" not in web.http.get("v1/questions").text
    bad = [
        (web.body(ada, "rain", {"ppb": [1, 2]}), "add up"),
        (web.body(ada, "rain", {"quantiles": [1, 2]}), "as `ppb`"),
        (web.body(ada, "rain", yes(0.5) | {"quantiles": [1]}), "no quantiles"),
        (web.body(ada, "mayor", {"ppb": [10**9, 0, 0]}), "4 numbers"),
        (web.body(ada, "seats", {"quantiles": [3, 2, 1]}), "low to high"),
        (web.body(ada, "rain"), "none to withdraw"),
        (web.body(ada, "rain", yes(0.5)) | {"untimed": True}, "unknown field"),
        (web.body(ada, "rain", yes(0.5), why="x" * 20_001), "20000"),
    ]
    with recording_nothing(live):
        for body, cause in bad:
            assert cause in refused(web.send(body), 400, "bad-value")
        refused(web.http.post("v1/entries", content=b"[" * 100_000), 400, "bad-value")
        refused(web.send(bad[0][0] | {"question": "later"}), 404, "unknown-name")
        future = ada.submission(web.lines("rain"), "2998-01-01T00:00:00.000000Z", yes(0.5))
        refused(web.send(future), 409, "clock")
    good = [web.body(web.join(name), "rain", yes(0.5)) for name in ("bo", "cy")]
    with ThreadPoolExecutor(12) as pool, locked(live.keyring.folder):
        waiting = [pool.submit(web.send, body) for body in [*(body for body, _ in bad), *good]]
        time.sleep(0.3)
        assert web.http.get("v1/questions").is_success
        assert not waiting[-1].done()
    assert [each.result().status_code for each in waiting] == [400] * len(bad) + [200, 200]
    assert foreseal.verify(live)


def test_an_entry_that_is_sent_again_only_gets_its_receipt_again(live, web):
    ada = web.join("ada")
    overtaken, first = web.body(ada, "rain", yes(0.1)), web.body(ada, "rain", PLANTED, why="So.")
    with ThreadPoolExecutor(6) as pool:
        replies = [reply.json() for reply in pool.map(web.send, [first] * 6)]
    assert sorted(reply["new"] for reply in replies) == [False] * 5 + [True]
    web.send(web.body(ada, "rain", yes(0.9))).raise_for_status()
    refused(web.send(overtaken), 409, "conflict")
    foreseal.correct_question(live, "rain", title="Rain?", **WHY)
    foreseal.resolve(live, "rain", "Yes", known="now")
    web.join("ada")
    with recording_nothing(live):
        again = web.send(first)
        assert (again.json()["index"], again.json()["new"]) == (replies[0]["index"], False)
        assert first["salt"] not in again.text
        # Whoever has only the public line cannot try values against it.
        assert web.send(first | yes(0.2)).json() == web.send(first | {"salt": "0" * 32}).json()


def test_an_entrant_is_told_what_does_not_count(live, web):
    ada = web.join("ada")
    foreseal.exclude(live, forecaster="ada", **WHY)
    late = web.body(ada, "seats", {"quantiles": [1, 2, 3]})
    assert web.send(web.body(ada, "mayor", {"ppb": [10**9, 0, 0]})).json()["status"] == "excluded"
    foreseal.resolve(live, "seats", 2, known="now")
    with recording_nothing(live):
        assert "Too late" in refused(web.send(late), 409, "late")


def test_only_a_signed_request_reads_and_only_its_own(live, web):
    foreseal.forecast(live, "mayor", "ada", [0.5, 0.5, 0])
    ada, bo = web.join("ada"), web.join("bo")
    before = [web.http.get("v1/questions").text, web.read(bo).text]
    for values in (yes(0.5), PLANTED):
        web.send(web.body(ada, "rain", values, why="Planted.")).raise_for_status()
    assert [web.http.get("v1/questions").text, web.read(bo).text] == before
    own = web.read(ada).json()["entries"]
    assert [json.loads(each["opening"])["ppb"][0] for each in own] == [5e8, 5e8, 123_456_789]
    assert web.read(ada, "?latest=true").json()["entries"] == own[::2]
    assert web.read(ada, f"?question=rain&after={own[1]['index']}").json()["entries"] == own[2:]

    host, now, target = web.http.base_url.netloc.decode(), web.now(), "v1/entries"
    stolen = bo.authorization(now, host, target)["Authorization"].replace(bo.public, ada.public)
    for headers in [
        {},
        {"Authorization": stolen},
        ada.authorization(now, "example.org", target),
        ada.authorization(now, host, f"{target}?after=1"),
    ]:
        refused(web.http.get(target, headers=headers), 401, "bad-signature")
    stale = ada.authorization("2026-01-01T00:00:00.000000Z", host, target)
    refused(web.http.get(target, headers=stale), 409, "clock")
    refused(web.read(bo, "?forecaster=ada"), 400, "bad-value")
    refused(web.read(Signer(web.genesis)), 401, "no-key")
    again = web.join("ada")
    assert "replaced" in refused(web.read(ada), 401, "no-key")
    refused(web.send(web.body(ada, "rain", yes(0.5))), 401, "bad-signature")
    assert web.read(again).json()["entries"] == own


@pytest.mark.parametrize(
    "limits", [foreseal.Limits(entries_a_day=2, failures_a_minute=3, reading_a_minute=5)]
)
def test_allowances(live, web, monkeypatch):
    monkeypatch.setattr("foreseal.server.limits.time", type("Still", (), {"time": lambda: 0}))
    ada, bo = web.join("ada"), web.join("bo")
    bodies = [web.body(ada, "rain", yes(share)) for share in (0.1, 0.2, 0.3)]
    assert [web.send(body).status_code for body in [*bodies, bodies[0]]] == [200, 200, 429, 200]
    assert web.send(web.body(bo, "rain", yes(0.5))).is_success
    assert [web.read(who).status_code for who in (ada, ada, bo)] == [200, 429, 200]

    def guess(address):
        headers = {"X-Forwarded-For": address}
        return web.http.post(
            "v1/invitation", json={"secret": "0" * 32}, headers=headers
        ).status_code

    assert [guess(f"2001:db8::{n}") for n in range(4)] == [403, 403, 403, 429]
    assert guess("192.0.2.1") == 403
    neighbour = {"X-Forwarded-For": "2001:db8::9"}
    body = web.body(bo, "rain", yes(0.6))
    assert web.http.post("v1/entries", json=body, headers=neighbour).is_success


@pytest.mark.parametrize("limits", [foreseal.Limits(patience=0.5)])
def test_large_slow_and_idle_requests_are_ended(live, web):
    def reply_to(*parts):
        with socket.create_connection(("127.0.0.1", web.http.base_url.port), 10) as connection:
            for part in parts:
                connection.sendall(part)
            return connection.recv(10_000)

    start = b"POST /v1/entries HTTP/1.1\r\nHost: localhost\r\n"
    with recording_nothing(live), ThreadPoolExecutor(4) as pool:
        refused(web.http.post("v1/entries", content=b" " * 300_000), 413, "too-large")
        requests = [
            b"",
            start,
            start + b"Content-Length: 9\r\n\r\n{",
            start + b"X: " + b"x" * 40_000,
        ]
        idle, head, body, large = pool.map(reply_to, requests)
    assert idle == b""
    assert [reply[9:12] for reply in (head, body, large)] == [b"408", b"408", b"413"]
    assert json.loads(body.partition(b"\r\n\r\n")[2])["code"] == "too-slow"


def test_headers_count_however_they_arrive(web):
    assert web.http.get("v1/contest", headers={"x": "x" * 30_000}).is_success
    refused(web.http.get("v1/contest", headers={"x": "x" * 40_000}), 413, "too-large")
    with socket.create_connection(("127.0.0.1", web.http.base_url.port), 10) as connection:
        start = b"POST /v1/entries HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n"
        connection.sendall(start + b"\r\n1\r\n{\r\n0\r\n" + b"X: x\r\n" * 7000 + b"\r\n")
        assert connection.recv(10_000).split()[1] == b"413"


@pytest.mark.parametrize("limits", [foreseal.Limits(reading_a_minute=1000)])
def test_reads_that_come_together_do_not_overrun_the_allowance(live, web, monkeypatch):
    monkeypatch.setattr("foreseal.server.limits.time", type("Still", (), {"time": lambda: 0}))
    ada, own_entries = web.join("ada"), reading.own_entries
    web.send(web.body(ada, "rain", yes(0.5))).raise_for_status()

    def long_and_slow(*given):
        time.sleep(0.5)
        return structs.replace(own := own_entries(*given), entries=own.entries * 500)

    monkeypatch.setattr(reading, "own_entries", long_and_slow)
    headers = ada.authorization(web.now(), web.http.base_url.netloc.decode(), "v1/entries")
    with ThreadPoolExecutor(12) as pool:
        replies = pool.map(lambda _: web.http.get("v1/entries", headers=headers), range(12))
        assert sorted(reply.status_code for reply in replies) == [200] * 2 + [429] * 10


def test_a_read_does_not_go_stale_while_it_waits_for_a_command(ledger, clock):
    ada = Desk(ledger).join("ada")
    with serving(ledger) as address, ThreadPoolExecutor(1) as pool:
        headers = ada.authorization(
            stamp(from_datetime(clock())), address.split("/")[2], "v1/entries"
        )
        with locked(ledger.keyring.folder):
            with pytest.MonkeyPatch.context() as patch:
                patch.setattr("foreseal.ledger.writer.locked", nullcontext)
                foreseal.question(ledger, "r", opens=clock())
            reply = pool.submit(
                httpx2.get, f"{address}v1/entries", headers=headers, trust_env=False
            )
            time.sleep(0.7)
            clock.to(1, 1)
        assert reply.result().is_success, reply.result().text


def test_the_latest_seals_site_is_served_and_an_erasure_takes_it_down(live, web):
    foreseal.forecaster(live, "ada", name="Ada Planted")
    ada = web.join("ada")
    web.send(web.body(ada, "rain", PLANTED, why="Planted reason.")).raise_for_status()
    refused(web.http.get("site/"), 404, "not-found")
    foreseal.seal(live, "one")
    until(lambda: web.http.get("v1/contest").json()["seal"] == "one")
    page = web.read(ada).json()["page"]
    assert "Ada Planted" in web.http.get(page).text
    assert "Planted reason" not in web.http.get("site/snapshot/texts.jsonl").text
    for path in ("site/..%2f..%2flive.ledger", "static/..%2fbuild.py", "..%2fapp.py", "site/%00"):
        refused(web.http.get(path), 404, "not-found")
    foreseal.erase(live, forecaster="ada", **WHY)
    assert "Ada Planted" not in web.http.get(page).text
    assert "Ada Planted" not in until(lambda: (r := web.http.get(page)).is_success and r.text)


def test_a_site_that_shows_open_forecasts_is_not_served(caplog, monkeypatch):
    Path("scratch").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(Path("scratch").absolute()))
    plain = foreseal.init("plain.ledger", origin="example.org/plain", reveal="seal")
    foreseal.question(plain, "rain", opens="2026-01-01")
    foreseal.forecast(plain, "rain", "ada", 0.5)
    foreseal.seal(plain, "one")
    with serving(plain) as address:
        until(lambda: "rivals could read" in caplog.text)
        refused(httpx2.get(f"{address}site/", trust_env=False), 404, "not-found")
        assert not list(Path("scratch").rglob("*.html"))
