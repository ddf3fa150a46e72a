"""`seal` and `verify`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

import foreseal
from foreseal.cli import evidence, options
from foreseal.cli.output import Output, notify, prints_table, say

_STATUS = {"verified": 0, "failed": 1, "consistent": 3, "embargoed": 3}


@click.command()
@options.writes_ledger
@click.argument("name")
@click.option("--out", type=options.PATH, help="The snapshot's folder. Default: snapshots/NAME.")
@click.option(
    "--embargo/--no-embargo",
    default=None,
    help="Commit to the events, and show none. Only --no-embargo reveals them in that folder.",
)
@click.option("--timestamp", metavar="URL", help="Get and record an RFC 3161 authority's token.")
@evidence.timestamp_root
@options.flag("--git-tag", help="Commit the folder alone, and tag it NAME with the seal's hash.")
def seal(ledger: foreseal.Ledger, **rest: Any) -> None:
    """Close the past, and write a snapshot to publish.

    Repeating a NAME records no new seal, and writes that seal's folder again. So if the
    authority or git fails, the seal stands, and repeating the command finishes the job.
    """
    from foreseal.schemas.errors import count

    sealed = foreseal.seal(ledger, **rest)
    done = "Sealed" if sealed.new else "Recorded nothing new. Wrote again the earlier seal of"
    say(
        f"{done} {count(sealed.events, 'event')} in {sealed.folder}. Publish these:",
        f"sha256 {sealed.sha256}",
        f"key    {sealed.key}",
    )
    if sealed.timestamp:
        evidence.say_stamped(sealed.timestamp)
    if rest["embargo"]:
        notify("Under embargo: the folder has no events or texts.")
    elif sealed.open_questions:
        still_open = count(sealed.open_questions, "question")
        notify(
            f"Still open: {still_open}. The snapshot shows every forecast; --embargo hides them."
        )


@click.command()
@options.source
@click.option("--key", metavar="KEY", help="The maintainer's public key.")
@click.option("--sha256", metavar="HASH", help="The seal's hash, as the maintainer published it.")
@click.option("--since", type=options.PATH, help="An earlier snapshot that this one must extend.")
@click.option(
    "--receipt", "receipts", multiple=True, type=options.PATH, help="A receipt that it must hold."
)
@evidence.timestamp_root
@click.option(
    "--witness",
    "witnesses",
    multiple=True,
    metavar="KEY",
    help="A witness who must have cosigned the latest seal; repeat it.",
)
@click.option("--quorum", type=int, metavar="N", help="How many of them must. Default: all.")
@prints_table
def verify(source: Path, output: Output, **ties: Any) -> None:
    """Check a snapshot or ledger, and recompute its scores.

    Take the key or the hash from the maintainer, not from the snapshot: a forger can re-sign
    everything with another key. With nothing from outside, or under embargo, the exit status is 3.
    """
    from foreseal.report.terminal.verification import verification_view

    verification = foreseal.verify(source, **ties)
    output.show(verification, verification_view)
    raise SystemExit(_STATUS[verification.status])


COMMANDS: list[click.Command] = [seal, verify]
