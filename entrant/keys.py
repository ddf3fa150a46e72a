"""An entrant's keys on this machine: a personal link in a private file, with its receipts."""

import hashlib
import secrets
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import quote, unquote

from msgspec import structs

from foreseal.intake.links import Link, base_address, parse_link
from foreseal.ledger.evidence.receipts import file_stem
from foreseal.ledger.storage import durable
from foreseal.ledger.storage.keyring import home
from foreseal.schemas.errors import Refused, some

# Starts a key file's second line, so that the whole file still reads as a link.
_WHOSE = "&forecaster="


def folder_of(base: str, terms: str = "") -> Path:
    """Where this machine keeps what belongs to an address, or to one log that was served there."""
    address = file_stem(base.partition("//")[2].rstrip("/"))
    return home() / "contests" / f"{address}-{_short(base)}" / terms[:12]


def key_for(invitation: Link) -> Link:
    """The key that takes up an invitation. It is saved first, in case the reply is lost."""
    if not (path := _pending(invitation)).exists():
        _save(path, f"{structs.replace(invitation, secret=None, key=secrets.token_hex(32))}\n")
    return parse_link(path.read_text("utf-8"))


def keep(link: Link, terms: str, forecaster: str) -> Path:
    """Saves a key in force as a forecaster's in a log, in place of any that it replaced."""
    path = folder_of(link.base, terms) / f"{file_stem(forecaster)}-{_short(forecaster)}.link"
    _save(path, f"{link}\n{_WHOSE}{quote(forecaster, safe='')}\n")
    return path


def kept(address: str) -> dict[Link, str]:
    """The keys that are kept for an address, and whose each is; or the one in a personal link."""
    if "#" in address:
        if (link := parse_link(address)).key is None:
            raise Refused("That is an invitation. Take it up first: `foreseal join LINK`.")
        return {link: ""}
    base = base_address(address)
    files = (path.read_text("utf-8").partition("\n") for path in folder_of(base).glob("*/*.link"))
    found = {parse_link(link): unquote(id.strip().removeprefix(_WHOSE)) for link, _, id in files}
    if not found:
        raise _no_key(f"at {base}")
    return found


def chosen(links: Mapping[Link, str], forecaster: str | None) -> Link:
    """A forecaster's key among some, or the only one."""
    found = [link for link, name in links.items() if forecaster in (None, name) or not name]
    if not found:
        raise _no_key(f"for {forecaster!r} in this contest")
    if len(found) > 1:
        raise Refused(
            f"This machine has keys for {some(sorted(links.values()))}. Choose one: "
            "--forecaster ID.",
            code="ambiguous",
        )
    return found[0]


def _no_key(which: str) -> Refused:
    return Refused(
        f"This machine has no key {which}. Give your invitation or your personal link to "
        "`foreseal join`.",
        code="no-key",
    )


def _pending(invitation: Link) -> Path:
    return folder_of(invitation.base) / f"invitation-{_short(invitation.secret or '')}.key"


def _save(path: Path, text: str) -> None:
    durable.make_folder(path.parent, mode=durable.PRIVATE_FOLDER)
    durable.replace(path, text.encode(), mode=durable.PRIVATE)


def _short(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]
