"""What stands between a wrong ledger file, or a wrong clock, and a signature."""

import shutil
from datetime import timedelta

import pytest

import foreseal
from foreseal.ledger.log.hashing import PAGE
from foreseal.ledger.storage.keyring import Keyring
from foreseal.ledger.storage.store import Store
from support import day
from support.bulk import add_forecasts


def test_a_stale_copy_refuses_to_sign(ledger, copy_of):
    stale = copy_of(ledger, "stale.ledger")
    foreseal.forecast(ledger, "q", "ada", 0.7)
    before = stale.path.read_bytes()
    with pytest.raises(foreseal.Refused, match=r"has 2 events.*the 4 that its key has signed"):
        foreseal.forecast(stale, "q", "ada", 0.1)
    assert stale.path.read_bytes() == before


def test_a_ledger_ahead_of_the_saved_checkpoint_catches_it_up(ledger, failing):
    failing(Keyring, "remember")
    with pytest.raises(foreseal.ForesealError, match="has the events"):
        foreseal.forecast(ledger, "q", "ada", 0.7)
    assert ledger.keyring.last_signed().size == 2
    assert foreseal.forecast(ledger, "q", "ada", 0.7).duplicates == 1
    assert ledger.keyring.last_signed() == foreseal.load(ledger).checkpoint


def test_a_damaged_saved_checkpoint_stops_signing(ledger):
    (ledger.keyring.folder / "checkpoint").write_bytes(b"")
    with pytest.raises(foreseal.Invalid, match="checkpoint is damaged"):
        foreseal.forecast(ledger, "q", "ada", 0.7)


def test_without_its_key_a_ledger_is_read_only(worked, become_stranger, run):
    before, key = worked.path.read_bytes(), foreseal.public_key(worked)
    become_stranger()
    for words in [
        ("question", "q2", "--opens", "now"),
        ("seal", "one"),
        ("rotate",),
        ("erase", "--forecaster", "A", "--reason", "asked"),
    ]:
        assert "read-only here" in run(words[0], worked.path, *words[1:], status=1).stderr
    run("score", worked.path)
    run("verify", worked.path, "--key", key)
    assert worked.path.read_bytes() == before


def stale(table):
    return f"DELETE FROM {table}; INSERT INTO {table} SELECT * FROM old.{table};"


OLD = "ATTACH 'older.ledger' AS old;"
MENDED = {
    "folded stale": OLD + stale("folded"),
    "folded edited": """UPDATE folded SET lines = replace(lines, '"id":"r"', '"id":"ghost"')""",
    "folded empty": "DELETE FROM folded",
    "folded and tag stale": OLD
    + stale("folded")
    + "UPDATE head SET tag = (SELECT tag FROM old.head)",
    "nodes edited": "UPDATE nodes SET hash = zeroblob(32)",
    "node of four pages": "UPDATE nodes SET hash = zeroblob(32) WHERE count = 4",
    "node of the last page": "UPDATE nodes SET hash = zeroblob(32) WHERE first = 4",
    "node in an old proof": "UPDATE nodes SET hash = zeroblob(32) WHERE first = 1",
    "nodes empty": "DELETE FROM nodes",
    "node to come": "INSERT INTO nodes VALUES (5, 1, zeroblob(32)), (4, 2, zeroblob(32))",
    "tag edited": "UPDATE head SET tag = zeroblob(32)",
    "streams empty": "DELETE FROM streams",
    "streams edited": "UPDATE streams SET entries = zeroblob(length(entries) + 3)",
}
LAST = "WHERE first = (SELECT max(first) FROM chunks)"
REFUSED = {
    "head stale": OLD + stale("head"),
    "head edited": "UPDATE head SET checkpoint = replace(checkpoint, 'cup\n5', 'cup\n6')",
    "head empty": "DELETE FROM head",
    "all rolled back": OLD + stale("head") + stale("chunks"),
    "last chunk edited": f"UPDATE chunks SET lines = replace(lines, '[1,1]', '[1,2]') {LAST}",
    "last chunk gone": f"DELETE FROM chunks {LAST}",
    "chunk added": f"INSERT INTO chunks SELECT first + count, count, lines FROM chunks {LAST}",
    "trigger on nodes": "CREATE TRIGGER t AFTER INSERT ON nodes"
    " BEGIN UPDATE nodes SET hash = zeroblob(32); END",
    "trigger on chunks": "CREATE TRIGGER t BEFORE INSERT ON chunks BEGIN SELECT RAISE(IGNORE); END",
    "table gone": "DROP TABLE streams",
}


@pytest.fixture(params=[5 * PAGE, 5 * PAGE + 7])
def long(request, worked):
    """Five pages long. The saved checkpoint lags, so that a write must also prove consistency."""
    shutil.copy(worked, "older.ledger")
    saved = worked.keyring.last_note()
    foreseal.question(worked, "r", opens=day(1))
    add_forecasts(worked, request.param - foreseal.load(worked).state.size)
    shutil.copy(worked, "true.ledger")
    return worked, saved


@pytest.mark.parametrize("damage", MENDED)
def test_a_wrong_index_changes_nothing_that_is_signed(long, edit, damage):
    ledger, lagging = long
    ledger.keyring.remember(lagging)
    edit(ledger, MENDED[damage])
    with pytest.raises(foreseal.Refused, match="no question 'ghost'"):
        add_forecasts(ledger, 1, "ghost")
    with pytest.raises(foreseal.Refused, match="already"):
        foreseal.question(ledger, "r", opens=day(2))
    add_forecasts(ledger, PAGE, "r")
    assert foreseal.verify(ledger.path, since="true.ledger").status == "verified"


@pytest.mark.parametrize("damage", REFUSED)
def test_a_wrong_log_or_head_gets_no_signature(long, edit, damage):
    ledger, _ = long
    edit(ledger, REFUSED[damage])
    before = ledger.path.read_bytes(), ledger.keyring.last_note()
    with pytest.raises(foreseal.ForesealError):
        add_forecasts(ledger, PAGE)
    assert (ledger.path.read_bytes(), ledger.keyring.last_note()) == before


def test_an_edit_far_back_is_never_covered_by_a_signature(long, edit):
    ledger, _ = long
    edit(ledger, "UPDATE chunks SET lines = replace(lines, '[250000000,', '[950000000,')")
    add_forecasts(ledger, PAGE)
    with pytest.raises(foreseal.Invalid):
        foreseal.seal(ledger, "one")
    # What was signed extends the true log: it verifies once the edit is undone.
    ledger.store.run(
        "UPDATE chunks SET lines = replace(lines, '[950000000,750000000', '[250000000,750000000')"
    )
    assert foreseal.verify(ledger.path, since="true.ledger").status == "verified"


def test_an_append_reads_little_of_a_long_log(worked, clock, monkeypatch):
    foreseal.question(worked, "r", opens=day(1))
    add_forecasts(worked, 40 * PAGE)
    real, read = Store.run, []

    def counting(*given):
        rows = real(*given)
        read.extend(len(value) for row in rows for value in row if isinstance(value, bytes))
        return rows

    monkeypatch.setattr(Store, "run", counting)
    assert foreseal.forecast(foreseal.Ledger(worked.path, clock=clock), "r", "A", 0.5).added
    assert 0 < sum(read) < worked.path.stat().st_size / 40


def test_a_clock_that_steps_back_a_little_never_takes_the_log_with_it(ledger, clock):
    for number in range(4):
        foreseal.forecast(ledger, "q", f"f{number}", 0.5)
        clock.now -= timedelta(seconds=99)
    times = foreseal.load(ledger).entries.recorded.tolist()
    assert [time - times[0] for time in times] == [0, 1, 2, 3]
