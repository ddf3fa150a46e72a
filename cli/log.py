"""`foreseal log`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

import foreseal
from foreseal.cli import options
from foreseal.cli.output import Output, prints_table, say


@click.command()
@options.source
@click.option("--type", metavar="TYPE", help="Only events of this type, such as correction.")
@click.option("--question", metavar="ID", help="Only events about this question.")
@click.option("--forecaster", metavar="ID", help="Only events about this forecaster.")
@click.option("--last", type=click.IntRange(0), metavar="N", help="Only the last N that fit.")
@prints_table
def log(source: Path, output: Output, last: int | None, **filters: Any) -> None:
    """List the events."""
    from foreseal.report.terminal.parts import ROWS
    from foreseal.report.words.events import log_lines

    found = foreseal.log(
        source, last=ROWS if last is None and not output.whole else last, **filters
    )
    if output.json or output.csv:
        output.write(found)
    else:
        say(*log_lines(found))


COMMANDS: list[click.Command] = [log]
