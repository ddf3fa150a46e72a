"""`site`: a snapshot as static pages that load nothing from elsewhere and can check themselves."""

import shutil
from collections import defaultdict
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import metadata
from pathlib import Path
from typing import Any

from msgspec import Struct

from foreseal.ledger.evidence.attestations import seal_hashes
from foreseal.ledger.history import History
from foreseal.ledger.replay import SourceArg
from foreseal.ledger.storage.hosting import size_notices
from foreseal.ledger.storage.source import PathArg
from foreseal.ledger.verify.evidence import unchecked
from foreseal.ledger.verify.signatures import ways_round
from foreseal.report.site import charts, fans, numbers, rounds, words
from foreseal.report.site.categories import categories_of
from foreseal.report.site.corrections import bearing_on, corrections_of
from foreseal.report.site.data import SiteData
from foreseal.report.site.folder import replacing
from foreseal.report.site.renderer import Renderer
from foreseal.report.site.rows import Links, RowsHtml
from foreseal.report.site.signing import enrolments_of, replacements
from foreseal.report.site.snapshot import (
    known_to_verify_page,
    publish_snapshot,
    write_tables,
    write_zip,
)
from foreseal.report.site.words import forecaster_page, is_web_address, question_page
from foreseal.report.terminal.statistics import caveat
from foreseal.report.words import reasoning_wording, wording
from foreseal.report.words.changes import differences
from foreseal.report.words.events import heading
from foreseal.report.words.text import MISSING, amount, duration, figure
from foreseal.schemas.errors import Refused, plural, some
from foreseal.schemas.frozen.events import Erasure, QuestionKind, Rotation, subject_of
from foreseal.schemas.frozen.judging import AXES
from foreseal.schemas.frozen.quantities import level_name
from foreseal.schemas.frozen.scores import NO_ROUND
from foreseal.schemas.progress import advance
from foreseal.scoring.frozen.figures import FIGURES, STANDARD_FIGURES

CHARTS = 1000
_FILTERS = {
    "abridged": words.abridged,
    "amount": amount,
    "anchor": "event-{}".format,
    "clip": words.clip,
    "plural": plural,
    "day": words.day,
    "duration": duration,
    "figure": figure,
    "headings": words.headings,
    "level": level_name,
    "moment": words.moment,
    "percent": words.percent,
    "quantile": words.quantile_cell,
    "ratio": words.ratio_cell,
    "thousands": "{:,}".format,
    "value": words.value_words,
}
_SHARED = {
    "AXES": AXES,
    "FIGURES": FIGURES,
    "MISSING": MISSING,
    "NO_ROUND": NO_ROUND,
    "bar": charts.bar,
    "beside": rounds.beside,
    "between": words.between,
    "caveat": caveat,
    "cell": words.figure_cell,
    "charts": charts,
    "category_page": words.category_page,
    "differences": differences,
    "heading": heading,
    "subject_of": subject_of,
    "fans": fans,
    "forecaster_page": forecaster_page,
    "is_web_address": is_web_address,
    "numbers": numbers,
    "question_page": question_page,
    "reasoning_wording": reasoning_wording,
    "some": some,
    "unchecked": unchecked,
    "ways_round": ways_round,
    "wording": wording,
}


class Site(Struct, frozen=True):
    """A site that was built, and what to publish beside it."""

    folder: Path
    seal: str
    # The seal's hash and the key: what a reader needs from somewhere other than the site.
    sha256: str
    key: str
    pages: int
    # Questions that could still take a forecast at the seal.
    open_questions: int
    # Those of them whose forecasts the pages show, and the forecasts that are hidden.
    open_and_shown: int = 0
    hidden: int = 0
    # Where it passes GitHub's limits on size.
    notices: tuple[str, ...] = ()


def site(
    source: SourceArg,
    out: PathArg,
    *,
    title: str | None = None,
    charts: int = CHARTS,
    moves: int | None = None,
    witnesses: Iterable[str] = (),
    timestamp_root: PathArg | None = None,
    entrant_page: bool = False,
) -> Site:
    """Writes the site of a snapshot, or of a ledger's latest seal, if that verifies.

    An earlier site in `out` is replaced. `title` is by default the ledger's origin. The first
    `charts` forecasters get a calibration chart, and the latest `moves` corrections say who moved:
    by default 50, falling to 5 as a log grows. Timestamps and cosignatures are shown as checked
    only against the `witnesses` and `timestamp_root` given here. With `entrant_page`, as under
    `serve`, each menu starts with a link to the page just above the site.
    """
    if min(charts, moves or 0) < 0:
        raise Refused("--charts and --moves take a whole number from 0 up.")
    # A history is read again from its source, which may have had an erasure since it was loaded.
    out, path = Path(out), source.source.path if isinstance(source, History) else Path(source)
    if out.resolve().is_relative_to(path.resolve()):
        raise Refused(f"{out} is within {path}, which must stay as it is. Name another: --out.")
    with replacing(out) as folder:
        history, verification = publish_snapshot(path, folder, witnesses, timestamp_root)
        with ThreadPoolExecutor(1) as beside:
            zipped = beside.submit(write_zip, folder)
            hashes, data = seal_hashes(history), SiteData(history)
            zipped.result()
        facts = {
            "site_title": title or history.state.genesis.origin,
            "entrant_page": entrant_page,
            "verification": verification,
            "seal_hashes": hashes,
            "corrections": corrections_of(history, moves),
            "erasures": [item for item in history.folded if isinstance(item[1], Erasure)],
            "enrolments": (enrolments := enrolments_of(history)),
            "replacements": replacements(enrolments),
            "rotations": [item for item in history.folded if isinstance(item[1], Rotation)],
            "downloads": write_tables(folder, data),
            "known": known_to_verify_page(),
            "project_url": project_url(),
        }
        pages = write_pages(folder, data, facts, charts)
        (folder / "static").mkdir()
        # Contents alone: an installed package's files may be read-only.
        for file in Path(__file__).with_name("static").iterdir():
            shutil.copyfile(file, folder / "static" / file.name)
        notices = size_notices(folder)
    assert verification.sha256 and verification.key
    still_open = [race for race in data.races if race.status == "open"]
    return Site(
        out,
        data.seal.name,
        verification.sha256,
        verification.key,
        pages,
        len(still_open),
        sum(race.traces is not None for race in still_open),
        data.hidden.total.forecasts,
        notices,
    )


def project_url() -> str | None:
    """The first address under `project.urls` in the package's metadata, if it has any."""
    entries = metadata("foreseal").get_all("Project-URL", [])
    return entries[0].partition(",")[2].strip() if entries else None


def write_pages(folder: Path, data: SiteData, facts: Mapping[str, Any], charted: int) -> int:
    """Writes every page, and counts them. The first `charted` forecasters get a chart."""
    columns = list(dict.fromkeys([data.board.rank_by, *STANDARD_FIGURES]))
    links = Links(data)
    shared = {
        **_SHARED,
        **facts,
        "data": data,
        "columns": columns,
        "rows_for": RowsHtml(data, links),
    }
    shared |= {"who": links.who, "competitor": links.competitor, "what": links.what}
    renderer, results = Renderer(folder, shared, _FILTERS | {"label": data.label}), data.results
    total = len(data.races) + len(data.accounts)

    # A card can be linked to once it is written: corrections first, then answers.
    for name, title in _titles(data).items():
        renderer.write(f"{name}.html", f"{name}.html", title)
    for path, tables in data.numbers.pages.items() if data.numbers and data.numbers.scored else ():
        if path != "index.html":
            renderer.write("numbers.html", path, "Numbers and dates, continued", tables=tables)

    if data.rounds:
        for name, board in data.rounds.boards.items():
            title = "Reasoning" if board is data.reasoning else f"Reasoning in {name}"
            renderer.write("reasoning.html", data.rounds.page(name), title, board=board)

    for category in categories_of(data):
        path = words.category_page(category.name)
        renderer.write("category.html", path, category.name, category=category)

    corrected = bearing_on(facts["corrections"], "questions")
    # A race's calls may be in the answers to a question that is asked in words.
    in_order = sorted(data.races, key=lambda race: race.question.kind != QuestionKind.free_text)
    for done, race in enumerate(in_order, 1):
        rows_on = results.quantiles_on_question if race.of_quantiles else results.on_question
        renderer.write(
            "question.html",
            question_page(race.question.id),
            race.title,
            race=race,
            results=rows_on(race.number),
            corrected=corrected[race.question.id],
        )
        advance("Writing pages", done, total)

    corrected = bearing_on(facts["corrections"], "forecasters")
    for id in data.state.merges:
        about = {"into": data.state.account(id), "corrected": corrected[id]}
        renderer.write("merged.html", forecaster_page(id), data.names[id], **about)

    contestants = data.reasoning.leaderboard if data.reasoning else ()
    judged = {row.forecaster: row for row in contestants}
    flagged = defaultdict(list)
    for question, ids in data.flagged.items():
        for id in ids:
            flagged[id].append(question)
    for done, account in enumerate(data.accounts, 1):
        id = account.forecaster.id
        of_options, of_quantiles = results.of_forecaster(account.number)
        renderer.write(
            "forecaster.html",
            forecaster_page(id),
            data.names[id],
            account=account,
            corrected=corrected[id],
            judged=judged.get(id),
            results=of_options,
            quantiles=of_quantiles,
            reliability=data.calibration.get(account.number),
            stated=data.confidence.get(account.number),
            flagged=flagged[id],
            charted=done <= charted,
        )
        advance("Writing pages", len(data.races) + done, total)
    return renderer.pages


def _titles(data: SiteData) -> dict[str, str]:
    return {
        "index": "Standings" if data.has_standings else "Sealed forecasts",
        "questions": "Questions",
        "forecasters": "Forecasters",
        "record": "The record",
        "method": "Method",
        "data": "Data",
        "verify": "Verify",
    }
