"""The commands that say what a board means."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

import foreseal
from foreseal.cli import options
from foreseal.cli.output import Output, prints_table

_scope = options.together(options.as_of, click.option("--category", help="This category alone."))
_bootstrap = options.together(
    click.option("--figure", metavar="NAME", help="Default: the one that the board ranks by."),
    click.option("--resamples", type=int, help="Default: 1,000, or fewer on a very large board."),
    click.option("--seed", default=0, help="Seed of the resampling. Default: 0."),
)


def plot(what: str) -> options.Decorator:
    help = f"Also draw {what}, as .svg, .png or .pdf."
    return click.option("--plot", type=options.PATH, metavar="FILE", help=help)


@click.command()
@options.source
@click.option("--forecaster", "forecasters", multiple=True, metavar="ID", help="Only these.")
@click.option(
    "--weighting",
    type=click.Choice(["final", "days"]),
    default="final",
    help="Final forecasts (the default), or all forecasts by their days standing.",
)
@click.option("--bins", default=10, help="How many bins of equal width. Default: 10.")
@_scope
@plot("the curves")
@prints_table
def calibration(source: Path, plot: Path | None, output: Output, **rest: Any) -> None:
    """Show whether the probabilities can be read literally.

    The chart is of everyone pooled, or of one --forecaster. A two-option question counts its first
    option; any other counts each option against the rest.
    """
    from foreseal.report.terminal.statistics import calibration_view

    found = foreseal.calibration(source, **rest)
    if plot:
        foreseal.plot_calibration(found, plot)
    output.show(found, calibration_view)


@click.command()
@options.source
@_bootstrap
@_scope
@prints_table
def uncertainty(source: Path, output: Output, **rest: Any) -> None:
    """Show the board with 95% intervals and rank ranges.

    They come from a seeded bootstrap over questions. Fewer than 10 questions give none.
    """
    from foreseal.report.terminal.statistics import uncertainty_view

    output.show(foreseal.uncertainty(source, **rest), uncertainty_view)


@click.command()
@options.source
@click.argument("first")
@click.argument("second")
@_bootstrap
@_scope
@prints_table
def compare(source: Path, output: Output, **rest: Any) -> None:
    """Compare two forecasters on the questions both answered.

    It gives the mean difference per question, with its 95% interval. Either may be "(crowd)".
    """
    from foreseal.report.terminal.statistics import comparison_view

    output.show(foreseal.compare(source, **rest), comparison_view)


COMMANDS: list[click.Command] = [calibration, uncertainty, compare]
