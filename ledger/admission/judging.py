"""Admits answers and what judges and readers make of them."""

import msgspec
from msgspec import structs

from foreseal.ledger.admission.entries import probability_faults
from foreseal.ledger.admission.fold import (
    Fold,
    Inadmissible,
    known_question,
    require,
    require_forecaster,
    require_option,
    require_past,
)
from foreseal.schemas.frozen.codec import UNREADABLE
from foreseal.schemas.frozen.events import Correction, Question
from foreseal.schemas.frozen.judging import (
    Answer,
    Judge,
    Rating,
    Reading,
    ReplaceRating,
    ReplaceReading,
    RetireJudge,
    Settings,
)
from foreseal.schemas.state import State, Wording


def wording_of(question: Question) -> Wording:
    """What a model is shown of a question."""
    return Wording(question.title or question.id, question.criteria, question.options)


def _answer(state: State, index: int, answer: Answer) -> None:
    question = known_question(state, answer.question)
    require_forecaster(state, answer.forecaster)
    require_past("made", answer.made, answer.recorded)
    require(answer.length or answer.refused, "only a refusal may be empty")
    if answer.asked:
        _check_settings(answer.asked.settings)
    key = answer.question, answer.forecaster
    require(
        key not in state.judging.answered,
        f"{answer.forecaster!r} has already answered question {answer.question!r}",
    )
    state.judging.answers[index] = answer
    state.judging.families[index] = state.forecasters[answer.forecaster].family
    state.judging.answered[key] = index
    state.judging.wordings[index] = wording_of(question)


def _read(state: State, _: int, reading: Reading) -> None:
    require(
        (reading.answer, reading.question) not in state.judging.readings,
        f"answer {reading.answer} has already been read for question {reading.question!r}",
    )
    _keep_reading(state, reading)


def _replace_reading(state: State, _: int, correction: Correction) -> None:
    change = correction.change
    assert isinstance(change, ReplaceReading)
    require(
        (change.answer, change.question) in state.judging.readings,
        f"answer {change.answer} has not been read for question {change.question!r}",
    )
    _keep_reading(state, Reading(correction.recorded, *structs.astuple(change)))


def _keep_reading(state: State, reading: Reading) -> None:
    answer = state.judging.answers.get(reading.answer)
    require(
        answer and answer.forecaster == reading.forecaster,
        f"event {reading.answer} is not an answer by {reading.forecaster!r}",
    )
    question, call = known_question(state, reading.question), reading.call
    require(
        bool(call.ppb) + bool(call.winner) + call.refusal <= 1,
        "a call has at most one of probabilities, a winner and a refusal",
    )
    require(call.ppb or not call.rest, "only a call with probabilities has a rest")
    require((call.quote is None) == (call.at is None), "a quote and its place go together")
    require(call.quote or not (call.ppb or call.winner), "a call must quote the answer")
    require((call.reader is None) == (call.reply is None), "a reader and its reply go together")
    if call.reader is not None:
        _known_judge(state, call.reader)
    if call.winner is not None:
        require_option(question, call.winner)
    if call.ppb:
        for _, cause in probability_faults([call.ppb], len(question.options)):
            require(False, cause)
    state.judging.readings[reading.answer, reading.question] = reading


def _register(state: State, _: int, judge: Judge) -> None:
    require(judge.name not in state.judging.judges, f"judge {judge.name!r} is already registered")
    if judge.method:
        _check_settings(judge.method.settings)
    state.judging.judges[judge.name] = judge


def _retire(state: State, _: int, correction: Correction) -> None:
    change, retired = correction.change, state.judging.retired
    assert isinstance(change, RetireJudge)
    _known_judge(state, change.judge)
    (retired.add if change.retired else retired.discard)(change.judge)


def _rate(state: State, _: int, rating: Rating) -> None:
    judging, judge = state.judging, _known_judge(state, rating.judge)
    _require_answer(state, rating)
    require((rating.marks is None) != (rating.failure is None), "a rating has marks or a failure")
    require(
        (rating.status is None) != (rating.failure == "status"),
        'a status goes with the failure "status", and with nothing else',
    )
    if judge.method:
        require(rating.request, f"a rating by {judge.name!r} must hold the hash of its request")
        require(
            rating.reply or rating.failure in ("timeout", "network"),
            f"a rating by {judge.name!r} must hold the hash of its reply",
        )
    else:
        called = rating.failure or rating.request or rating.reply
        require(not called, "an outside judge's rating has no failure, request or reply")
    require(
        not judging.rating_of(rating.answer, rating.judge, rating.control),
        f"{judge.name!r} has already rated this, and the first rating stands",
    )
    if rating.failure:
        judging.failures.append(rating)
    elif rating.control:
        judging.controls[rating.judge, rating.control] = rating
    else:
        judging.ratings[rating.answer, rating.judge] = rating


def _replace_rating(state: State, _: int, correction: Correction) -> None:
    change, judging = correction.change, state.judging
    assert isinstance(change, ReplaceRating)
    _require_answer(state, change)
    key = change.answer, change.judge
    require(key in judging.ratings, f"{change.judge!r} has not rated answer {change.answer}")
    judging.ratings[key] = structs.replace(
        judging.ratings[key], recorded=correction.recorded, marks=change.marks
    )
    judging.corrected.add(key)


def _require_answer(state: State, rating: Rating | ReplaceRating) -> None:
    require(
        state.judging.answered.get((rating.question, rating.forecaster)) == rating.answer,
        f"event {rating.answer} is not the answer of {rating.forecaster!r} to {rating.question!r}",
    )


def _known_judge(state: State, name: str) -> Judge:
    require(name in state.judging.judges, f"there is no judge {name!r}")
    return state.judging.judges[name]


def _check_settings(settings: Settings) -> None:
    if settings.extra is not None:
        try:
            msgspec.json.decode(settings.extra, type=dict[str, msgspec.Raw])
        except UNREADABLE:
            raise Inadmissible("extra is not a JSON object") from None


FOLDS: dict[type, Fold] = {
    Answer: _answer,
    Reading: _read,
    ReplaceReading: _replace_reading,
    Judge: _register,
    RetireJudge: _retire,
    Rating: _rate,
    ReplaceRating: _replace_rating,
}
