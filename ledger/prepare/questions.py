"""Takes in questions and resolutions, one or many."""

from collections.abc import Mapping, Sequence
from typing import TypeVar

from msgspec import structs

from foreseal.intake.names import VOID, checked_id, checked_text, loose
from foreseal.intake.numbers import Number, parse_weight
from foreseal.intake.review import Review
from foreseal.ledger.admission.questions import check_question, check_resolution
from foreseal.ledger.prepare.draft import Draft
from foreseal.ledger.prepare.timing import tally_on
from foreseal.schemas.errors import Refused
from foreseal.schemas.frozen.codec import MAX_LINE, encode_lines
from foreseal.schemas.frozen.events import Question, Resolution
from foreseal.schemas.frozen.times import stamp
from foreseal.schemas.results.events import Appended

YES_NO = ("Yes", "No")

_Fact = TypeVar("_Fact", Question, Resolution)


def new_question(
    draft: Draft,
    id: str,
    *,
    opens: int,
    options: Sequence[str] = YES_NO,
    title: str | None = None,
    criteria: str | None = None,
    ordered: bool = False,
    closes: int | None = None,
    category: str | None = None,
    weight: Number | None = None,
) -> Question:
    """The event for a question, with its names tidied and checked."""
    return Question(
        recorded=draft.recorded,
        id=checked_id(id, "question id"),
        opens=stamp(opens),
        options=checked_options(options),
        title=checked_text(title, "title"),
        criteria=checked_text(criteria, "criteria"),
        ordered=ordered,
        closes=None if closes is None else stamp(closes),
        category=checked_id(category, "category") if category and category.strip() else None,
        weight=None if weight is None else parse_weight(weight),
    )


def checked_options(options: Sequence[str]) -> tuple[str, ...]:
    if isinstance(options, str):
        raise Refused("the options are a list of names, not one string")
    names = tuple(checked_id(option, "option") for option in options)
    if len(names) == 1:
        raise Refused("a question needs two or more options; give --option once for each")
    spellings = {loose(name) for name in names}
    if len(spellings) < len(names):
        raise Refused("two options have the same name, or differ only in letter case")
    if VOID in spellings:
        raise Refused(f"no option may be called {VOID!r}: as an outcome, that voids the question")
    return names


def add_questions(draft: Draft, offered: Mapping[int, Question], review: Review) -> Appended:
    """`offered` is by row. What the ledger has, or had before a correction, is dropped."""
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
    draft: Draft, offered: Mapping[int, Resolution], review: Review, *, typed: bool = False
) -> Appended:
    """`offered` is by row. Unless `typed`, a row that a correction has undone does not return."""
    state = draft.state
    known = dict(state.resolutions)
    past = set() if typed else {_timeless(fact) for fact in state.superseded}
    fresh = []
    for row, resolution in offered.items():
        with review.row(row):
            if _is_new(resolution, known.get(resolution.question), past, "resolution"):
                check_resolution(state, resolution)
                known[resolution.question] = resolution
                fresh.append(row)
    appended = _append(draft, fresh, offered, review)
    resolved = (offered[row].question for row in fresh if row not in review.causes)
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
            f"to change that, use `foreseal correct {what}`"
        )
    if len(encode_lines([fact])) > MAX_LINE:
        raise Refused(f"the {what} takes more than {MAX_LINE:,} bytes; shorten its texts")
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
