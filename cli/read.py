"""Read: boards, days, statistics and the log."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, Literal, get_args

import click

import foreseal
from foreseal.cli import options
from foreseal.cli.output import Output, notify, prints_table, say

BoardName = Literal["accuracy", "numbers", "reasoning"]
_RESCORERS = {"accuracy": "rescore", "numbers": "rescore_numbers", "reasoning": "rescore_reasoning"}

board = click.option(
    "--board",
    type=click.Choice(get_args(BoardName)),
    help="numbers scores quantiles, and reasoning is how judges rated the answers. Default: "
    "accuracy, or numbers where only that has questions.",
)


def plot(what: str) -> options.Decorator:
    """The --plot option, for a chart of `what`."""
    help = f"Also draw {what}, as .svg, .png or .pdf."
    return click.option("--plot", type=options.PATH, metavar="FILE", help=help)


def _usual_board(history: foreseal.History, as_of: str | None = None, **among: Any) -> BoardName:
    from foreseal.ledger.read.boards import only_numbers

    return "numbers" if only_numbers(history.as_of(as_of).state, **among) else "accuracy"


def _board_for(
    history: foreseal.History, scope: dict[str, Any], supposed: dict[str, Any]
) -> BoardName:
    """The usual board, or for a what-if, one that it can change."""
    changed = {
        _usual_board(history, **scope | {"question": id}) for id in supposed.get("outcomes", ())
    }
    if "baseline" in supposed or changed == {"numbers"}:
        return "numbers"
    return _usual_board(history, **scope)


def _further_boards(history: foreseal.History) -> Iterator[BoardName]:
    """The boards that a log has beside the accuracy board."""
    if any(q.quantity and q.quantity.levels for q in history.state.questions.values()):
        yield "numbers"
    if history.state.judging.answers:
        yield "reasoning"


def _view_of(board: BoardName) -> Callable[[Any, int | None], Any]:
    """What shows a board in the terminal. The others are not loaded."""
    if board == "reasoning":
        from foreseal.report.terminal.reasoning import reasoning_view

        return reasoning_view
    if board == "numbers":
        from foreseal.report.terminal.numbers import numbers_view

        return numbers_view
    from foreseal.report.terminal.boards import board_view

    return board_view


@click.command()
@options.source
@options.as_of
@click.option("--question", metavar="ID", help="Score this question alone.")
@click.option("--category", help="Score this category alone.")
@click.option(
    "--resolved",
    nargs=2,
    metavar="FROM TO",
    help="Score only the outcomes known in this period. A date is included whole.",
)
@options.flag("--addresses", help="Add e-mail addresses, from a ledger file. Keep it private.")
@board
@click.option("--round", metavar="NAME", help="Of the reasoning board. Default: the latest.")
@click.option("--figure", "figures", multiple=True, help="Show a further figure too.")
@click.option("--without", multiple=True, metavar="ID", help="What if this forecaster is left out?")
@options.pairs("--outcome", "Q=O", "What if question Q has the outcome O?")
@click.option(
    "--ignore", multiple=True, type=int, metavar="INDEX", help="What if this correction is ignored?"
)
@options.rules
@plot("the numbers board's WIS in its three parts")
@prints_table
def score(
    source: Path,
    output: Output,
    board: BoardName | None,
    figures: tuple[str, ...],
    plot: Path | None,
    addresses: bool,
    round: str | None,
    **supposed: Any,
) -> None:
    """Show the leaderboard.

    --without, --outcome, --ignore and the rules from --zone on ask "what if?". They need no key
    and record nothing, and the board says that it is unofficial.
    """
    scope = {name: supposed.pop(name) for name in ("as_of", "question", "category", "resolved")}
    supposed["outcomes"] = dict(supposed.pop("outcome"))
    supposed = {name: value for name, value in supposed.items() if value or value == ""}
    history = foreseal.load(source)
    board = board or _board_for(history, scope, supposed)
    if round and board != "reasoning":
        raise click.UsageError("--round is for the reasoning board. Give --board reasoning.")
    if board == "reasoning" and (figures or supposed):
        raise click.UsageError("--figure and the what-if options are for the accuracy board.")
    if board == "numbers" and figures:
        raise click.UsageError(
            "--figure is for the accuracy board. --csv has every figure of this one."
        )
    if plot and board != "numbers":
        raise click.UsageError("--plot draws the numbers board. Give --board numbers.")

    found: Any
    view = _view_of(board)
    if board == "reasoning":
        found = foreseal.score_reasoning(history, round=round, **scope)
    elif supposed:
        from foreseal.report.terminal.boards import what_if_view

        found = foreseal.what_if(history, figures=figures, board=board, **scope, **supposed)
        view = partial(what_if_view, view)
    elif board == "numbers":
        found = foreseal.score_numbers(history, **scope)
    else:
        found = foreseal.score(history, figures=figures, **scope)
    if plot:
        foreseal.plot_numbers(found, plot)
    if addresses:
        from foreseal.report.terminal.people import private_view

        found, view = foreseal.with_addresses(history, found), partial(private_view, view)
    output.show(found, view)


@click.command()
@options.source
@click.argument("seal")
@board
@prints_table
def rescore(source: Path, seal: str, board: BoardName | None, output: Output) -> None:
    """Score a seal's forecasts again, under today's decisions.

    It takes the forecasts exactly as sealed, and every resolution and correction to date, and
    shows who moved against the published board and why.
    """
    from foreseal.ledger.read.boards import moved_on
    from foreseal.report.terminal.moves import rescore_view

    history = foreseal.load(source)
    shown = board or _usual_board(history)
    found = getattr(foreseal, _RESCORERS[shown])(history, seal)
    output.show(found, partial(rescore_view, _view_of(shown)))
    for other in () if board else _further_boards(history):
        if other != shown and (moves := getattr(foreseal, _RESCORERS[other])(history, seal).moves):
            notify(f"{moved_on(other, moves)} Add --board {other}.")


_scope = options.together(options.as_of, click.option("--category", help="This category alone."))
_bootstrap = options.together(
    click.option(
        "--figure",
        metavar="NAME",
        help="Default: the one that the board ranks by, or for numbers wis.",
    ),
    click.option("--resamples", type=int, help="Default: 1,000, or fewer on a very large board."),
    click.option("--seed", default=0, help="Seed of the resampling. Default: 0."),
)


@click.command()
@options.source
@click.option("--forecaster", "forecasters", multiple=True, metavar="ID", help="Only these.")
@click.option(
    "--weighting",
    type=click.Choice(["final", "days"]),
    default="final",
    help="Final forecasts (the default), or all forecasts by their days standing.",
)
@click.option(
    "--by",
    type=click.Choice(["option", "confidence"]),
    default="option",
    help="Each option's probability (the default), or each call's: did 70% calls come true 70% of "
    "the time?",
)
@click.option("--bins", default=10, help="How many bins of equal width. Default: 10.")
@_scope
@plot("the curves")
@prints_table
def calibration(source: Path, plot: Path | None, output: Output, **rest: Any) -> None:
    """Show whether the probabilities can be read literally.

    The chart is of everyone pooled, or of one --forecaster. A two-option question counts its first
    option; any other counts each option against the rest. By confidence, each counts its favourite.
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

    A rank is ruled out only by intervals that lie apart. Fewer than 10 questions give none.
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


@click.command()
@options.source
@click.argument("question", required=False)
@click.option("--forecaster", metavar="ID", help="This person's alone. Then QUESTION is optional.")
@click.option("--day", metavar="DATE", help="Default: the last day of the window so far.")
@options.as_of
@plot("forecasts and the crowd over time")
@prints_table
def standing(
    source: Path,
    forecaster: str | None,
    plot: Path | None,
    day: str | None,
    output: Output,
    **rest: Any,
) -> None:
    """Show the forecasts that stand on a question, or one person's."""
    if rest["question"] is None and (plot or forecaster is None):
        raise click.UsageError(
            "--plot needs a QUESTION." if plot else "Give a QUESTION, or --forecaster."
        )
    history = foreseal.load(source)
    if forecaster is None:
        from foreseal.report.terminal.days import standing_view

        show = partial(output.show, foreseal.standing(history, day=day, **rest), standing_view)
    else:
        from foreseal.report.terminal.people import held_view

        held = foreseal.standing_of(history, forecaster, day=day, **rest)
        show, rest["forecasters"] = partial(output.show, held, held_view), [forecaster]
    if plot:
        foreseal.plot_forecasts(history, path=plot, **rest)
    show()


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


@click.command()
@options.source
@click.option("--type", metavar="TYPE", help="Only events of this type, such as correction.")
@click.option("--question", metavar="ID", help="Only events about this question.")
@click.option("--forecaster", metavar="ID", help="Only events about this forecaster.")
@click.option("--last", type=click.IntRange(0), metavar="N", help="Only the last N that fit.")
@prints_table
def log(source: Path, output: Output, last: int | None, **filters: Any) -> None:
    """List the events."""
    from foreseal.report.words.events import log_lines
    from foreseal.report.words.text import ROWS

    found = foreseal.log(
        source, last=ROWS if last is None and not output.whole else last, **filters
    )
    if output.as_data:
        output.write(found)
    else:
        say(*log_lines(found))


COMMANDS = [score, rescore, standing, explain, calibration, uncertainty, compare, log]
