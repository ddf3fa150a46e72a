"""The commands that show one question's days."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

import foreseal
from foreseal.cli import options
from foreseal.cli.output import Output, prints_table
from foreseal.cli.statistics import plot


@click.command()
@options.source
@click.argument("question")
@click.option("--day", metavar="DATE", help="Default: the last day of the window so far.")
@options.as_of
@plot("forecasts and the crowd over time")
@prints_table
def standing(source: Path, plot: Path | None, day: str | None, output: Output, **rest: Any) -> None:
    """Show the forecasts that stand on a question on one day."""
    from foreseal.report.terminal.days import standing_view

    history = foreseal.load(source)
    found = foreseal.standing(history, day=day, **rest)
    if plot:
        foreseal.plot_forecasts(history, path=plot, **rest)
    output.show(found, standing_view)


@click.command()
@options.source
@click.argument("question")
@click.argument("forecaster")
@options.as_of
@plot("forecasts and the crowd over time")
@prints_table
def explain(source: Path, forecaster: str, plot: Path | None, output: Output, **rest: Any) -> None:
    """Show one forecaster's score on one question, day by day."""
    from foreseal.report.terminal.days import explanation_view

    history = foreseal.load(source)
    found = foreseal.explain(history, forecaster=forecaster, **rest)
    if plot:
        foreseal.plot_forecasts(history, path=plot, forecasters=[forecaster], **rest)
    output.show(found, explanation_view)


COMMANDS: list[click.Command] = [standing, explain]
