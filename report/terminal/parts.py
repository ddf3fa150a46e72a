"""What all terminal output is built from. Users' text passes through `harmless`, never markup."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest

from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, Group, RenderableType
from rich.segment import Segment
from rich.style import Style
from rich.text import Text

from foreseal.report.words.text import ROWS as ROWS
from foreseal.report.words.text import folded, harmless

_GAP, _NARROWEST = "  ", 4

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


class Grid:
    """A table that lays itself out. Rich's takes a third of a second over a hundred rows."""

    def __init__(self, heads: Sequence[str], rows: list[list[str]], words: Sequence[int]) -> None:
        self._heads, self._rows, self._words = heads, rows, words

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[Segment]:
        widths = self._widths(options.max_width)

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
                yield _GAP.join(placed).rstrip() + "\n"

        if self._heads:
            yield Segment("".join(laid_out(self._heads, low=True)), Style(bold=True))
            rule = "-" if options.ascii_only else "─"
            yield Segment(rule * (sum(widths) + len(_GAP) * (len(widths) - 1)) + "\n")
        yield from (Segment(text) for row in self._rows for text in laid_out(row))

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
