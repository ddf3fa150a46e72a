"""The `foreseal` command. Only click is imported until a command runs, so --help is quick."""

import gc
import io
import os
import sys
from contextlib import closing
from itertools import chain
from typing import Any

import click

import foreseal
from foreseal.cli import check, read
from foreseal.cli.output import Bar, notify


def sections() -> dict[str, list[click.Command]]:
    """Every command, under the title of its section."""
    from foreseal.cli import benchmark, contest, correct, custody, importing, publish, record, start

    return {
        "Start": [start.demo, start.init, start.key],
        "Record": [*record.COMMANDS, importing.import_group, importing.aliases, correct.correct],
        "Let entrants forecast": contest.COMMANDS,
        "Benchmark models": benchmark.COMMANDS,
        "Seal and check": [check.seal, check.verify, *check.EVIDENCE],
        "Read": read.COMMANDS,
        "Publish": [publish.export, publish.site],
        "Keep safe": [custody.backup, custody.restore, custody.rotate, custody.erase],
    }


class Foreseal(click.Group):
    """The command group, which lists its commands by section."""

    def invoke(self, ctx: click.Context) -> Any:
        """Runs a command. An expected failure is one message and exit status 1."""
        try:
            with closing(Bar()) as bar, foreseal.on_progress(bar):
                return super().invoke(ctx)
        except foreseal.ForesealError as error:
            notify(f"Error: {error}")
        except UnicodeEncodeError as error:
            notify(f"Error: {error.object[:200]!r} is not valid Unicode. Retype or rename it.")
        except BrokenPipeError:
            raise
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            notify(f"Error: {place}{error.strerror or error}. Mend that, then repeat the command.")
        raise SystemExit(1)

    def list_commands(self, ctx: click.Context) -> list[str]:
        """Loads every command, and gives their names."""
        for command in chain(*sections().values()):
            self.add_command(command)
        return super().list_commands(ctx)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        """The command with a name, if there is one."""
        if cmd_name not in self.commands:
            self.list_commands(ctx)
        return super().get_command(ctx, cmd_name)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """Lists the commands under the title of each section."""
        for title, commands in sections().items():
            with formatter.section(title):
                formatter.write_dl([(f"{c.name:<13}", c.get_short_help_str(61)) for c in commands])


@click.group(
    "foreseal",
    cls=Foreseal,
    # These are run all day, and so do not wait for the others to load.
    commands=[check.verify, *read.COMMANDS],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="foreseal")
def cli() -> None:
    """A signed, append-only ledger for forecasting tournaments and benchmarks.

    SOURCE is a ledger file or a snapshot folder. TIME is a date (2030-01-31), a time
    (2030-01-31T18:00, in the ledger's zone unless it has an offset) or "now".

    Exit status: 0 fine; 1 refused, or verification failed; 2 wrong usage; 3 consistent, but
    `verify` had nothing from outside to tie it to.
    """


def main() -> None:
    """Runs the `foreseal` command."""
    # Nothing here multiplies matrices, and starting a pool of BLAS threads slows every command.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # A command is short and makes few cycles, so it can look for them much less often.
    gc.set_threshold(200_000, 50, 100)
    if isinstance(raw := sys.stdout.buffer, io.RawIOBase):
        # Under PYTHONUNBUFFERED, a write that a full disk cut short would pass for a whole one.
        sys.stdout = io.TextIOWrapper(
            io.BufferedWriter(raw), sys.stdout.encoding, line_buffering=True
        )
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        cli()
    finally:
        # Nor need Python look for them once more, as it ends.
        gc.freeze()


# CPython maps its stack of frames 16 KiB at a time. Where a loop in an import calls across the end
# of a piece, it maps and frees one on every turn, which can be a tenth of a command's time. A frame
# this large gets a piece with room for all the calls under it.
main.__code__ = main.__code__.replace(co_stacksize=1 << 16)
