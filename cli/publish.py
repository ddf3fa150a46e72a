"""Publish: `export` and `site`."""

from pathlib import Path
from typing import Any

import click

import foreseal
from foreseal.cli import options
from foreseal.cli.output import notify, say
from foreseal.schemas.errors import plural


@click.command()
@options.source
@click.option("--out", required=True, type=options.PATH, metavar="DIR", help="The folder to fill.")
@click.option(
    "--format",
    type=click.Choice(["csv", "parquet", "sqlite"]),
    default="csv",
    help="sqlite is one file, ready for Datasette. Default: csv.",
)
@options.flag("--daily", help="Add each forecaster's standing forecast on each day. It is large.")
@options.as_of
def export(source: Path, **rest: Any) -> None:
    """Write questions, forecasts and scores as tidy tables."""
    history = foreseal.load(source)
    say(*(f"Wrote {path}" for path in foreseal.export(history, **rest)))
    if source.is_file() and len(history.withheld(history.state.size)):
        notify("These files show forecasts that are still hidden. To publish, export a snapshot.")


@click.command()
@options.source
@click.option(
    "--out",
    required=True,
    type=options.PATH,
    metavar="DIR",
    help="A new or empty folder, or an earlier site to replace.",
)
@click.option("--title", metavar="TEXT", help="The name on every page. Default: the origin.")
@click.option(
    "--charts",
    metavar="N",
    type=click.IntRange(0),
    help="How many forecasters, from the top, get a calibration chart. Default: 1000.",
)
@click.option(
    "--moves",
    metavar="N",
    type=click.IntRange(0),
    help="How many of the latest corrections say who moved. Default: 50, fewer on a long log.",
)
@click.option(
    "--witness", "witnesses", metavar="KEY", multiple=True, help="Check this witness's signatures."
)
@click.option(
    "--timestamp-root",
    metavar="FILE",
    type=options.PATH,
    help="Check timestamps against this root.",
)
def site(source: Path, out: Path, **rest: Any) -> None:
    """Publish a snapshot as a static site that checks itself.

    From a ledger, the site shows the latest seal and nothing after it. It is built only if the
    source verifies. It shows every sealed answer, and every forecast but those that are hidden
    until their question closes. It shows no private alias, and no text that the source knows to be
    erased. The pages work on GitHub Pages or any static host, under any path.
    """
    built = foreseal.site(source, out, **{k: v for k, v in rest.items() if v is not None})
    say(
        f"Wrote {plural(built.pages, 'page')} for the seal {built.seal!r}: {out / 'index.html'}",
        "Readers need its hash or the key from somewhere other than the site:",
        f"  {built.sha256}",
        f"  {built.key}",
    )
    if built.open_and_shown:
        notify(f"The site shows the forecasts on {plural(built.open_and_shown, 'open question')}.")
    if built.hidden:
        hidden = plural(built.hidden, "forecast")
        notify(f"Hidden until the close: {hidden}. The site shows who made them, and no values.")
    for notice in built.notices:
        notify(notice)
