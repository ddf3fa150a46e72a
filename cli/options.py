"""Arguments and options that several commands share."""

import functools
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

import foreseal

Command = Callable[..., Any]
Decorator = Callable[[Command], Command]

PATH = click.Path(path_type=Path, readable=False)


def together(*decorators: Decorator) -> Decorator:
    """One decorator that lists these options in this order."""
    return lambda command: functools.reduce(lambda c, d: d(c), reversed(decorators), command)


def flag(*names: str, help: str) -> Decorator:
    """An option that takes no value."""
    return click.option(*names, is_flag=True, help=help)


def writes_ledger(command: Command) -> Command:
    """Adds the LEDGER argument and --confirm-clock, and passes the opened ledger first."""

    @click.argument("ledger", type=PATH)
    @flag("--confirm-clock", help="Accept an unusually long pause since the last event.")
    # The refusal that needs it names it, and docs/custody.md explains it.
    @click.option("--public-address", "public", multiple=True, hidden=True)
    @functools.wraps(command)
    def opened(ledger: Path, confirm_clock: bool, public: tuple[str, ...], **rest: Any) -> Any:
        file = foreseal.Ledger(ledger, confirm_clock=confirm_clock, public_addresses=public)
        return command(file, **rest)

    # Show the option last, after the command's own. Click keeps them in reverse.
    parameters = opened.__click_params__  # type: ignore[attr-defined]
    parameters.insert(0, parameters.pop(-2))
    return opened


def _start_reading(context: click.Context, _: click.Parameter, source: Path) -> Path:
    from foreseal.ledger.storage.early import hashing_early

    # Threads that hash or feed a pipe need the interpreter briefly, and would wait 5 ms each time.
    sys.setswitchinterval(0.0002)
    context.with_resource(hashing_early(source))
    return source


source = click.argument("source", type=PATH, callback=_start_reading)
as_of = click.option("--as-of", metavar="SEAL", help="Take everything as it was at this seal.")
dry_run = flag("--dry-run", help="Show what would happen, and record nothing.")
late = flag("--late", help="Go on where the time claimed is on an earlier day than it can count.")
percent = flag("--percent", help="Numbers are percentages: 70 means 0.70.")
normalise = flag("--normalise", "--normalize", "normalise", help="Accept sums other than 1.")
port = click.option("--port", default=8420, help="To serve on. Default: 8420. 0 is any free one.")
id_case = click.option(
    "--id-case",
    type=click.Choice(["refuse", "same", "distinct"]),
    default="refuse",
    help="What forecaster ids are that differ only in letter case. Default: refuse.",
)
rules = together(
    click.option(
        "--zone", metavar="ZONE", help="Time zone of days and typed times, as Europe/Paris."
    ),
    click.option("--day-start", metavar="HH:MM", help="When a day starts."),
    click.option("--grace", metavar="7d", help="How long before recording a forecast may count."),
    flag("--archive", help="Unlimited grace, for history recorded after the fact."),
    click.option(
        "--window-ends",
        type=click.Choice(["known", "close"]),
        help="Score days until the outcome is known, or only until the close.",
    ),
    click.option("--rank-by", metavar="FIGURE", help="The figure that orders the board."),
    click.option("--min-questions", metavar="N|all", help="Questions needed for a rank."),
    click.option("--floor", metavar="P", help="Least probability in a log score."),
    click.option(
        "--reveal",
        type=click.Choice(["close", "seal"]),
        help="When later forecasts become public. A new live ledger has close.",
    ),
    click.option("--baseline", metavar="ID", help="The forecaster whose relative WIS is made 1."),
)
