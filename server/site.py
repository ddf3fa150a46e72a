"""Keeps the site of the latest seal ready to serve. Another process builds it, on another core."""

import asyncio
import logging
import shutil
import sys
from pathlib import Path

from foreseal.schemas.state import State

_log = logging.getLogger("foreseal")
_MENU = b'<nav aria-label="Sections">'


class LatestSite:
    """The site that is fit to show now: `seal` names it, and `folder` holds it."""

    def __init__(self, ledger: Path, scratch: Path, title: str | None) -> None:
        self.seal: str | None = None
        self.folder: Path | None = None
        self._ledger, self._scratch, self._title = ledger, scratch, title
        # What the last build knew of: seals, outside evidence and erasures.
        self._built_from = 0, 0, 0

    def shows(self, state: State) -> Path | None:
        """The folder, unless it may hold something that has been erased since."""
        return self.folder if self._built_from[2] == len(state.erased) else None

    async def renew(self, state: State) -> None:
        """Builds the site again if the log has gained what bears on it."""
        wanted = len(state.seals), len(state.attestations), len(state.erased)
        if not state.seals or wanted == self._built_from:
            return
        folder, seal = self._scratch / "-".join(map(str, wanted)), next(reversed(state.seals))
        words = ["-P", "-m", __name__, str(self._ledger), str(folder), self._title or ""]
        process = await asyncio.create_subprocess_exec(
            sys.executable, *words, stderr=asyncio.subprocess.PIPE
        )
        try:
            _, said = await process.communicate()
        finally:
            if process.returncode is None:
                process.kill()
                await process.wait()
        old, self._built_from = self.folder, wanted
        if process.returncode:
            self.seal = self.folder = None
            await asyncio.to_thread(shutil.rmtree, folder, ignore_errors=True)
            _log.warning(
                "The site of %r is not shown. %s", seal, said.decode(errors="replace").strip()
            )
        else:
            self.seal, self.folder = seal, folder
            _log.info("The site of %r is up.", seal)
        if old:
            await asyncio.to_thread(shutil.rmtree, old, ignore_errors=True)


def _build(ledger: str, out: str, title: str) -> str | None:
    """Builds the site, or says why it must not be shown."""
    from foreseal.report.site.build import site
    from foreseal.schemas.errors import ForesealError

    try:
        if site(ledger, out, title=title or None).open_and_shown:
            return (
                "It has forecasts on open questions, which rivals could read. Seal again once "
                "those have closed; `foreseal correct rules --reveal close` hides later ones."
            )
        _link_back(Path(out))
    except (ForesealError, OSError) as error:
        return str(error)
    return None


def _link_back(folder: Path) -> None:
    """Starts each page's menu with a link to the entrant's page, which is just above the site."""
    for page in folder.rglob("*.html"):
        link = f'\n<a href="{"../" * len(page.relative_to(folder).parts)}">Your page</a>'
        page.write_bytes(page.read_bytes().replace(_MENU, _MENU + link.encode(), 1))


if __name__ == "__main__":
    sys.exit(_build(*sys.argv[1:]))
