"""Tells the story of the invented election, running each step for real."""

import shlex
import shutil
from datetime import datetime
from pathlib import Path

from foreseal.demo import benchmark, election
from foreseal.demo.narrator import Narrator
from foreseal.ledger.read.accuracy import rescore, score
from foreseal.ledger.read.numbers import score_numbers
from foreseal.ledger.storage.snapshot import OPENINGS
from foreseal.ledger.storage.source import PathArg
from foreseal.ledger.verify.checklist import verify
from foreseal.ledger.write.correcting import correct_resolution
from foreseal.ledger.write.sealing import seal
from foreseal.ledger.write.starting import init
from foreseal.report.site.build import site
from foreseal.report.terminal.boards import board_view
from foreseal.report.terminal.moves import causes_view, moves_view
from foreseal.report.terminal.numbers import numbers_view
from foreseal.report.terminal.verification import verification_view
from foreseal.schemas.errors import Refused

_MARKER = "ABOUT-THIS-DEMO.txt"
_ABOUT = (
    "Made by `foreseal demo`, which replaces these files when it runs again. All is invented.\n"
)
_MADE = ("election.ledger", "benchmark", "key.txt", "site", "snapshots", "tampered")


def run_demo(folder: PathArg = "foreseal-demo", *, start: datetime | None = None) -> Path:
    """Prints the story, and leaves its files in `folder`. `start` is the story's first day."""
    folder, tell = Path(folder), Narrator()
    _clear(folder)
    snapshots, clock = folder / "snapshots", election.StoryClock(start)

    tell.chapter("Forecasts arrive", "An invented election: 13 questions and 6 forecasters.")
    ledger = init(folder / "election.ledger", origin=election.ORIGIN, clock=clock)

    def each_week(week: int, forecasts: int) -> None:
        tell.say(f"  week {week}: {forecasts} forecasts so far")
        if week == 2:
            hidden = seal(ledger, "week-2", out=snapshots / "week-2").hidden
            tell.say(f"  A seal now commits to them, and hides all {hidden} until the close.")

    election.campaign(ledger, clock, each_week)

    clock.go_to(election.VOTE, 6)
    sealed = seal(ledger, "before-vote", out=snapshots / "before-vote")
    (folder / "key.txt").write_text(f"{sealed.key}\n", encoding="utf-8")
    tell.chapter("The organiser seals before the vote", "and publishes a hash and a key:")
    tell.verbatim(f"  {sealed.sha256}", f"  {sealed.key}")

    election.declare(ledger, clock)
    seal(ledger, "results", out=snapshots / "results")
    tell.chapter("The results come in", "The board is sealed and published.")
    tell.say(board_view(score(ledger)), "")
    tell.say(
        f"One question asked for a number, as quantiles: Tide won {election.SEATS_WON} of "
        f"{election.COUNCIL} seats. It has a range, so it counts above. It is also scored in seats:"
    )
    tell.say(numbers_view(score_numbers(ledger)))

    clock.go_to(election.VOTE + 3)
    reason = "The first count swapped two ballot boxes"
    correct_resolution(ledger, election.MISTAKEN, outcome="Orchard", reason=reason)
    seal(ledger, "corrected", out=snapshots / "corrected")
    again = rescore(ledger, "results")
    tell.chapter("One result was wrong", "A correction is a new event. Nothing is edited.")
    tell.say(causes_view(again.causes), "", "The same sealed forecasts, scored again:")
    tell.say(moves_view(again.moves, again.board.rank_by))

    tell.chapter("A stranger checks", "with the key, and the snapshot from before the vote.")
    checked = verify(snapshots / "corrected", key=sealed.key, since=snapshots / "before-vote")
    tell.say(verification_view(checked))

    tell.chapter("Someone improves a forecast", "in a copy of the snapshot.")
    _tamper(snapshots / "corrected", folder / "tampered")
    tell.say(verification_view(verify(folder / "tampered", key=sealed.key)))

    benchmark.tell_story(tell, folder / "benchmark", clock)

    built = site(snapshots / "corrected", folder / "site", title=election.TITLE)
    tell.chapter("The election is published", f"as {built.pages} static pages. Open this one:")
    tell.verbatim(f"  {built.folder / 'index.html'}")

    tell.chapter("Try it yourself")
    tell.verbatim(
        f"  cd {shlex.quote(str(folder))}",
        '  foreseal verify snapshots/corrected --key "$(cat key.txt)"',
        "  foreseal rescore snapshots/corrected results",
        "  foreseal explain snapshots/corrected harbour ada",
        "  foreseal log snapshots/week-2 --forecaster ada --last 3",
        "  foreseal standing election.ledger mayor",
        "  foreseal standing election.ledger seats --plot seats.png",
        "  foreseal log election.ledger --type correction",
        "  foreseal score benchmark/snapshots/results --board reasoning",
        "  foreseal answers benchmark/snapshots/results --question mayor",
    )
    return folder


def _clear(folder: Path) -> None:
    if not (folder / _MARKER).is_file() and any((folder / name).exists() for name in _MADE):
        raise Refused(
            f"{folder} has files that the demo would replace. Name another folder.", code="exists"
        )
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _MARKER).write_text(_ABOUT, encoding="utf-8")
    sealed = [f"snapshots/{name}" for name in ("week-2", "before-vote", "results", "corrected")]
    for path in (folder / name for name in ["election.ledger", "benchmark", "tampered", *sealed]):
        if path.is_dir():
            shutil.rmtree(path)
        path.unlink(missing_ok=True)


def _tamper(snapshot: Path, copy: Path) -> None:
    """Swaps the two probabilities in ben's last forecast on the race that he got wrong."""
    path = shutil.copytree(snapshot, copy) / OPENINGS / "000000.jsonl"
    log = path.read_bytes()
    start = log.index(b"[", log.rindex(b'"question":"harbour","forecaster":"ben"')) + 1
    stop = log.index(b"]", start)
    path.write_bytes(log[:start] + b",".join(log[start:stop].split(b",")[::-1]) + log[stop:])
