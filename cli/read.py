"""The commands that show boards."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

import foreseal
from foreseal.cli import options
from foreseal.cli.output import Output, prints_table

board = click.option(
    "--board",
    type=click.Choice(["accuracy", "reasoning"]),
    default="accuracy",
    help="reasoning is how judges rated the answers. Default: accuracy.",
)


def _outcomes(_: click.Context, __: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    if not all("=" in pair for pair in pairs):
        raise click.BadParameter("write it as QUESTION=OUTCOME")
    return dict(pair.split("=", 1) for pair in pairs)


@click.command()
@options.source
@options.as_of
@click.option("--question", metavar="ID", help="Score this question alone.")
@click.option("--category", help="Score this category alone.")
@board
@click.option("--figure", "figures", multiple=True, help="Show a further figure too.")
@click.option("--without", multiple=True, metavar="ID", help="What if this forecaster is left out?")
@click.option(
    "--outcome",
    "outcomes",
    multiple=True,
    metavar="Q=O",
    callback=_outcomes,
    help="What if question Q has the outcome O?",
)
@click.option(
    "--ignore", multiple=True, type=int, metavar="INDEX", help="What if this correction is ignored?"
)
@options.rules
@prints_table
def score(
    source: Path, output: Output, board: str, figures: tuple[str, ...], **supposed: Any
) -> None:
    """Show the leaderboard.

    --without, --outcome, --ignore and the rules from --zone on ask "what if?". They need no key
    and record nothing, and the board says that it is unofficial.
    """
    view = {name: supposed.pop(name) for name in ("as_of", "question", "category")}
    if board == "reasoning":
        from foreseal.report.terminal.reasoning import reasoning_view

        if figures or any(supposed.values()):
            raise click.UsageError("--figure and the what-if options are for the accuracy board.")
        output.show(foreseal.score_reasoning(source, **view), reasoning_view)
    elif any(supposed.values()):
        from foreseal.report.terminal.whatif import what_if_view

        output.show(foreseal.what_if(source, figures=figures, **view, **supposed), what_if_view)
    else:
        from foreseal.report.terminal.boards import board_view

        output.show(foreseal.score(source, figures=figures, **view), board_view)


@click.command()
@options.source
@click.argument("seal")
@board
@prints_table
def rescore(source: Path, seal: str, board: str, output: Output) -> None:
    """Score a seal's forecasts again, under today's decisions.

    It takes the forecasts exactly as sealed, and every resolution and correction to date, and
    shows who moved against the published board and why.
    """
    if board == "reasoning":
        from foreseal.report.terminal.reasoning import reasoning_rescore_view

        output.show(foreseal.rescore_reasoning(source, seal), reasoning_rescore_view)
    else:
        from foreseal.report.terminal.boards import rescore_view

        output.show(foreseal.rescore(source, seal), rescore_view)


COMMANDS: list[click.Command] = [score, rescore]
