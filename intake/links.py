"""A contest's address, and the links that carry a secret to it in their fragment."""

import re
from contextlib import suppress
from ipaddress import ip_address
from urllib.parse import parse_qsl, quote, urlsplit

from msgspec import Struct

from foreseal.schemas.errors import Refused


class Link(Struct, frozen=True):
    """An invitation, which has a `secret`, or a personal link, which has an entrant's `key`."""

    base: str
    # The log's verifier key.
    log: str
    secret: str | None = None
    # The seed of the private key, in hex.
    key: str | None = None

    def __str__(self) -> str:
        held = f"key={self.key}" if self.key else f"invite={self.secret}"
        return f"{self.base}#log={quote(self.log, safe='')}&{held}"

    def __repr__(self) -> str:
        return f"Link({self.base!r}, …)"


def parse_link(typed: str) -> Link:
    """Reads a link as it was pasted, even if an e-mail wrapped it."""
    address, _, fragment = "".join(typed.split()).strip("<>\"'.").partition("#")
    found = dict(parse_qsl(fragment.replace("&amp;", "&")))
    secret, key = found.get("invite", ""), found.get("key", "")
    if not (found.get("log") and re.fullmatch("[0-9a-f]{32}/|/[0-9a-f]{64}", f"{secret}/{key}")):
        raise Refused(
            "That link is not whole. Copy all of it, with the part after #, and in a shell put it "
            "in 'single quotes'.",
            code="bad-invitation",
        )
    return Link(base_address(address), found["log"], secret or None, key or None)


def base_address(typed: str) -> str:
    """A contest's address, with a slash at the end. Secrets go to it, so it must be protected."""
    with suppress(ValueError):
        url = urlsplit(typed.strip())
        plain = url.hostname and not (url.query or url.fragment or url.username)
        if plain and url.scheme in ("http", "https") and url.port != 0:
            if url.scheme == "http" and not is_loopback(url.hostname or ""):
                raise Refused(
                    f"{url.netloc} needs https: over http, others could read what is sent, and "
                    "browsers will not sign. Put the server behind a proxy such as Caddy.",
                    code="private",
                )
            return f"{url.scheme}://{url.netloc.lower()}{url.path.rstrip('/')}/"
    raise Refused(
        f"{typed.partition('#')[0][:200]!r} is not a contest's address. Give one such as "
        "https://example.org/cup."
    )


def is_loopback(host: str) -> bool:
    """Whether a host's name or address is this machine's own."""
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host == "localhost"
