"""An entrant's keys on this machine: a personal link in a private file, with its receipts."""

import hashlib
import secrets
from pathlib import Path

from msgspec import structs

from foreseal.intake.links import Link, base_address, parse_link
from foreseal.ledger.evidence.receipts import file_stem
from foreseal.ledger.storage import durable
from foreseal.ledger.storage.keyring import home
from foreseal.schemas.errors import Refused, some


def folder_of(base: str) -> Path:
    """Where this machine keeps what belongs to the contest at an address."""
    return home() / "contests" / f"{file_stem(base.partition('//')[2].rstrip('/'))}-{_short(base)}"


def key_for(invitation: Link) -> Link:
    """The key that takes up an invitation. It is saved first, in case the reply is lost."""
    if not (path := _pending(invitation)).exists():
        _save(path, f"{structs.replace(invitation, secret=None, key=secrets.token_hex(32))}\n")
    return parse_link(path.read_text("utf-8"))


def keep(link: Link, forecaster: str) -> Path:
    """Saves a key in force as a forecaster's, in place of any that it replaced."""
    path = folder_of(link.base) / f"{file_stem(forecaster)}-{_short(forecaster)}.link"
    _save(path, f"{link}\n{forecaster}\n")
    return path


def find(address: str, forecaster: str | None) -> Link:
    """The key that is kept for a contest's address, or the one in a personal link."""
    if "#" in address:
        if (link := parse_link(address)).key is None:
            raise Refused("That is an invitation. Take it up first: `foreseal join LINK`.")
        return link
    base = base_address(address)
    files = (path.read_text("utf-8").partition("\n") for path in folder_of(base).glob("*.link"))
    kept = {name.strip(): link for link, _, name in files}
    if not kept or forecaster not in (None, *kept):
        who = f" for {forecaster!r}" if forecaster else ""
        raise Refused(
            f"This machine has no key{who} at {base}. Give your invitation or your personal link "
            "to `foreseal join`.",
            code="no-key",
        )
    if forecaster is None and len(kept) > 1:
        raise Refused(
            f"This machine has keys for {some(sorted(kept))}. Choose one: --forecaster ID.",
            code="ambiguous",
        )
    return parse_link(kept[forecaster or next(iter(kept))])


def _pending(invitation: Link) -> Path:
    return folder_of(invitation.base) / f"invitation-{_short(invitation.secret or '')}.key"


def _save(path: Path, text: str) -> None:
    durable.make_folder(path.parent, mode=durable.PRIVATE_FOLDER)
    durable.replace(path, text.encode(), mode=durable.PRIVATE)


def _short(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]
