"""Prepares rounds: one that Foreseal will ask, or one whose answers are recorded by hand."""

from collections.abc import Mapping, Sequence

import msgspec

from foreseal.intake.names import checked_id, loose, unknown, without_address
from foreseal.ledger.prepare.draft import Draft
from foreseal.schemas.errors import Refused
from foreseal.schemas.frozen.judging import Contestant, Posed, Round
from foreseal.schemas.frozen.limits import MAX_LINE
from foreseal.schemas.frozen.scores import NO_ROUND
from foreseal.schemas.state import State

# What is left of a line after the longest name.
_ROOM = MAX_LINE - 2000


def round_name(state: State, typed: str) -> str:
    """The name of a round, old or new. Letter case and spacing do not matter."""
    name = without_address(checked_id(typed, "round's name"), "round's name")
    if name == NO_ROUND:
        raise Refused(f"{NO_ROUND} stands for the answers with no round; give another name")
    return next((known for known in state.judging.rounds if loose(known) == loose(name)), name)


def find_round(state: State, typed: str | None) -> str | None:
    """The round that a user means, if they name one. NO_ROUND stands for itself."""
    if typed is None or typed == NO_ROUND:
        return typed
    if (name := round_name(state, typed)) not in state.judging.rounds:
        raise unknown("round", typed, state.judging.rounds)
    return name


def answers_in_round(state: State, typed: str | None) -> set[int]:
    """The indexes of a round's answers, or with None of all."""
    name, answers = find_round(state, typed), state.judging.answers
    return {at for at, answer in answers.items() if name in (None, answer.round or NO_ROUND)}


def add_round(
    draft: Draft, name: str, contexts: Mapping[str, str], contestants: Sequence[Contestant] = ()
) -> None:
    """Drafts a round, or more of one, in as many events as its lines need."""
    posed = [Posed(id, draft.keep_text(text) if text else None) for id, text in contexts.items()]
    lines: list[list[Posed | Contestant]] = []
    room = 0
    parts: list[Posed | Contestant] = [*contestants, *posed]
    for part in parts:
        if (size := len(msgspec.json.encode(part)) + 1) > room:
            lines.append([])
            room = _ROOM
        lines[-1].append(part)
        room -= size
    draft.add(
        [
            Round(
                draft.recorded,
                name,
                tuple(part for part in line if isinstance(part, Posed)),
                tuple(part for part in line if isinstance(part, Contestant)),
            )
            for line in lines
        ]
    )


def check_context(draft: Draft, round: str, question: str, context: str) -> None:
    """Refuses a context other than the one that a round has fixed, or with an erased address."""
    if draft.brings_back(context):
        raise Refused(f"the context of {question!r} holds an erased address", code="erased")
    terms = draft.state.judging.rounds.get(round)
    if terms and question in terms.contexts:
        digest = terms.contexts[question]
        if (draft.stored.text(digest) if digest else "") not in (context, None):
            raise Refused(
                f"round {round!r} has fixed another context for {question!r}; leave the context "
                "out to go on with it, or start a new round",
                code="conflict",
            )


def check_by_hand(state: State, round: str, question: str, forecaster: str) -> None:
    """Refuses an answer by hand that a round of `ask` has no place for."""
    terms = state.judging.rounds.get(round)
    if not (terms and terms.contestants):
        return
    own = terms.contestants.get(forecaster)
    if question not in terms.contexts or not own:
        late = repr(forecaster if question in terms.contexts else question)
        raise Refused(
            f"round {round!r} was fixed without {late}, which can join a later one. A [[model]] "
            "with no endpoint keeps a place for answers that are recorded by hand",
            code="conflict",
        )
    if own.settings:
        raise Refused(
            f"{forecaster!r} answers round {round!r} through `foreseal ask`; repeat that",
            code="conflict",
        )
