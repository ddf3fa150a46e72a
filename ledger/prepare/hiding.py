"""Puts commitments in the place of forecasts' values."""

import secrets
from collections.abc import Sequence

from foreseal.ledger.admission.hidden import Openings
from foreseal.ledger.log.hashing import PAGE
from foreseal.schemas.frozen.events import Event, Forecast
from foreseal.schemas.frozen.fields import SALT_BYTES
from foreseal.schemas.frozen.openings import Opening, commitments, decode_openings, encode_openings


def hide_forecasts(
    events: Sequence[Event], first: int
) -> tuple[list[Event], Openings, list[tuple[int, bytes]]]:
    """The events from an index on with their forecasts hidden, and the openings, also as lines."""
    salts = secrets.token_bytes(SALT_BYTES * len(events)).hex(" ", SALT_BYTES).split()
    openings = [
        Opening(index, salt, e.question, e.forecaster, e.ppb, e.quantiles, e.decimals)
        for index, salt, e in zip(range(first, first + len(events)), salts, events, strict=True)
        if type(e) is Forecast
    ]
    committed, kept = as_blocks(openings)
    next_digest = iter(committed.commitments).__next__
    committing = [
        Forecast(
            e.recorded,
            e.question,
            e.forecaster,
            e.made,
            (),
            e.rationale,
            e.untimed,
            (),
            None,
            next_digest(),
        )
        if type(e) is Forecast
        else e
        for e in events
    ]
    return committing, committed, kept


def as_blocks(openings: Sequence[Opening]) -> tuple[Openings, list[tuple[int, bytes]]]:
    """Openings with their commitments, and as blocks of lines, each under its first index."""
    pages = [openings[at : at + PAGE] for at in range(0, len(openings), PAGE)]
    kept = [(page[0].index, encode_openings(page)) for page in pages]
    # As with events, nothing is committed to that replay could not read.
    assert all(decode_openings(lines) for _, lines in kept)
    return Openings(openings, [digest for _, lines in kept for digest in commitments(lines)]), kept
