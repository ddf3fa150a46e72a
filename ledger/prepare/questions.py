"""Prepares questions and resolutions, one or many.

A file goes on listing what the ledger has, and what has been corrected since. That stops nothing,
and undoes no correction.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, TypeVar

import numpy as np
from msgspec import structs

from foreseal.intake.names import VOID, spelling_key
from foreseal.intake.review import Review
from foreseal.ledger.admission.questions import check_question, check_resolution
from foreseal.ledger.prepare.draft import Draft
from foreseal.ledger.prepare.duplicates import rereadings
from foreseal.ledger.prepare.timing import tally_on
from foreseal.schemas.errors import Refused, some
from foreseal.schemas.frozen.changes import ReplaceResolution
from foreseal.schemas.frozen.codec import encode_lines
from foreseal.schemas.frozen.events import Correction, Question, QuestionKind, Resolution
from foreseal.schemas.frozen.limits import MAX_LINE
from foreseal.schemas.frozen.quantities import Quantity, level_name
from foreseal.schemas.frozen.times import DAY, brief, micros, stamp
from foreseal.schemas.results.events import Appended, Revised
from foreseal.schemas.state import QuestionStatus, State

_Fact = TypeVar("_Fact", Question, Resolution)
_PERMANENT = ("options", "ordered", "quantity")
_TIMES = ("opens", "closes", "known")
# These change no score.
_DESCRIPTIONS = ("title", "criteria", "category", "source")


def status_for_entry(
    state: State, question: str, time: str
) -> QuestionStatus | Literal["upcoming"]:
    """Where a question stands for whoever would answer it. Before it opens, it is not offered."""
    return "upcoming" if state.questions[question].opens > time else state.status(question, time)


def add_questions(
    draft: Draft, offered: Mapping[int, Question], review: Review, *, imported: bool = True
) -> Appended:
    """Drafts the questions, by row, that the ledger neither has nor had before a correction."""
    state, key = draft.state, spelling_key if imported else str.casefold
    versions = _versions(state, state.questions)
    by_spelling = {key(name): name for name in state.questions}
    fresh, reworded = [], []
    for row, question in offered.items():
        with review.row(row):
            if had := versions.get(question.id):
                differing = _differences(state, question, had, imported=imported)
                _require_same(
                    had[-1],
                    question,
                    [f for f in differing if not imported or f not in _DESCRIPTIONS],
                )
                reworded += [question.id] * bool(differing)
                continue
            if twin := by_spelling.get(key(question.id)):
                raise _twins(question.id, twin)
            _require_short(question)
            check_question(question)
            versions[question.id], by_spelling[key(question.id)] = [question], question.id
            fresh.append(row)
    appended = _append(draft, fresh, offered, review)
    notices = _notices(
        {"Kept as recorded, though the file has another title, criteria or category": reworded}
    )
    new = tuple(offered[row].id for row in fresh if row not in (appended.rejected or ()))
    if not imported and (asked := offered[0]).kind == QuestionKind.bins:
        notices += (f"Its bins: {some(asked.options)}.",)
    return structs.replace(appended, notices=notices, new_questions=new)


def add_resolutions(
    draft: Draft,
    offered: Mapping[int, Resolution],
    review: Review,
    *,
    imported: bool = True,
    reason: str | None = None,
    as_of: Mapping[int, str] = {},
) -> Appended:
    """Drafts the new resolutions, and with a `reason`, a correction for each that has changed.

    An outcome counts as known from the earliest time that any version of it was. `as_of` dates
    the rows that come from versions of some data.
    """
    state, current = draft.state, dict(draft.state.resolutions)
    versions = _versions(state, current)
    fresh, changes, undone, later = [], {}, [], []
    for row, new in offered.items():
        with review.row(row):
            old, had = current.get(new.question), versions.get(new.question, []) * imported
            seen = any({*_differences(state, new, [each])} <= {"source"} for each in had)
            if row in as_of and had and (old is None or old.outcome != new.outcome):
                seen = _outdated(state, new, as_of[row], had)
            if seen:
                undone += [new.question] * (old is None or old.outcome != new.outcome)
            elif old is None:
                _require_short(new)
                check_resolution(state, new)
                current[new.question] = new
                fresh.append(row)
            elif not imported:
                _require_same(old, new, _differences(state, new, [old], imported=False))
            elif new.outcome == old.outcome and new.known > old.known:
                later.append(new.question)
            elif reason is None:
                raise _changed(old, new)
            else:
                check_resolution(state, new)
                _require_short(new)
                known, source = min(old.known, new.known), new.source or old.source
                changes[row] = ReplaceResolution(
                    new.question, new.outcome, known, source, as_of.get(row)
                )
    appended = _append(draft, fresh, offered, review)
    made = list({c: c for row, c in changes.items() if row not in (appended.rejected or ())})
    draft.add([Correction(draft.recorded, change, reason or "") for change in made])
    resolved = (offered[row].question for row in [*fresh, *changes] if row not in review.rejected)
    return structs.replace(
        appended,
        duplicates=appended.duplicates - len(made),
        forecasts=tally_on(draft, resolved),
        revised=tuple(
            Revised(c.question, current[c.question].outcome, c.outcome, c.known) for c in made
        ),
        notices=_notices(
            {
                "Left as corrected, though the file has an outcome from before": undone,
                "The same outcome with a later `known`, where the first one stands": later,
                **_outcome_notices(
                    draft.state, [*(offered[r] for r in fresh if r not in review.rejected), *made]
                ),
            }
        ),
    )


def _outdated(state: State, new: Resolution, as_of: str, had: Sequence[Resolution]) -> bool:
    """Whether data is older than what stands, or only repeats what was corrected by hand."""
    if (latest := state.revised.get(new.question, had[-1].known)) is None:
        return any(each.outcome == new.outcome for each in had)
    return as_of < latest


def _versions(state: State, current: Mapping[str, _Fact]) -> dict[str, list[Any]]:
    """For each question: all that has been recorded of one kind, the latest last."""
    found, questions = defaultdict(list), current is state.questions
    for fact in (*state.superseded, *current.values()):
        if isinstance(fact, Question) == questions:
            found[_name(fact)].append(fact)
    return dict(found)


def _differences(
    state: State, fact: _Fact, versions: Sequence[_Fact], *, imported: bool = True
) -> list[str]:
    """The fields in which a fact is unlike every version, but for any that a file leaves out."""
    return [
        field
        for field, value in structs.asdict(fact).items()
        if field != "recorded"
        and not (imported and field != "outcome" and value in (None, False))
        and not any(_reads_as(state, field, getattr(each, field), value) for each in versions)
    ]


def _reads_as(state: State, field: str, had: Any, value: Any) -> bool:
    """After the zone or the start of day is corrected, the same cell is another instant."""
    if had == value or field not in _TIMES or None in (had, value):
        return bool(had == value)
    instant = np.array([micros(had)])
    readings = (rereadings(then, state.rules, instant) for _, then in state.past_rules)
    return any(stamp(int(time[0])) == value for pair in readings for time in pair)


def _require_same(known: _Fact, new: _Fact, differing: list[str]) -> None:
    if not differing:
        return
    what, field = type(known).__name__.lower(), differing[0]
    value, other = getattr(known, field), getattr(new, field)
    if isinstance(value, Quantity) and other:
        field = next(n for n in value.__struct_fields__ if getattr(value, n) != getattr(other, n))
        value = list(map(level_name, value.levels)) if field == "levels" else getattr(value, field)
    shown = "|".join(map(str, value)) if isinstance(value, tuple | list) else str(value or "none")
    remedy = f"to change that, use `foreseal correct {what}`"
    if differing[0] in _PERMANENT:
        remedy = "that cannot be changed, so void it and define another, under a new id"
    cause = f"its {field} is {shown[:80]!r}" if field != "quantity" else "it is of another type"
    raise Refused(
        f"the {what} {_name(known)!r} is already recorded, and {cause}; {remedy}", code="conflict"
    )


def _outcome_notices(
    state: State, resolutions: Iterable[Resolution | ReplaceResolution]
) -> dict[str, list[str]]:
    """A slip in a number's scale or date is easy to make, and hard to see."""
    binned, outside, ahead = [], [], []
    for r in resolutions:
        asked = state.questions[r.question]
        if not (quantity := asked.quantity) or r.outcome is None:
            continue
        value = quantity.number(r.outcome)
        low, high = map(quantity.number, quantity.range or (None, None))
        if quantity.edges:
            binned.append(f"{r.question} ({asked.options[quantity.bin_of(r.outcome) or 0]})")
        outside += [r.question] * (value < low or value > high)
        ahead += [r.question] * (quantity.type == "date" and value > micros(r.known) / DAY + 1)
    return {
        "The bin that occurred": binned,
        "Outside its range, so clipped to it on the accuracy board": outside,
        "The outcome is a date after `known`": ahead,
    }


def _changed(old: Resolution, new: Resolution) -> Refused:
    was = (
        f"known at {brief(old.known)!r}"
        if old.outcome == new.outcome
        else repr(old.outcome or VOID)
    )
    return Refused(
        f"{old.question!r} is already resolved, as {was}; to record what has changed as "
        "corrections, add --correct --reason TEXT, and --dry-run to see who would move",
        code="conflict",
    )


def _twins(new: str, known: str) -> Refused:
    same = new.casefold() == known.casefold()
    how = "letter case" if same else "leading zeros, which a spreadsheet drops"
    other = "" if same else ", or if it is another question, define it with `foreseal question`"
    cause = f"the questions {new!r} and {known!r} differ only in {how}; mend the id{other}"
    return Refused(cause, code="conflict")


def _require_short(fact: Question | Resolution) -> None:
    if len(encode_lines([fact])) > MAX_LINE:
        what = type(fact).__name__.lower()
        raise Refused(
            f"the {what} takes more than {MAX_LINE:,} bytes; shorten its texts", code="too-large"
        )


def _name(fact: Question | Resolution) -> str:
    return fact.id if isinstance(fact, Question) else fact.question


def _notices(questions: dict[str, list[str]]) -> tuple[str, ...]:
    return tuple(
        f"{words}: {some(list(dict.fromkeys(ids)))}." for words, ids in questions.items() if ids
    )


def _append(
    draft: Draft, fresh: list[int], offered: Mapping[int, _Fact], review: Review
) -> Appended:
    rejected, first = review.conclude(), draft.state.size
    facts = [offered[row] for row in fresh if row not in rejected]
    draft.add(facts)
    duplicates = len(offered.keys() - rejected.keys()) - len(facts)
    return Appended(first, len(facts), duplicates, rejected=rejected)
