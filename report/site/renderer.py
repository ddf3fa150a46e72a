"""Renders templates to files, and cuts long lists into pages.

A template wraps a list in `{% call(row) table(...) %}` or `cards(...)`. The first rows appear
there, and the rest go to further pages beside it, so no list can make a page large.
"""

from bisect import bisect
from collections.abc import Callable, Iterable, Iterator, Mapping, MutableMapping, Sequence
from functools import cache
from itertools import accumulate, chain
from pathlib import Path
from typing import Any, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from foreseal.report.words.text import harmless

# A list of up to WHOLE rows stays in one piece. A longer one shows FIRST, then PER_PAGE a page.
WHOLE, FIRST, PER_PAGE = 100, 50, 500
# A page has at most three lists, and no one row is as large as this, so it stays under 2 MB.
_BYTES = 450_000
# Line breaks, the soft hyphen, and the marks that right-to-left prose needs.
_KEPT = "\n\r\t\u00ad\u200e\u200f"


class ListPage(NamedTuple):
    """One page's worth of a list. `files` names every page of it, and `number` counts from 1."""

    name: str
    title: str
    head: Markup | None
    rows: Markup
    first: int
    last: int
    total: int
    number: int
    files: Sequence[str]

    @property
    def nearby(self) -> list[tuple[int, bool]]:
        """The pages that its pager links to, each with whether some are skipped before it."""
        pages = len(self.files)
        numbers = {1, *range(max(self.number - 2, 1), min(self.number + 2, pages) + 1), pages}
        return [(number, number > 1 and number - 1 not in numbers) for number in sorted(numbers)]


class _Environment(Environment):
    def make_globals(self, d: MutableMapping[str, Any] | None) -> MutableMapping[str, Any]:
        """A plain dict. Jinja's own chain of two is slow to copy, which every import does."""
        return self.globals | dict(d or {})


class Renderer:
    """Writes the pages of one site."""

    def __init__(self, folder: Path, shared: Mapping[str, Any], filters: Mapping[str, Any]) -> None:
        self.pages = 0
        # The id of a card → its address from the site's root, once its page has been written.
        self.anchors: dict[str, str] = {}
        self._folder, self._made = folder, cache(self._subfolder)
        self._path = self._title = ""
        self._repeated: dict[tuple[object, ...], str] = {}
        self._jinja = _Environment(
            loader=PackageLoader(__package__),
            autoescape=True,
            finalize=_shown,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
        )
        self._jinja.filters |= filters
        self._jinja.globals |= {**shared, "anchors": self.anchors}
        self._jinja.globals |= {"table": self._table, "cards": self._cards}
        self._jinja.globals |= {"text_file": self._text_file, "once": self._once}

    def write(self, template: str, path: str, title: str, **values: Any) -> None:
        """Writes a page, and the further pages of its long lists."""
        self._path, self._title = path, title
        self._write(template, path, title=title, **values)

    def _write(self, template: str, path: str, **values: Any) -> None:
        page = self._jinja.get_template(template).render(
            root="../" * path.count("/"), section=self._path.split("/")[0].split(".")[0], **values
        )
        folder, _, name = path.rpartition("/")
        with (self._made(folder) / name).open("xb") as file:
            file.write(page.encode())
        self.pages += 1

    def _once(self, *key: object, caller: Callable[[], str]) -> str:
        """Renders once a block that pages repeat. `key` is its name, and all that it varies by."""
        if key not in self._repeated:
            self._repeated[key] = caller()
        return self._repeated[key]

    def _subfolder(self, name: str) -> Path:
        (folder := self._folder / name).mkdir(exist_ok=True)
        return folder

    def _text_file(self, name: str, text: str) -> str:
        """Writes a text that is too long for a page, and gives its address from the site's root."""
        path = self._made("texts") / f"{name}.txt"
        # The byte order mark tells a browser the encoding, where a server does not.
        path.write_bytes(_shown(text).encode("utf-8-sig"))
        return f"texts/{path.name}"

    def _table(
        self,
        name: str,
        title: str,
        rows: Sequence[Any],
        head: Markup,
        caller: Callable[[Any], str] | None = None,
    ) -> Markup:
        """Without a `caller`, the rows are HTML already."""
        return self._show(self._parts(name, title, head, [*map(caller, rows)] if caller else rows))

    def _cards(
        self,
        name: str,
        title: str,
        rows: Sequence[Any],
        caller: Callable[[Any], str],
        ids: Iterable[str] = (),
    ) -> Markup:
        """`ids` are those that the cards carry, in order, if other pages link to them."""
        parts = self._parts(name, title, None, [*map(caller, rows)])
        folder = self._path[: self._path.rfind("/") + 1]
        files = (
            part.files[part.number - 1] for part in parts for _ in range(part.first, part.last + 1)
        )
        self.anchors |= {id: f"{folder}{file}#{id}" for id, file in zip(ids, files, strict=False)}
        return self._show(parts)

    def _parts(
        self, name: str, title: str, head: Markup | None, rows: Sequence[str]
    ) -> list[ListPage]:
        runs = list(_runs(rows))
        own = self._path.rpartition("/")[2]
        further = (f"{own.removesuffix('.html')}.{name}-{n}.html" for n in range(2, len(runs) + 1))
        files, parts, done = list(chain([own], further)), [], 0
        for number, (length, html) in enumerate(runs, 1):
            span = done + 1, done + length, len(rows)
            parts.append(ListPage(name, title, head, html, *span, number, files))
            done += length
        return parts

    def _show(self, parts: list[ListPage]) -> Markup:
        folder = self._path[: self._path.rfind("/") + 1]
        for part in parts[1:]:
            self._write(
                "more.html", folder + part.files[part.number - 1], title=self._title, part=part
            )
        return Markup(self._jinja.get_template("part.html").render(part=parts[0]))


def _runs(rows: Sequence[str]) -> Iterator[tuple[int, Markup]]:
    """(how many rows, their HTML) for each page. There is always a first."""
    done, most = 0, WHOLE if len(rows) <= WHOLE else FIRST
    while True:
        html = "".join(run := rows[done : done + most])
        if len(html.encode()) > _BYTES:
            fitting = bisect(list(accumulate(len(row.encode()) for row in run)), _BYTES)
            html = "".join(run := run[: max(fitting, 1)])
        yield len(run), Markup(html)
        done, most = done + len(run), PER_PAGE
        if done == len(rows):
            return


def as_text(text: str) -> Markup:
    """A user's text, as a template would show it."""
    return escape(_shown(text))


def _shown(value: Any) -> Any:
    return harmless(value, keep=_KEPT) if type(value) is str else value
