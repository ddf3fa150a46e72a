"""Receipts as one file for each person, in plain words, with a private list for a mail merge."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from foreseal.ledger.evidence.receipts import Receipt, file_stem, owner_of, receipts
from foreseal.ledger.history import History
from foreseal.ledger.log.proofs import HEADER
from foreseal.ledger.read.boards import tournament_of
from foreseal.ledger.read.people import addresses_of
from foreseal.ledger.replay import SourceArg, load
from foreseal.ledger.storage import durable
from foreseal.ledger.storage.source import PathArg
from foreseal.report.words.forecasts import UNCOUNTED, plain_words
from foreseal.report.words.text import as_csv, harmless
from foreseal.schemas.errors import Refused
from foreseal.schemas.frozen.times import brief
from foreseal.schemas.progress import advance
from foreseal.scoring.frozen.counting import Status

_HOW_TO_CHECK = """\
Keep this file. The words above are not signed; the proofs below are. To check them, give the
organiser's published key to: foreseal check-receipt FILE --key KEY
"""
_OPENINGS = b"\nUntil a seal opens them, these lines show what you said. Keep them to yourself.\n"


def write_letters(source: SourceArg, indexes: Iterable[int], *, out: PathArg) -> list[Path]:
    """Writes FORECASTER-FIRST-LAST.txt for each person: these events in words, then their proofs.

    Where any are forecasters, the private mail-merge-FIRST-LAST.csv lists them with addresses.
    """
    history, wanted, own = load(source), sorted(set(indexes)), defaultdict[str, list[Receipt]](list)
    for done, issued in enumerate(receipts(history, wanted), 1):
        own[owner_of(issued.event)].append(issued)
        advance("Writing receipts", done, len(wanted))
    state, names, addresses = history.state, history.names(), addresses_of(history)
    uncounted, definitions = _uncounted(history), _definitions(history, own.values())
    durable.make_folder(Path(out))
    files = {id: f"{file_stem(id)}-{of[0].index}-{of[-1].index}.txt" for id, of in own.items()}
    # They hold forecasts on open questions.
    durable.ignore_in(Path(out), files.values())
    paths, listed = [], []
    for owner, held in own.items():
        summary = "\n".join(_in_words(history, each, uncounted.get(each.index)) for each in held)
        whom = f"{names[owner]} ({owner})" if owner in names else owner
        heading = f"Receipt from {state.genesis.origin}"
        words = f"{heading} for {_inert(whom)}\n\n{summary}\n\n{_HOW_TO_CHECK}"
        # A forecast's line has no title or options, so the letter proves its question too.
        asked = dict.fromkeys(_question(each) for each in held)
        proofs = [*(definitions[id] for id in asked if id), *held]
        path = Path(out, files[owner])
        if path.exists() and not heading.encode().startswith(
            path.read_bytes()[: len(heading.encode())]
        ):
            raise Refused(
                f"{path} is not this log's receipt, and was left as it is.", code="exists"
            )
        hidden = b"".join(each.opening or b"" for each in held)
        top = words.encode() + (_OPENINGS + hidden if hidden else b"")
        path.touch(durable.PRIVATE)
        path.write_bytes(b"\n".join([top, *map(bytes, proofs)]))
        paths.append(path)
        if owner in state.forecasters:
            person = {
                "address": addresses.get(owner),
                "name": names.get(owner),
                "forecaster": owner,
            }
            listed.append(person | {"file": str(path.absolute()), "summary": summary})
    if listed:
        listing = Path(out, f"mail-merge-{wanted[0]}-{wanted[-1]}.csv")
        durable.keep_out_of_git(listing)
        durable.replace(listing, as_csv(listed), mode=durable.PRIVATE)
    return paths


def _question(issued: Receipt) -> str:
    return getattr(issued.event, "question", "")


def _definitions(history: History, held: Iterable[list[Receipt]]) -> dict[str, Receipt]:
    ids = history.state.question_ids
    asked = sorted({_question(r) for own in held for r in own} - {""}, key=ids.numbers.__getitem__)
    proofs = receipts(history, [ids.defined[ids.numbers[id]] for id in asked])
    return dict(zip(asked, proofs, strict=True))


def _uncounted(history: History) -> dict[int, str]:
    """By index, why an entry does not count."""
    counting = tournament_of(history.view()).counting
    rows = np.flatnonzero(~counting.counts)
    pairs = zip(counting.entries.index[rows].tolist(), counting.status[rows].tolist(), strict=True)
    return {index: UNCOUNTED[Status(status).name] for index, status in pairs}


def _in_words(history: History, issued: Receipt, uncounted: str | None) -> str:
    event = issued.event
    said = _inert(plain_words(event, history.state.questions.get(_question(issued))))
    why = f" It does not count: {uncounted}." if uncounted else ""
    return f"{said}\n  Event {issued.index}, recorded {brief(event.recorded)}.{why}"


def _inert(words: str) -> str:
    """Users' words, which can neither start a line of their own nor pass for a proof."""
    return harmless(words).replace(HEADER, HEADER.replace("@", " at "))
