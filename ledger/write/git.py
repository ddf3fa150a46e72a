"""What a seal asks of git: a commit and a tag, and whether the private ledger is tracked."""

import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

from foreseal.ledger.storage import durable
from foreseal.ledger.storage.snapshot import NAMES
from foreseal.schemas.errors import Refused


def tracked_notices(ledger: Path) -> tuple[str, ...]:
    """Warns if git tracks the ledger, since no .gitignore then holds it back."""
    with suppress(Refused, OSError):
        if durable.in_work_tree(ledger) and _git(
            ledger.parent, "ls-files", f":(literal){ledger.name}"
        ):
            return (
                f"git tracks {ledger}, which is private. Before you push, run `git rm --cached "
                f"{ledger}`. Earlier commits keep their copies, with any e-mail addresses.",
            )
    return ()


def check_taggable(folder: Path, name: str, *, new: bool) -> None:
    """Refuses, before a seal is recorded, what would stop `commit_and_tag`."""
    if not shutil.which("git"):
        raise Refused(
            "--git-tag needs the program git. Install it, or leave the option out.", code="outside"
        )
    inside = next(path for path in (folder, *folder.absolute().parents) if path.is_dir())
    for words in (["rev-parse", "--show-toplevel"], ["var", "GIT_COMMITTER_IDENT"]):
        _git(inside, *words)
    _git(inside, "check-ref-format", f"refs/tags/{name}")
    if new and _git(inside, "tag", "--list", name):
        raise Refused(
            f"The repository already has a tag {name}. Give the seal another name.", code="exists"
        )


def commit_and_tag(folder: Path, name: str, sha256: str) -> None:
    """Commits a snapshot and tags it. Whatever else is staged stays staged.

    Repeating it commits what changed, and moves no tag.
    """
    message = f"Seal {name}: sha256 {sha256}"
    tagged = _git(folder, "tag", "--list", "--format=%(refname) %(contents:subject)", name)
    if tagged and sha256 not in tagged:
        raise Refused(
            f"The repository's tag {name} is for something else, and was left as it is.",
            code="exists",
        )
    # An ignore rule must not keep a part of the snapshot out, nor a stray file be let in.
    _git(folder, "add", "--force", "--", *(n for n in NAMES if (folder / n).exists()))
    _git(folder, "add", "--update", "--", ".")
    if _git(folder, "diff", "--cached", "--name-only", "--", "."):
        _git(folder, "commit", "--only", "--message", message, "--", ".")
    if not tagged:
        _git(folder, "tag", "--annotate", "--message", message, name)


def _git(inside: Path, *words: str) -> str:
    done = subprocess.run(
        ["git", *words], cwd=inside, capture_output=True, text=True, errors="replace", check=False
    )
    if done.returncode:
        said = done.stderr.strip() or f"it refused {words[-1]}"
        raise Refused(f"--git-tag: `git {words[0]}` failed in {inside}: {said}", code="outside")
    return done.stdout
