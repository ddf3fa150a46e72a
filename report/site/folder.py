"""Puts a finished site in place of an earlier one, and touches no file that is not the site's."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from foreseal.ledger.storage import durable
from foreseal.schemas.errors import Refused

# Lists the site's files, a line each. A folder that has it is an earlier site.
MANIFEST = ".foreseal-site"
# What a fresh clone for GitHub Pages holds.
_HOSTING = {".git", "CNAME"}
# What a file manager leaves in a folder that was only looked at.
_LITTER = {".DS_Store", "Thumbs.db", "desktop.ini"}
_NO_JEKYLL = ".nojekyll"


@contextmanager
def replacing(out: Path) -> Iterator[Path]:
    """Yields an empty folder to fill. Nothing of `out` changes unless the block succeeds."""
    out = out.resolve()
    exists = out.exists()
    if exists and not out.is_dir():
        raise Refused(
            f"{out} is a file, and was left as it is. Name a folder: --out.", code="exists"
        )
    durable.make_folder(out.parent)
    # An existing folder may be a mount point or a shell's working folder, so it stays where it is.
    with durable.staging(out / "site" if exists else out) as new:
        earlier = _earlier_files(out, new.parent.name) if exists else set()
        yield new
        # Without it, GitHub Pages would run Jekyll, which rewrites and drops files.
        (new / _NO_JEKYLL).touch()
        files = set(_files_in(new, (path.name for path in new.iterdir())))
        if exists:
            _swap(new, out, files, earlier)
        else:
            (new / MANIFEST).write_bytes(_listed(files))
            durable.swap_in(new, out)


def _earlier_files(out: Path, staged: str) -> set[str]:
    if (out / MANIFEST).is_file():
        return set((out / MANIFEST).read_text("utf-8", "replace").splitlines())
    allowed = _HOSTING | _LITTER | {_NO_JEKYLL, staged}
    if others := sorted({path.name for path in out.iterdir()} - allowed):
        raise Refused(
            f"{out} is not an earlier site, but holds {others[0]}, so it was left as it is. "
            "Name a new or empty folder: --out.",
            code="exists",
        )
    return set()


def _swap(new: Path, out: Path, files: set[str], earlier: set[str]) -> None:
    """Exchanges the few entries at the top, so that a site of any size changes in a moment."""
    tops = {name.partition("/")[0] for name in files | earlier} - _HOSTING
    present = [path.name for path in out.iterdir() if path.name in tops]
    for name in set(_files_in(out, present)) - earlier - {_NO_JEKYLL}:
        if os.path.lexists(new / name):
            raise Refused(
                f"{out / name} is not one of the site's files, but the new site needs its name. "
                "Nothing was changed. Move it, then repeat the command.",
                code="exists",
            )
        (new / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(out / name, new / name, follow_symlinks=False)

    # Stopped at any point, this leaves a folder whose stale files the next build knows as its own.
    durable.replace(out / MANIFEST, _listed(files | earlier))
    durable.swap_in(new, out, retiring=set(present) - {MANIFEST})
    durable.replace(out / MANIFEST, _listed(files))


def _files_in(folder: Path, names: Iterable[str], under: str = "") -> Iterator[str]:
    """All but folders, at any depth below these names. A link is never followed."""
    for name in names:
        path = folder / name
        if path.is_dir() and not path.is_symlink():
            yield from _files_in(path, (inner.name for inner in path.iterdir()), f"{under}{name}/")
        else:
            yield under + name


def _listed(files: set[str]) -> bytes:
    return "".join(f"{name}\n" for name in sorted(files)).encode()
