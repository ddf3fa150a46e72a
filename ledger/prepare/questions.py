"""Prepares questions and resolutions, one or many."""

from collections.abc import Mapping
from typing import TypeVar

from msgspec import structs

from foreseal.intake.review import Review
from foreseal.ledger.admission.questions import check_question, check_resolution
from foreseal.ledger.prepare.draft import Draft
from foreseal.ledger.prepare.timing import tally_on
from foreseal.schemas.errors import Refused
from foreseal.schemas.frozen.codec import MAX_LINE, encode_lines
from foreseal.schemas.frozen.events import Question, Resolution
from foreseal.schemas.results.events import Appended

_Fact = TypeVar("_Fact", Question, Resolution)


def add_questions(draft: Draft, offered: Mapping[int, Question], review: Review) -> Appended:
    """Drafts the questions, by row, that the ledger neither has nor had before a correction."""
    state = draft.state
    known, past = dict(state.questions), {_timeless(fact) for fact in state.superseded}
    by_spelling = {name.casefold(): name for name in known}
    fresh = []
    for row, question in offered.items():
        with review.row(row):
            twin = known.get(by_spelling.get(question.id.casefold(), ""))
            if _is_new(question, known.get(question.id, twin), past, "question"):
                check_question(question)
                known[question.id], by_spelling[question.id.casefold()] = question, question.id
                fresh.append(row)
    return _append(draft, fresh, offered, review)


def add_resolutions(
    draft: Draft, offered: Mapping[int, Resolution], review: Review, *, imported: bool = True
) -> Appended:
    """Drafts the new resolutions. If `imported`, one that a correction has undone stays undone."""
    state = draft.state
    known = dict(state.resolutions)
    past = {_timeless(fact) for fact in state.superseded if imported}
    fresh = []
    for row, resolution in offered.items():
        with review.row(row):
            if _is_new(resolution, known.get(resolution.question), past, "resolution"):
                check_resolution(state, resolution)
                known[resolution.question] = resolution
                fresh.append(row)
    appended = _append(draft, fresh, offered, review)
    resolved = (offered[row].question for row in fresh if row not in review.rejected)
    return structs.replace(appended, forecasts=tally_on(draft, resolved))


def _is_new(fact: _Fact, known: _Fact | None, past: set[Question | Resolution], what: str) -> bool:
    if _timeless(fact) in past or (known and _timeless(known) == _timeless(fact)):
        return False
    if known:
        fields = structs.asdict(_timeless(known)).items()
        field, value = next(item for item in fields if item[1] != getattr(_timeless(fact), item[0]))
        name = fact.id if isinstance(fact, Question) else fact.question
        raise Refused(
            f"the {what} {name!r} is already recorded, and its {field} is {str(value)[:80]!r}; "
            f"to change that, use `foreseal correct {what}`",
            code="conflict",
        )
    if len(encode_lines([fact])) > MAX_LINE:
        raise Refused(
            f"the {what} takes more than {MAX_LINE:,} bytes; shorten its texts", code="too-large"
        )
    return True


def _timeless(fact: Question | Resolution) -> Question | Resolution:
    return structs.replace(fact, recorded="")


def _append(
    draft: Draft, fresh: list[int], offered: Mapping[int, _Fact], review: Review
) -> Appended:
    rejected, first = review.conclude(), draft.state.size
    facts = [offered[row] for row in fresh if row not in rejected]
    draft.add(facts)
    duplicates = len(offered.keys() - rejected.keys()) - len(facts)
    return Appended(first, len(facts), duplicates, rejected=rejected)
