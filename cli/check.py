"""Seal and check: `seal`, `verify`, receipts, timestamps and witnesses."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import foreseal
from foreseal.cli import options
from foreseal.cli.output import Output, notify, prints_table, say
from foreseal.schemas.errors import plural

if TYPE_CHECKING:
    from foreseal.schemas.results.verification import Timestamp

snapshot = click.argument("snapshot", type=options.PATH)
timestamp_root = click.option(
    "--timestamp-root", type=options.PATH, help="The authority's root certificate, in PEM or DER."
)
receipts_option = click.option(
    "--receipts",
    type=click.Path(path_type=Path, file_okay=False, writable=True),
    metavar="DIR",
    help="Write each person's receipt to this folder, with a private list for a mail merge.",
)


def hand_receipts(ledger: foreseal.Ledger, appended: foreseal.Appended, out: Path | None) -> None:
    """Writes the receipts that --receipts asks for. A dry run has no events to give them for."""
    if out is not None and appended.added:
        _write_receipts(ledger, range(appended.first, appended.first + appended.added), out, True)
    elif out is not None:
        notify("Nothing is new, so no receipt was written. `foreseal receipt` gives earlier ones.")


def say_stamped(stamp: Timestamp) -> None:
    """Prints when, and by whom, a snapshot was timestamped."""
    from foreseal.schemas.frozen.times import brief

    unchecked = "" if stamp.checked else " Its signature is unchecked: see --timestamp-root."
    say(f"Timestamped {brief(stamp.time)} by {stamp.authority}.{unchecked}")


def _write_receipts(
    source: foreseal.Ledger | Path, indexes: range, out: Path, by_person: bool
) -> None:
    write = foreseal.write_letters if by_person else foreseal.write_receipts
    written = write(source, indexes, out=out)
    notify(f"Wrote {plural(len(written), 'receipt')} to {out}.")


@click.command()
@options.source
@click.argument("index", type=int)
@click.option("--out", type=options.PATH, help="The file to write, or with --through the folder.")
@click.option("--through", type=int, metavar="LAST", help="A file for each event up to this one.")
@options.flag("--by-person", help="With --through: a file for each person, as an import writes.")
def receipt(
    source: Path, index: int, out: Path | None, through: int | None, by_person: bool
) -> None:
    """Print the proof that an event is in the log.

    Give it to the forecaster. `foreseal log` shows each event's INDEX.
    """
    from foreseal.ledger.evidence.receipts import write_receipt

    if through is not None:
        if out is None or through < index:
            raise click.UsageError("--through needs --out DIR, and must not be below INDEX.")
        _write_receipts(source, range(index, through + 1), out, by_person)
    elif by_person:
        raise click.UsageError("--by-person needs --through LAST.")
    elif out is not None:
        write_receipt(foreseal.receipt(source, index), out)
    else:
        click.echo(bytes(issued := foreseal.receipt(source, index)), nl=False)
        if issued.opening:
            notify("The forecast is hidden. With --out, its opening is saved beside the receipt.")


@click.command("check-receipt")
@click.argument("receipt", type=options.PATH)
@click.option("--key", required=True, metavar="KEY", help="The organiser's public key.")
@click.option("--against", type=options.PATH, help="A later snapshot that must hold the event.")
def check_receipt(receipt: Path, key: str, against: Path | None) -> None:
    """Check a receipt, alone or against a snapshot.

    RECEIPT is a file, or a folder of .tlog-proof files.
    """
    from foreseal.ledger.evidence.receipts import newer_words
    from foreseal.report.words.receipts import checked_words

    history = foreseal.load(against) if against else None
    held = foreseal.check_receipts(receipt, key=key, against=history)
    newer = newer_words(held)
    say(
        *checked_words(held, history.state.questions if history else None),
        *newer,
        f"{against} holds {'the others' if newer else 'it'} unchanged. "
        "`foreseal explain` shows whether a forecast counted."
        if against
        else "Keep it, and check each later snapshot with --against.",
    )


@click.command()
@snapshot
@click.argument("url")
@timestamp_root
def timestamp(**arguments: Any) -> None:
    """Have an RFC 3161 authority date a snapshot.

    Anyone can. The token is stored beside the checkpoint, and `attest` records it in the log.
    """
    say_stamped(foreseal.timestamp(**arguments))


@click.command("witness-key")
@click.argument("name", required=False)
def witness_key(name: str | None) -> None:
    """Print your witness key, making it the first time.

    NAME is yours, such as example.org/ada. Publish the key, so that others can require it.
    """
    say(foreseal.witness_key(name))


@click.command()
@snapshot
@click.option("--key", metavar="KEY", help="The organiser's public key. Needed the first time.")
def cosign(snapshot: Path, key: str | None) -> None:
    """Cosign a snapshot as a witness, unless it is a fork.

    It must extend all that you have cosigned for the log. This vouches for the time and for one
    history, not for the scores.
    """
    from foreseal.schemas.frozen.times import brief

    line = foreseal.cosign(snapshot, key=key)
    say(f"Cosigned by {line.name}, {brief(line.time)}. Send back {snapshot / 'checkpoint'}.")


@click.command()
@options.writes_ledger
@snapshot
@click.option(
    "--witness",
    "witnesses",
    multiple=True,
    metavar="KEY",
    help="Record only this witness's cosignature, checked; repeat it.",
)
def attest(ledger: foreseal.Ledger, **rest: Any) -> None:
    """Record a snapshot's timestamps and cosignatures.

    Every later snapshot then carries them.
    """
    from foreseal.report.words.writes import appended_words

    say(*appended_words(foreseal.attest(ledger, **rest), "attestation"))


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
@timestamp_root
@options.flag("--git-tag", help="Commit the folder alone, and tag it NAME with the seal's hash.")
def seal(ledger: foreseal.Ledger, **rest: Any) -> None:
    """Close the past, and write a snapshot to publish.

    Repeating a NAME records no new seal, and writes that seal's folder again. So if the
    authority or git fails, the seal stands, and repeating the command finishes the job.
    """
    sealed = foreseal.seal(ledger, **rest)
    done = "Sealed" if sealed.new else "Recorded nothing new. Wrote again the earlier seal of"
    say(
        f"{done} {plural(sealed.events, 'event')} in {sealed.folder}. Publish these:",
        f"sha256 {sealed.sha256}",
        f"key    {sealed.key}",
    )
    if sealed.timestamp:
        say_stamped(sealed.timestamp)
    for notice in sealed.notices:
        notify(notice)
    if rest["embargo"]:
        notify("Under embargo: the folder has no events or texts.")
    elif sealed.unhidden:
        notify(
            f"The snapshot shows {plural(sealed.unhidden, 'forecast')} on open questions; "
            "--embargo holds them back. `foreseal correct rules LEDGER --reveal close` hides later "
            "ones until their close, but for those on a question that a seal has revealed."
        )
    if sealed.unread:
        notify(
            f"Still unread: {plural(sealed.unread, 'answer')}. Only a call that has been read is "
            "sealed: see `foreseal unread`."
        )
    if sealed.hidden:
        notify(
            f"Hidden until the close: {plural(sealed.hidden, 'forecast')}. Only the ledger has "
            "them, so this snapshot is no backup: run `foreseal backup`."
        )


@click.command()
@options.source
@click.option("--key", metavar="KEY", help="The organiser's public key.")
@click.option("--sha256", metavar="HASH", help="The seal's hash, as the organiser published it.")
@click.option("--since", type=options.PATH, help="An earlier snapshot that this one must extend.")
@click.option(
    "--receipt", "receipts", multiple=True, type=options.PATH, help="A receipt that it must hold."
)
@timestamp_root
@click.option(
    "--witness",
    "witnesses",
    multiple=True,
    metavar="KEY",
    help="A witness who must have cosigned the latest seal; repeat it.",
)
@click.option("--quorum", type=int, metavar="N", help="How many of them must. Default: all.")
@options.flag("--fresh", help="Rely on none of this machine's earlier checks of the same bytes.")
@prints_table
def verify(source: Path, output: Output, **ties: Any) -> None:
    """Check a snapshot or ledger, and recompute its scores.

    Take the key or the hash from the organiser, not from the snapshot: a forger can re-sign
    everything with another key. With nothing from outside, or under embargo, the exit status is 3.
    """
    from foreseal.report.terminal.verification import verification_view

    verification = foreseal.verify(source, **ties)
    output.show(verification, verification_view)
    raise SystemExit(_STATUS[verification.status])


EVIDENCE: list[click.Command] = [receipt, check_receipt, timestamp, witness_key, cosign, attest]
