"""The commands of an LLM benchmark."""

from __future__ import annotations

import functools
import sys
from pathlib import Path
from typing import Any

import click

import foreseal
from foreseal.cli import options
from foreseal.cli.correct import correction
from foreseal.cli.importing import import_group, imports
from foreseal.cli.output import Output, notify, prints_table, say
from foreseal.cli.record import by_option, made, report


def _round(help: str) -> options.Decorator:
    return click.option("--round", metavar="NAME", help=help)


_ITS_ROUND = _round("The answer's round, where it has been given in several.")
_ROWS_ROUND = _round("The round of every row.")
_ACCEPT = options.flag("--accept-model-change", help="Go on with a changed model, and disclose it.")


def calls_models(noun: str) -> options.Decorator:
    """Adds the options of a run, and prints the Run that the command returns."""
    seconds = functools.partial(click.option, type=click.FloatRange(0), metavar="SECONDS")

    def decorate(command: options.Command) -> options.Command:
        @click.option("--workers", default=4, show_default=True, help="Requests at a time.")
        @click.option(
            "--retries", default=3, show_default=True, help="Further attempts at a request."
        )
        @seconds("--timeout", default=300, show_default=True, help="For one whole request.")
        @seconds("--deadline", help="Start no request after this long.")
        @click.option(
            "--budget", type=float, metavar="COST", help="Start no request past this cost."
        )
        @click.option("--token-budget", type=int, metavar="N", help="Or past so many tokens.")
        @options.flag(
            "--retry-failed", help="Pay again for requests whose failure is likely to repeat."
        )
        @options.flag("--json", help="Print JSON.")
        @options.flag(
            "--dry-run", help="Show the first prompt and the number of requests; send none."
        )
        @options.flag("--all", "every", help="With --dry-run, show every prompt.")
        @functools.wraps(command)
        def running(ledger: foreseal.Ledger, every: bool, json: bool, **rest: Any) -> None:
            from foreseal.report.words.reasoning_wording import spent_words
            from foreseal.report.words.writes import plan_words, run_words, trouble_words

            run = command(ledger, **rest)
            if json:
                Output(json=True, csv=False, all=False).write(run)
            elif rest["dry_run"]:
                say(*plan_words(run, every=every))
            else:
                say(*run_words(run, noun), *map(spent_words, run.spent))
            if not (run.complete or rest["dry_run"]):
                notify(*trouble_words(run))
                raise SystemExit(130 if run.interrupted else 1)

        return running

    return decorate


@click.command()
@options.writes_ledger
@click.argument("models", type=options.PATH)
@click.option("--question", "questions", metavar="ID", multiple=True, help="Ask only this one.")
@click.option("--category", help="Ask only these.")
@_round("Start this round, or finish it.")
@click.option("--context", metavar="FILE", help="The round's news: columns question and context.")
@_ACCEPT
@calls_models("answer")
def ask(ledger: foreseal.Ledger, **rest: Any) -> object:
    """Ask models the open questions: once each, or once a round.

    MODELS is a TOML file with a [[model]] table for each contestant: name, family, endpoint, model
    and key_env, the environment variable that holds its key. After Ctrl-C or a failure, repeat the
    command to go on.
    """
    return foreseal.ask(ledger, **rest)


@click.command()
@options.writes_ledger
@click.argument("judge")
@click.option("--controls/--no-controls", default=True, help="Also rate four control answers.")
@_round("Rate only this round.")
@_ACCEPT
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
@click.option("--on", metavar="ID", multiple=True, help="A question that those answers call.")
@_round("Read only this round.")
@calls_models("reading")
def read(ledger: foreseal.Ledger, **rest: Any) -> object:
    """Have a model read each answer's call.

    JUDGE is as for `rate`. A call is recorded only if its quote is in the answer and its numbers
    are in the quote. `foreseal unread` lists the rest, for `foreseal reading`.
    """
    return foreseal.read_calls(ledger, **rest)


_answer = options.together(click.argument("question"), click.argument("forecaster"))
_call = options.together(
    _answer,
    _ITS_ROUND,
    click.argument("probabilities", metavar="[PROBABILITY]...", nargs=-1, callback=by_option),
    click.option(
        "--winner", metavar="OPTION", help="It names this winner, with probabilities or not."
    ),
    options.flag("--refusal", help="It refuses. On its own question, that scores 0."),
    options.flag("--no-call", help="It neither makes a call nor refuses."),
    click.option("--quote", metavar="WORDS", help="Its words. Default: the numbers, or the name."),
    click.option("--on", metavar="ID", help="The question called, if not the one answered."),
    options.percent,
)


@click.command()
@options.writes_ledger
@_answer
@click.argument("text", default="")
@_round("The round that it is in. A new name starts one.")
@made
@options.flag("--refused", help="The contestant declined to answer. That scores 0.")
@click.option("--language", metavar="TAG", help="Of the question and answer, as fr.")
@click.option("--family", help="A new model's family, which is disclosed beside a judge's.")
@options.together(options.late, options.id_case)
def answer(ledger: foreseal.Ledger, text: str, **rest: Any) -> None:
    """Record an answer in words, verbatim.

    TEXT may be - for standard input. A forecaster has one answer to a question in each round,
    and the first stands.
    """
    if text == "-":
        text = sys.stdin.buffer.read().decode(errors="surrogateescape")
    report(foreseal.answer(ledger, text=text, **rest), "answer")


@click.command()
@options.writes_ledger
@click.argument("file")
def judge(ledger: foreseal.Ledger, file: str) -> None:
    """Register a judge. Its first rating fixes its prompt and model.

    FILE is a TOML file, or a preset: deepseek or llama-server. A file with no endpoint defines an
    outside judge, whose ratings are imported.
    """
    report(foreseal.register_judge(ledger, foreseal.load_judge(file)), "judge")


@click.command()
@options.writes_ledger
@_call
def reading(ledger: foreseal.Ledger, **rest: Any) -> None:
    """Record the call that an answer makes.

    Give probabilities as the answer does (Democrats="72 %", or Yes=0,72). What is left goes to an
    option called Other, or else evenly to those not named. They are then a forecast, from the
    answer's time. For quantiles, give a value for each level, or LEVEL=VALUE, and --quote.
    """
    report(foreseal.reading(ledger, **rest), "reading")


@click.command()
@options.source
@prints_table
def unread(source: Path, output: Output) -> None:
    """List the answers whose call has not been read."""
    from foreseal.report.terminal.reasoning import unread_view

    output.show(foreseal.unread(source), unread_view)


@click.command()
@options.source
@options.as_of
@_round("Only this round's.")
@click.option("--question", metavar="ID", help="Only the answers to this question.")
@click.option("--forecaster", metavar="ID", help="Only this forecaster's.")
@prints_table
def answers(source: Path, output: Output, **rest: Any) -> None:
    """Show answers with their prompts, ratings, reasons and calls."""
    from foreseal.report.terminal.reasoning import transcripts_view

    output.show(foreseal.transcripts(source, **rest), transcripts_view)


@import_group.command("answers")
@_ROWS_ROUND
@options.together(options.late, options.id_case)
@imports
def import_answers(ledger: foreseal.Ledger, files: tuple[str, ...], **rest: Any) -> object:
    """Record answers in words.

    Columns: question, forecaster and text, and optionally made, refused, language, family, round
    and context.
    """
    return foreseal.import_answers(ledger, files, **rest)


@import_group.command("readings")
@_ROWS_ROUND
@imports
def import_readings(ledger: foreseal.Ledger, files: tuple[str, ...], **rest: Any) -> object:
    """Record the calls that answers make, as `reading` does.

    Columns: question and forecaster; probability (with option, a row for each), winner or both, or
    else refusal or no_call; and optionally quote, on and round.
    """
    return foreseal.import_readings(ledger, files, **rest)


@import_group.command("ratings")
@_ROWS_ROUND
@imports
def import_ratings(ledger: foreseal.Ledger, files: tuple[str, ...], **rest: Any) -> object:
    """Record ratings that were made elsewhere.

    Columns: question, forecaster, judge, specificity, grounding and calibration (whole numbers
    from 0 to 100), and optionally control and round. A new judge is registered as an outside
    judge; to state its family, use `foreseal judge` first.
    """
    return foreseal.import_ratings(ledger, files, **rest)


correction(
    "rating",
    "correct_rating",
    "Replace a judge's marks for an answer.",
    _answer,
    click.argument("judge"),
    _ITS_ROUND,
    click.option("--specificity", type=int, metavar="0-100"),
    click.option("--grounding", type=int, metavar="0-100"),
    click.option("--calibration", type=int, metavar="0-100"),
)
correction("reading", "correct_reading", "Replace the call that was read from an answer.", _call)
correction(
    "judge",
    "retire_judge",
    "Retire a judge from the panel.",
    click.argument("judge"),
    options.flag("--restore", help="Put it back."),
)


COMMANDS: list[click.Command] = [ask, answer, judge, rate, read, reading, unread, answers]
