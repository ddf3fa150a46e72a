"""What all terminal output is built from. Users' text passes through `harmless`."""

import os
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, zip_longest
from typing import Any

import click
from rich.cells import cell_len

from foreseal.report.words.text import ROWS as ROWS
from foreseal.report.words.text import folded, harmless

_GAP, _NARROWEST = "  ", 4
_WEIGHTS: dict[str, dict[str, Any]] = {"bold": {"bold": True}, "dim": {"dim": True}}

# Gives its lines for a width.
View = Callable[[int], Iterable[str]]


def show(view: View, *, fold: bool = True) -> None:
    """Prints a view as wide as the terminal. Its styles are dropped anywhere else."""
    width = (shutil.get_terminal_size().columns or 80) if fold else sys.maxsize
    plain = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
    click.echo("".join(f"{row}\n" for row in view(width)), nl=False, color=False if plain else None)


def styled(text: str, style: str) -> str:
    """Text in a style such as "bold red"."""
    for word in style.split():
        text = click.style(text, **_WEIGHTS.get(word, {"fg": word}))
    return text


def line(text: str = "", style: str = "") -> View:
    """A paragraph of plain text."""
    return lambda width: (styled(row, style) for row in folded(harmless(text), width))


def lines(*views: View | str | None) -> View:
    """The views that are there, one under another. A string is a paragraph."""
    shown = [line(view) if isinstance(view, str) else view for view in views if view is not None]
    return lambda width: chain.from_iterable(view(width) for view in shown)


def indented(view: View, margin: str) -> View:
    """A view to the right of a margin, which is blank after the first line."""
    blank = " " * len(click.unstyle(margin))
    return lambda width: (
        ((blank if number else margin) + row).rstrip()
        for number, row in enumerate(view(max(width - len(blank), _NARROWEST)))
    )


class Grid:
    """A table that lays itself out. Rich's takes a third of a second over a hundred rows."""

    def __init__(self, heads: Sequence[str], rows: list[list[str]], words: Sequence[int]) -> None:
        self._heads, self._rows, self._words = heads, rows, words

    def __call__(self, room: int) -> Iterator[str]:
        """Its lines, within a width."""
        widths = self._widths(room)

        def laid_out(row: Sequence[str], *, low: bool = False) -> Iterator[str]:
            cells = [
                [part for text in cell.split("\n") for part in folded(text, width)]
                for cell, width in zip(row, widths, strict=True)
            ]
            height = max(map(len, cells))
            cells = [[""] * (height - len(cell)) * low + cell for cell in cells]
            for parts in zip_longest(*cells, fillvalue=""):
                pads = (" " * (widths[at] - cell_len(part)) for at, part in enumerate(parts))
                placed = (
                    part + pad if at in self._words else pad + part
                    for at, (part, pad) in enumerate(zip(parts, pads, strict=True))
                )
                yield _GAP.join(placed).rstrip()

        if self._heads:
            yield from (styled(text, "bold") for text in laid_out(self._heads, low=True))
            rule = "─" if (sys.stdout.encoding or "utf").lower().startswith("utf") else "-"
            yield rule * (sum(widths) + len(_GAP) * (len(widths) - 1))
        yield from chain.from_iterable(map(laid_out, self._rows))

    def _widths(self, room: int) -> list[int]:
        """Columns of words give way, the widest first, and split a word only as a last resort."""
        columns = list(zip(*filter(None, [self._heads, *self._rows]), strict=True))

        def widest(at: int, separator: str) -> int:
            return max(cell_len(part) for cell in columns[at] for part in cell.split(separator))

        widths = [min(widest(at, "\n"), room) for at in range(len(columns))]
        room -= len(_GAP) * (len(widths) - 1)
        figures = sum(width for at, width in enumerate(widths) if at not in self._words)
        can_fit = figures + _NARROWEST * len(self._words) <= room
        for whole in (True, not can_fit) if sum(widths) > room else ():
            least = {at: widest(at, " ") if whole else _NARROWEST for at in self._words}
            while sum(widths) > room and (wide := [at for at in least if widths[at] > least[at]]):
                widths[max(wide, key=widths.__getitem__)] -= 1
        return widths


def table(
    heads: Sequence[str], rows: Iterable[Sequence[str]], *, words: Sequence[int] = (0,)
) -> Grid:
    """A table. The columns in `words` are aligned left and may fold; the rest are never cut."""
    shown = [harmless(head, keep="\n") for head in heads]
    return Grid(shown, [list(map(harmless, row)) for row in rows], words)


def left_out(total: int, limit: int | None) -> str | None:
    """Says how many rows a table does not show, if any."""
    if limit is None or total <= limit:
        return None
    return f"… and {total - limit:,} more: --all shows them, and --csv and --json always do."
