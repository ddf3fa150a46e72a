import shutil
import subprocess
import textwrap
from pathlib import Path

import pytest

import foreseal
from foreseal.ledger.log.cosignatures import cosignature
from foreseal.ledger.log.keys import WITNESS_KEY, PrivateKey
from foreseal.ledger.storage.keyring import home, read_key
from foreseal.schemas.frozen.events import Forecaster
from support import day, program
from support.forging import take_over


@pytest.mark.parametrize("embargo", [False, True])
def test_a_rebuild_is_caught_by_a_receipt_by_since_and_by_a_witness(ledger, clock, embargo):
    shutil.copy(ledger, "old")
    held = foreseal.receipt(ledger, foreseal.forecast(ledger, "q", "A", 0.1).first)
    early, witness = foreseal.seal(ledger, "early", embargo=embargo), foreseal.witness_key("w")
    foreseal.cosign(early.folder, key=early.key, clock=clock)
    assert foreseal.attest(ledger, early.folder, witnesses=[witness]).added == 1
    clock.to(9)
    foreseal.resolve(ledger, "q", "Yes", known=day(8))
    final = foreseal.seal(ledger, "final")
    assert "only early" in str(*foreseal.verify(final.folder, witnesses=[witness]).problems)
    honest = foreseal.verify(
        final.folder, since=early.folder, receipts=held, witnesses=witness, quorum=0
    )
    assert honest and honest.claims.vouched_before_known == 1

    rebuilt = take_over(ledger, "old")
    clock.to(1)
    foreseal.forecast(rebuilt, "q", "A", 0.99)
    foreseal.seal(rebuilt, "early", out="forged")
    assert foreseal.verify("forged", key=early.key)
    with pytest.raises(foreseal.Invalid, match="dropped or changed"):
        foreseal.check_receipt(held, key=early.key, against="forged")
    for given in ({"since": early.folder}, {"receipts": [held]}, {"witnesses": [witness]}):
        assert foreseal.verify("forged", key=early.key, **given).status == "failed"
    with pytest.raises(foreseal.Refused, match="is a fork"):
        foreseal.cosign("forged")
    cosigned, offered = sorted(home().glob("witness/*/refused-*/*"))
    assert cosigned.read_bytes() == (early.folder / "checkpoint").read_bytes()
    assert offered.read_bytes() == Path("forged/checkpoint").read_bytes()
    foreseal.cosign(final.folder)
    assert foreseal.verify(final.folder, key=early.key, witnesses=[witness])
    assert "fork of the" in str(*foreseal.verify(final.folder).problems)


def test_a_receipt_reads_little_of_a_ledger_and_outlives_a_rotation(ledger, monkeypatch):
    first = foreseal.public_key(ledger)
    with ledger.writing() as draft:
        draft.add([Forecaster(draft.recorded, f"f{n}", "person") for n in range(2500)])
    foreseal.rotate_key(ledger)
    with monkeypatch.context() as patch:
        patch.delattr("foreseal.ledger.replay._Reader")
        issued = foreseal.receipts(ledger, [5, 1024, 2502])
        held = [next(issued)]
        foreseal.forecast(ledger, "q", "meanwhile", 0.5)
        held += issued
    with pytest.raises(foreseal.Invalid, match="rotated"):
        foreseal.check_receipt(held[0], key=first)
    assert [foreseal.check_receipt(r, key=first, against=ledger).index for r in held] == [
        5,
        1024,
        2502,
    ]
    ledger.store.run("DELETE FROM nodes")
    assert foreseal.check_receipt(foreseal.receipt(ledger, 5), key=first, against=ledger).index == 5


def test_receipts_by_command_and_no_changed_byte_passes(run):
    run("init", "l", "--origin", "example.org/l")
    run("question", "l", "q", "--opens", "2026-01-01")
    run("forecast", "l", "q", "../ada", "0.7", "--receipt", "r")
    key = foreseal.public_key("l")
    assert "option 1 70%" in run("check-receipt", "r", "--key", key).output
    run("receipt", "l", 3, "--through", 3, "--out", "all")
    data = Path("r").read_bytes()
    assert (
        run("receipt", "l", 3).stdout_bytes == data == Path("all/___ada-3.tlog-proof").read_bytes()
    )
    assert "no event 9" in run("receipt", "l", 9, status=1).output
    for at in (at for at in range(len(data)) if data[at] != ord("\n")):
        with pytest.raises(foreseal.Invalid):
            foreseal.check_receipt(data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :], key=key)

    lines = data.decode().splitlines()
    wrapped = [part for line in lines for part in textwrap.wrap(line, 60) or [""]]
    for mailed in ([f"  {line} " for line in lines], [f"> {line}\r" for line in wrapped]):
        held = foreseal.check_receipt("\n".join(mailed).encode(), key=f"“{key}”.")
        assert bytes(held) == data


def test_one_key_under_two_names_is_one_witness(ledger, run):
    sealed, witness = foreseal.seal(ledger, "s"), run("witness-key", "w").output.strip()
    assert "--key" in run("cosign", sealed.folder, status=1).output
    run("cosign", sealed.folder, "--key", sealed.key)
    twin = PrivateKey("twin", WITNESS_KEY, read_key(home() / "witness/key")._key)
    note = (sealed.folder / "checkpoint").read_text()
    line = cosignature(note.split("\n\n")[0] + "\n", twin, 5)
    (sealed.folder / "checkpoint").write_text(f"{note}{line}\n")
    keys = [witness, str(twin.public), str(PrivateKey.generate("x", WITNESS_KEY).public)]
    assert foreseal.verify(sealed.folder, witnesses=keys, quorum=1)
    assert not foreseal.verify(sealed.folder, witnesses=keys, quorum=2)


def test_an_embargo_shows_no_forecast_and_is_lifted_only_on_request(worked, run):
    first = foreseal.seal(worked, "first")
    foreseal.witness_key("w")
    foreseal.cosign(first.folder, key=first.key)
    foreseal.rotate_key(worked)
    held = foreseal.seal(worked, "s", embargo=True)
    foreseal.cosign(held.folder)
    assert not any(b"ppb" in path.read_bytes() for path in held.folder.iterdir())
    shown = run("verify", held.folder, "--key", first.key, "--since", first.folder, status=3)
    assert "EMBARGOED" in shown.output and "VERIFIED" not in shown.output
    assert "under embargo" in run("score", held.folder, status=1).output
    with pytest.raises(foreseal.Refused, match="under embargo"):
        foreseal.seal(worked, "s")
    assert foreseal.seal(worked, "s", out="full", embargo=False).sha256 == held.sha256
    assert foreseal.verify("full", since=held.folder)
    with pytest.raises(foreseal.Refused, match="different snapshot"):
        foreseal.seal(worked, "first", out="full")
    foreseal.seal(worked, "s", embargo=False)
    assert foreseal.verify(held.folder, sha256=held.sha256, witnesses=[foreseal.witness_key()])


@pytest.mark.outside
def test_a_git_tag_commits_the_folder_alone(worked):
    def git(*words):
        return subprocess.check_output([program("git"), *words], text=True)

    git("init", "-q")
    git("config", "user.name", "Invented")
    git("config", "user.email", "invented@example.org")
    Path(".gitignore").write_text("*.jsonl\n")
    git("add", ".gitignore")
    for _ in range(2):
        sealed = foreseal.seal(worked, "s", git_tag=True)
    files = git("ls-tree", "-r", "--name-only", "s").split()
    assert "snapshots/s/events/000000.jsonl" in files
    assert all(name.startswith("snapshots/s/") for name in files)
    assert (
        sealed.sha256 in git("tag", "-n")
        and git("diff", "--cached", "--name-only") == ".gitignore\n"
    )


def test_an_index_may_be_a_numpy_integer(worked):
    index = foreseal.load(worked).entries.index[0]
    assert foreseal.receipt(worked, index) == foreseal.receipt(worked, int(index))
