"""What every chart shares. Users' text stays text: none is read as mathematics."""

import io
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from matplotlib import rc_context
from matplotlib.artist import Artist
from matplotlib.figure import Figure

from foreseal.ledger.storage.durable import replace
from foreseal.ledger.storage.source import PathArg
from foreseal.report.words.text import Label, harmless
from foreseal.report.words.wording import labeller
from foreseal.schemas.errors import Refused

# A legend's marks, each with its words.
Keys = list[tuple[Artist, str]]

# Each format, with what keeps the date out of its bytes.
_FORMATS: dict[str, dict[str, None]] = {
    "svg": {"Date": None},
    "png": {},
    "pdf": {"CreationDate": None},
}
# Okabe and Ito's colours, which the colour-blind can tell apart.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9"]
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,
    "text.usetex": False,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "pdf.fonttype": 42,
    "svg.fonttype": "none",
    "svg.hashsalt": "foreseal",
    "timezone": "UTC",
}


class Chart(Figure):
    """A figure that shows in a notebook. Ticks are made as it is saved, so it keeps its style."""

    def savefig(self, *arguments: Any, **options: Any) -> None:
        """Saves it, as matplotlib does."""
        with rc_context(_STYLE):
            super().savefig(*arguments, **options)

    def _saved(self, kind: str, dpi: int) -> bytes:
        drawn = io.BytesIO()
        self.savefig(drawn, format=kind, dpi=dpi, metadata=_FORMATS[kind])
        return drawn.getvalue()

    def _repr_png_(self) -> bytes:
        return self._saved("png", 110)


@contextmanager
def drawing(path: PathArg | None, width: float, height: float) -> Iterator[Chart]:
    """A page of so many inches, which is saved to any path once it is drawn."""
    file = None if path is None else Path(path)
    if file and file.suffix[1:].lower() not in _FORMATS:
        raise Refused(f"Cannot plot to {file}: end the name with .svg, .png or .pdf.")
    if file and not file.parent.is_dir():
        raise Refused(f"There is no folder {file.parent} to plot to. Make it.", code="not-found")
    with rc_context(_STYLE):
        yield (page := Chart((width, height), layout="constrained"))
        if file:
            replace(file, page._saved(file.suffix[1:].lower(), 200))
        else:
            # Makes the ticks now, for a notebook that draws it by itself.
            page.draw_without_rendering()


def people(names: Mapping[str, str], ids: Iterable[str]) -> Label:
    """What a chart calls each id. A name is cut first, so that the id after a namesake's stays."""
    whole = labeller({id: label(name) for id, name in names.items()}, ids)
    return lambda id: label(whole(id), 64) if id in names else label(id)


def label(text: str, width: int = 32) -> str:
    """A user's text, cut to fit."""
    shown = harmless(text)
    return shown if len(shown) <= width else f"{shown[: width - 1]}…"
