"""`foreseal correct`, with a subcommand for each kind of correction."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import click

import foreseal
from foreseal.cli import options
from foreseal.cli.output import Output, prints_table


@click.group()
def correct() -> None:
    """Correct a mistake with a new event. Nothing is edited.

    No correction can change a forecast's probabilities or time, or an answer's text.
    """


def correction(*parameters: options.Decorator) -> Callable[[options.Command], click.Command]:
    """Makes a subcommand of a function that takes the ledger and returns a Corrected."""

    def register(call: options.Command) -> click.Command:
        @correct.command(call.__name__)
        @options.writes_ledger
        @options.together(*parameters)
        @click.option("--reason", required=True, help="Why. It is published with the correction.")
        @options.flag("--dry-run", help="Show whose rank would move, and record nothing.")
        @prints_table
        @functools.wraps(call)
        def command(ledger: foreseal.Ledger, output: Output, **rest: Any) -> None:
            from foreseal.report.terminal.boards import corrected_view

            output.show(call(ledger, **rest), corrected_view)

        return command

    return register


_question = click.argument("question")
_forecaster = click.argument("forecaster")
_target = options.together(
    click.option("--event", type=int, metavar="INDEX", help="One forecast, withdrawal or answer."),
    click.option(
        "--import", "import_of", type=int, metavar="INDEX", help="The import that has this event."
    ),
    click.option("--forecaster", metavar="ID", help="All of a forecaster's, past and future."),
)


@correction(
    _question,
    click.option("--outcome", help='An option, or "void".'),
    click.option("--known", metavar="TIME", help="When the outcome became known."),
    click.option("--source", help="Where the outcome can be checked."),
)
def resolution(ledger: foreseal.Ledger, **rest: Any) -> foreseal.Corrected:
    """Change an outcome, or when it became known."""
    return foreseal.correct_resolution(ledger, **rest)


@correction(_question)
def reopen(ledger: foreseal.Ledger, **rest: Any) -> foreseal.Corrected:
    """Take back a resolution, and every score on the question."""
    return foreseal.reopen(ledger, **rest)


@correction(
    _question,
    click.option("--title", help='"" clears it.'),
    click.option("--opens", metavar="TIME"),
    click.option("--closes", metavar="TIME", help='"" clears it.'),
    click.option("--category", help='"" clears it.'),
    click.option("--weight", metavar="NUMBER"),
)
def question(ledger: foreseal.Ledger, **rest: Any) -> foreseal.Corrected:
    """Change a question's title, dates, category or weight."""
    return foreseal.correct_question(ledger, **{k: v for k, v in rest.items() if v is not None})


@correction(_question, click.argument("option"))
def option(ledger: foreseal.Ledger, **rest: Any) -> foreseal.Corrected:
    """Add a last option, to which earlier forecasts give 0."""
    return foreseal.add_option(ledger, **rest)


@correction(options.rules)
def rules(ledger: foreseal.Ledger, **rest: Any) -> foreseal.Corrected:
    """Change the rules. A new grace applies to later events only."""
    return foreseal.correct_rules(ledger, **rest)


@correction(_target)
def exclude(ledger: foreseal.Ledger, **rest: Any) -> foreseal.Corrected:
    """Stop a forecast, an import or a forecaster from counting."""
    return foreseal.exclude(ledger, **rest)


@correction(_target)
def reinstate(ledger: foreseal.Ledger, **rest: Any) -> foreseal.Corrected:
    """Undo an exclusion."""
    return foreseal.reinstate(ledger, **rest)


@correction(
    _forecaster, click.option("--into", required=True, metavar="ID", help="The one to keep.")
)
def merge(ledger: foreseal.Ledger, **rest: Any) -> foreseal.Corrected:
    """Score two accounts as one."""
    return foreseal.merge(ledger, **rest)


@correction(_forecaster)
def unmerge(ledger: foreseal.Ledger, **rest: Any) -> foreseal.Corrected:
    """Score a merged account by itself again."""
    return foreseal.unmerge(ledger, **rest)


@correction()
def method(ledger: foreseal.Ledger, **rest: Any) -> foreseal.Corrected:
    """Adopt this release's scoring method."""
    return foreseal.adopt_method(ledger, **rest)


COMMANDS: list[click.Command] = [correct]
