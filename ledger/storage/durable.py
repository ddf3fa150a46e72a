"""Writes that survive a crash: a file or folder appears whole, or not at all."""

import os
import re
import secrets
import shutil
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

# The name that it was to take, and the process that made it. SQLite may add a journal.
_SCRATCH = re.compile(r"\.(.*)\.([0-9]{1,9})-[0-9a-f]{8}\.partial(-journal)?")
_NAME_KEPT = 50
PRIVATE, PRIVATE_FOLDER = 0o600, 0o700


def scratch_beside(path: Path) -> Path:
    """A hidden name on the same file system, from which a rename to `path` is atomic.

    What killed attempts at the same path left behind is removed first: it may hold private data.
    """
    sweep(path.parent, path.name)
    return _scratch_name(path)


@contextmanager
def staging(path: Path) -> Iterator[Path]:
    """Yields an empty hidden folder beside a path, and removes whatever is left of it."""
    scratch = scratch_beside(path)
    try:
        (scratch / "new").mkdir(parents=True)
        yield scratch / "new"
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def swap_in(staged: Path, folder: Path, retiring: Collection[str] = ()) -> None:
    """Moves what was staged into a folder. A new folder appears at once, and so does each file.

    The entries named in `retiring` go whole, each just before its successor comes. The rest stay.
    """
    if not (staged.is_dir() and folder.is_dir()):
        move(staged, folder)
        return
    for name in sorted({*retiring, *(path.name for path in staged.iterdir())}):
        if name in retiring and os.path.lexists(folder / name):
            (folder / name).rename(staged.with_name(f"old-{secrets.token_hex(8)}"))
        if os.path.lexists(staged / name):
            swap_in(staged / name, folder / name)


def sweep(folder: Path, name: str | None = None) -> None:
    """Removes the scratch files and folders of processes that have died: all, or one name's."""
    for stray in folder.glob(".*.partial*"):
        found = _SCRATCH.fullmatch(stray.name)
        if found and (name is None or found[1] == name[:_NAME_KEPT]) and _has_died(int(found[2])):
            with suppress(OSError):
                # Its maker may be alive on another machine, and must not publish half a folder.
                taken = stray.rename(_scratch_name(folder / found[1]))
                if taken.is_dir():
                    shutil.rmtree(taken)
                else:
                    taken.unlink()


def make_folder(folder: Path, *, mode: int = 0o777) -> None:
    """Makes a folder and any missing ones above it, durably."""
    for missing in reversed([path for path in (folder, *folder.parents) if not path.is_dir()]):
        missing.mkdir(mode, exist_ok=True)
        sync_folder(missing.parent)


def write_new(path: Path, parts: Iterable[bytes], *, mode: int = 0o666) -> None:
    """Writes and syncs a file that does not exist yet."""
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
        file.writelines(parts)
        file.flush()
        os.fsync(file.fileno())


def replace(path: Path, data: bytes, *, mode: int = 0o666) -> None:
    """Writes a file whole, in place of any that is there."""
    scratch = _scratch_name(path)
    try:
        write_new(scratch, [data], mode=mode)
        move(scratch, path)
    except BaseException as error:
        with suppress(OSError):
            scratch.unlink()
        if isinstance(error, OSError):
            error.filename = str(path)
        raise


def move(scratch: Path, path: Path) -> None:
    """Renames a file or folder, durably."""
    scratch.replace(path)
    sync_folder(path.parent)


def sync_folder(folder: Path) -> None:
    """Makes a folder's entries durable. Windows has no such call, and needs none."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _scratch_name(path: Path) -> Path:
    maker = f"{os.getpid()}-{secrets.token_hex(4)}"
    return path.with_name(f".{path.name[:_NAME_KEPT]}.{maker}.partial")


def _has_died(process: int) -> bool:
    # Signal 0 only asks whether a process exists, except on Windows, where it is Ctrl-C.
    if os.name != "posix":
        return process != os.getpid()
    try:
        os.kill(process, 0)
    except OSError as error:
        return isinstance(error, ProcessLookupError)
    return False


def keep_out_of_git(path: Path, *suffixes: str) -> None:
    """Lists a private file in the .gitignore beside it, unless that file speaks of it already."""
    ignore_in(path.parent, [re.sub(r"[][*?\\ ]", r"\\\g<0>", path.name)], *suffixes)


def ignore_in(folder: Path, patterns: Iterable[str], *suffixes: str) -> None:
    """Adds to a folder's .gitignore those of git's patterns that it does not speak of already."""
    listing = folder / ".gitignore"
    lines = listing.read_bytes().splitlines() if listing.exists() else []
    listed = {line.lstrip(b"!/") for line in lines}
    if new := [pattern for pattern in patterns if os.fsencode(pattern) not in listed]:
        names = "".join(f"/{name}{suffix}\n" for name in new for suffix in ("", *suffixes))
        with listing.open("ab") as file:
            file.write(os.fsencode("\n" * bool(lines) + f"# Private to Foreseal's user.\n{names}"))


def in_work_tree(path: Path) -> bool:
    """Whether a path lies in a git repository's folder."""
    return any((folder / ".git").exists() for folder in path.absolute().parents)
