"""What every chart shares. Users' text stays text: none is read as mathematics."""

import io
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from matplotlib import rc_context
from matplotlib.artist import Artist
from matplotlib.figure import Figure

from foreseal.ledger.storage.durable import replace
from foreseal.ledger.storage.source import PathArg
from foreseal.report.words.text import harmless
from foreseal.report.words.wording import Label, labeller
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


@contextmanager
def drawing(path: PathArg, width: float, height: float) -> Iterator[Figure]:
    """A page of so many inches, which is saved once it is drawn."""
    file = Path(path)
    if (kind := file.suffix[1:].lower()) not in _FORMATS:
        raise Refused(f"Cannot plot to {file}: end the name with .svg, .png or .pdf.")
    if not file.parent.is_dir():
        raise Refused(f"There is no folder {file.parent} to plot to. Make it.", code="not-found")
    with rc_context(
        {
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
    ):
        page, drawn = Figure((width, height), layout="constrained"), io.BytesIO()
        yield page
        page.savefig(drawn, format=kind, dpi=200, metadata=_FORMATS[kind])
    replace(file, drawn.getvalue())


def people(names: Mapping[str, str], ids: Iterable[str]) -> Label:
    """What a chart calls each id. A name is cut first, so that the id after a namesake's stays."""
    whole = labeller({id: label(name) for id, name in names.items()}, ids)
    return lambda id: label(whole(id), 64) if id in names else label(id)


def label(text: str, width: int = 32) -> str:
    """A user's text, cut to fit."""
    shown = harmless(text)
    return shown if len(shown) <= width else f"{shown[: width - 1]}…"
