"""A read that takes blocks from the cache gives the very bytes that a cold one does."""

import os
import random
import shutil
import signal
import threading
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import msgspec
import pytest

import foreseal
from foreseal.ledger.log import hashing, offload
from foreseal.ledger.replay import replay
from foreseal.ledger.storage import blocks, cache, database
from foreseal.ledger.storage.cache import Cache, afresh, cache_folder
from foreseal.ledger.storage.early import hashing_early
from foreseal.ledger.storage.openings import OpeningCutter
from foreseal.ledger.storage.snapshot import Snapshot
from foreseal.ledger.verify import signatures
from foreseal.schemas.frozen.changes import AdoptMethod
from foreseal.schemas.frozen.events import Correction
from foreseal.schemas.frozen.limits import MAX_LINE
from support import day
from support.entrants import Desk
from support.forging import EVENTS
from support.tournaments import NAMES, Play


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 1500)
    monkeypatch.setattr(cache, "WORTH_KEEPING", 0)


def everything(source):
    """All that a replay gives, as bytes, and how many events it took from the cache."""
    history = foreseal.load(source)
    columns = [*msgspec.structs.astuple(history.entries), history.committed]
    verdict = foreseal.verify(source).to_dict()
    verdict["notices"] = [n for n in verdict["notices"] if "--fresh" not in n]
    found = [
        [(column.dtype.str, column.tobytes()) for column in columns],
        [history.folded, history.text_hashes, history.pages.roots, history.pages.tail],
        [history.state.size, history.state.recorded, history.state.questions],
        [foreseal.score(history), foreseal.log(history).to_dict(), verdict | {"reused": 0}],
    ]
    return msgspec.msgpack.encode(found), history.reuse.events


def cold(source):
    with afresh():
        found, reused = everything(source)
    assert not reused
    return found


class Signing(Play):
    """Also has entrants who sign, numbers, and erasures."""

    def __init__(self, seed, **rules):
        super().__init__(seed, **rules)
        self.desk = Desk(self.ledger)
        foreseal.question(self.ledger, "n", opens="now", type="number")
        self.sign()

    def correct(self):
        self.dice.choice([super().correct] * 2 + [self.sign, self.erase])()

    def sign(self):
        values = {"quantiles": sorted(self.dice.sample(range(99), 3)), "decimals": 1}
        self.desk.send(self.dice.choice(["eve", "fay"]), "n", values, why="Invented.")

    def erase(self):
        foreseal.erase(self.ledger, forecaster=self.dice.choice(NAMES), reason="invented")


@pytest.mark.parametrize(("seed", "reveal"), [(0, "close"), (1, "seal"), (2, "close")])
def test_a_growing_log_reads_the_same_warm_as_cold(seed, reveal):
    play, reused = Signing(seed, reveal=reveal), 0
    for week in range(3):
        play.play(25)
        if week == 1:
            foreseal.resolve(play.ledger, "n", 4, known="now")
        for source in (foreseal.seal(play.ledger, f"week-{week}").folder, play.ledger.path):
            (first, old), (second, whole) = everything(source), everything(source)
            assert first == second == cold(source)
            assert whole == foreseal.load(source).state.size
            reused += old * (source != play.ledger.path)
    assert reused


@pytest.fixture
def folder(clock):
    """A snapshot of several blocks, with openings, whose every block is in the cache."""
    ledger = foreseal.init("cup.ledger", origin="example.org/cup", clock=clock)
    foreseal.question(ledger, "q", opens=day(1))
    rows = "".join(f"q,user{n},0.{n + 10},private words {n}\n" for n in range(40))
    Path("rows.csv").write_text(f"question,forecaster,probability,rationale\n{rows}")
    foreseal.import_forecasts(ledger, "rows.csv")
    clock.to(3)
    foreseal.resolve(ledger, "q", "Yes", known=day(2))
    made = foreseal.seal(ledger, "one").folder
    shutil.rmtree(cache_folder())
    assert not foreseal.verify(made).reused
    return made


def test_the_verdict_says_when_it_relied_on_the_cache(folder, run):
    assert "For 84 events" in run("verify", folder).stdout
    assert not run("verify", folder, "--fresh", "--json").json["reused"]
    assert not any(b"private words" in path.read_bytes() for path in cache_folder().iterdir())
    assert cache_folder().stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("name", [EVENTS, "openings/000000.jsonl"])
def test_a_changed_byte_is_caught_though_size_and_date_are_the_same(folder, name):
    path, dice = folder / name, random.Random(0)
    data, before = path.read_bytes(), path.stat()
    for at in dice.sample(range(len(data)), 25):
        path.write_bytes(data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :])
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
        verdict = foreseal.verify(folder)
        assert verdict.status == "failed"
        assert verdict == foreseal.verify(folder, fresh=True)


def test_bytes_that_change_after_they_were_hashed_are_not_used(folder, monkeypatch):
    shutil.rmtree(cache_folder())
    with hashing_early(folder):
        early = blocks._started[folder]
        monkeypatch.setattr(early, "blocks", list(early.blocks()).__iter__)
        (folder / EVENTS).write_bytes((folder / EVENTS).read_bytes().replace(b"user1", b"user9"))
        with pytest.raises(foreseal.Invalid, match="changed while"):
            foreseal.load(folder)
    assert not blocks._started
    assert not any(b"user9" in path.read_bytes() for path in cache_folder().iterdir())


@pytest.mark.parametrize("junk", [b"?", b"\n"], ids=["no genesis", "too many faults"])
def test_a_block_that_changed_is_named_before_anything_rests_on_it(folder, monkeypatch, junk):
    first, _ = next(Snapshot(folder).blocks_in(EVENTS))
    (cache_folder() / min(Cache(folder).names(foreseal.load(folder).reuse.ends[0][1]))).unlink()
    confirm = blocks.Block.confirm
    # The other thread is slow, so the reader has gone on by then.
    monkeypatch.setattr(blocks.Block, "confirm", lambda *w: time.sleep(0.05) or confirm(*w))
    with hashing_early(folder):
        early = blocks._started[folder]
        monkeypatch.setattr(early, "blocks", list(early.blocks()).__iter__)
        with (folder / EVENTS).open("r+b") as file:
            file.write(junk * (len(first) - 1))
        with pytest.raises(foreseal.Invalid, match="changed while"):
            foreseal.load(folder)


def test_a_false_checkpoint_takes_no_room_for_the_events_that_it_claims(folder, monkeypatch):
    monkeypatch.setattr(blocks, "keep_freed_memory", lambda: None)
    note = (folder / "checkpoint").read_bytes()
    (folder / "checkpoint").write_bytes(note.replace(b"\n84\n", b"\n99999999\n"))
    tracemalloc.start()
    try:
        with pytest.raises(foreseal.Invalid, match="covers 99,999,999"):
            foreseal.load(folder)
        assert tracemalloc.get_traced_memory()[1] < 10 << 20
    finally:
        tracemalloc.stop()


def test_the_reader_hashes_a_later_part_only_while_it_would_wait(monkeypatch):
    begun, go, given, done = (threading.Event() for _ in range(4))
    hashed = []

    def slow():
        begun.set()
        go.wait(5)
        yield b"first\n", bytes
        given.set()
        done.wait(5)

    def long():
        for number in range(100):
            go.set()
            given.wait(5)
            hashed.append(number)
            yield b"later\n", bytes

    monkeypatch.setattr(blocks, "CORES", 2)
    found = blocks.Survey({"slow": slow, "long": long, "empty": tuple}).blocks()
    begun.wait(5)
    assert (next(found).part, hashed) == ("slow", [0])
    done.set()
    assert [block.part for block in found] == ["long"] * 100


def test_a_damaged_cache_gives_the_cold_path(folder):
    expected, dice = cold(folder), random.Random(0)

    def flipped(path, _):
        data = bytearray(path.read_bytes())
        data[dice.randrange(len(data))] ^= 1
        path.write_bytes(data)

    def miscounted(path, _):
        key, count, rest = path.name.split("-", 2)
        path.rename(path.with_name(f"{key}-{int(count) + 1}-{rest}"))

    for damage in [
        flipped,
        miscounted,
        lambda path, _: path.write_bytes(path.read_bytes()[:-1]),
        lambda path, _: path.write_bytes(b""),
        lambda path, other: shutil.copyfile(other, path),
        lambda path, _: (path.unlink(), path.mkdir()),
    ]:
        shutil.rmtree(cache_folder())
        size = foreseal.load(folder).state.size
        damage(*dice.sample(sorted(cache_folder().iterdir()), 2))
        found, reused = everything(folder)
        assert found == expected
        assert 0 < reused < size


def test_another_release_or_a_folder_that_is_not_private_is_not_used(folder, monkeypatch):
    cache_folder().chmod(0o755)
    assert not foreseal.verify(folder).reused
    cache_folder().chmod(0o700)
    shutil.copytree(cache_folder(), folder / ".cache/foreseal")
    with monkeypatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(folder.absolute() / ".cache"))
        assert not foreseal.verify(folder).reused
    assert foreseal.verify(folder).reused
    monkeypatch.setattr(cache, "release", lambda: b"another")
    assert not foreseal.verify(folder).reused


def test_code_that_was_upgraded_under_a_process_does_not_name_its_release(monkeypatch):
    release = cache.release.__wrapped__
    monkeypatch.setattr(cache, "_LOADED", float("inf"))
    installed = release()
    assert release() == installed
    monkeypatch.setattr(cache, "_LOADED", 0)
    assert release() != installed


def test_readers_who_write_and_delete_the_cache_at_once_agree(folder):
    def read(number):
        if number % 3 == 0:
            shutil.rmtree(cache_folder(), ignore_errors=True)
        return everything(folder)[0]

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(read, range(12))) == {cold(folder)}


def test_the_cache_keeps_within_its_bound(folder, monkeypatch):
    def size():
        return sum(path.stat().st_size for path in cache_folder().iterdir())

    monkeypatch.setattr(cache, "MAX_BYTES", bound := size() - 1000)
    shutil.rmtree(cache_folder())
    assert foreseal.verify(folder)
    assert 0 < size() <= bound


@pytest.mark.parametrize("dies", [False, True])
def test_helpers_give_the_same_as_one_process(folder, monkeypatch, dies):
    expected, start, calls = cold(folder), offload._Helper.__init__, []

    def started(helper, function):
        start(helper, function)
        helper._started.result()
        calls.append(helper._calls)
        if dies:
            helper._process.kill()

    monkeypatch.setattr(offload._Helper, "__init__", started)
    monkeypatch.setattr(offload._Helper, "load", 0)
    monkeypatch.setattr(offload, "WORTH_A_HELPER", 0)
    monkeypatch.setattr("foreseal.ledger.replay.CORES", 2)
    assert cold(folder) == expected
    assert all(calls[:2])


def test_an_interrupted_read_waits_for_no_helper_and_leaves_none(folder, monkeypatch):
    start, processes, before = offload._Helper.__init__, [], set(threading.enumerate())

    def stalled(helper, function):
        start(helper, function)
        helper._started.result()
        helper._process.send_signal(signal.SIGSTOP)
        processes.append(helper._process)

    def only_to_hash(function, most, backlog):
        return offload.Helpers(function, most * (function is hashing.hashed), backlog)

    def interrupt(_, done, total):
        if done > total // 2:
            raise KeyboardInterrupt

    monkeypatch.setattr(offload._Helper, "__init__", stalled)
    monkeypatch.setattr(offload, "WORTH_A_HELPER", 0)
    monkeypatch.setattr("foreseal.ledger.replay.CORES", 2)
    monkeypatch.setattr("foreseal.ledger.replay.Helpers", only_to_hash)
    # It only keeps a failure from hanging.
    (rescue := threading.Timer(10, lambda: [each.kill() for each in processes])).start()
    with afresh(), foreseal.on_progress(interrupt), pytest.raises(KeyboardInterrupt):
        foreseal.load(folder)
    waited = not rescue.is_alive()
    rescue.cancel()
    rescue.join()
    assert not waited
    assert [each.poll() for each in processes] == [-signal.SIGKILL]
    assert all(thread.daemon for thread in set(threading.enumerate()) - before)


def test_signatures_are_checked_once_and_a_forged_one_is_never_passed(ledger, monkeypatch):
    desk, checked, is_signed = Desk(ledger), [], signatures.is_signed
    for share in range(30):
        desk.send("ada", "q", share / 100)
    monkeypatch.setattr(signatures, "is_signed", lambda *_: False)
    assert not any(foreseal.verify(foreseal.seal(ledger, "one").folder) for _ in range(2))
    monkeypatch.setattr(signatures, "is_signed", lambda *w: checked.append(w) or is_signed(*w))
    assert foreseal.verify("snapshots/one")
    desk.send("ada", "q", 0.5)
    assert foreseal.verify(folder := foreseal.seal(ledger, "two").folder)
    assert 31 <= len(checked) < 40
    checked.clear()
    assert foreseal.verify(folder, fresh=True)
    assert len(checked) == 31


def test_a_rescore_takes_the_earlier_board_that_was_checked(folder, monkeypatch):
    foreseal.correct_resolution("cup.ledger", "q", outcome="No", reason="Invented.")
    later = foreseal.seal("cup.ledger", "two").folder
    with afresh():
        expected = foreseal.rescore(later, "one")
    monkeypatch.setattr("foreseal.ledger.read.boards.published_scores", None)
    assert foreseal.rescore(later, "one") == expected
    assert expected.moves


def test_scores_that_failed_their_check_are_not_taken_from_the_cache(folder, clock, monkeypatch):
    ledger = foreseal.Ledger("cup.ledger", clock=clock)
    with monkeypatch.context() as patch:
        false = (folder / "scores.json").read_bytes().replace(b"user1", b"other")
        patch.setattr("foreseal.ledger.write.sealing.encode_scores", lambda _: false)
        assert not foreseal.verify(foreseal.seal(ledger, "false").folder)
    later = foreseal.seal(ledger, "later").folder
    assert not foreseal.rescore(later, "false").moves


def test_openings_that_are_cut_within_a_line_fail_warm_as_cold(folder):
    data = (path := folder / "openings/000000.jsonl").read_bytes()
    path.write_bytes(data[:-10])
    (folder / "openings/000001.jsonl").write_bytes(data[-10:])
    assert foreseal.verify(folder).status == "failed"


@pytest.mark.parametrize("junk", [b"no newline", bytes(MAX_LINE + 1) + b"\n"], ids=["cut", "long"])
def test_files_of_junk_are_not_gathered_as_one_blocks_openings(folder, junk):
    for number in range(5):
        (folder / f"openings/{number:06}.jsonl").write_bytes(junk)
    assert len(OpeningCutter(Snapshot(folder)).between(0, 1000)) == 1


def test_a_part_that_repeats_the_one_before_has_a_key_of_its_own(folder, monkeypatch):
    first, second, *_ = (lines for lines, _ in Snapshot(folder).blocks_in(EVENTS))
    (folder / EVENTS).write_bytes(first)
    (folder / "events/000001.jsonl").write_bytes(first + second)
    monkeypatch.setattr(blocks, "BLOCK_BYTES", len(first + second))
    assert foreseal.verify(folder) == foreseal.verify(folder, fresh=True)


def test_a_number_that_the_cache_cannot_hold_is_read_all_the_same(ledger):
    with ledger.writing() as draft:
        draft.add([Correction(draft.recorded, AdoptMethod(1 << 64), "Invented.")])
    assert foreseal.load(ledger).state.method == 1 << 64


def test_a_user_with_no_home_has_no_cache(folder, monkeypatch):
    def homeless(*_, **__):
        raise RuntimeError("could not determine the home directory")

    monkeypatch.setattr("platformdirs.user_cache_path", homeless)
    assert foreseal.verify(folder)


def test_a_write_that_has_locked_the_file_can_read_its_log(ledger, monkeypatch):
    monkeypatch.setattr(database, "PATIENCE", 0)
    with ledger.writing() as draft:
        # A write that outgrows SQLite's memory, as rebuilding large indexes does, shuts others out.
        ledger.store.run("PRAGMA cache_size = 1")
        ledger.store.add_erased_marks(bytes([n]) * 10_000 for n in range(100))
        assert replay(ledger.store).state.size == draft.first
