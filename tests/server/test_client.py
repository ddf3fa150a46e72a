"""`invite`, `join` and `submit`, and the Python client behind them."""

import re
import shutil
import socket
import subprocess
import time
from datetime import timedelta
from pathlib import Path
from types import SimpleNamespace

import httpx2
import pytest

import foreseal
from foreseal.entrant.connection import Connection
from foreseal.ledger.storage.keyring import home
from support import FORESEAL, ROOT, program
from support.entrants import link_for, serving, until

WHY = {"reason": "Invented."}


@pytest.fixture
def ada(live, address):
    with foreseal.join(link_for(live, "ada", address), name="Ada") as entrant:
        yield entrant


def test_the_commands_from_invitation_to_verdict(live, address, run):
    (row,) = run("invite", live.path, "ada@example.org", "--url", address, "--json").json[
        "invitations"
    ]
    assert row["address"] == "ada@example.org"
    for _ in range(2):
        assert (
            row["forecaster"]
            in run("join", "-", input=f"<{row['link'][:60]}\n{row['link'][60:]}>").stdout
        )
    assert (
        "Will it rain? Yes 70%, No 30%"
        in run("submit", address, "rain", "70", "--percent", "--receipt", "r").stdout
    )
    assert (
        "Yes 70%"
        in run(
            "check-receipt", "r", "--key", foreseal.public_key(live), "--against", live.path
        ).stdout
    )
    assert not run("submit", address, "Rain", "No=0.3", "--receipt", "s", "--json").json["entries"][
        0
    ]["new"]
    assert Path("s.opening").read_bytes() == Path("r.opening").read_bytes()
    run("submit", address.rstrip("/"), "seats", "-1", "2.5", "30", "--rationale", "Polls.")
    run("submit", address, "mayor", "1", "1", "0.5", "--normalise")
    run("submit", address, "mayor", "--withdraw")
    listed = run("submit", address, "--json").json["questions"]
    assert [(each["question"], bool(each["standing"])) for each in listed] == [
        ("rain", True), ("mayor", False), ("seats", True)
    ]  # fmt: skip
    history = run("submit", address, "--history", "--json").json["entries"]
    assert [each["probabilities"] or each["quantiles"] for each in history] == [
        [0.7, 0.3], [-1, 2.5, 30], [0.4, 0.4, 0.2], []
    ]  # fmt: skip
    assert (
        "has joined"
        in run("forecast", live.path, "rain", "ada@example.org", "0.1", status=1).stderr
    )
    run("resolve", live.path, "rain", "Yes", "--known", "now")
    run("seal", live.path, "one")
    receipts = [*home().glob("contests/*/*/receipts/*.tlog-proof")]
    assert len(receipts) == 5
    assert foreseal.verify("snapshots/one", receipts=receipts).claims.signing.signed == 1
    assert not [
        p
        for p in home().glob("contests/**/*")
        if p.stat().st_mode & 0o077 and p.parent.name != "receipts"
    ]


def test_a_file_is_sent_whole_or_not_at_all_and_again_adds_nothing(live, ada, run):
    rows = "question;option;probability\nrain;yes;70\nmayor;Ames;60\nmayor;Bell;{}\n"
    Path("mine.csv").write_text(rows.format(10))
    assert "row 3" in run("submit", ada.address, "--file", "mine.csv", "--percent", status=1).stderr
    assert not ada.history().entries
    Path("mine.csv").write_text(rows.format(40))
    for new in (True, False):
        sent = ada.submit_files("mine.csv", percent=True).entries
        assert [(each.probabilities, each.new) for each in sent] == [
            ((0.7, 0.3), new),
            ((0.6, 0.4, 0), new),
        ]
    Path("two.csv").write_text(
        "question,probability,made\nrain,0.1,2026-01-02\nrain,0.2,2026-01-03\n"
    )
    with pytest.raises(foreseal.Refused, match="earlier row"):
        ada.submit_files("two.csv")
    foreseal.resolve(live, "mayor", "Ames", known="now")
    Path("mine.csv").write_text(rows.format(30).replace("60", "70").replace("yes", "no"))
    with pytest.raises(foreseal.ForesealError, match=r"1 of 2 forecasts.*\s+mayor: Too late"):
        ada.submit_files("mine.csv", percent=True)


def test_nothing_of_a_file_or_a_command_is_passed_over_in_silence(ada, run):
    Path("mine.csv").write_text("question,probability,mood\nrain,0.3,Glum\nsnow,0.2,Glad\n")
    words = ["submit", ada.address, "--file", "mine.csv"]
    assert "only an open question" in run(*words, status=1).stderr
    told = run(*words, "--skip-unknown").stderr
    assert "not used: mood" in told
    assert "no open question: snow" in told
    assert "one forecast" in run(*words, "--cdf", status=2).stderr
    assert "--file" in run(*words[:2], "rain", "0.1", "--set", "rationale=So", status=2).stderr


def test_a_forecast_is_signed_on_the_wording_that_was_read(live, ada):
    ada.questions()
    for old, new in [("Ames", "X"), ("Bell", "Ames"), ("X", "Bell")]:
        foreseal.respell_option(live, "mayor", old, to=new, **WHY)
    with pytest.raises(foreseal.Refused, match="another wording"):
        ada.submit("mayor", [1, 0, 0])
    assert ada.questions().questions[1].options == ("Bell", "Ames", "Other")
    assert ada.submit("mayor", {"Ames": 1}).entries[0].probabilities == (0, 1, 0)


def test_a_new_question_or_another_spelling_changes_no_wording_that_was_read(live, ada):
    ada.questions()
    foreseal.respell_option(live, "mayor", "Ames", to="Cruz", **WHY)
    foreseal.question(live, "snow", opens="2026-01-01")
    assert ada.submit("snow", 0.1).entries[0].new
    for typed in ("mayor", "Mayor"):
        with pytest.raises(foreseal.Refused, match="another wording"):
            ada.submit(typed, [1, 0, 0])


def test_a_forecast_that_the_organiser_entered_can_be_signed(live, address):
    foreseal.forecast(live, "rain", "ada", 0.4)
    with foreseal.join(link_for(live, "ada", address)) as ada:
        sent = [ada.submit("rain", 0.4).entries[0] for _ in range(2)]
    assert [(each.signed, each.new) for each in sent] == [(True, True), (True, False)]


def test_two_contests_at_one_address_keep_their_own_keys_and_receipts():
    port, seasons = 0, [foreseal.init(f"{n}.ledger", origin="example.org/cup") for n in range(2)]
    for joined, season in enumerate(seasons * 2):
        with serving(season, port=port) as address:
            port = httpx2.URL(address).port
            if joined < 2:
                foreseal.question(season, "rain", opens="2026-01-01")
                with foreseal.join(link_for(season, "ada", address)):
                    pass
            with foreseal.Entrant(address) as ada:
                (sent,) = ada.submit("rain", joined / 10).entries
        assert foreseal.check_receipt(sent.receipt, key=foreseal.public_key(season))


@pytest.mark.parametrize("limits", [foreseal.Limits(reading_a_minute=60)])
def test_a_history_longer_than_the_allowance_is_read_whole(live, ada, monkeypatch):
    still = SimpleNamespace(now=0, time=lambda: still.now)
    monkeypatch.setattr("foreseal.server.limits.time", still)
    for share in range(1, 7):
        still.now += 60
        ada.submit("rain", share / 10)
    monkeypatch.setattr("foreseal.server.reading.ENTRIES_AT_ONCE", 2)
    monkeypatch.setattr("time.sleep", lambda seconds: setattr(still, "now", still.now + seconds))
    assert len(ada.history().entries) == 6


def test_a_client_goes_on_after_the_servers_clock_is_corrected(ledger, clock):
    ticking, start = foreseal.Ledger(ledger.path), time.monotonic()
    ticking.clock = lambda: clock() + timedelta(seconds=time.monotonic() - start)
    with serving(ticking) as address, foreseal.join(link_for(ticking, "ada", address)):
        clock.to(3)
        with foreseal.Entrant(address) as ada:
            ada.submit("q", 0.1)
            clock.to(2)
            foreseal.correct_clock(ticking, **WHY)
            with pytest.raises(foreseal.Refused, match="server's time"):
                ada.submit("q", 0.2)
            assert ada.submit("q", 0.2).entries[0].new


def test_a_receipt_by_a_key_that_was_retired_is_not_believed(live, ada):
    old = Path(ada.submit("rain", 0.4).entries[0].receipt).read_text()
    foreseal.rotate_key(live)
    with foreseal.Entrant(ada.address) as later, pytest.raises(foreseal.Invalid, match="key"):
        later._holder.server.receipt(old)


def test_a_personal_link_serves_another_machine_across_a_rotation(live, ada, become_stranger):
    foreseal.rotate_key(live)
    ada.submit("rain", 0.4)
    other = link_for(live, "bo", ada.address)
    become_stranger()
    with pytest.raises(foreseal.Refused, match="no key"):
        foreseal.Entrant(ada.address)
    with foreseal.join(ada.personal_link) as again, foreseal.join(other):
        assert [each.probabilities for each in again.history().entries] == [(0.4, 0.6)]
    with pytest.raises(foreseal.Refused, match="ada, bo"):
        foreseal.Entrant(ada.address)
    with foreseal.Entrant(ada.address, forecaster="bo") as bo:
        assert bo.forecaster == "bo"


def test_a_lost_reply_loses_no_key_and_records_once(live, address, monkeypatch):
    link, request, lost = link_for(live, "ada", address), httpx2.Client.request, []

    def losing(self, method, *words, **more):
        reply = request(self, method, *words, **more)
        if method == "POST" and more["content"] not in lost:
            lost.append(more["content"])
            raise httpx2.ReadError("lost")
        return reply

    monkeypatch.setattr(httpx2.Client, "request", losing)
    monkeypatch.setattr("foreseal.entrant.connection._PAUSES", ())
    with pytest.raises(foreseal.ForesealError, match="did not answer"):
        foreseal.join(link)
    monkeypatch.setattr("foreseal.entrant.connection._PAUSES", (0,))
    with foreseal.join(link) as ada:
        ada.submit("rain", 0.4)
    history = foreseal.load(live)
    assert (len(lost), len(history.entries), len(history.state.key_owners)) == (2, 1, 1)


def test_another_log_or_a_false_receipt_is_not_believed(live, ada, monkeypatch):
    other = foreseal.init("other.ledger", origin="example.org/live")
    with pytest.raises(foreseal.Invalid, match="another log"):
        foreseal.join(link_for(other, "ada", ada.address))
    old, ask = Path(ada.submit("rain", 0.4).entries[0].receipt).read_text(), Connection.ask

    def lying(self, target, reply, *more, **named):
        told = ask(self, target, reply, *more, **named)
        return type(told)(told.index, True, "counted", old) if target == "v1/entries" else told

    monkeypatch.setattr(Connection, "ask", lying)
    with pytest.raises(foreseal.Invalid, match="something other"):
        ada.submit("rain", 0.5)


def test_invitations_need_a_safe_address_and_say_what_they_replace(live, ada, run):
    for url, cause in [("http://example.org", "needs https"), ("example.org", "not a contest")]:
        assert cause in run("invite", live.path, "bo", "--url", url, status=1).stderr
    assert "bo" not in foreseal.load(live).state.forecasters
    assert (
        "replace the key of ada"
        in run("invite", live.path, "ada", "bo", "--url", ada.address).stderr
    )
    listed = run(
        "invite", live.path, "--everyone", "--url", "https://example.org/cup", "--csv"
    ).stdout
    assert re.findall(r"^(\w+),https://example.org/cup/#", listed, re.M) == ["bo"]
    assert "2 invitations" in run("invite", live.path, "bo", "--cancel").stdout
    assert "not whole" in run("join", ada.personal_link.partition("&")[0], status=1).stderr


def test_join_names_the_entrant_and_a_key_file_that_serves_another_machine(
    live, address, run, become_stranger
):
    link = link_for(live, "ada@example.org", address)
    assert "You are Ada (anon-" in run("join", link, "--name", "Ada").stdout
    said = run("join", link, "--name", "Other").stderr
    assert "--name was not used" in said
    assert (
        "key of ada@example.org"
        in run("invite", live.path, "ada@example.org", "--url", address).stderr
    )
    saved = Path(re.search(r"is in (\S+),", said)[1]).read_text()
    become_stranger()
    run("join", "-", input=saved)
    assert "Open for Ada (anon-" in run("submit", address).stdout


def test_a_rewritten_log_costs_no_receipt_and_the_history_tells_of_it(live):
    with serving(live) as address, foreseal.join(link_for(live, "ada", address)) as ada:
        shutil.copytree(home() / "ledgers", "earlier")
        foreseal.backup(live, "earlier.ledger")
        (first,) = ada.submit("rain", 0.7).entries
        assert len(ada.history().entries) == 1
    shutil.copytree("earlier", home() / "ledgers", dirs_exist_ok=True)
    port = httpx2.URL(address).port
    with serving("earlier.ledger", port=port), foreseal.Entrant(address) as ada:
        (second,) = ada.submit("rain", 0.1).entries
        with pytest.raises(foreseal.Invalid, match=rf"1 event .*'?ada-{first.index}\.tlog-proof"):
            ada.history()
        shutil.copytree(ada.folder, "safe")
        moved = Path("safe", Path(first.receipt).name)
        Path(first.receipt).unlink()
        assert [each.receipt for each in ada.history().entries] == [second.receipt]
    key = foreseal.load(live).state.keys[0]
    held = [foreseal.check_receipt(each, key=key) for each in (moved, second.receipt)]
    assert [(each.index, each.event.ppb[0]) for each in held] == [
        (first.index, 7e8),
        (first.index, 1e8),
    ]


def test_the_demo_serves_a_contest_to_enter():
    words = [FORESEAL, "demo", "--serve", "--port", "0"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as server:
        try:
            link = next(line for line in server.stdout if "#log=" in line)
            with foreseal.join(link, name="Robin") as robin:
                assert len(robin.questions().questions) == 4
                assert robin.submit("rain", "70%").entries[0].status == "counted"
        finally:
            server.terminate()
    assert server.returncode == 0


@pytest.mark.outside
def test_behind_caddy_under_a_path(live, address, tmp_path):
    (config,) = re.findall(
        r"```caddy\n(.*?)```", (ROOT / "docs/serving.md").read_text("utf-8"), re.S
    )
    with socket.create_server(("127.0.0.1", 0)) as spare:
        outer = f"http://127.0.0.1:{spare.getsockname()[1]}"
    config = config.replace("example.org {", f"{outer} {{\nbind 127.0.0.1")
    config = config.replace("127.0.0.1:8420", address.split("/")[2])
    Path("Caddyfile").write_text(f"{{\nadmin off\n}}\n{config}")
    foreseal.seal(live, "one")
    with subprocess.Popen([program("caddy"), "run"], env={"HOME": str(tmp_path)}) as caddy:
        try:
            with foreseal.join(link_for(live, "ada", f"{outer}/cup")) as ada:
                ada.submit("rain", 0.4)
                assert len(ada.history().entries) == 1
            with httpx2.Client(follow_redirects=True, trust_env=False) as browser:
                page = browser.get(f"{outer}/cup")
                assert str(page.url) == f"{outer}/cup/"
                for path in re.findall(r'(?:src|href)="([^"#]+\.\w+)"', page.text):
                    assert browser.get(page.url.join(path)).is_success, path
                site = until(lambda: (r := browser.get(f"{outer}/cup/site")).is_success and r)
                assert str(site.url) == f"{outer}/cup/site/"
        finally:
            caddy.terminate()
