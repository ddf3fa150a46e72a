"""Prepares answers and outside judges' ratings, one or many."""

from collections.abc import Iterable, Mapping

import numpy as np
from msgspec import structs

from foreseal.intake.given import GivenAnswer, Traits
from foreseal.intake.names import (
    checked_id,
    checked_text,
    find_question,
    judge_named,
    loose,
    unknown,
    without_address,
)
from foreseal.intake.numbers import parse_mark
from foreseal.intake.review import Review
from foreseal.ledger.prepare.draft import Draft
from foreseal.ledger.prepare.forecasters import IdCase, NameMatcher
from foreseal.ledger.prepare.readings import add_stated, find_answer, stated_notices
from foreseal.ledger.prepare.rounds import add_round, check_by_hand, check_context, round_name
from foreseal.ledger.prepare.timing import timing
from foreseal.schemas.errors import Refused
from foreseal.schemas.frozen.fields import MAX_TEXT
from foreseal.schemas.frozen.judging import AXES, CONTROLS, Answer, Judge, Marks, Rating
from foreseal.schemas.frozen.replies import parted
from foreseal.schemas.frozen.times import NOT_A_TIME, brief, stamp
from foreseal.schemas.results.events import Appended
from foreseal.scoring.frozen.counting import answer_entries


def add_answers(
    draft: Draft,
    offered: Mapping[int, GivenAnswer],
    review: Review,
    *,
    late: bool = False,
    id_case: IdCase = "refuse",
) -> Appended:
    """Drafts the answers, by row, that the ledger does not have, and the calls that they state.

    A new forecaster is a model, and a new round is one that is held outside Foreseal.
    """
    state = draft.state
    matcher = NameMatcher(draft, [offer.forecaster for offer in offered.values()], id_case)
    families = {n: state.forecasters[n].family for n in matcher.ids if n in state.forecasters}
    # (question, forecaster, round) → the answer's position among those offered, and the answer.
    fresh: dict[tuple[str, str, str | None], tuple[int, GivenAnswer]] = {}
    spellings: dict[str, str] = {}
    # Round → question → context, where the round does not have that question yet.
    posed: dict[str, dict[str, str]] = {}
    for at, (row, given) in enumerate(offered.items()):
        with review.row(row):
            offer = _checked(draft, given, matcher.id_at(at))
            if name := offer.round:
                offer = structs.replace(offer, round=spellings.setdefault(loose(name), name))
            key = offer.question, offer.forecaster, offer.round
            if _is_new(draft, offer, given.text, fresh.get(key)):
                # A model that is asked again may well use the same words. They are no copy.
                words = () if offer.asked else filter(None, (offer.text, offer.thought))
                if any(draft.brings_back(w, offer.forecaster, given.forecaster) for w in words):
                    raise Refused(
                        "the answer holds words or an address that were erased", code="erased"
                    )
                check_family(offer.forecaster, offer.family, families.get(key[1], offer.family))
                if offer.round and not offer.asked:
                    _pose(draft, offer.round, offer, posed)
                families.setdefault(offer.forecaster, offer.family)
                fresh[key] = at, offer
    rejected = review.conclude()

    positions = [at for at, _ in fresh.values()]
    newcomers = matcher.define(positions, lambda at: Traits("model", families.get(matcher.ids[at])))
    for name, contexts in posed.items():
        add_round(draft, name, contexts)
    first = state.size
    draft.add([_event(draft, offer, matcher.ids[at]) for at, offer in fresh.values()])
    entries = answer_entries(state, list(range(first, state.size)))
    lates, tally = timing(draft, entries, np.array(list(offered))[positions], review, late=late)
    counts = tally if fresh else None
    duplicates = len(offered.keys() - rejected.keys()) - len(fresh)
    read = add_stated(draft, {at: o.text for at, (_, o) in enumerate(fresh.values(), first)})
    notices = stated_notices(read)
    return Appended(
        first, len(fresh), duplicates, newcomers, (), lates, counts, rejected, notices=notices
    )


def _pose(draft: Draft, round: str, offer: GivenAnswer, posed: dict[str, dict[str, str]]) -> None:
    """Notes the question of an answer by hand, if its round lacks that."""
    check_by_hand(draft.state, round, offer.question, offer.forecaster)
    if offer.context:
        check_context(draft, round, offer.question, offer.context)
    terms = draft.state.judging.rounds.get(round)
    if not (terms and offer.question in terms.contexts):
        known = posed.get(round, {}).get(offer.question, "")
        if known and offer.context not in ("", known):
            raise Refused("an earlier row gives this question another context", code="conflict")
        posed.setdefault(round, {})[offer.question] = known or offer.context


def check_family(name: str, given: str | None, known: str | None) -> None:
    """Refuses a family other than the one that a forecaster has."""
    if given and loose(given) != loose(known or ""):
        has = f"the family {known!r}" if known else "no family"
        raise Refused(
            f"{name!r} has {has}; leave it out, or see `foreseal correct forecaster`",
            code="conflict",
        )


def _checked(draft: Draft, offer: GivenAnswer, forecaster: str) -> GivenAnswer:
    checked_text(offer.text, "answer")
    text, thought = (offer.text, offer.thought) if offer.asked else parted(offer.text)
    if not text.strip() and not offer.refused:
        cause = "all thought" if thought else "empty"
        raise Refused(f"the answer is {cause}; if the contestant declined, mark it as refused")
    if offer.context and not offer.round:
        raise Refused("a context belongs to a round; name one, or add --ignore context")
    if len(offer.text) > MAX_TEXT:
        raise Refused(f"the answer has more than {MAX_TEXT:,} characters", code="too-large")
    if offer.made > draft.now:
        raise Refused(f"made ({brief(stamp(offer.made))}) is in the future; check the date")
    if offer.made == NOT_A_TIME and draft.state.rules.archive:
        raise Refused("an archive takes no answer without a time; give it one as `made`")
    return structs.replace(
        offer,
        question=find_question(draft.state, offer.question).id,
        forecaster=forecaster,
        text=text,
        thought=thought,
        round=round_name(draft.state, offer.round) if offer.round else None,
        language=checked_id(offer.language, "language") if offer.language else None,
        family=checked_id(offer.family, "family") if offer.family else None,
    )


def _is_new(
    draft: Draft, offer: GivenAnswer, whole: str, earlier: tuple[int, GivenAnswer] | None
) -> bool:
    """An answer of an earlier release may be kept `whole`, with its thought."""
    judging = draft.state.judging
    index = judging.answered.get((offer.question, offer.forecaster, offer.round))
    if index is not None:
        known = judging.answers[index]
        text, forms = draft.stored.text(known.text), (offer.text, whole)
        # An erased text must not come back with the next import of the same file.
        same = known.length in map(len, forms) if text is None else text in forms
        same &= known.refused == offer.refused
    elif earlier:
        same = (earlier[1].text, earlier[1].refused) == (offer.text, offer.refused)
    else:
        return True
    if not same:
        raise Refused(
            f"{offer.forecaster!r} already has a different answer to {offer.question!r}; the first "
            "stands, so that nobody picks the best of several runs. A later answer needs a "
            "new round",
            code="conflict",
        )
    return False


def _event(draft: Draft, offer: GivenAnswer, forecaster: str) -> Answer:
    return Answer(
        recorded=draft.recorded,
        question=offer.question,
        forecaster=forecaster,
        made=draft.recorded if offer.made == NOT_A_TIME else stamp(offer.made),
        text=draft.keep_text(offer.text),
        length=len(offer.text),
        refused=offer.refused,
        language=offer.language,
        asked=offer.asked,
        round=offer.round,
        thought=draft.keep_text(offer.thought) if offer.thought else None,
        usage=offer.usage,
    )


def add_ratings(
    draft: Draft, rows: Iterable[tuple[int, dict[str, str]]], review: Review
) -> Appended:
    """Drafts outside judges' ratings from numbered rows of cells, with any new judges."""
    judging = draft.state.judging
    new_judges: dict[str, str] = {}
    fresh: dict[tuple[object, str], Rating] = {}
    duplicates = 0
    for row, cells in rows:
        with review.row(row):
            rating = _rating(draft, cells, new_judges)
            key = rating.control or rating.answer, rating.judge
            known = judging.rating_of(rating.answer, rating.judge, rating.control) or fresh.get(key)
            # A row that a correction has replaced does not come back with the next import.
            if known and known.marks != rating.marks and key not in judging.corrected:
                raise Refused(
                    f"{rating.judge!r} has already rated this otherwise, and the first rating "
                    "stands; to change it, use `foreseal correct rating`",
                    code="conflict",
                )
            if known:
                duplicates += 1
            else:
                fresh[key] = rating
    rejected = review.conclude()
    names = dict.fromkeys(name for _, name in fresh if name not in judging.judges)
    draft.add([Judge(draft.recorded, name) for name in names])
    first = draft.state.size
    draft.add(list(fresh.values()))
    return Appended(first, len(fresh), duplicates, new_judges=(*names,), rejected=rejected)


def _rating(draft: Draft, cells: dict[str, str], new_judges: dict[str, str]) -> Rating:
    index = find_answer(draft, cells["question"], cells["forecaster"], cells["round"].strip())
    answer, name = draft.state.judging.answers[index], checked_id(cells["judge"], "judge's name")
    judge = judge_named(draft.state, without_address(name, "judge's name"))
    if judge and judge.method:
        raise Refused(
            f"{judge.name!r} rates through `foreseal rate`, which keeps its replies; give "
            "imported ratings another judge's name"
        )
    typed = loose(cells["control"])
    control = next((control for control in CONTROLS if control == typed), None)
    if typed and not control:
        raise unknown("control", typed, CONTROLS)
    marks = Marks(*(parse_mark(cells[axis], axis) for axis in AXES))
    name = judge.name if judge else new_judges.setdefault(loose(name), name)
    return Rating(draft.recorded, index, answer.question, answer.forecaster, name, control, marks)
