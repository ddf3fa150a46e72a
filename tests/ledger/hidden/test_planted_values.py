"""Nothing that is published holds an open forecast, or anything that derives from one."""

import base64
import gzip
import re
import subprocess
import zipfile
from pathlib import Path

import pytest

import foreseal
from support import day, program

WHY = {"reason": "Invented."}
# Two forecasts, their complements and their mean; quantiles; and a rationale.
PLANTED = rb"7319284|2680715|6142857|3857142|6731070|3268929|8675309|8675\.309|zugzwang"


def contents(*folders):
    """Every file's bytes, also unpacked, and with a receipt's line decoded."""
    for path in (p for folder in folders for p in Path(folder).rglob("*") if p.is_file()):
        yield path, (data := path.read_bytes())
        if path.suffix == ".gz":
            yield path, gzip.decompress(data)
        elif zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                yield from ((path, archive.read(name)) for name in archive.namelist())
        yield from ((path, base64.b64decode(x)) for x in re.findall(rb"(?m)^extra (\S+)$", data))


def leaks(pattern, *folders):
    return {str(path) for path, data in contents(*folders) if re.search(pattern, data)}


def plant(ledger, first=0.731928465, second=0.614285719, middle=8675.309):
    """Gives a pattern for the planted values and the salts of their openings."""
    foreseal.question(ledger, "n", opens="now", type="number", levels=[0.1, 0.5, 0.9])
    planted = [
        foreseal.forecast(ledger, "late", "ada", first, rationale="A zugzwang.").first,
        foreseal.forecast(ledger, "late", "ben", second).first,
        foreseal.forecast(ledger, "n", "ada", [1, middle, 9000]).first,
    ]
    openings = (foreseal.receipt(ledger, index).opening for index in planted)
    return b"|".join([PLANTED, *(re.search(rb"[0-9a-f]{32}", line)[0] for line in openings)])


def test_nothing_published_holds_a_planted_value_until_the_close(contest, monkeypatch):
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "Invented")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "invented@example.org")
    subprocess.run([program("git"), "init", "-q"], check=True)
    pattern = plant(contest)
    neighbour = foreseal.forecast(contest, "late", "cy", 0.5).first
    foreseal.seal(contest, "held", out="public/held", embargo=True)
    folder = foreseal.seal(contest, "one", out="public/one", embargo=False, git_tag=True).folder
    foreseal.write_receipts(contest, [neighbour], out="public/receipts")
    foreseal.site(contest, "public/site")
    foreseal.site(folder, "public/site-of-snapshot")
    for format in ("csv", "sqlite"):
        foreseal.export(folder, f"public/{format}", format=format, daily=True)
    Path("public/log").write_text(repr(foreseal.log(folder).rows()))

    contest.clock.to(10)
    foreseal.resolve(contest, "late", "No", known=day(9))
    foreseal.resolve(contest, "n", "5", known=day(9))
    foreseal.seal(contest, "two", out="closed")
    foreseal.seal(contest, "one", out="public/one-again")
    foreseal.seal(contest, "held", out="public/held", embargo=False)
    objects = ["git", "cat-file", "--batch-all-objects", "--batch"]
    Path("public/git").write_bytes(subprocess.check_output(objects))
    assert b'"commitment"' in Path("public/git").read_bytes()
    assert not leaks(pattern, "public")
    assert leaks(pattern, "closed") == {"closed/openings/000000.jsonl", "closed/texts.jsonl"}


def test_no_published_figure_depends_on_an_open_forecast(contest):
    """Two histories that differ only in open values publish the same, but for hashes."""
    foreseal.backup(contest, "twin.ledger")
    published = []
    for name, values in [("cup", (0.9, 0.8, 2)), ("twin", (0.15, 0.333, 8000))]:
        (contest.keyring.folder / "checkpoint").unlink()
        plant(ledger := foreseal.Ledger(f"{name}.ledger", clock=contest.clock), *values)
        folder = foreseal.seal(ledger, "one", out=Path(name, "one")).folder
        foreseal.site(ledger, Path(name, "site"))
        foreseal.export(folder, Path(name, "tables"), daily=True)
        hashes = rb"[0-9a-f]{8,}|[A-Za-z0-9+/]{43,}"
        published.append(
            {
                path.relative_to(name): re.sub(hashes, b"", data.replace(b"&#43;", b"+"))
                for path, data in contents(name)
                if path.suffix not in (".zip", ".parquet", ".md")
            }
        )
    assert published[0].keys() == published[1].keys()
    assert [path for path, data in published[0].items() if data != published[1][path]] == []


def test_a_snapshot_says_hidden_where_it_needs_an_open_forecast(contest):
    folder = foreseal.seal(contest, "one").folder
    for read in (
        lambda source: foreseal.standing(source, "late"),
        lambda source: foreseal.explain(source, "late", "ada"),
        lambda source: foreseal.what_if(source, outcomes={"late": "Yes"}),
        lambda source: list(foreseal.traces(source, "late")),
    ):
        assert read(contest)
        with pytest.raises(foreseal.Refused, match="hidden until the close"):
            read(folder)
    for read in (foreseal.score, foreseal.calibration, foreseal.uncertainty):
        assert read(folder) == read(contest)


def test_a_site_shows_nothing_of_a_question_that_was_reopened_between_seals(contest):
    pattern = plant(contest)
    foreseal.resolve(contest, "late", "Yes", known="now")
    foreseal.correct_resolution(contest, "late", outcome="No", **WHY)
    foreseal.reopen(contest, "late", **WHY)
    foreseal.seal(contest, "one")
    foreseal.site(contest, "site")
    assert not leaks(pattern, "site", "snapshots")
