"""Commits a snapshot's folder alone to the git repository around it, and tags the commit."""

import shutil
import subprocess
from pathlib import Path

from foreseal.ledger.storage.snapshot import NAMES
from foreseal.schemas.errors import Refused


def check_taggable(folder: Path, name: str, *, new: bool) -> None:
    """Refuses, before a seal is recorded, what would stop `commit_and_tag`."""
    if not shutil.which("git"):
        raise Refused("--git-tag needs the program git. Install it, or leave the option out.")
    place = next(path for path in (folder, *folder.absolute().parents) if path.is_dir())
    for words in (["rev-parse", "--show-toplevel"], ["var", "GIT_COMMITTER_IDENT"]):
        _git(place, *words)
    _git(place, "check-ref-format", f"refs/tags/{name}")
    if new and _git(place, "tag", "--list", name):
        raise Refused(f"The repository already has a tag {name}. Give the seal another name.")


def commit_and_tag(folder: Path, name: str, sha256: str) -> None:
    """Whatever else is staged stays staged. Repeating it commits what changed, and moves no tag."""
    message = f"Seal {name}: sha256 {sha256}"
    tagged = _git(folder, "tag", "--list", "--format=%(refname) %(contents:subject)", name)
    if tagged and sha256 not in tagged:
        raise Refused(f"The repository's tag {name} is for something else, and was left as it is.")
    # An ignore rule must not keep a part of the snapshot out, nor a stray file be let in.
    _git(folder, "add", "--force", "--", *(n for n in NAMES if (folder / n).exists()))
    _git(folder, "add", "--update", "--", ".")
    if _git(folder, "diff", "--cached", "--name-only", "--", "."):
        _git(folder, "commit", "--only", "--message", message, "--", ".")
    if not tagged:
        _git(folder, "tag", "--annotate", "--message", message, name)


def _git(place: Path, *words: str) -> str:
    done = subprocess.run(
        ["git", *words], cwd=place, capture_output=True, text=True, errors="replace", check=False
    )
    if done.returncode:
        said = done.stderr.strip() or f"it refused {words[-1]}"
        raise Refused(f"--git-tag: `git {words[0]}` failed in {place}: {said}")
    return done.stdout
