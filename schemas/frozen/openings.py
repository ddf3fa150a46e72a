"""The values of a hidden forecast. Its event holds the SHA-256 of this line, less the newline."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated

import msgspec
from msgspec import Meta, structs

from foreseal.schemas.frozen.codec import UNREADABLE
from foreseal.schemas.frozen.events import Forecast
from foreseal.schemas.frozen.fields import SALT_BYTES, Index, Part, Ppb
from foreseal.schemas.frozen.quantities import Decimals


class Opening(Part, frozen=True):
    """A random salt, and all that a hidden forecast says, spelt as in a plain one."""

    index: Index
    salt: Annotated[str, Meta(min_length=2 * SALT_BYTES, max_length=2 * SALT_BYTES)]
    question: str
    forecaster: str
    ppb: tuple[Ppb, ...] = ()
    quantiles: tuple[int, ...] = ()
    decimals: Decimals | None = None


_encoder = msgspec.json.Encoder()
_decoder = msgspec.json.Decoder(Opening)


def encode_openings(openings: Sequence[Opening]) -> bytes:
    """The lines of these openings, each with its newline."""
    return _encoder.encode_lines(openings)


def decode_openings(lines: bytes) -> list[Opening] | None:
    """The openings on these lines, or None unless each is in its one spelling."""
    with suppress(*UNREADABLE):
        if encode_openings(openings := _decoder.decode_lines(lines)) == lines:
            return openings
    return None


def commitments(lines: bytes) -> list[str]:
    """The commitment to each of these lines."""
    return [digest.hexdigest() for digest in map(hashlib.sha256, lines.split(b"\n")[:-1])]


def signed_commitments(openings: Sequence[Opening]) -> list[str]:
    """The commitment to each opening as its forecaster signs it: with 0 for the unknown index."""
    return commitments(encode_openings([structs.replace(o, index=0) for o in openings]))


def index_of(line: bytes) -> int:
    """The index that a line starts with, unchecked, or -1."""
    digits = line[9:30].partition(b",")[0]
    return int(digits) if digits.isdigit() else -1


def span_of(lines: bytes) -> tuple[int, int]:
    """The indexes that the first and the last of some lines start with, unchecked."""
    return index_of(lines), index_of(lines[lines.rfind(b"\n", 0, -1) + 1 :])


def opened(event: object, line: bytes) -> Forecast | None:
    """A hidden forecast with its values, if this is the line that it commits to."""
    if not (isinstance(event, Forecast) and (found := decode_openings(line))):
        return None
    if (signed_commitments(found) if event.signature else commitments(line)) != [event.commitment]:
        return None
    for o in found:
        if (o.question, o.forecaster) == (event.question, event.forecaster):
            return structs.replace(event, ppb=o.ppb, quantiles=o.quantiles, decimals=o.decimals)
    return None
