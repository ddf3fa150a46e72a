"""The commands that call models."""

from __future__ import annotations

import functools
from typing import Any

import click

import foreseal
from foreseal.cli import options
from foreseal.cli.output import notify, say


def calls_models(noun: str) -> options.Decorator:
    """Adds the options of a run, and prints the Run that the command returns."""
    seconds = functools.partial(click.option, type=click.FloatRange(0), metavar="SECONDS")

    def decorate(command: options.Command) -> options.Command:
        @click.option("--workers", default=4, show_default=True, help="Calls at a time.")
        @click.option("--retries", default=3, show_default=True, help="Further attempts at a call.")
        @seconds("--timeout", default=300, show_default=True, help="For one whole call.")
        @seconds("--deadline", help="Start no call after this long.")
        @options.flag("--dry-run", help="Show the first prompt and the number of calls; send none.")
        @options.flag("--all", "every", help="With --dry-run, show every prompt.")
        @functools.wraps(command)
        def running(ledger: foreseal.Ledger, every: bool, **rest: Any) -> None:
            from foreseal.report.words.runs import plan_words, run_words, trouble_words

            run = command(ledger, **rest)
            say(*plan_words(run, every=every) if rest["dry_run"] else run_words(run, noun))
            if not (run.complete or rest["dry_run"]):
                notify(*trouble_words(run))
                raise SystemExit(130 if run.interrupted else 1)

        return running

    return decorate


@click.command()
@options.writes_ledger
@click.argument("models", type=options.PATH)
@click.option("--question", "questions", metavar="ID", multiple=True, help="Ask only this one.")
@calls_models("answer")
def ask(ledger: foreseal.Ledger, **rest: Any) -> object:
    """Ask models the open questions, once each.

    MODELS is a TOML file with a [[model]] table for each contestant: name, family, endpoint, model
    and key_env, the environment variable that holds its key.
    """
    return foreseal.ask(ledger, **rest)


@click.command()
@options.writes_ledger
@click.argument("judge")
@click.option("--controls/--no-controls", default=True, help="Also rate four control answers.")
@options.flag("--accept-model-change", help="Go on although the server's model has changed.")
@calls_models("rating")
def rate(ledger: foreseal.Ledger, **rest: Any) -> object:
    """Have a judge rate the answers' reasoning.

    JUDGE is a registered judge's name, a TOML file, or a preset: deepseek or llama-server. Ratings
    are recorded as they come, so after Ctrl-C or a failure, repeat the command to go on.
    """
    return foreseal.rate(ledger, **rest)


@click.command()
@options.writes_ledger
@click.argument("judge")
@click.option("--question", metavar="ID", help="Read only the answers to this question.")
@click.option("--on", metavar="ID", multiple=True, help="A race that those answers call.")
@calls_models("reading")
def read(ledger: foreseal.Ledger, **rest: Any) -> object:
    """Have a model read each answer's call.

    JUDGE is as for `rate`. A call is recorded only if its quote is in the answer and its numbers
    are in the quote. `foreseal unread` lists the rest, for `foreseal reading`.
    """
    return foreseal.read_calls(ledger, **rest)
