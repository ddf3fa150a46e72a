import os
import stat
from pathlib import Path

import pytest
from msgspec import structs

import foreseal
from foreseal.ledger.admission.admit import admit, blank_state
from foreseal.ledger.log.checkpoint import Checkpoint
from foreseal.ledger.log.keys import PublicKey
from foreseal.ledger.storage.keyring import Keyring, home

INIT = "init", "cup.ledger", "--origin", "example.org/cup", "--recovery-key", "offline.secret"


def test_init_replaces_nothing(run, files_holding):
    run(*INIT)
    before = Path("cup.ledger").read_bytes(), Path("offline.secret").read_bytes()
    assert "cup.ledger already exists" in run(*INIT, status=1).stderr
    assert "offline.secret already exists" in run("init", "b.ledger", *INIT[2:], status=1).stderr
    assert (Path("cup.ledger").read_bytes(), Path("offline.secret").read_bytes()) == before
    assert len(files_holding("PRIVATE+KEY")) == 2


@pytest.mark.parametrize("recovery_file", ["absent/offline.secret", "cup.ledger"])
def test_a_refused_init_leaves_no_key_behind(run, files_holding, recovery_file):
    assert recovery_file in run(*INIT[:-1], recovery_file, status=1).stderr
    assert (list(Path().iterdir()), files_holding("PRIVATE+KEY")) == ([], [])


def test_only_the_same_command_finishes_an_init_that_was_cut_short(run, failing):
    failing(Keyring, "remember")
    run(*INIT, status=1)
    key = foreseal.public_key("cup.ledger")
    run(*INIT, "--grace", "7d", status=1)
    assert key in run(*INIT).stdout
    run("rotate", "cup.ledger", "--recovery-key", "offline.secret")


def test_a_ledger_that_was_cut_short_then_used_and_moved_keeps_its_key(run, failing):
    failing(Keyring, "remember")
    run(*INIT[:4], status=1)
    run("question", "cup.ledger", "q", "--opens", "now")
    Path("cup.ledger").rename("moved.ledger")
    run(*INIT[:4])
    run("forecast", "moved.ledger", "q", "ada", "0.5")


def test_private_files_are_the_owners_alone_whatever_the_umask(run, files_holding):
    previous = os.umask(0)
    try:
        run(*INIT)
        run("forecaster", "cup.ledger", "ada@example.org")
        run("rotate", "cup.ledger")
        run("backup", "cup.ledger", "backup.ledger", "--keys", "keys")
        run("restore", "restored.ledger", "--from", "backup.ledger")
    finally:
        os.umask(previous)
    private = [*files_holding("PRIVATE+KEY"), *files_holding("ada@example.org")]
    assert [stat.S_IMODE(Path(name).stat().st_mode) for name in private] == [0o600] * 6
    folders = [path for top in (home(), Path("keys")) for path in top.glob("**/")]
    assert {stat.S_IMODE(path.stat().st_mode) for path in folders} == {0o700}


def test_an_origin_is_needed(run):
    assert "--origin" in run("init", "cup.ledger", status=2).stderr


def test_a_successor_names_the_lost_tail_and_not_the_stale_copy(ledger, copy_of, run):
    copy_of(ledger, "stale.ledger")
    foreseal.forecast(ledger, "q", "ada", 0.7)
    lost = foreseal.load(ledger)
    ledger.path.unlink()
    said = run("init", "next.ledger", "--succeeds", "stale.ledger").stderr
    assert "succeeds example.org/cup as signed at 4 events" in said
    run("seal", "next.ledger", "one")
    genesis = foreseal.load("snapshots/one").state.genesis
    assert genesis.origin == "example.org/cup/part-2"
    old_key = PublicKey.parse(lost.state.keys[0])
    assert Checkpoint.open(genesis.succeeds.encode(), old_key) == lost.checkpoint


def test_a_successor_takes_the_old_rules_and_a_name_of_its_own(become_stranger):
    old = foreseal.init("old.ledger", origin="example.org/cup", zone="Europe/Paris", grace="7d")
    folder = foreseal.seal(old, "last").folder
    become_stranger()
    second = foreseal.init("second.ledger", succeeds=folder, grace="1d")
    assert second.genesis.succeeds.encode() == (folder / "checkpoint").read_bytes()
    assert (second.genesis.rules.zone, second.genesis.rules.grace) == ("Europe/Paris", 86_400)
    assert foreseal.init("third.ledger", succeeds=second).genesis.origin.endswith("cup/part-3")
    with pytest.raises(foreseal.Refused, match="are a fork"):
        foreseal.init("same.ledger", succeeds=folder, origin="example.org/cup")


def test_a_genesis_succeeds_only_another_logs_checkpoint(ledger):
    for note, cause in [
        ("words", "not a signed checkpoint"),
        (ledger.store.note().decode(), "own"),
    ]:
        genesis = structs.replace(ledger.genesis, succeeds=note)
        assert cause in admit(blank_state(genesis), [genesis]).faults[0]
