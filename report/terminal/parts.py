"""What all terminal output is built from. Users' text passes through `harmless`, never markup."""

from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console, Group, RenderableType
from rich.table import Table
from rich.text import Text

from foreseal.report.words.text import harmless

# How many rows a table shows unless asked for all.
ROWS = 40

View = RenderableType


def console(*, stderr: bool = False) -> Console:
    """A console that reads no markup."""
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def line(text: str = "", style: str = "") -> Text:
    """A paragraph of plain text."""
    return Text(harmless(text), style)


def lines(*views: View | None) -> Group:
    """The views that are there, one under another. A string is a paragraph."""
    return Group(*(line(v) if isinstance(v, str) else v for v in views if v is not None))


def table(
    heads: Sequence[str], rows: Iterable[Sequence[str]], *, words: Sequence[int] = (0,)
) -> Table:
    """A table. The columns in `words` are aligned left and may fold; the rest are never cut."""
    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, 1))
    for at, head in enumerate(heads):
        text = Text(harmless(head, keep="\n"))
        if at in words:
            grid.add_column(text, overflow="fold")
        else:
            grid.add_column(text, justify="right", no_wrap=True)
    for row in rows:
        grid.add_row(*map(line, row))
    return grid


def left_out(total: int, limit: int | None) -> str | None:
    """Says how many rows a table does not show, if any."""
    if limit is None or total <= limit:
        return None
    return f"… and {total - limit:,} more: --all shows them, and --csv and --json always do."
