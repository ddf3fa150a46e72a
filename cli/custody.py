"""The commands that keep a ledger safe over a long life."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

import foreseal
from foreseal.cli import options
from foreseal.cli.output import notify, say
from foreseal.schemas.errors import plural, some


@click.command()
@click.argument("ledger", type=options.PATH)
@click.argument("to", metavar="BACKUP", type=options.PATH)
@click.option("--keys", metavar="DIR", type=options.PATH, help="Also copy the private key here.")
def backup(ledger: Path, to: Path, keys: Path | None) -> None:
    """Write a checked copy of a ledger, even while it is in use.

    BACKUP is a ledger file with every event, text, seal and alias, so keep it private. An earlier
    backup of the same ledger is brought up to date, and loses what was erased since. No other file
    is ever replaced.
    """
    copied = foreseal.backup(ledger, to, keys=keys)
    say(_gained(to, copied))
    notify(
        f"The private key is in {keys}. Whoever can read it can sign."
        if keys
        else "The private key is not in the backup. --keys DIR copies it."
    )
    if recovery := foreseal.Ledger(ledger).keyring.recovery_key_here():
        notify(
            f"The recovery key is in no backup, and cannot be replaced. Move it offline: {recovery}"
        )


@click.command()
@click.argument("ledger", type=options.PATH)
@click.option(
    "--from",
    "source",
    metavar="SOURCE",
    type=options.PATH,
    required=True,
    help="A snapshot, a backup or another copy.",
)
@click.option(
    "--keys", metavar="DIR", type=options.PATH, help="Install the key from `backup --keys DIR`."
)
@options.flag("--newest", help="With --keys: no other machine has written since SOURCE, or will.")
def restore(ledger: Path, **rest: Any) -> None:
    """Rebuild a ledger, or catch up a stale one.

    LEDGER is made if it does not exist. Otherwise it gains what it lacks and SOURCE has, so you can
    restore from several sources in any order. A fork is refused, and nothing erased comes back.
    """
    done = foreseal.restore(ledger, **rest)
    say(_gained(ledger, done), f"key {done.key}")
    if done.behind:
        notify(
            "It cannot be written to yet: its key has signed "
            f"{plural(done.behind, 'more event')}. Restore again from a newer copy. If there is "
            f"none, start a successor with `foreseal init NEW --succeeds {ledger}`."
        )
    elif not done.key_held:
        notify(
            "It is read-only here, since this machine lacks its private key. Repeat with --keys, "
            f"or use `foreseal rotate {ledger} --recovery-key FILE`."
        )
    if done.unguarded:
        notify(
            "This machine cannot tell if another has a newer copy, and writing to a stale one "
            "signs a fork. Write only here from now on, and then repeat `foreseal backup --keys`."
        )
    if done.missing_aliases:
        notify(
            f"Without an alias: {plural(done.missing_aliases, 'pseudonym')}. Aliases are never in "
            "a snapshot. To the next import, those e-mail addresses will look like new "
            "forecasters. Restore from any backup first; if there is none, import only "
            "new rows, and join the accounts with `foreseal correct merge`."
        )
    if missing := done.missing_openings:
        notify(
            f"Without their openings: {plural(len(missing), 'hidden forecast')} (event "
            f"{some(missing)}). Restore from a backup too, before their questions close."
        )
    if done.missing_texts:
        notify(f"Missing, and not erased: {plural(done.missing_texts, 'text')}. Try another copy.")
    if done.missing_seals:
        notify(
            f"The sealed scores of {some(done.missing_seals)} are missing. To write such a "
            "snapshot again, restore from it too."
        )


@click.command()
@options.writes_ledger
@click.option(
    "--recovery-key",
    metavar="FILE",
    type=options.PATH,
    help="Act on the recovery key's authority. The old key is then not needed.",
)
def rotate(ledger: foreseal.Ledger, recovery_key: Path | None) -> None:
    """Replace the signing key, or recover from losing it.

    The old key authorises the new one, and is deleted from this machine. Whoever has an earlier
    public key can still verify. If the old key was stolen, tell them to use the new one instead.
    """
    done = foreseal.rotate_key(ledger, recovery_key=recovery_key)
    say(
        f"Recorded a new signing key (event {done.index}). Publish it:"
        if done.new
        else f"Finished the rotation that was cut short (event {done.index}), and made no further "
        "key. Publish this one:",
        done.key,
    )
    notify(
        f"The new private key is in {ledger.keyring.folder}. Back it up, and delete any copies of "
        "the old one.",
        "Whoever holds the old key can still forge a log that passes with an earlier public key. "
        "If it was stolen, ask everyone to verify with the new one.",
    )
    if not done.guarded:
        notify(
            "This machine had no saved checkpoint, so it could not tell if this copy is stale. "
            f"Before you publish, run `foreseal verify {ledger.path} --since LAST_SNAPSHOT`."
        )
    if recovery_key:
        notify(f"The recovery key stays the same. Take it offline again: {recovery_key}")


@click.command()
@options.writes_ledger
@click.option("--forecaster", metavar="ID", help="All their texts and their alias. Or an address.")
@click.option(
    "--event", "events", metavar="INDEX", type=int, multiple=True, help="This event's texts."
)
@click.option("--text", "texts", metavar="HASH", multiple=True, help="The text with this hash.")
@click.option("--reason", required=True, metavar="TEXT", help="Why. It is public for ever.")
@options.dry_run
def erase(ledger: foreseal.Ledger, dry_run: bool, **rest: Any) -> None:
    """Erase a text, or all that is personal about a forecaster.

    Display names, rationales, answers and what judges made of those answers can be erased, and so
    can the alias behind a pseudonym. Ids, forecasts, proofs and scores stay. It cannot be undone.
    """
    done = foreseal.erase(ledger, dry_run=dry_run, **rest)
    what = _amounts(0, done.texts, done.aliases)
    if not what:
        say("There was nothing more to erase.")
    else:
        say(f"{'Would erase' if dry_run else 'Erased'} {what} from {ledger.path}.")
    if done.events and not done.forecasters:
        say(f"The texts were those of event {some(done.events)}.")
    if done.forecasters:
        say(f"Still public, with their forecasts and scores: {some(done.forecasters)}.")
    notify(
        "Backups, exports, sites and published snapshots keep their own copies. Repeat "
        "`foreseal backup` to erase from a backup."
    )
    if done.seals:
        notify(
            f"Snapshots that were written with these texts: {some(done.seals)}. "
            f"`foreseal seal {ledger.path} NAME` writes one again without them, under the same "
            "hash. Git history and other people's copies are beyond its reach."
        )
    if done.aliases and not dry_run:
        notify(
            "Imports now leave out that address's rows. Remove them from your source files, and "
            "from any file of rejected rows, receipt or mail-merge list, too."
        )


def _gained(path: Path, copied: foreseal.Copied) -> str:
    what = _amounts(
        copied.added_events, copied.added_texts, copied.added_aliases, copied.added_openings
    )
    if copied.created:
        return f"Made {path}, with {what}."
    return f"Added {what or 'no events'} to {path}. It has {_amounts(copied.events, 0, 0)}."


def _amounts(events: int, texts: int, aliases: int, openings: int = 0) -> str:
    """Such as "5 events, 2 texts and 1 alias". What is 0 is left out."""
    amounts = [
        events and plural(events, "event"),
        openings and plural(openings, "opening"),
        texts and plural(texts, "text"),
        aliases and f"{aliases:,} alias{'es' * (aliases > 1)}",
    ]
    *first, last = [amount for amount in amounts if amount] or [""]
    return f"{', '.join(first)} and {last}" if first else last
