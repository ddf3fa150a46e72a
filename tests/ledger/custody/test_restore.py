import shutil
from pathlib import Path

import pytest

import foreseal
from foreseal.ledger.log.hashing import PAGE
from foreseal.ledger.storage.keyring import home
from support import day
from support.bulk import add_forecasts

ADA = "ada@example.org"


def contents(source):
    history = foreseal.load(source)
    return history.checkpoint, history.texts()


def test_a_ledger_comes_back_from_its_snapshot_and_goes_on(worked, clock):
    foreseal.forecaster(worked, "D", name="Dee Invented")
    sealed = foreseal.seal(worked, "final")
    worked.path.unlink()
    restored = foreseal.restore("cup.ledger", source=sealed.folder)
    assert (restored.created, restored.key_held, restored.behind) == (True, True, 0)
    assert contents("cup.ledger") == contents(sealed.folder)
    assert foreseal.verify("cup.ledger").status == "verified"

    ledger = foreseal.Ledger("cup.ledger", clock=clock)
    assert foreseal.seal(ledger, "final", out="again").sha256 == sealed.sha256
    assert foreseal.forecast(ledger, "q", "A", 0.9, made=day(1, 9), late=True).duplicates == 1
    later = foreseal.seal(ledger, "later")
    assert foreseal.verify(later.folder, since=sealed.folder).status == "verified"


@pytest.mark.parametrize("stale_size", [20, PAGE - 1, PAGE, PAGE + 1])
@pytest.mark.parametrize("source", ["cup.ledger", "snapshots/final"])
def test_a_stale_copy_is_caught_up_across_pages_and_keys(worked, copy_of, stale_size, source):
    add_forecasts(worked, stale_size - foreseal.load(worked).state.size)
    stale = copy_of(worked, "stale.ledger")
    add_forecasts(worked, PAGE + 5)
    foreseal.rotate_key(worked)
    foreseal.forecaster(worked, "D", name="Dee Invented")
    foreseal.seal(worked, "final")
    assert foreseal.restore(stale, source=source).added_events == PAGE + 8
    assert contents(stale) == contents(worked)
    assert foreseal.restore(stale, source=source).added_events == 0
    add_forecasts(stale, 1)
    assert foreseal.verify(stale.path, since="snapshots/final").status == "verified"


def test_each_source_supplies_what_it_has_in_any_order(ledger, run):
    foreseal.forecast(ledger, "q", ADA, 0.7)
    one = foreseal.seal(ledger, "one")
    foreseal.backup(ledger, "backup.ledger")
    foreseal.rotate_key(ledger)
    foreseal.seal(ledger, "two")

    said = run("restore", "new.ledger", "--from", "snapshots/two").stderr
    assert "Without an alias: 1 pseudonym" in said
    assert "The sealed scores of one are missing" in said
    second = foreseal.restore("new.ledger", source="snapshots/one")
    assert (second.missing_seals, second.missing_aliases) == ((), 1)
    assert run("restore", "new.ledger", "--from", "backup.ledger").stderr == ""
    new = foreseal.Ledger("new.ledger", clock=ledger.clock)
    assert foreseal.forecast(new, "q", ADA, 0.8).new_forecasters == ()
    assert foreseal.seal(new, "one", out="again").sha256 == one.sha256


def test_an_old_snapshot_gives_a_ledger_that_cannot_sign(ledger, run, clock):
    foreseal.seal(ledger, "one")
    foreseal.forecast(ledger, "q", "ada", 0.7)
    said = run("restore", "old.ledger", "--from", "snapshots/one").stderr
    assert "its key has signed 2 more events" in said
    with pytest.raises(foreseal.Refused, match="stale or forked"):
        foreseal.forecast(foreseal.Ledger("old.ledger", clock=clock), "q", "bo", 0.1)


@pytest.fixture
def fork(ledger, copy_of, monkeypatch):
    """A longer history that was signed with the same key on another machine."""
    own_home, fork = home(), copy_of(ledger, "fork.ledger")
    monkeypatch.setenv("FORESEAL_HOME", str(shutil.copytree(own_home, "elsewhere")))
    foreseal.forecast(fork, "q", "ada", 0.9)
    foreseal.forecast(fork, "q", "bo", 0.9)
    monkeypatch.setenv("FORESEAL_HOME", str(own_home))
    foreseal.forecast(ledger, "q", "ada", 0.1)
    return fork


def test_a_fork_is_refused_with_or_without_a_saved_checkpoint(ledger, fork, become_stranger):
    before = ledger.path.read_bytes(), fork.path.read_bytes()
    with pytest.raises(foreseal.Refused, match="is a fork"):
        foreseal.restore("new.ledger", source=fork)
    become_stranger()
    for target, source in [(ledger, fork), (fork, ledger)]:
        with pytest.raises(foreseal.Refused, match="are forks"):
            foreseal.restore(target, source=source)
    assert (ledger.path.read_bytes(), fork.path.read_bytes()) == before
    assert not Path("new.ledger").exists()


def test_a_forked_copy_refuses_to_sign(fork, clock):
    with pytest.raises(foreseal.Refused, match="stale or forked"):
        foreseal.forecast(foreseal.Ledger(fork.path, clock=clock), "q", "cy", 0.5)


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("events/000000.jsonl", b"700000000", b"700000001"),
        ("texts.jsonl", b"hunch", b"model"),
        ("scores.json", b"{", b" {"),
    ],
)
def test_a_changed_snapshot_restores_nothing(ledger, name, old, new):
    foreseal.forecast(ledger, "q", "ada", 0.7, rationale="a hunch")
    path = foreseal.seal(ledger, "one").folder / name
    path.write_bytes(path.read_bytes().replace(old, new, 1))
    with pytest.raises(foreseal.Invalid):
        foreseal.restore("restored/cup.ledger", source="snapshots/one")
    assert list(Path().glob("restored/*")) == []


def test_no_other_file_is_ever_replaced(ledger, run):
    foreseal.init("other.ledger", origin="example.org/cup")
    Path("notes.txt").write_text("Not a ledger.\n" * 20)
    for name, cause in [
        ("other.ledger", "different ledgers"),
        ("notes.txt", "not a Foreseal ledger"),
        ("cup.ledger", "onto itself"),
    ]:
        before = Path(name).read_bytes()
        assert cause in run("restore", name, "--from", "cup.ledger", status=1).stderr
        assert cause in run("backup", "cup.ledger", name, status=1).stderr
        assert Path(name).read_bytes() == before


def test_an_old_journal_is_not_played_into_a_restored_ledger(ledger):
    Path("new.ledger-journal").write_bytes(b"left by a crash")
    with pytest.raises(foreseal.Refused, match="earlier ledger of this name"):
        foreseal.restore("new.ledger", source=ledger)


def test_a_backup_has_everything_but_the_keys(ledger, files_holding):
    foreseal.forecast(ledger, "q", ADA, 0.7, rationale="a hunch")
    foreseal.seal(ledger, "one")
    assert foreseal.backup(ledger, "safe/cup.ledger").created
    foreseal.forecast(ledger, "q", "bo@example.org", 0.2, rationale="a poll")
    again = foreseal.backup(ledger, "safe/cup.ledger")
    assert (again.added_events, again.added_texts, again.added_aliases) == (2, 1, 1)
    copy = foreseal.Ledger("safe/cup.ledger").store
    for table in ("texts", "aliases", "seals"):
        sql = f"SELECT * FROM {table} ORDER BY 1"
        assert copy.run(sql) == ledger.store.run(sql) != []
    assert contents("safe/cup.ledger") == contents(ledger)
    assert all(name.startswith("../home/") for name in files_holding("PRIVATE+KEY"))


def test_a_damaged_ledger_does_not_reach_the_backup(ledger, edit):
    foreseal.backup(ledger, "safe.ledger")
    before = Path("safe.ledger").read_bytes()
    foreseal.forecast(ledger, "q", "ada", 0.7)
    edit(ledger, "UPDATE chunks SET lines = replace(lines, '700000000', '700000001')")
    with pytest.raises(foreseal.Invalid):
        foreseal.backup(ledger, "safe.ledger")
    assert Path("safe.ledger").read_bytes() == before
    with pytest.raises(foreseal.Invalid, match="restore NEW"):
        foreseal.restore(ledger, source="safe.ledger")


def test_moving_to_another_machine(run, monkeypatch, files_holding):
    old_home = home()
    run("init", "cup.ledger", "--origin", "example.org/cup")
    first = run("key", "cup.ledger").stdout.strip()
    run("question", "cup.ledger", "q", "--opens", "now")
    run("backup", "cup.ledger", "early.ledger")
    run("forecast", "cup.ledger", "q", ADA, "0.7")
    run("backup", "cup.ledger", "stick/cup.ledger", "--keys", "stick/keys")
    assert len([name for name in files_holding("PRIVATE+KEY") if name.startswith("stick")]) == 1

    monkeypatch.setenv("FORESEAL_HOME", "new-home")
    restore = "restore", "moved.ledger", "--from", "stick/cup.ledger"
    assert "read-only here" in run(*restore).stderr
    assert "holds no key" in run(*restore, "--keys", "stick", status=1).stderr
    assert "signs a fork" in run(*restore, "--keys", "stick/keys").stderr
    assert "stale" in run("forecast", "early.ledger", "q", "bo", "0.1", status=1).stderr
    assert "new forecaster" not in run("forecast", "moved.ledger", "q", ADA, "0.8").stdout
    run("rotate", "moved.ledger")
    run("verify", "moved.ledger", "--key", first, "--since", "cup.ledger")

    # The stick's key is retired, and its checkpoint is old. Neither may come back.
    run(*restore, "--keys", "stick/keys")
    keyring = foreseal.Ledger("moved.ledger").keyring
    assert not keyring.holds(first)
    assert keyring.last_signed() == foreseal.load("moved.ledger").checkpoint

    monkeypatch.setenv("FORESEAL_HOME", str(old_home))
    run("restore", "cup.ledger", "--from", "moved.ledger")
    assert "stale" in run("forecast", "stick/cup.ledger", "q", "bo", "0.1", status=1).stderr


def test_the_recovery_key_outlives_the_ledgers_folder_and_a_backup_says_where_it_is(ledger, run):
    said = run("backup", "cup.ledger", "copy.ledger", "--keys", "keys").stderr
    assert str(ledger.keyring.recovery_file) in said
    shutil.rmtree(ledger.keyring.folder)
    assert foreseal.rotate_key(ledger, recovery_key=ledger.keyring.recovery_file).new


def test_a_second_machine_does_not_take_keys_that_another_may_have_written_with(
    ledger, monkeypatch
):
    def restore_on(machine, **options):
        monkeypatch.setenv("FORESEAL_HOME", machine)
        return foreseal.restore(f"{machine}.ledger", source="copy.ledger", keys="keys", **options)

    foreseal.backup(ledger, "copy.ledger", keys="keys")
    assert restore_on("one").unguarded
    foreseal.forecast("one.ledger", "q", "ada", 0.1)
    # The first machine's own backup knows nothing of that forecast.
    foreseal.backup(ledger, "copy.ledger", keys="keys")
    with pytest.raises(foreseal.Refused, match="would sign a fork"):
        restore_on("two")
    assert not Path("two.ledger").exists()

    restore_on("one")
    foreseal.backup("one.ledger", "copy.ledger", keys="keys")
    assert restore_on("two").events == foreseal.load("one.ledger").state.size
    assert restore_on("three", newest=True).key_held
