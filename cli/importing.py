"""`foreseal import`, and the look-up of the pseudonyms that it makes."""

from __future__ import annotations

import functools
from pathlib import Path
from typing import Any

import click

import foreseal
from foreseal.cli import options
from foreseal.cli.check import hand_receipts, receipts_option
from foreseal.cli.options import Command, flag
from foreseal.cli.output import Output, prints_table, say

mapping_options = options.together(
    click.option(
        "--mapping",
        metavar="FILE",
        multiple=True,
        help="A TOML file with the options below, or fatebook, forecastbench, gjp, google-forms, "
        "hubverse or metaculus.",
    ),
    options.pairs(
        "--column", "NAME=FROM", "Take a column from another, or build it: '{state}-{year}'."
    ),
    options.pairs("--set", "NAME=VALUE", "Give every row this value."),
    options.pairs("--value", "NAME:OLD=NEW", "Translate a value, as in outcome:1=Yes."),
    options.pairs("--where", "COLUMN=VALUE", "Keep only these rows. Repeat it for more values."),
    options.pairs("--unless", "COLUMN=VALUE", "Leave out these rows."),
    flag("--skip-unknown", help="Leave out rows about questions that the ledger lacks."),
    click.option(
        "--across",
        type=click.Choice(["questions", "forecasters", "options", "dates"]),
        help="The file is wide, with a column for each of these.",
    ),
    click.option("--take", metavar="COLUMN", multiple=True, help="A wide column. Default: all."),
    click.option("--ignore", metavar="COLUMN", multiple=True, help="A column not to read."),
    click.option("--name-pattern", metavar="REGEX", help="Columns from the file's name, by group."),
    click.option("--header-pattern", metavar="REGEX", help="Columns from a wide header, by group."),
    click.option("--option-pattern", metavar="REGEX", help="Finds each option in `options`."),
    click.option(
        "--date-format", metavar="FORMAT", help="dmy, mdy, ymd, excel, unix, or as '%d.%m.%Y'."
    ),
    click.option("--zone", metavar="ZONE", help="Of the file's times. Default: the ledger's."),
    click.option("--encoding", metavar="NAME", help="As cp1252 or utf-16. Default: UTF-8."),
    click.option("--separator", metavar="CHAR", help="Default: the one that the header has."),
    click.option(
        "--sheet", metavar="NAME", help="Which sheet of a workbook, or table of a zip file."
    ),
    click.option("--header-row", metavar="N", type=int, help="Skip the rows above this one."),
)


def mapping_from(given: dict[str, Any]) -> list[Any]:
    """Takes the mapping's options out of `given`. They prevail over its files."""
    fields = {name: given.pop(name) for name in foreseal.Mapping.__struct_fields__ if name in given}
    fields |= {"columns": dict(given.pop("column")), "set": dict(fields["set"]), "values": {}}
    for key, new in given.pop("value"):
        name, colon, old = key.partition(":")
        if not colon:
            raise click.BadParameter("write it as NAME:OLD=NEW.", param_hint="--value")
        fields["values"].setdefault(name, {})[old] = new
    for name in ("where", "unless"):
        pairs = fields[name]
        fields[name] = {column: [v for c, v in pairs if c == column] for column, _ in pairs}
    # A flag that was not given leaves a file's setting alone.
    fields = {name: value for name, value in fields.items() if value is not False}
    return [*given.pop("mapping"), foreseal.Mapping(**fields)]


def imports(command: Command) -> Command:
    """Adds LEDGER, FILE... and the options that all imports share, and prints the result.

    The command is called as `command(ledger, files, **rest)`, where `rest` has its own options and
    `mapping`, `dry_run` and `rejects`. It returns the `Imported`. Put its own options above this.
    """

    @options.writes_ledger
    @click.argument("files", metavar="FILE...", nargs=-1, required=True)
    @options.dry_run
    @click.option(
        "--rejects",
        metavar="FILE",
        type=options.PATH,
        help="Record the good rows, and write the bad ones here with their reasons.",
    )
    @receipts_option
    @mapping_options
    @prints_table
    @functools.wraps(command)
    def importing(
        ledger: foreseal.Ledger, files: tuple[str, ...], output: Output, **rest: Any
    ) -> None:
        from foreseal.report.words.writes import imported_words

        mapping, receipts = mapping_from(rest), rest.pop("receipts")
        imported = command(ledger, files, mapping=mapping, **rest)
        if output.as_data or (imported.dry_run and imported.understood):
            from foreseal.report.terminal.imports import understood_view

            output.show(imported, understood_view)
        say(*imported_words(imported, rest["rejects"]), err=output.as_data)
        if not imported.dry_run:
            hand_receipts(ledger, imported, receipts)

    return importing


@click.group("import")
def import_group() -> None:
    """Record what is in CSV, Excel, Parquet or JSON files.

    FILE may be a zip file of one, a folder of them, or - for standard input. What the ledger
    already has is dropped, so an export that grows can be imported again and again. One bad row
    records nothing. With --rejects the good rows go on, unless the bad one puts their unit or
    their dates in doubt.
    """


@import_group.command()
@imports
def questions(ledger: foreseal.Ledger, files: tuple[str, ...], **rest: Any) -> foreseal.Imported:
    """Define questions.

    Columns: question and opens, and optionally title, options (A|B|C; default Yes|No), ordered,
    closes, category, weight and criteria. A number or date has type, levels or edges, range, scale
    and unit.

    A file of forecasts will do: its option column gives the options, and --set opens=first opens
    each question at its first forecast.
    """
    return foreseal.import_questions(ledger, files, **rest)


@import_group.command()
@options.id_case
@imports
def forecasters(ledger: foreseal.Ledger, files: tuple[str, ...], **rest: Any) -> foreseal.Imported:
    """Define forecasters from a roster, and set their names.

    Columns: forecaster (an id or e-mail address), and optionally name, kind, family, outside_crowd
    and unranked. An empty cell changes nothing.
    """
    return foreseal.import_forecasters(ledger, files, **rest)


@import_group.command()
@options.together(options.percent, options.normalise, options.late, options.id_case)
@click.option(
    "--same-time",
    type=click.Choice(["refuse", "last"]),
    default="refuse",
    help="Which of two different forecasts with one time stands. Default: refuse.",
)
@click.option(
    "--kind",
    type=click.Choice(["person", "model", "aggregate"]),
    default="person",
    help="What new forecasters are. Default: person.",
)
@imports
def forecasts(ledger: foreseal.Ledger, files: tuple[str, ...], **rest: Any) -> foreseal.Imported:
    """Record forecasts and withdrawals.

    Columns: question, forecaster and probability, and optionally made, option, withdrawn, until and
    rationale. Rows with the same question, forecaster and made are one forecast, a row for each
    option. On a two-option question one row is enough, and with no option it is for the first.
    Quantiles come as level and value, a row for each level, and bins also as a list in cdf.

    A forecaster whose id is an e-mail address gets a pseudonym: see `foreseal aliases`. A column
    forecaster_name gives a display name, which is published, to those who never had one.
    """
    return foreseal.import_forecasts(ledger, files, **rest)


@import_group.command()
@flag("--correct", help="Record each outcome that has changed as a correction.")
@click.option("--reason", help="With --correct: why. It is published with the corrections.")
@imports
def resolutions(ledger: foreseal.Ledger, files: tuple[str, ...], **rest: Any) -> foreseal.Imported:
    """Record outcomes.

    Columns: question, outcome (an option, a number or date, or void) and known, and optionally
    source and as_of. No forecast counts from `known` on, and the command says how many that leaves
    out.

    With --correct, a --dry-run shows who would move.
    """
    return foreseal.import_resolutions(ledger, files, **rest)


@click.command()
@click.argument("ledger", type=options.PATH)
@click.argument("name", required=False)
@prints_table
def aliases(ledger: Path, name: str | None, output: Output) -> None:
    """Look up the e-mail addresses behind pseudonyms.

    NAME is all or part of either. The addresses are in the ledger file only, never in a snapshot.
    """
    from foreseal.report.terminal.imports import aliases_view

    output.show(foreseal.aliases(ledger, name), aliases_view)
