"""What entrants' signatures prove, and what an organiser with the log's key still cannot do."""

import base64
import json
import shutil
from pathlib import Path

import pytest

import foreseal
from foreseal.schemas.frozen.times import from_datetime, stamp
from support import WORKED, by_name, day
from support.entrants import Desk, Signer, spelt, yes
from support.forging import EVENTS, reseal

WHY = {"reason": "Invented."}


@pytest.fixture
def desk(ledger):
    return Desk(ledger)


def sealed(ledger, clock, number=8):
    clock.to(number, 12)
    foreseal.resolve(ledger, "q", "Yes", known=day(number))
    return foreseal.seal(ledger, "final").folder


@pytest.mark.parametrize("reveal", ["close", "seal"])
def test_signed_entries_score_as_the_worked_example(worked, clock, reveal):
    clock.to(1)
    signed = foreseal.init("signed.ledger", origin="example.org/signed", clock=clock, reveal=reveal)
    foreseal.question(signed, "q", opens=day(1))
    desk = Desk(signed)
    for number, name, share in WORKED:
        clock.to(number, 9)
        desk.send(name, "q", share, why="Why not.")
    folder = sealed(signed, clock)
    assert by_name(foreseal.score(folder)) == by_name(foreseal.score(worked))
    assert foreseal.verify(folder).claims.signing.signed == 5
    foreseal.restore("again.ledger", source=folder)
    assert foreseal.verify("again.ledger")
    assert foreseal.receipt("again.ledger", 4).event.ppb == (900_000_000, 100_000_000)


def forgeries(lines, desk):
    """Each edit of the lines that an organiser might try, and the check that must catch it."""
    first, second = (
        at for at, line in enumerate(lines) if '"forecast"' in line and '"ada"' in line
    )
    entry, older = json.loads(lines[second]), json.loads(lines[first])

    def replacing(new):
        return [*lines[:second], spelt(new), *lines[second + 1 :]]

    unsigned = {name: value for name, value in entry.items() if name != "signature"}
    forger = Signer(lines[0], "ada")
    forged = forger.submission([lines[1]], entry["made"], yes(0.8), hide=False)["signature"]
    swapped = [
        spelt(entry),
        spelt(older | {"recorded": entry["recorded"]}),
    ]
    loose = entry["signature"][:-3] + chr(ord(entry["signature"][-3]) + 1) + "=="
    assert base64.b64decode(loose) == base64.b64decode(entry["signature"])
    return [
        (replacing(entry | yes(0.1)), "did not sign"),
        (replacing(entry | {"forecaster": "bo"}), "did not sign"),
        (replacing(entry | {"made": older["made"]}), "did not sign"),
        (replacing(entry | {"signature": forged}), "did not sign"),
        (replacing(entry | {"signature": loose}), "did not sign"),
        (replacing(unsigned | {"untimed": True, "signature": entry["signature"]}), "did not sign"),
        ([line.replace('"Yes","No"', '"No","Yes"') for line in lines], "did not sign"),
        (replacing(unsigned), "is not signed"),
        (replacing(older | {"recorded": entry["recorded"]}), "repeats"),
        ([*lines[:first], *swapped, *lines[second + 1 :]], "signed before"),
        ([line for line in lines if '"enrolment"' not in line], "enrolled no key"),
    ]


def test_a_forged_entry_fails_although_all_else_is_signed_again(ledger, clock, desk):
    desk.join("bo")
    desk.send("ada", "q", 0.9)
    desk.send("ada", "q", 0.8)
    folder, (key,) = foreseal.seal(ledger, "one").folder, ledger.keyring.private_keys()
    lines = (folder / EVENTS).read_text().splitlines()
    for edited, cause in [(lines, None), *forgeries(lines, desk)]:
        copy = Path(shutil.copytree(folder, "copy", dirs_exist_ok=True))
        (copy / EVENTS).write_text("\n".join([*edited, ""]))
        reseal(copy, key, (copy / "scores.json").read_bytes())
        verification = foreseal.verify(copy, key=str(key.public))
        assert verification.ok == (cause is None)
        found = [p for p in verification.problems if cause in p.cause and ", line " in p.place]
        assert found or not cause, (cause, verification.problems)


def test_the_verdict_counts_each_way_round_signing(ledger, clock, desk):
    for name in ("early", "shadow", "paper"):
        foreseal.forecast(ledger, "q", name, 0.5)
    desk.send("early", "q", 0.6)
    foreseal.correct_question(ledger, "q", title="Reworded", **WHY)
    for name in ("merged", "rekeyed", "reader"):
        desk.send(name, "q", 0.7)
    foreseal.exclude(ledger, event=desk.send("early", "q", 0.1), **WHY)
    foreseal.merge(ledger, "shadow", into="merged", **WHY)
    desk.join("rekeyed")
    desk.send("rekeyed", "q", 0.2)
    desk.join("model")
    foreseal.answer(ledger, "q", "model", "I say 60% yes.")
    foreseal.reading(ledger, "q", "model", probabilities=0.6, quote="60% yes")
    verification = foreseal.verify(sealed(ledger, clock))
    assert verification.to_dict()["claims"]["signing"] == {
        "enrolled": 5,
        "signed": 5,
        "before_enrolment": 1,
        "merged": 1,
        "read": 1,
        "excluded": 1,
        "late": 0,
        "corrected_since": 1,
        "replaced_keys": ("rekeyed",),
        "under_later_keys": 1,
    }
    assert "5 of 9 scored forecasts" in " ".join(verification.proved)
    words = " ".join(verification.maintainers_word)
    assert "who made each unsigned forecast" in words
    for way in ("before their forecaster enrolled", "merge", "read from", "excluded", "rekeyed"):
        assert way in words


def test_a_signed_entry_gets_no_grace(ledger, clock, desk):
    foreseal.correct_rules(ledger, grace="9d", **WHY)
    desk.join("ada")
    body = desk.body("ada", "q", 0.9)
    clock.to(9)
    foreseal.forecast(ledger, "q", "paper", 0.9, made=day(1))
    desk.take(body)
    foreseal.resolve(ledger, "q", "Yes", known=day(8))
    assert by_name(foreseal.score(ledger)).keys() == {"paper"}


def test_the_maintainer_cannot_enter_for_an_entrant_but_can_import_old_rows_again(ledger, desk):
    rows = "question,forecaster,probability,made\nq,ada,0.5,2026-03-01\n"
    Path("form.csv").write_text(rows)
    foreseal.import_forecasts(ledger, "form.csv")
    desk.join("ada")
    Path("form.csv").write_text(f"{rows}q,bo,0.5,2026-03-01\n")
    assert foreseal.import_forecasts(ledger, "form.csv").added == 1
    for enter in (
        lambda: foreseal.forecast(ledger, "q", "ada", 0.1),
        lambda: foreseal.withdraw(ledger, "q", "ada"),
    ):
        with pytest.raises(foreseal.Refused, match="signs their own"):
            enter()


def test_excluding_an_import_catches_no_stranger_who_shared_a_commit(ledger, desk):
    for name in ("ada", "bo"):
        desk.join(name)
    first, _ = desk.take(desk.body("ada", "q", 0.1), desk.body("bo", "q", 0.2))
    for index in (first.index, first.index + 1):
        with pytest.raises(foreseal.Refused, match="is no import"):
            foreseal.exclude(ledger, import_of=index, **WHY)


def test_a_rationale_cannot_take_anothers_hash(ledger, desk, monkeypatch):
    monkeypatch.setattr(
        "support.entrants.secrets", type("Stuck", (), {"token_hex": lambda n: "00" * n})
    )
    desk.send("ada", "q", 0.1, why="The same.")
    with pytest.raises(foreseal.Refused, match="new salt"):
        desk.send("bo", "q", 0.2, why="The same.")


def test_entrants_go_on_after_a_clock_ran_ahead_and_nothing_comes_twice(ledger, clock, desk):
    signer = desk.join("ada")
    clock.to(3)
    desk.take(ahead := desk.body("ada", "q", 0.1))
    clock.to(2)
    foreseal.correct_clock(ledger, **WHY)
    clock.to(2, 1)
    (later,) = desk.take(
        signer.submission(desk.lines("q"), stamp(from_datetime(clock())), yes(0.9), hide=False)
    )
    clock.to(4)
    (again,) = desk.take(ahead)
    assert (later.new, again.new) == (True, False)
    folder = sealed(ledger, clock)
    assert foreseal.verify(folder)
    assert by_name(foreseal.score(folder))["ada"].final_half_brier == pytest.approx(0.01)


def test_a_time_that_a_corrected_clock_reaches_again_cannot_spoil_the_log(ledger, clock, desk):
    signer, ahead = desk.join("ada"), []
    for hour in range(5):
        clock.to(3, hour)
        desk.take(body := desk.body("ada", "q", 0.1))
        ahead.append(body)
    clock.to(2)
    foreseal.correct_clock(ledger, **WHY)
    clock.to(4)
    lines = desk.lines("q")
    others = [signer.submission(lines, body["made"], yes(0.9), hide=False) for body in ahead]
    assert [getattr(each, "code", None) for each in desk.take(*others)] == ["conflict"] * 5
    assert [each.new for each in desk.take(*ahead)] == [False] * 5
    assert foreseal.verify(ledger)


def test_entries_are_indexed_again_only_after_a_command_that_adds_some(ledger, desk):
    first = desk.send("ada", "q", 0.1)
    sent = desk.reception.latest.sent
    foreseal.question(ledger, "r", opens=day(1))
    desk.send("bo", "r", 0.2)
    assert desk.reception.latest.sent is sent
    other = Desk(foreseal.Ledger(ledger.path, clock=ledger.clock))
    (there,) = other.take(body := desk.body("ada", "q", 0.3))
    (here,) = desk.take(body)
    assert (here.index, here.new) == (there.index, False)
    assert here.index > first
    assert foreseal.verify(ledger)


def test_the_verdict_counts_signed_entries_that_an_earlier_close_cut_off(ledger, clock, desk):
    desk.send("ada", "q", 0.1)
    clock.to(3)
    desk.send("ada", "q", 0.9)
    foreseal.correct_question(ledger, "q", closes=day(2), **WHY)
    verification = foreseal.verify(sealed(ledger, clock))
    assert (verification.claims.signing.signed, verification.claims.signing.late) == (1, 1)
    assert "left out as late" in " ".join(verification.maintainers_word)
