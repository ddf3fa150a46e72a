"""The commands that record one thing at a time."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

import foreseal
from foreseal.cli import options
from foreseal.cli.check import hand_receipts
from foreseal.cli.output import say

made = click.option("--made", metavar="TIME", help="When it was made. Default: now.")
# -3 is a value, and no option.
NEGATIVE_NUMBERS = {"ignore_unknown_options": True}


def report(appended: foreseal.Appended, noun: str, *, dry_run: bool = False) -> None:
    """Prints what a write added."""
    from foreseal.report.words.writes import appended_words

    say(*appended_words(appended, noun, dry_run=dry_run))


@click.command()
@options.writes_ledger
@click.argument("id")
@click.option("--opens", required=True, metavar="TIME", help="When scoring starts.")
@click.option("--title", help="The question in words.")
@click.option("--option", multiple=True, help="One option; repeat it. Default: Yes and No.")
@options.flag("--ordered", help="The options are a scale, so a near miss earns credit.")
@options.flag("--free-text", help="No options: it is answered in words.")
@click.option(
    "--closes", metavar="TIME", help="No later forecast counts. A date is included whole."
)
@click.option("--criteria", help="How it will be resolved.")
@click.option("--category", help="A group of questions with a board of its own.")
@click.option("--weight", metavar="NUMBER", help="Its weight among the questions. Default: 1.")
@click.option("--type", type=click.Choice(["choice", "number", "date"]), help="Default: choice.")
@click.option(
    "--levels", metavar="A|B|C", help="Of a number's quantiles, or hub. Default: 0.1|0.5|0.9."
)
@click.option("--edges", metavar="A|B|C", help="Ask for the bins between these, not quantiles.")
@click.option(
    "--range",
    nargs=2,
    metavar="LOW HIGH",
    help="With it, quantiles count on the accuracy board too. It closes bins' ends.",
)
@click.option("--scale", type=click.Choice(["linear", "log"]), help="log scores ln(1 + x).")
@click.option("--unit", help="What the number counts, as seats or %.")
def question(
    ledger: foreseal.Ledger, option: tuple[str, ...], free_text: bool, **rest: Any
) -> None:
    """Define a question."""
    if option and free_text:
        raise click.UsageError("Give --option or --free-text, not both.")
    if option or free_text:
        rest["options"] = option
    report(foreseal.question(ledger, **rest), "question")


@click.command()
@options.writes_ledger
@click.argument("id")
@click.option(
    "--kind", type=click.Choice(["person", "model", "aggregate"]), help="Default: person."
)
@click.option("--family", help="A model's family, which is disclosed beside a judge's.")
@click.option("--cutoff", metavar="DATE", help="The end of a model's training data, as 2030-01.")
@options.flag("--outside-crowd", help="Score them, but leave them out of the crowd's mean.")
@options.flag("--unranked", help="Score them, but give them no rank, as for staff.")
@click.option("--name", help='A display name. It is published, and can be erased. "" clears it.')
@options.id_case
def forecaster(ledger: foreseal.Ledger, outside_crowd: bool, unranked: bool, **rest: Any) -> None:
    """Define a forecaster, or set a known one's name.

    Define one who is not a plain person before their first forecast, which would otherwise do it.
    """
    flags = {"in_crowd": outside_crowd, "ranked": unranked}
    rest |= {name: False for name, given in flags.items() if given}
    appended = foreseal.forecaster(ledger, **rest)
    report(appended, "name" if appended.added and not appended.new_forecasters else "forecaster")


def by_option(_: click.Context, __: click.Parameter, words: tuple[str, ...]) -> object:
    """Takes probabilities as bare numbers, or as OPTION=P for each."""
    if unknown := [word for word in words if word.startswith("--")]:
        raise click.NoSuchOption(unknown[0])
    named = dict(word.rsplit("=", 1) for word in words if "=" in word)
    if named and len(named) < len(words):
        raise click.UsageError("Give every probability as OPTION=P, each option once, or none so.")
    return named or words or None


def require_new(receipt: Path | None) -> None:
    """Refuses, before anything is recorded, a place that could not take the receipt."""
    if receipt is not None and (receipt.exists() or not receipt.parent.is_dir()):
        cause = f"--receipt: {receipt} must be a new file, in a folder that exists."
        raise foreseal.Refused(cause, code="exists")


@click.command(context_settings=NEGATIVE_NUMBERS)
@options.writes_ledger
@click.argument("question")
@click.argument("forecaster")
@click.argument(
    "probabilities", metavar="PROBABILITY...", nargs=-1, required=True, callback=by_option
)
@made
@click.option("--rationale", help="Why. It is published when the forecast is, and can be erased.")
@options.flag("--cdf", help="On bins: the numbers are the CDF at each edge.")
@options.together(options.percent, options.normalise, options.late, options.id_case)
@click.option(
    "--receipt", type=options.PATH, help="Write the forecaster's receipt to this new file."
)
def forecast(ledger: foreseal.Ledger, receipt: Path | None, **rest: Any) -> None:
    """Record a forecast.

    Give the probabilities in option order (0.2 0.5 0.3, or 20% 50% 30%), or by name (Ames=0.2
    Bell=0.8). On a two-option question one number is enough, and is for the first option.

    For a number or date, give its quantiles in order (210 224 241), or by level (0.1=210 ...).
    """
    require_new(receipt)
    appended = foreseal.forecast(ledger, **rest)
    report(appended, "forecast")
    if receipt is not None and appended.added:
        from foreseal.ledger.evidence.receipts import write_receipt

        write_receipt(foreseal.receipt(ledger, appended.first), receipt)
    else:
        hand_receipts(ledger, appended, receipt)


@click.command()
@options.writes_ledger
@click.argument("question")
@click.argument("forecaster")
@made
@options.late
def withdraw(ledger: foreseal.Ledger, **rest: Any) -> None:
    """End a forecaster's standing forecast."""
    report(foreseal.withdraw(ledger, **rest), "withdrawal")


@click.command(context_settings=NEGATIVE_NUMBERS)
@options.writes_ledger
@click.argument("question")
@click.argument("outcome")
@click.option(
    "--known",
    required=True,
    metavar="TIME",
    help="When the outcome became known, not when it was certified. No later forecast counts.",
)
@click.option("--source", help="Where the outcome can be checked.")
def resolve(ledger: foreseal.Ledger, **rest: Any) -> None:
    """Record a question's outcome.

    OUTCOME is an option, a number or date, or "void".
    """
    report(foreseal.resolve(ledger, **rest), "resolution")


COMMANDS: list[click.Command] = [question, forecaster, forecast, withdraw, resolve]
