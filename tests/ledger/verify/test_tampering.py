import os
import resource
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import foreseal
from support import FORESEAL, day
from support.forging import EVENTS, mend_sums, reseal


@pytest.fixture
def sealed(worked):
    return foreseal.seal(worked, "s")


def failure(source, **ties):
    result = foreseal.verify(source, **ties)
    assert result.status == "failed"
    return "\n".join(map(str, result.problems))


@pytest.mark.parametrize("name", [EVENTS, "scores.json", "checkpoint"])
def test_any_changed_byte_fails_with_its_file_named(ledger, name):
    foreseal.forecast(ledger, "q", "A", 0.7)
    sealed = foreseal.seal(ledger, "s")
    data = (path := sealed.folder / name).read_bytes()
    for at in range(len(data)):
        path.write_bytes(data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :])
        mend_sums(sealed.folder)
        assert name in failure(sealed.folder, key=sealed.key), at


def test_dropped_repeated_and_swapped_lines_fail(sealed):
    lines = (sealed.folder / EVENTS).read_bytes().splitlines(keepends=True)
    for at in range(len(lines) - 1):
        a, b = lines[at : at + 2]
        for pair in ([a], [b], [a, a, b], [b, a]):
            (sealed.folder / EVENTS).write_bytes(b"".join(lines[:at] + pair + lines[at + 2 :]))
            mend_sums(sealed.folder)
            assert EVENTS in failure(sealed.folder, key=sealed.key)


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        (b'"rank": 1', b'"rank": 2', "leaderboard[A].rank"),
        (b'"rank": 1', b'"rank": 2, "rank": 1', "twice"),
        (b'"seconds": 0', b'"seconds": 60', "calendar is not that of UTC"),
        (b'"format": 1', b'"x": ' + b"[" * 100_000, "cannot be checked"),
    ],
    ids=["figure", "repeated field", "calendar", "nesting"],
)
def test_wrong_scores_fail_though_properly_sealed(worked, sealed, old, new, said):
    scores = (sealed.folder / "scores.json").read_bytes()
    reseal(
        sealed.folder, worked.keyring.signer_of(worked.store.note()), scores.replace(old, new, 1)
    )
    assert said in failure(sealed.folder, key=sealed.key)


@pytest.mark.parametrize(
    ("sql", "place"),
    [
        ("UPDATE chunks SET lines = replace(lines, '250000000', '350000000')", "table chunks"),
        ("INSERT INTO chunks SELECT -1, count, lines FROM chunks WHERE first = 1", "row -1"),
        ("DROP VIEW events; CREATE VIEW events AS SELECT 1", ", events"),
        ("UPDATE seals SET scores = '{}' WHERE name = 's'", "row 's'"),
        ("UPDATE seals SET checkpoint = (SELECT checkpoint FROM head)", "row 's'"),
    ],
)
def test_an_edited_ledger_file_fails(worked, sealed, sql, place):
    foreseal.seal(worked, "later")
    for statement in ["DROP TRIGGER chunks_stay", *sql.split(";")]:
        worked.store.run(statement)
    assert place in failure(worked)


def test_the_own_key_does_not_vouch_for_a_stale_ledger(worked, sealed):
    shutil.copy(worked, "stale")
    foreseal.question(worked, "more", opens=day(9))
    assert foreseal.verify("stale").status == "consistent"
    assert foreseal.verify(worked) and foreseal.verify(sealed.folder)


def test_a_hash_ties_its_own_seal_and_a_log_that_extends_it(worked, sealed):
    later = foreseal.seal(worked, "later")
    for pasted in (sealed.sha256, f"sha256:{sealed.sha256.upper()}.", f' "{sealed.sha256}",'):
        extended = foreseal.verify(later.folder, sha256=pasted)
        assert extended
        assert "does not cover the 1 event since" in extended.notices[0]
    assert "no seal of this log" in failure(sealed.folder, sha256=later.sha256)
    shutil.copy(later.folder / "checkpoint", sealed.folder)
    assert "checkpoint" in failure(sealed.folder, sha256=sealed.sha256)


def link_out(path):
    path.symlink_to(path.rename("outside").absolute())


def looping(path):
    path.unlink()
    path.symlink_to(path.name)


def pipe(path):
    path.unlink()
    os.mkfifo(path)


def nested(path):
    path.write_bytes(b'{"a":' * 12_000 + b"\n")


@pytest.mark.parametrize("spoil", [link_out, looping, pipe, nested])
@pytest.mark.parametrize("name", [EVENTS, "scores.json", "checkpoint", "SHA256SUMS", "texts.jsonl"])
def test_a_hostile_file_is_refused_by_name(sealed, spoil, name):
    spoil(sealed.folder / name)
    assert name in failure(sealed.folder)


@pytest.mark.skipif(sys.platform != "linux", reason="needs sparse files and a memory cap")
def test_files_of_64_gigabytes_are_refused_under_a_cap(sealed):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (600 << 20, 600 << 20))
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))

    names = [EVENTS, "scores.json", "checkpoint", "SHA256SUMS", "texts.jsonl"]
    for name in names:
        os.truncate(sealed.folder / name, 1 << 36)
    done = subprocess.run([FORESEAL, "verify", sealed.folder], capture_output=True, preexec_fn=cap)
    shutil.rmtree(sealed.folder)
    assert (done.returncode, done.stderr) == (1, b"")
    assert all(name.encode() in done.stdout for name in names if name != "scores.json")
    assert b"3. --" in done.stdout


def test_enormous_scores_are_refused_unread(sealed):
    os.truncate(sealed.folder / "scores.json", 1 << 36)
    assert "scores.json: the file is larger than the limit" in failure(sealed.folder)
    shutil.rmtree(sealed.folder)


def test_a_strangers_control_characters_do_not_reach_the_terminal(sealed, run):
    Path(sealed.folder, "events", "\x1b[2J").touch()
    assert "\\x1b[2J" in run("verify", sealed.folder, status=1).output


def test_verify_loads_no_network_or_token_library(sealed):
    script = "import foreseal, sys; assert foreseal.verify('snapshots/s'); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"httpx2", "rfc3161_client", "polars"} & set(loaded)


def test_a_text_given_twice_on_a_line_fails(ledger):
    foreseal.forecast(ledger, "q", "A", 0.7, rationale="invented")
    path = foreseal.seal(ledger, "s").folder / "texts.jsonl"
    path.write_text(path.read_text().replace('"text":', '"text":"forged","text":'))
    assert "texts.jsonl, line 1" in failure(path.parent)


def test_wrong_scores_in_the_earlier_snapshot_fail_since(worked, sealed):
    later = foreseal.seal(worked, "later")
    (sealed.folder / "scores.json").write_text("{}")
    assert "snapshots/s/scores.json" in failure(later.folder, since=sealed.folder)
