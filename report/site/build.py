"""`site`: a snapshot as static pages that load nothing from elsewhere and can check themselves."""

import shutil
from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct

from foreseal.ledger.evidence.attestations import seal_hashes
from foreseal.ledger.history import History
from foreseal.ledger.replay import SourceArg
from foreseal.ledger.storage.source import PathArg
from foreseal.report.site.corrections import corrections_of
from foreseal.report.site.data import SiteData
from foreseal.report.site.folder import replacing
from foreseal.report.site.pages import write_pages
from foreseal.report.site.snapshot import publish_snapshot, write_downloads
from foreseal.schemas.errors import Refused

CHARTS = 1000


class Site(Struct, frozen=True):
    folder: Path
    seal: str
    # The seal's hash and the key: what a reader needs from somewhere other than the site.
    sha256: str
    key: str
    pages: int
    # Questions that could still take a forecast at the seal. Their forecasts are shown too.
    open_questions: int


def site(
    source: SourceArg,
    out: PathArg,
    *,
    title: str | None = None,
    charts: int = CHARTS,
    moves: int | None = None,
    witnesses: Iterable[str] = (),
    timestamp_root: PathArg | None = None,
) -> Site:
    """Writes the site of a snapshot, or of a ledger's latest seal, if that verifies.

    An earlier site in `out` is replaced. `title` is by default the ledger's origin. The first
    `charts` forecasters get a calibration chart, and the latest `moves` corrections say who moved:
    by default 50, falling to 5 as a log grows. Timestamps and cosignatures are shown as checked
    only against the `witnesses` and `timestamp_root` given here.
    """
    if min(charts, moves or 0) < 0:
        raise Refused("--charts and --moves take a whole number from 0 up.")
    # A history is read again from its source, which may have had an erasure since it was loaded.
    out, path = Path(out), source.source.path if isinstance(source, History) else Path(source)
    if out.resolve().is_relative_to(path.resolve()):
        raise Refused(f"{out} is within {path}, which must stay as it is. Name another: --out.")
    with replacing(out) as folder:
        history, verification = publish_snapshot(path, folder, witnesses, timestamp_root)
        data = SiteData(history)
        facts = {
            "site_title": title or history.state.genesis.origin,
            "verification": verification,
            "seal_hashes": seal_hashes(history),
            "corrections": corrections_of(history, moves),
            "downloads": write_downloads(folder, data),
        }
        pages = write_pages(folder, data, facts, charts)
        (folder / "static").mkdir()
        # Contents alone: an installed package's files may be read-only.
        for file in Path(__file__).with_name("static").iterdir():
            shutil.copyfile(file, folder / "static" / file.name)
    assert verification.sha256 and verification.key
    still_open = sum(race.status == "open" for race in data.races)
    return Site(out, data.seal.name, verification.sha256, verification.key, pages, still_open)
