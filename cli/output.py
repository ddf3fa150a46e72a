"""Results go to stdout as a table, JSON or CSV. Notices and progress go to stderr."""

from __future__ import annotations

import functools
import sys
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import click

from foreseal.cli.options import Command, flag

if TYPE_CHECKING:
    from rich.progress import Progress

    from foreseal.report.terminal.parts import View
    from foreseal.schemas.results.tabular import Tabular

Shown = TypeVar("Shown", bound="Tabular")


class Output(NamedTuple):
    """How a result is to be printed."""

    json: bool
    csv: bool
    all: bool

    @property
    def as_data(self) -> bool:
        """Whether it is for a program to read."""
        return self.json or self.csv

    @property
    def whole(self) -> bool:
        """Whether every row is wanted."""
        return any(self)

    def show(self, result: Shown, view: Callable[[Shown, int | None], View]) -> None:
        """Prints a result as JSON or CSV if asked, and else through its view."""
        if self.as_data:
            self.write(result)
        else:
            from foreseal.report.terminal.parts import show
            from foreseal.report.words.text import ROWS

            show(view(result, None if self.all else ROWS))

    def write(self, result: Tabular) -> None:
        """Prints a result as JSON or CSV."""
        from foreseal.report.words.text import as_csv, as_json

        click.echo(
            as_json(result) if self.json else as_csv(result.rows(), result.columns()), nl=False
        )


def prints_table(command: Command) -> Command:
    """Adds --json, --csv and --all, and passes them as `output`."""

    @flag("--json", help="Print JSON.")
    @flag("--csv", help="Print CSV.")
    @flag("--all", help="Show every row of a long table.")
    @functools.wraps(command)
    def printing(*first: Any, json: bool, csv: bool, all: bool, **rest: Any) -> Any:
        if json and csv:
            raise click.UsageError("Give --json or --csv, not both.")
        return command(*first, output=Output(json, csv, all), **rest)

    return printing


def say(*sentences: str, err: bool = False) -> None:
    """Prints sentences, with any control characters spelt out."""
    from foreseal.report.words.text import harmless

    click.echo("\n".join(harmless(sentence, keep="\n") for sentence in sentences), err=err)


def notify(*sentences: str) -> None:
    """Prints sentences to standard error."""
    say(*sentences, err=True)


def show_log() -> None:
    """Prints to standard error what a server logs."""
    import logging

    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%Y-%m-%d %H:%M:%S")
    logging.getLogger("foreseal").setLevel(logging.INFO)


# Seconds before a bar appears, and between the lines that stand in for it in a log file.
_PATIENCE = 0.7
_LINE_EVERY = 10.0


class Bar:
    """Shows the progress of long work: a bar in a terminal, and a line now and then in a file."""

    def __init__(self) -> None:
        self._since = time.monotonic()
        self._progress: Progress | None = None

    def __call__(self, task: str, done: int, total: int) -> None:
        """Takes one report of progress."""
        waited = time.monotonic() - self._since
        if done >= total:
            self.close()
        elif not sys.stderr.isatty():
            if waited > _LINE_EVERY:
                print(f"{task}: {done:,} of {total:,}", file=sys.stderr)
                self._since = time.monotonic()
        elif waited > _PATIENCE:
            progress = self._progress = self._progress or _start()
            progress.update(progress.task_ids[0], description=task, completed=done, total=total)

    def close(self) -> None:
        """Takes the bar away."""
        if self._progress:
            self._progress.stop()
            self._progress = None


def _start() -> Progress:
    from rich.console import Console
    from rich.progress import Progress

    progress = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
    progress.add_task("")
    progress.start()
    return progress
