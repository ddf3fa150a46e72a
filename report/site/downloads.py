"""The files that a site offers: its snapshot in one piece, and the boards as CSV."""

import shutil
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from foreseal.report.export.data import as_csv
from foreseal.report.site.snapshot import SNAPSHOT
from foreseal.schemas.frozen.scores import Scores
from foreseal.schemas.results.statistics import Uncertainty


def write_downloads(site: Path, scores: Scores, estimates: Uncertainty) -> dict[str, int]:
    """Returns each download's size in bytes, by its name in the downloads folder."""
    folder = site / "downloads"
    folder.mkdir()
    # A static host cannot hand over a folder.
    with ZipFile(folder / "snapshot.zip", "x", ZIP_DEFLATED, compresslevel=1) as archive:
        for path in sorted(path for path in (site / SNAPSHOT).rglob("*") if path.is_file()):
            # Opened by name, a member has a fixed date, so the same snapshot gives the same bytes.
            with (
                path.open("rb") as file,
                archive.open(path.relative_to(site).as_posix(), "w") as to,
            ):
                shutil.copyfileobj(file, to)
    tables = {
        "accuracy.csv": scores.accuracy.rows(),
        "intervals.csv": estimates.rows(),
        "reasoning.csv": scores.reasoning.rows() if scores.reasoning else [],
    }
    for name, rows in tables.items():
        if rows:
            (folder / name).write_bytes(as_csv(rows))
    return {path.name: path.stat().st_size for path in folder.iterdir()}
