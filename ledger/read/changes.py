"""What each correction changed. An event holds only the new value, so the log is folded again."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
from msgspec import structs

from foreseal.ledger.admission.admit import blank_state, fold
from foreseal.ledger.history import History
from foreseal.schemas.arrays import Ints
from foreseal.schemas.entries import EntryKind
from foreseal.schemas.frozen import changes, judging
from foreseal.schemas.frozen.events import Correction, Event, Resolution, subject_of
from foreseal.schemas.results.events import Changed, Difference, Logged
from foreseal.schemas.state import State


def with_changes(history: History, events: Iterable[Logged]) -> tuple[Logged, ...]:
    """The same events, each correction with what it changed."""
    events = tuple(events)
    found = changes_at(history, {e.index for e in events if isinstance(e.event, Correction)})
    return tuple(
        Logged(e.index, e.event, found[e.index]) if e.index in found else e for e in events
    )


def changes_at(history: History, wanted: set[int]) -> dict[int, Changed]:
    """What the corrections or resolutions at these indexes changed."""
    state, found = blank_state(history.state.genesis), {}
    for at, event in history.folded_between(0, max(wanted, default=-1) + 1):
        if at not in wanted:
            fold(state, at, event)
            continue
        subject = subject_of(event)
        before = _facts(state, subject)
        fold(state, at, event)
        after = _facts(state, subject)
        differences = tuple(
            Difference(name, before.get(name), after.get(name))
            for name in {**before, **after}
            if before.get(name) != after.get(name)
        )
        if isinstance(subject, changes.Exclude | changes.Reinstate):
            found[at] = _covered(history, subject)
        else:
            named = _named(subject, "question"), _named(subject, "forecaster", "into")
            found[at] = Changed(*named, differences)
    return found


def _named(subject: Event | changes.Change, *fields: str) -> tuple[str, ...]:
    return tuple(getattr(subject, name) for name in fields if hasattr(subject, name))


def _facts(state: State, subject: Event | changes.Change) -> dict[str, Any]:
    """The part of a state that a change bears on, by name."""
    match subject:
        case Resolution() | changes.ReplaceResolution() | changes.Reopen():
            if not (given := state.resolutions.get(subject.question)):
                return {}
            return {
                "outcome": given.outcome or "void",
                "known": given.known,
                "source": given.source,
                "as_of": state.revised.get(subject.question),
            }
        case changes.AmendQuestion() | changes.AddOption():
            question = state.questions[subject.question]
            return structs.asdict(question) | {"weight": question.weight or "1"}
        case changes.RespellOption():
            is_old = subject.option in state.questions[subject.question].options
            return {"option": subject.option if is_old else subject.to}
        case changes.ReplaceRules():
            return structs.asdict(state.rules) | {"reveal": state.rules.reveal or "seal"}
        case changes.Merge() | changes.Unmerge():
            return {"scored_as": state.account(subject.forecaster)}
        case changes.AmendForecaster():
            # An earlier name is left out: it may be one that its bearer wants forgotten.
            forecaster = state.forecasters[subject.forecaster]
            ranked = "no" if forecaster.unranked else "yes"
            return {"family": forecaster.family, "cutoff": forecaster.cutoff, "ranked": ranked}
        case changes.AdoptMethod():
            return {"method": state.method}
        case judging.ReplaceRating():
            rating = state.judging.ratings.get((subject.answer, subject.judge))
            return structs.asdict(rating.marks) if rating and rating.marks else {}
        case judging.ReplaceReading():
            reading = state.judging.readings.get((subject.answer, subject.question))
            return {"call": reading and reading.call}
    return {}


def _covered(history: History, change: changes.Exclude | changes.Reinstate) -> Changed:
    """Whose entries lie in a span of events, and on what."""
    state, entries = history.state, history.entries
    rows = slice(*np.searchsorted(entries.index, [change.first, change.last + 1]))
    kinds = Counter(dict(enumerate(np.bincount(entries.kind[rows]).tolist())))
    questions = _ids(list(state.questions), entries.question[rows])
    forecasters = _ids(list(state.forecasters), entries.forecaster[rows])
    for _, event in history.folded_between(change.first, change.last + 1):
        if isinstance(event, judging.Answer):
            kinds[EntryKind.answer] += 1
            questions[event.question] = forecasters[event.forecaster] = None
    counts = {kind.name: kinds[kind] for kind in EntryKind if kinds[kind]}
    return Changed(tuple(questions), tuple(forecasters), entries=counts)


def _ids(ids: list[str], numbers: Ints) -> dict[str, None]:
    return dict.fromkeys(ids[number] for number in np.unique(numbers).tolist())
