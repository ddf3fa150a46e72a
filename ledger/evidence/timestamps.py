"""Asks an RFC 3161 authority to date a snapshot's checkpoint."""

import time

from foreseal.ledger.storage import durable
from foreseal.ledger.storage.snapshot import MAX_TOKEN, TOKENS, Snapshot
from foreseal.ledger.storage.source import PathArg
from foreseal.schemas.errors import Invalid, Refused
from foreseal.schemas.results.verification import Timestamp

# Seconds for the whole exchange.
PATIENCE = 30


def timestamp(snapshot: PathArg, url: str, *, timestamp_root: PathArg | None = None) -> Timestamp:
    """Stores a token beside the checkpoint. Anyone may; the authority is sent only a hash.

    With `timestamp_root`, a PEM or DER file, a token that does not chain to it is refused.
    """
    from foreseal.ledger.evidence.tokens import Token, read_roots, request_for

    folder, roots = Snapshot.at(snapshot), read_roots(timestamp_root)
    message = folder.claimed().text.encode()
    request = request_for(message)
    data = _post(url, request.as_bytes())
    try:
        token = Token.open(data, message)
        if token.response.tst_info.nonce != request.nonce:
            raise Invalid("it answers some other request")
        stamped = token.read(roots)
        if roots and not stamped.checked:
            raise Invalid(f"its signature does not chain to {timestamp_root}")
    except Invalid as error:
        raise Refused(
            f"The authority's reply was not kept: {error.summary}.", code="outside"
        ) from None
    # An earlier token proves more than a later one, so an authority's first is the one that stays.
    for name in TOKENS:
        if not folder.has(name):
            durable.replace(folder.path / name, data)
            return stamped
        try:
            kept = Token.open(folder.read(name, MAX_TOKEN), message).read(roots)
        except Invalid as error:
            raise Invalid(f"{folder.path / name}: {error.summary}. Remove that file.") from None
        if (kept.authority, kept.checked) == (stamped.authority, stamped.checked):
            return kept
    raise Refused(
        f"{folder.path} has {len(TOKENS)} timestamps already, which is the limit.", code="too-large"
    )


def _post(url: str, query: bytes) -> bytes:
    import httpx2

    headers = {"Content-Type": "application/timestamp-query", "Accept-Encoding": "identity"}
    reply, deadline = b"", time.monotonic() + PATIENCE
    try:
        with httpx2.stream("POST", url, content=query, headers=headers, timeout=PATIENCE) as answer:
            if answer.status_code != 200:
                raise Refused(
                    f"The timestamp authority answered HTTP {answer.status_code}.", code="outside"
                )
            for part in answer.iter_raw():
                reply += part
                if len(reply) > MAX_TOKEN or time.monotonic() > deadline:
                    raise Refused(
                        f"The reply ran past {MAX_TOKEN:,} bytes or {PATIENCE} seconds.",
                        code="outside",
                    )
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        raise Refused(
            f"The timestamp authority could not be reached ({error}).", code="outside"
        ) from None
    return reply
