"""A log that has been replayed, and the views of it that scoring takes."""

import hashlib
from bisect import bisect_left
from collections.abc import Collection, Mapping
from contextlib import suppress
from operator import itemgetter

import numpy as np

from foreseal.intake.names import find_forecaster
from foreseal.ledger.admission.admit import Admitted, refold
from foreseal.ledger.admission.hidden import due
from foreseal.ledger.log.checkpoint import Checkpoint
from foreseal.ledger.log.hashing import PAGE, Pages, leaf_hashes, root_of, split_lines
from foreseal.ledger.log.keys import PublicKey
from foreseal.ledger.log.notes import own_note
from foreseal.ledger.log.tree import Tree
from foreseal.ledger.storage.cache import Reuse
from foreseal.ledger.storage.source import Source, opening_lines
from foreseal.schemas.arrays import Ints
from foreseal.schemas.entries import Entries
from foreseal.schemas.errors import Invalid, Problem, Refused
from foreseal.schemas.frozen.events import Event, Folded, Forecast, Seal
from foreseal.schemas.frozen.fields import Text
from foreseal.schemas.frozen.openings import opened
from foreseal.schemas.state import Record, State
from foreseal.scoring.frozen.counting import Status, statuses
from foreseal.scoring.frozen.questions import question_columns


class History:
    """A replayed log. `load` returns one only if every check passed."""

    def __init__(
        self,
        source: Source,
        note: bytes,
        state: State,
        admitted: Admitted,
        pages: Pages,
        reuse: Reuse,
    ) -> None:
        self.source = source
        self.note = note
        self.state = state
        self.entries = admitted.entries
        # Every event but forecasts and withdrawals, with its index.
        self.folded = admitted.folded
        # Text hash → the index of the event that holds it.
        self.text_hashes = admitted.texts
        # The indexes of the hidden forecasts, whether or not their openings are at hand.
        self.committed = admitted.committed
        self.pages, self.reuse = pages, reuse
        self.tree = Tree(lambda first, n: root_of(pages.roots[first : first + n]), self._leaves)

    @property
    def checkpoint(self) -> Checkpoint:
        """The size and root that were signed."""
        return Checkpoint.claimed_by(self.note)

    def seal(self, name: str) -> tuple[int, Seal]:
        """A seal's index and event."""
        if name not in self.state.seals:
            names = ", ".join(self.state.seals) or "none yet"
            raise Refused(
                f"{self.source.path} has no seal named {name!r}. Its seals: {names}.",
                code="unknown-name",
            )
        return self.state.seals[name]

    def forecaster(self, typed: str, state: State | None = None) -> str:
        """The id that a user means. In a ledger, an e-mail address finds its pseudonym."""
        return find_forecaster(
            state or self.state, typed, lambda a: dict(self.source.aliases()).get(a)
        )

    def folded_between(self, first: int, stop: int) -> Folded:
        """The folded events from one index up to another."""
        bounds = (bisect_left(self.folded, at, key=itemgetter(0)) for at in (first, stop))
        return self.folded[slice(*bounds)]

    def view(self, *, inputs: int | None = None, decisions: int | None = None) -> Record:
        """The inputs before one index, under the decisions before another. None is the end."""
        state = self.state
        inputs = state.size if inputs is None else inputs
        # A seal bears only on entries after it, so trailing ones need no second fold.
        if decisions is not None:
            later = self.folded_between(decisions, state.size)
            if not all(isinstance(event, Seal) for _, event in later):
                state, _ = self.refolded(decisions)
        return Record(state, self.entries.before(inputs), inputs)

    def as_of(self, seal: str | None) -> Record:
        """Everything before a seal, or with None everything to date."""
        index = None if seal is None else self.seal(seal)[0]
        return self.view(inputs=index, decisions=index)

    def refolded(self, size: int, without: Collection[int] = ()) -> tuple[State, dict[int, str]]:
        """A new state from the first events, less some, and why any other then fails to fit."""
        state, faults = refold(
            [e for e in self.folded_between(0, size) if e[0] not in without], size
        )
        # Until a method is adopted, a ledger's is the one that its first seal names.
        if state.method is None and self.state.seals:
            state.method = next(iter(self.state.seals.values()))[1].method
        return state, faults

    def sealed_scores(self, name: str, holder: Source | None = None) -> bytes | None:
        """A seal's scores.json, if the source or `holder` has one. Any other bytes are Invalid."""
        scores = (holder or self.source).scores(name)
        if scores is not None and hashlib.sha256(scores).hexdigest() != self.seal(name)[1].scores:
            raise Invalid("these are not the sealed scores")
        return scores

    def checked_scores(self, name: str) -> memoryview | None:
        """A seal's scores.json, if this machine has recomputed those very bytes from this log."""
        index, _ = self.seal(name)
        return self.reuse.scores(self.tree.root(index + 1)) if self.reuse.ends else None

    def keep_scores(self, name: str, recomputed: bytes) -> None:
        """Keeps a large log's scores if they are the sealed ones. Later snapshots lack them."""
        index, seal = self.seal(name)
        if self.reuse.ends and hashlib.sha256(recomputed).hexdigest() == seal.scores:
            self.reuse.keep_scores(self.tree.root(index + 1), recomputed)

    def sealed_files(self, name: str) -> tuple[bytes, bytes] | None:
        """A seal's checkpoint, without cosignatures, and its scores, if the source has both."""
        index, _ = self.seal(name)
        key, note = self.state.key_at(index), self.source.seal_note(name, index + 1)
        with suppress(Invalid):
            if not (note and (scores := self.sealed_scores(name))):
                return None
            signed = Checkpoint.open(note, PublicKey.parse(key))
            if signed == self.tree.checkpoint(self.state.genesis.origin, index + 1):
                return own_note(note, key), scores
        raise Invalid(
            f"{self.source.path}: the scores or the checkpoint of the seal {name!r} are not what "
            "was sealed. Use another copy."
        )

    def page(self, number: int) -> list[bytes]:
        """A page's lines, read again, and checked to be the ones that were replayed."""
        lines = split_lines(self.source.page(number))[: self.state.size - number * PAGE]
        roots = self.pages.roots
        expected = roots[number] if number < len(roots) else root_of(self.pages.tail)
        if root_of(leaf_hashes(lines)) != expected:
            raise Invalid(f"{self.source.path} changed while it was being read. Try again.")
        return lines

    def keeps(self, text: Text) -> bool:
        """Whether an event holds a text's hash, and no erasure has removed it."""
        return text.hash in self.text_hashes and text.hash not in self.state.erased

    def texts(self) -> dict[str, Text]:
        """The texts that the log holds hashes of, that are present and that are not erased."""
        found = {}
        for place, text in self.source.texts():
            if isinstance(text, Problem) or not text.intact:
                raise Invalid(f"{place}: the text is damaged. `foreseal verify` lists every fault.")
            if self.keeps(text):
                found[text.hash] = text
        return found

    def opened(self, events: Mapping[int, Event]) -> dict[int, Event]:
        """Events by index, with the values of each hidden forecast whose opening is at hand."""
        hidden = [index for index, e in events.items() if isinstance(e, Forecast) and e.commitment]
        lines = opening_lines(self.source, hidden)
        return {**events, **{at: opened(events[at], lines[at]) or events[at] for at in lines}}

    def withheld(self, seal: int) -> Ints:
        """The indexes of the forecasts before a seal that its snapshot keeps hidden."""
        entries = self.entries.before(seal)
        return self.committed[
            np.isin(self.committed, entries.index[~due(self.state, entries, seal)])
        ]

    def names(self) -> dict[str, str]:
        """Each forecaster's latest display name, where its text is present and not erased."""
        ids = {f.name: f.id for f in self.state.forecasters.values() if f.name}
        texts = (t for _, t in (self.source.texts(set(ids)) if ids else ()) if isinstance(t, Text))
        return {ids[t.hash]: t.text for t in texts if t.intact and self.keeps(t)}

    def _leaves(self, number: int) -> list[bytes]:
        return leaf_hashes(self.page(number)) if number < len(self.pages.roots) else self.pages.tail


def lacking(state: State, entries: Entries, seal: int) -> Ints:
    """The indexes of the forecasts whose openings a seal must show, and that are not at hand.

    That of an excluded forecast may be missing, so a lost opening need not end a contest.
    """
    if not (rows := entries.hidden).any():
        return entries.index[:0]
    e = entries.take(rows & due(state, entries, seal))
    questions = question_columns(state, list(state.questions), state.size)
    status = statuses(state, questions, e.index, e.question, e.forecaster, e.made)
    return np.asarray(e.index[status != Status.excluded])
