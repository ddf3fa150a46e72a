"""The files in snapshots/ are those of format 1. Every release must open and verify them."""

import hashlib
import shutil
from typing import get_args

import msgspec
import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

import foreseal
from foreseal.ledger.log.keys import LOG_KEY, PrivateKey
from foreseal.schemas.frozen.changes import Change
from foreseal.schemas.frozen.codec import EVENT_TYPES, decode_lines
from foreseal.schemas.frozen.events import Event
from foreseal.schemas.frozen.scores import Scores
from support import ROOT

ELECTION, EVERY = ROOT / "snapshots/election", ROOT / "snapshots/every-event"
CLOCK, REGATTA = ROOT / "snapshots/clock", ROOT / "snapshots/regatta"
ROUNDS, METHODS = ROOT / "snapshots/rounds", ROOT / "snapshots/methods"
ENTRANTS, NAMED = ROOT / "snapshots/entrants", ROOT / "snapshots/named"
RARER = ROOT / "snapshots/rarer"


def key_of(folder):
    return (folder / "key.txt").read_text().strip()


@pytest.fixture
def kept_ledger():
    return foreseal.Ledger(
        shutil.copyfile(EVERY / "kept.ledger", "kept.ledger"), confirm_clock=True
    )


def test_the_demos_snapshots_verify_and_each_extends_the_last():
    earlier = None
    for name in ("before-vote", "results", "corrected"):
        verification = foreseal.verify(ELECTION / name, key=key_of(ELECTION), since=earlier)
        assert verification, verification.problems
        earlier = ELECTION / name
    moves = foreseal.rescore(ELECTION / "corrected", "results").moves
    assert (moves[0].forecaster, moves[0].rank_before, moves[0].rank_after) == ("ada", 4, 1)


def test_the_kept_snapshots_have_every_event_and_verify():
    assert foreseal.verify(CLOCK / "final", key=key_of(CLOCK)).claims.clock_resets
    for folder, sha256 in {
        EVERY: "211acd7c26e612675acc7e5479bb6ff0079fe4e1c5832ce60def3ba31f5f5bcc",
        RARER: "c4802b43045e8aeab871f0e68c5b9d27eb0eefce5c4b6591eb3a4962cacfd3b1",
    }.items():
        verification = foreseal.verify(folder / "final", key=key_of(folder))
        assert verification, verification.problems
        assert verification.sha256 == sha256
    rows = [row for kept in ROOT.glob("snapshots/*/final") for row in foreseal.log(kept).rows()]
    assert {row["type"] for row in rows} == set(EVENT_TYPES)
    kinds = {row["change"]["kind"] for row in rows if "change" in row}
    assert kinds == {kind.__struct_config__.tag for kind in get_args(Change)}


def fields_allowed(kind):
    """Each struct that a type may hold, alone and with each of its fields."""
    if isinstance(kind, type) and issubclass(kind, msgspec.Struct):
        yield kind, None
        for field in msgspec.structs.fields(kind):
            yield kind, field.name
            yield from fields_allowed(field.type)
    for inner in get_args(kind):
        yield from fields_allowed(inner)


def fields_used(value):
    if isinstance(value, msgspec.Struct):
        yield type(value), None
        written = msgspec.to_builtins(value)
        for name in value.__struct_fields__:
            if name in written:
                yield type(value), name
                yield from fields_used(getattr(value, name))
    elif isinstance(value, list | tuple):
        for inner in value:
            yield from fields_used(inner)


def test_the_kept_snapshots_have_every_field():
    kept = [decode_lines(path.read_bytes()) for path in ROOT.glob("snapshots/*/*/events/*")]
    kept += [
        msgspec.json.decode(path.read_bytes(), type=Scores)
        for path in ROOT.glob("snapshots/*/*/scores.json")
    ]
    assert set(fields_used(kept)) == set(fields_allowed(Event | Scores))


def test_the_kept_numbers_and_hidden_forecasts_verify():
    found = foreseal.verify(REGATTA / "final", key=key_of(REGATTA), since=REGATTA / "hidden")
    assert found, found.problems
    assert found.sha256 == "4721f92a43a02a7e1a29d42bd8b63d911dc577d87b1fa7292ea5ee12236ae52e"
    assert found.claims.hidden == 3
    assert foreseal.verify(REGATTA / "hidden", key=key_of(REGATTA)).claims.hidden == 18


def test_the_kept_rounds_verify():
    found = foreseal.verify(ROUNDS / "final", key=key_of(ROUNDS))
    assert found, found.problems
    assert found.sha256 == "a5e0bcaa47d7c67430e27a7d774c646f2b99a88f5aa318b1108fe6efa03c2861"
    board = foreseal.score_reasoning(ROUNDS / "final", round="week-1")
    assert [(row.forecaster, row.overall) for row in board.leaderboard] == [
        ("otter", 70),
        ("heron-2", None),
    ]


def test_each_kept_method_gives_the_figures_that_it_sealed():
    old = foreseal.verify(METHODS / "first", key=key_of(METHODS))
    new = foreseal.verify(METHODS / "second", key=key_of(METHODS), since=METHODS / "first")
    assert old and new and new.notices == old.notices
    assert new.sha256 == "34804923f86014e6ba9b07dfdca0a4509569bf827f7cca2f72ca617b334d9902"
    assert "heron from 2 to 1, otter from 1 to 2, wren from none to 4" in old.notices[0]
    for seal, figures in {
        "first": {"otter": 1, "ada": 0.5, "heron": 0.5},
        "second": {"heron": 1, "ada": 0.5, "otter": 0.5, "wren": 0},
    }.items():
        board = foreseal.score(METHODS / "second", as_of=seal)
        assert {row.forecaster: row.winner_accuracy for row in board.leaderboard} == figures
    assert "foreseal correct method" in foreseal.score(METHODS / "first").notices[0]


def test_the_kept_ledger_opens_whole(kept_ledger):
    verification = foreseal.verify(kept_ledger, key=key_of(EVERY), since=EVERY / "final")
    assert verification, verification.problems
    assert foreseal.load(kept_ledger).texts() == foreseal.load(EVERY / "final").texts()
    assert [alias.address for alias in foreseal.aliases(kept_ledger).aliases] == ["kim@example.org"]


def test_the_kept_ledger_can_be_written_to(kept_ledger):
    seed = hashlib.sha256(b"an invented key, number 2").digest()
    key = PrivateKey("example.org/every-event", LOG_KEY, Ed25519PrivateKey.from_private_bytes(seed))
    kept_ledger.keyring.create()
    kept_ledger.keyring.save_key(key)

    assert not foreseal.forecast(kept_ledger, "ferry", "ada", 0.8, made="2026-03-01T10:00").added
    assert foreseal.forecast(kept_ledger, "open", "kim@example.org", 0.5).new_forecasters == ()
    again, later = foreseal.seal(kept_ledger, "final"), foreseal.seal(kept_ledger, "later")
    assert (again.folder / "SHA256SUMS").read_bytes() == (EVERY / "final/SHA256SUMS").read_bytes()
    assert foreseal.verify(later.folder, key=key_of(EVERY), since=EVERY / "final")


def test_the_kept_call_counts_for_the_winner_that_it_names():
    assert foreseal.verify(NAMED / "final", key=key_of(NAMED))
    rows = foreseal.score(NAMED / "final").leaderboard
    assert {row.forecaster: row.winner_accuracy for row in rows} == {"heron": 1, "otter": 0}


def test_the_kept_signed_entries_verify():
    ties = {"key": key_of(ENTRANTS), "receipts": [ENTRANTS / "bo-13.tlog-proof"]}
    found = foreseal.verify(ENTRANTS / "final", **ties)
    assert found, found.problems
    assert found.sha256 == "4bc889994faa9560fc018f480b917be90e7e219dd972dd5f415725e45bfb7a84"
    assert (found.claims.signing.signed, found.claims.signing.replaced_keys) == (6, ("bo",))
    assert foreseal.verify(ENTRANTS / "kept.ledger", since=ENTRANTS / "final", **ties)
    assert len(foreseal.standing(ENTRANTS / "kept.ledger", "bridge").forecasts) == 1
