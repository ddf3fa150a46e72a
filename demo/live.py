"""An invented contest that is in its second week, served for the reader to enter."""

import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path
from shlex import quote

from foreseal.demo.narrator import Narrator
from foreseal.ledger.write import people, recording
from foreseal.ledger.write.inviting import invite
from foreseal.ledger.write.sealing import seal
from foreseal.ledger.write.starting import init
from foreseal.ledger.writer import Ledger
from foreseal.server.running import PORT, serve

_TITLE = "The Harbour Cup (invented)"
_RIVALS = {"ada": "Ada", "ben": "Ben", "chloe": "Chloé"}
# Last week's questions: the title, each rival's chance of a yes, and the outcome.
_PAST = {
    "fog": ("Will fog stop the ferry on Monday?", (0.8, 0.4, 0.6), "Yes"),
    "herring": ("Will the fleet land 50 tonnes of herring?", (0.3, 0.7, 0.2), "No"),
}


def serve_demo(folder: Path, *, port: int = PORT) -> None:
    """Makes the contest in a new folder within `folder`, prints a link to it, and serves it."""
    folder.mkdir(parents=True, exist_ok=True)
    home, tell = Path(tempfile.mkdtemp(prefix="live-", dir=folder)), Narrator()
    _first_week(home)
    ledger = Ledger(home / "cup.ledger")
    _second_week(ledger)

    def announce(address: str) -> None:
        (invitation,) = invite(ledger, url=address, places=100).invitations
        path = quote(str(ledger.path))
        tell.chapter(_TITLE, "Open this invitation in a browser, and forecast:")
        tell.verbatim(f"  {invitation.link}")
        tell.chapter("Or enter from another terminal")
        tell.verbatim(
            f"  foreseal join {quote(invitation.link)} --name Robin",
            f"  foreseal submit {address} rain 70%",
        )
        tell.chapter("Then be the organiser", "The board that you seal appears on the page.")
        tell.verbatim(
            f"  foreseal resolve {path} rain Yes --known now",
            f"  foreseal seal {path} week-2 --out {quote(str(home / 'week-2'))}",
        )
        tell.say("", "Ctrl-C stops the server.")

    serve(ledger, port=port, title=_TITLE, on_start=announce)


def _first_week(home: Path) -> None:
    now = datetime.now(UTC) - timedelta(days=7)
    ledger = init(home / "cup.ledger", origin="example.org/harbour-cup", clock=lambda: now)
    for id, name in _RIVALS.items():
        people.forecaster(ledger, id, name=name)
    for id, (title, chances, _) in _PAST.items():
        recording.question(ledger, id, opens=now, title=title)
        for rival, chance in zip(_RIVALS, chances, strict=True):
            recording.forecast(ledger, id, rival, chance)
    now += timedelta(days=6)
    for id, (_, _, outcome) in _PAST.items():
        recording.resolve(ledger, id, outcome, known=now)
    seal(ledger, "week-1", out=home / "week-1")


def _second_week(ledger: Ledger) -> None:
    now = datetime.now(UTC)
    soon, later = now + timedelta(days=2), now + timedelta(days=6)
    recording.question(
        *(ledger, "rain"),
        opens=now,
        closes=soon,
        title="Will it rain on regatta day?",
        criteria="Yes if the harbour office's gauge shows 1 mm or more.",
    )
    recording.question(
        *(ledger, "regatta"),
        opens=now,
        closes=soon,
        title="Which boat will win the regatta?",
        options=["Albatross", "Barnacle", "Cormorant"],
    )
    recording.question(
        *(ledger, "visitors"),
        opens=now,
        closes=later,
        title="How many people will visit the lighthouse this week?",
        type="number",
        unit="visitors",
        range=(0, 2000),
    )
    recording.question(
        ledger, "bridge", opens=now, closes=later, title="When will the bridge reopen?", type="date"
    )
    for rival, chance in zip(_RIVALS, (0.6, 0.3, 0.8), strict=True):
        recording.forecast(ledger, "rain", rival, chance)
