"""Start: `demo`, `init` and `key`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

import foreseal
from foreseal.cli import options
from foreseal.cli.output import notify, say, show_log
from foreseal.schemas.errors import plural


@click.command()
@click.argument("folder", metavar="[DIR]", type=options.PATH, default="foreseal-demo")
@options.flag("--serve", help="Serve an invented live contest instead, with a link to enter it.")
@options.port
def demo(folder: Path, serve: bool, port: int) -> None:
    """Run an invented election from start to finish.

    It leaves its ledger and snapshots in DIR (default: foreseal-demo), replacing those of an
    earlier demo there.
    """
    if serve:
        from foreseal.demo.live import serve_demo

        show_log()
        serve_demo(folder, port=port)
    else:
        foreseal.run_demo(folder)


@click.command()
@click.argument("ledger", type=options.PATH)
@click.option("--origin", metavar="NAME", help="The log's name, as example.org/cup.")
@click.option(
    "--preset",
    type=click.Choice(["tournament", "benchmark"]),
    help="Default: tournament. benchmark is for models: it ranks by final_half_brier.",
)
@options.rules
@click.option("--recovery-key", type=options.PATH, help="The file to write the recovery key to.")
@click.option(
    "--succeeds",
    metavar="OLD",
    type=options.PATH,
    help="Name the last checkpoint of a ledger or snapshot that cannot go on, and take its rules.",
)
def init(ledger: Path, **settings: Any) -> None:
    """Start a ledger, and make its keys.

    --origin is required, except that a successor's can be made from the old one's.

    By default days start at midnight UTC, there is no grace, and the board is ranked by
    relative_brier_total.
    """
    from foreseal.ledger.log.checkpoint import Checkpoint

    if settings["origin"] is None and settings["succeeds"] is None:
        raise click.MissingParameter(param_hint="'--origin'", param_type="option")
    made = foreseal.init(ledger, **settings)
    folder = made.keyring.folder
    say(f"Made {ledger}. Publish its key, so that others can check your snapshots:")
    say(foreseal.public_key(made))
    notify(
        f"The private key is in {folder}. Back that folder up.",
        f"Move the recovery key offline: {settings['recovery_key'] or made.keyring.recovery_file}",
    )
    if made.genesis.succeeds:
        old = Checkpoint.claimed_by(made.genesis.succeeds.encode())
        notify(
            f"It is called {made.genesis.origin}, and succeeds {old.origin} as signed at "
            f"{plural(old.size, 'event')}. It starts empty. Keep the old snapshots published."
        )


@click.command()
@options.source
def key(source: Path) -> None:
    """Print the public verifier key."""
    say(foreseal.public_key(source))
