"""What a site is built from, and what building does to the folder."""

import hashlib
import os
from contextlib import chdir
from pathlib import Path
from zipfile import ZipFile

import pytest

import foreseal
from foreseal.report.site import build
from foreseal.schemas.frozen.events import Seal
from support import day
from support.authority import authority


def contents(folder="site"):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def everything_published():
    archive = ZipFile("site/downloads/snapshot.zip")
    return b"".join([*contents().values(), *map(archive.read, archive.namelist())])


def test_the_command_names_the_front_page_and_what_to_publish(worked, run):
    sealed = foreseal.seal(worked, "final")
    said = run("site", "snapshots/final", "--out", "a/b", "--title", "The Cup").stdout
    assert "a/b/index.html" in said and sealed.sha256 in said and sealed.key in said
    assert "The Cup" in Path("a/b/index.html").read_text() and Path("a/b/.nojekyll").exists()


def test_a_ledger_gives_its_latest_seal_and_nothing_since(worked, publish, become_stranger):
    foreseal.seal(worked, "first")
    publish(worked)
    foreseal.question(worked, "later", opens=day(9))
    foreseal.forecast(worked, "later", "newcomer", 0.5, rationale="Not sealed")
    foreseal.correct_resolution(worked, "q", outcome="No", reason="A recount")
    foreseal.rotate_key(worked)
    become_stranger()
    foreseal.site("cup.ledger", "from-ledger")
    assert contents("from-ledger") == contents()


def test_erased_texts_and_aliases_appear_nowhere(ledger, add_answers, publish, read):
    foreseal.forecaster(ledger, "ann@example.org", name="Ann Secret")
    foreseal.forecast(ledger, "q", "ann@example.org", 0.7, rationale="Secret grounds")
    add_answers(ledger, {"m1": "A Secret answer"}, reasons="It tells a Secret")
    publish(ledger)
    assert "Ann Secret" in read("site/index.html").text
    assert b"ann@" not in everything_published()

    loaded_before = foreseal.load("cup.ledger")
    for name in ("ann@example.org", "m1"):
        foreseal.erase(ledger, forecaster=name, reason="Asked for")
    foreseal.site(loaded_before, "site")
    assert b"Secret" not in everything_published()
    assert "erased or withheld" in read("site/questions/q.html").text
    assert foreseal.verify("site/snapshot")


def test_a_changed_snapshot_builds_nothing(worked, run):
    foreseal.seal(worked, "final")
    events = Path("snapshots/final/events/000000.jsonl")
    events.write_bytes(events.read_bytes().replace(b"[900000000,1", b"[800000000,2"))
    assert "does not verify" in run("site", "snapshots/final", "--out", "site", status=1).stderr
    assert sorted(os.listdir()) == [".gitignore", "cup.ledger", "snapshots"]  # noqa: PTH208


def test_false_scores_build_nothing_although_they_are_signed(worked):
    foreseal.seal(worked, "true")
    scores = Path("snapshots/true/scores.json").read_bytes().replace(b"0.2935", b"0.9935")
    with worked.writing() as draft:
        draft.add([Seal(draft.recorded, "false", hashlib.sha256(scores).hexdigest(), 2)])
        draft.scores["false"] = scores
    with pytest.raises(foreseal.Invalid, match=r"(?s)cup.ledger does not verify.*is 0.9935"):
        foreseal.site("cup.ledger", "site")


def test_an_embargo_is_kept_from_the_snapshot_and_from_the_ledger(worked, run):
    foreseal.seal(worked, "final", out="held", embargo=True)
    for source in ("held", "cup.ledger"):
        assert "under embargo" in run("site", source, "--out", "site", status=1).stderr
        assert not Path("site").exists()
    foreseal.seal(worked, "final", out="held", embargo=False)
    run("site", "held", "--out", "site")


def test_a_witness_of_the_latest_seal_is_shown_from_the_ledger_too(worked, clock, run, read):
    sealed, witness = foreseal.seal(worked, "final"), foreseal.witness_key("example.org/clerk")
    foreseal.cosign("snapshots/final", key=sealed.key, clock=clock)
    foreseal.attest(worked, "snapshots/final")
    run("site", "snapshots/final", "--out", "site")
    said = "Witnessed 8 Mar 2026, 12:00 UTC by example.org/clerk."
    assert f"{said} Not checked" in read("site/record.html").text
    run("site", "cup.ledger", "--out", "site", "--witness", witness)
    assert f"{said} Checked" in read("site/record.html").text
    assert foreseal.verify("site/snapshot", witnesses=[witness])


@pytest.mark.outside
def test_a_timestamp_is_shown_as_checked_only_with_its_root(worked, run, read, tmp_path):
    with authority(tmp_path / "notary") as server:
        foreseal.seal(worked, "final", timestamp=server.url)
    run("site", "cup.ledger", "--out", "site")
    assert "notary. Not checked" in read("site/record.html").text
    run("site", "snapshots/final", "--out", "site", "--timestamp-root", server.root)
    assert "notary. Checked" in read("site/record.html").text


def test_a_ledger_without_a_seal_is_told_to_seal(worked, run):
    assert "foreseal seal" in run("site", "cup.ledger", "--out", "site", status=1).stderr


def test_building_again_leaves_no_stale_page_and_keeps_other_files(worked, publish):
    foreseal.correct_question(worked, "q", category="old", reason="To sort it")
    foreseal.seal(worked, "first")
    foreseal.merge(worked, "C", into="A", reason="One person")
    foreseal.site("snapshots/first", "site")
    theirs = {".git/HEAD": b"ref", "CNAME": b"example.org", "about.html": b"", "static/a/b": b"b"}
    for name, content in theirs.items():
        Path("site", name).parent.mkdir(exist_ok=True)
        Path("site", name).write_bytes(content)
    assert Path("site/categories/old.html").exists()
    foreseal.correct_question(worked, "q", category="new", reason="To sort it again")
    publish(worked)
    foreseal.site("snapshots/final", "fresh")
    assert contents() == contents("fresh") | theirs
    assert not Path("site/categories/old.html").exists()


def test_a_fresh_clone_can_be_the_working_folder_and_its_own_source(worked):
    foreseal.seal(worked, "final")
    Path("site/.git").mkdir(parents=True)
    with chdir("site"):
        foreseal.site("../snapshots/final", ".")
        first = contents(".")
        foreseal.site("snapshot", ".")
        assert contents(".") == first and Path(".git").is_dir() and "index.html" in first


@pytest.mark.parametrize("out", ["mine", "mine/index.html", "snapshots/final/site", "cup.ledger"])
def test_what_is_not_an_earlier_site_is_left_alone(worked, run, out):
    foreseal.seal(worked, "final")
    Path("mine").mkdir()
    Path("mine/index.html").write_text("My own page")
    before = contents(".")
    assert "--out" in run("site", "snapshots/final", "--out", out, status=1).stderr
    assert contents(".") == before


def test_another_file_is_never_overwritten_by_a_new_page(worked, publish):
    publish(worked, "first")
    Path("site/questions/new.html").write_text("My own page")
    before = contents()
    foreseal.question(worked, "new", opens=day(9))
    with pytest.raises(foreseal.Refused, match=r"new\.html is not one of the site's files"):
        publish(worked)
    assert contents() == before


def test_a_file_beside_a_snapshot_is_not_published(worked):
    foreseal.seal(worked, "final")
    Path("snapshots/final/.notes").write_text("Private notes")
    foreseal.site("snapshots/final", "site")
    assert b"Private notes" not in everything_published()


def test_a_build_that_fails_leaves_the_old_site_whole(worked, publish, monkeypatch):
    publish(worked, "first")
    before, write_pages = contents(), build.write_pages

    def disk_fills(*arguments):
        write_pages(*arguments)
        raise OSError("No space left on device")

    monkeypatch.setattr(build, "write_pages", disk_fills)
    with pytest.raises(OSError, match="No space"):
        publish(worked)
    assert contents() == before


@pytest.mark.parametrize("renames", [0, 5, 12])
def test_a_swap_that_was_stopped_is_finished_by_the_next_build(worked, monkeypatch, renames):
    foreseal.seal(worked, "first")
    foreseal.site("cup.ledger", "site")
    foreseal.merge(worked, "C", into="A", reason="One person")
    foreseal.question(worked, "new", opens=day(9))
    foreseal.seal(worked, "final")
    left, rename = iter(range(renames)), Path.rename

    def stops(path, target):
        if next(left, None) is None:
            raise OSError("Stopped")
        return rename(path, target)

    with monkeypatch.context() as patch, pytest.raises(OSError, match="Stopped"):
        patch.setattr(Path, "rename", stops)
        foreseal.site("snapshots/final", "site")
    for out in ("site", "fresh"):
        foreseal.site("snapshots/final", out)
    assert contents() == contents("fresh")
