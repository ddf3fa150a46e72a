"""Admits rounds, and answers in them or in none."""

import msgspec

from foreseal.ledger.admission.fold import (
    Fold,
    Inadmissible,
    known_question,
    require,
    require_forecaster,
    require_past,
)
from foreseal.schemas.frozen.codec import UNREADABLE
from foreseal.schemas.frozen.events import Question
from foreseal.schemas.frozen.judging import Answer, Attempt, Round, Settings
from foreseal.schemas.frozen.scores import NO_ROUND
from foreseal.schemas.state import Charge, RoundTerms, State, Wording


def wording_of(question: Question) -> Wording:
    """What a model is shown of a question."""
    title = question.title or question.id
    return Wording(title, question.criteria, question.options, question.quantity)


def _round(state: State, _: int, event: Round) -> None:
    require(event.name != NO_ROUND, f"no round may be called {NO_ROUND}")
    terms = state.judging.rounds.get(event.name) or RoundTerms(event.recorded, {}, {})
    contexts = {known_question(state, p.question).id: p.context for p in event.questions}
    contestants = {contestant.forecaster: contestant for contestant in event.contestants}
    require(
        len(contexts.keys() - terms.contexts.keys()) == len(event.questions)
        and len(contestants) == len(event.contestants),
        "a round names each question and contestant once",
    )
    later = terms.recorded != event.recorded
    require(
        not (later and contexts and terms.contestants),
        f"the questions of round {event.name!r} are fixed",
    )
    for name, contestant in contestants.items():
        require_forecaster(state, name)
        require(bool(contestant.settings) == bool(contestant.prompt), "settings need a prompt")
        if contestant.settings:
            check_settings(contestant.settings)
        # Terms that gave no answer may be mended.
        require(
            not state.judging.has_answered(name, event.name)
            if name in terms.contestants
            else not later,
            f"the terms of {name!r} in round {event.name!r} are fixed",
        )
    state.judging.rounds[event.name] = RoundTerms(
        terms.recorded, terms.contexts | contexts, terms.contestants | contestants
    )


def _require_terms(state: State, event: Answer | Attempt) -> None:
    """Refuses what was not asked as its round says."""
    if event.asked:
        check_settings(event.asked.settings)
    if event.round is None:
        return
    require(event.round in state.judging.rounds, f"there is no round {event.round!r}")
    terms, name = state.judging.rounds[event.round], event.forecaster
    require(event.question in terms.contexts, f"{event.question!r} is not in round {event.round!r}")
    own = terms.contestants.get(name)
    require(own or not terms.contestants, f"{name!r} is not in round {event.round!r}")
    require(
        (event.asked and event.asked.settings) == (own and own.settings),
        f"{name!r} was not asked with the settings of round {event.round!r}",
    )


def _answer(state: State, index: int, answer: Answer) -> None:
    question = known_question(state, answer.question)
    require_forecaster(state, answer.forecaster)
    require_past("made", answer.made, answer.recorded)
    require(answer.length or answer.refused, "only a refusal may be empty")
    _require_terms(state, answer)
    key = answer.question, answer.forecaster, answer.round
    require(
        key not in state.judging.answered,
        f"{answer.forecaster!r} has already answered question {answer.question!r}",
    )
    state.judging.answers[index] = answer
    state.judging.families[index] = state.forecasters[answer.forecaster].family
    state.judging.answered[key] = index
    state.judging.wordings[index] = wording_of(question)
    _charge_contestant(state, answer)


def failed_asking(state: State, attempt: Attempt) -> None:
    """Checks and charges an attempt to get an answer."""
    _require_terms(state, attempt)
    _charge_contestant(state, attempt)


def _charge_contestant(state: State, event: Answer | Attempt) -> None:
    if event.usage:
        model = event.asked.settings.model if event.asked else None
        state.judging.charges.append(
            Charge("ask", event.forecaster, model, event.round, event.usage)
        )


def check_settings(settings: Settings) -> None:
    """Refuses settings whose `extra` is not a JSON object."""
    if settings.extra is not None:
        try:
            msgspec.json.decode(settings.extra, type=dict[str, msgspec.Raw])
        except UNREADABLE:
            raise Inadmissible("extra is not a JSON object") from None


FOLDS: dict[type, Fold] = {Round: _round, Answer: _answer}
