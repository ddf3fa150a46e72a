"""Takes in answers, one or many, and finds those that the ledger has."""

from collections.abc import Mapping

import numpy as np
from msgspec import Struct, structs

from foreseal.intake.names import checked_id, checked_text, find_forecaster, find_question, loose
from foreseal.intake.review import Review
from foreseal.ledger.prepare.draft import Draft
from foreseal.ledger.prepare.forecasters import IdCase, NameMatcher, public_id
from foreseal.ledger.prepare.timing import check_lateness, tally
from foreseal.schemas.errors import Refused
from foreseal.schemas.frozen.events import Forecaster
from foreseal.schemas.frozen.fields import MAX_TEXT
from foreseal.schemas.frozen.judging import Answer, Asked
from foreseal.schemas.frozen.times import NOT_A_TIME, brief, stamp
from foreseal.schemas.results.events import Appended
from foreseal.scoring.frozen.calls import answer_entries
from foreseal.scoring.frozen.counting import effective_times


class GivenAnswer(Struct, frozen=True):
    """An answer as it was given. `made` is NOT_A_TIME where it claims no time."""

    question: str
    forecaster: str
    text: str
    made: int = NOT_A_TIME
    refused: bool = False
    language: str | None = None
    family: str | None = None
    asked: Asked | None = None


def add_answers(
    draft: Draft,
    offered: Mapping[int, GivenAnswer],
    review: Review,
    *,
    late: bool = False,
    id_case: IdCase = "refuse",
) -> Appended:
    """`offered` is by row. What the ledger has is dropped, and a new forecaster is a model."""
    state = draft.state
    matcher = NameMatcher(draft, [offer.forecaster for offer in offered.values()], id_case)
    ids, _ = matcher.enrol(())
    families = {name: known.family for name, known in state.forecasters.items()}
    fresh: dict[tuple[str, str], tuple[int, GivenAnswer]] = {}
    for at, (row, given) in enumerate(offered.items()):
        with review.row(row):
            if at in matcher.causes:
                raise Refused(matcher.causes[at])
            offer = _checked(draft, given, ids[matcher.numbers[at]])
            key = offer.question, offer.forecaster
            if _is_new(draft, offer, fresh.get(key)):
                check_family(offer.forecaster, offer.family, families.get(key[1], offer.family))
                families.setdefault(offer.forecaster, offer.family)
                fresh[key] = row, offer
    rejected = review.conclude()

    new = {name: public_id(draft, name) for _, name in fresh if name not in state.forecasters}
    draft.add([Forecaster(draft.recorded, id, "model", families[name]) for name, id in new.items()])
    first = state.size
    draft.add([_event(draft, o, new.get(o.forecaster, o.forecaster)) for _, o in fresh.values()])
    entries = answer_entries(state, list(range(first, state.size)))
    effective, rows = effective_times(state, entries), np.array([row for row, _ in fresh.values()])
    # A tally counts only entries that have a width.
    wide = structs.replace(entries, offsets=np.arange(len(entries) + 1))
    return Appended(
        first=first,
        added=len(fresh),
        duplicates=len(offered.keys() - rejected.keys()) - len(fresh),
        new_forecasters=tuple(new.values()),
        late=check_lateness(draft, rows, entries.made, effective, review, late=late),
        forecasts=tally(draft, wide, effective) if fresh else None,
        rejected=rejected,
    )


def check_family(name: str, given: str | None, known: str | None) -> None:
    if given and loose(given) != loose(known or ""):
        has = f"the family {known!r}" if known else "no family"
        raise Refused(f"{name!r} was defined with {has}, and that is permanent; leave it out")


def find_answer(draft: Draft, question: str, forecaster: str) -> int:
    """The index of a forecaster's answer to a question."""
    state = draft.state
    key = find_question(state, question).id, find_forecaster(state, forecaster, draft.store)
    if key not in state.judging.answered:
        raise Refused(f"{key[1]!r} has not answered {key[0]!r}; record the answer first")
    return state.judging.answered[key]


def _checked(draft: Draft, offer: GivenAnswer, forecaster: str) -> GivenAnswer:
    if not checked_text(offer.text, "answer") and not offer.refused:
        raise Refused("the answer is empty; if the contestant declined, mark it as refused")
    if len(offer.text) > MAX_TEXT:
        raise Refused(f"the answer has more than {MAX_TEXT:,} characters")
    if offer.made > draft.now:
        raise Refused(f"made ({brief(stamp(offer.made))}) is in the future; check the date")
    if offer.made == NOT_A_TIME and draft.state.rules.archive:
        raise Refused("an archive takes no answer without a time; give it one as `made`")
    return structs.replace(
        offer,
        question=find_question(draft.state, offer.question).id,
        forecaster=forecaster,
        language=checked_id(offer.language, "language") if offer.language else None,
        family=checked_id(offer.family, "family") if offer.family else None,
    )


def _is_new(draft: Draft, offer: GivenAnswer, earlier: tuple[int, GivenAnswer] | None) -> bool:
    judging = draft.state.judging
    index = judging.answered.get((offer.question, offer.forecaster))
    if index is not None:
        known = judging.answers[index]
        text = draft.store.text(known.text)
        # An erased text must not come back with the next import of the same file.
        same = known.length == len(offer.text) if text is None else text == offer.text
        same &= known.refused == offer.refused
    elif earlier:
        same = (earlier[1].text, earlier[1].refused) == (offer.text, offer.refused)
    else:
        return True
    if not same:
        raise Refused(
            f"{offer.forecaster!r} already has a different answer to {offer.question!r}; the first "
            "stands, so that nobody picks the best of several runs"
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
    )
