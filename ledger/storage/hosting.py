"""Whether a folder that is to be published fits GitHub's limits."""

from pathlib import Path

from foreseal.schemas.errors import some

MAX_FILE = 100 << 20
MAX_PAGES_SITE = 10**9


def size_notices(folder: Path) -> tuple[str, ...]:
    """A sentence for each limit that a snapshot or site passes."""
    files = (path for path in folder.rglob("*") if path.is_file())
    sizes = {path: path.stat().st_size for path in files}
    large = sorted(
        f"{path.relative_to(folder).as_posix()} ({size / (1 << 20):,.1f} MiB)"
        for path, size in sizes.items()
        if size > MAX_FILE
    )
    notices = []
    if large:
        notices.append(
            f"GitHub refuses a push with a file over 100 MiB: {some(large)}. Use another host."
        )
    if (total := sum(sizes.values())) > MAX_PAGES_SITE:
        notices.append(
            f"The files come to {total / 10**9:,.2f} GB, and a GitHub Pages site may have 1 GB. "
            "Use another host."
        )
    return tuple(notices)
