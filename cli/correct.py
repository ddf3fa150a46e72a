"""`foreseal correct`, with a subcommand for each kind of correction."""

from __future__ import annotations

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


def correction(name: str, function: str, help: str, *parameters: options.Decorator) -> None:
    """Adds a subcommand that passes the arguments which were given to a public function."""

    @correct.command(name, help=help)
    @options.writes_ledger
    @options.together(*parameters)
    @click.option("--reason", required=True, help="Why. It is published with the correction.")
    @options.flag("--dry-run", help="Show whose rank would move, and record nothing.")
    @prints_table
    def command(ledger: foreseal.Ledger, output: Output, **rest: Any) -> None:
        from foreseal.report.terminal.moves import corrected_view

        given = {key: value for key, value in rest.items() if value is not None}
        output.show(getattr(foreseal, function)(ledger, **given), corrected_view)


_question = click.argument("question")
_forecaster = click.argument("forecaster")
_target = options.together(
    click.option("--event", type=int, metavar="INDEX", help="One forecast, withdrawal or answer."),
    click.option(
        "--import", "import_of", type=int, metavar="INDEX", help="The import that has this event."
    ),
    click.option("--forecaster", metavar="ID", help="All of a forecaster's, past and future."),
)
correction(
    "resolution",
    "correct_resolution",
    "Change an outcome, or when it became known.",
    _question,
    click.option("--outcome", help='An option, a number or date, or "void".'),
    click.option("--known", metavar="TIME", help="When the outcome became known."),
    click.option("--source", help="Where the outcome can be checked."),
)
correction(
    "reopen", "reopen", "Take back a resolution, and every score on the question.", _question
)
correction(
    "question",
    "correct_question",
    "Change a question's title, criteria, dates, category or weight.",
    _question,
    click.option("--title", help='"" clears it.'),
    click.option("--criteria", help='"" clears them.'),
    click.option("--opens", metavar="TIME"),
    click.option("--closes", metavar="TIME", help='"" clears it.'),
    click.option("--category", help='"" clears it.'),
    click.option("--weight", metavar="NUMBER"),
)
correction(
    "option",
    "add_option",
    "Add a last option. If it occurs, earlier forecasts score as if the one it came from had.",
    _question,
    click.argument("option"),
    click.option(
        "--from", "out_of", metavar="OPTION", help='Default: a catch-all, as Other. "" for none.'
    ),
)
correction(
    "spelling",
    "respell_option",
    "Give an option another name.",
    _question,
    click.argument("option"),
    click.option("--to", required=True, metavar="NAME", help="Its new name."),
)
correction(
    "rules",
    "correct_rules",
    "Change the rules. A new grace applies to later events only.",
    options.rules,
)
correction(
    "exclude", "exclude", "Stop a forecast, an import or a forecaster from counting.", _target
)
correction("reinstate", "reinstate", "Undo an exclusion.", _target)
correction(
    "forecaster",
    "correct_forecaster",
    "Change a forecaster's family or cutoff, or whether they are ranked.",
    _forecaster,
    click.option("--family", help='"" clears it.'),
    click.option("--cutoff", metavar="DATE", help='The end of its training data. "" clears it.'),
    click.option("--ranked/--unranked", default=None, help="The unranked are still scored."),
)
correction(
    "merge",
    "merge",
    "Score two accounts as one.",
    _forecaster,
    click.option("--into", required=True, metavar="ID", help="The one to keep."),
)
correction("unmerge", "unmerge", "Score a merged account by itself again.", _forecaster)
correction("method", "adopt_method", "Adopt the latest scoring method. Earlier seals keep theirs.")


correction("clock", "correct_clock", "Let time resume after writes by a clock that ran ahead.")
