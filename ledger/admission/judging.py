"""Admits judges, their ratings, readings and failed attempts."""

from itertools import pairwise

from msgspec import structs

from foreseal.ledger.admission.answers import check_settings, failed_asking
from foreseal.ledger.admission.entries import probability_fault
from foreseal.ledger.admission.fold import (
    Fold,
    known_question,
    require,
    require_forecaster,
    require_option,
)
from foreseal.schemas.frozen.events import Correction, Question
from foreseal.schemas.frozen.judging import (
    Attempt,
    Judge,
    Rating,
    Reading,
    ReplaceRating,
    ReplaceReading,
    RetireJudge,
    Usage,
)
from foreseal.schemas.state import Charge, State, Task


def _attempt(state: State, _: int, attempt: Attempt) -> None:
    known_question(state, attempt.question)
    require_forecaster(state, attempt.forecaster)
    _require_status(attempt)
    require(
        (attempt.asked is None) != (attempt.reader is None)
        and (attempt.reader is None) == (attempt.answer is None),
        "an attempt has asked, or else a reader and an answer",
    )
    if attempt.reader is not None and attempt.answer is not None:
        _require_author(state, attempt.answer, attempt.forecaster)
        require(attempt.round is None, "a reader's attempt has no round")
        _known_judge(state, attempt.reader)
        _charge_judge(state, "read", attempt.reader, attempt.answer, attempt.usage)
    else:
        failed_asking(state, attempt)
    state.judging.attempts.append(attempt)


def _charge_judge(state: State, task: Task, name: str, answer: int, usage: Usage | None) -> None:
    if usage:
        method, round = state.judging.judges[name].method, state.judging.answers[answer].round
        model = method.settings.model if method else None
        state.judging.charges.append(Charge(task, name, model, round, usage))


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
    state.judging.reread.add((change.answer, change.question))


def _keep_reading(state: State, reading: Reading) -> None:
    _require_author(state, reading.answer, reading.forecaster)
    question, call = known_question(state, reading.question), reading.call
    require(
        bool(call.ppb) + bool(call.quantiles) + bool(call.winner) + call.refusal <= 1,
        "a call has at most one of probabilities, quantiles, a winner and a refusal",
    )
    require(call.ppb or not call.rest, "only a call with probabilities has a rest")
    require(
        call.named is None or any(call.ppb[call.named : call.named + 1]),
        "the winner that is named beside probabilities must have one above 0",
    )
    require((call.quote is None) == (call.at is None), "a quote and its place go together")
    figures = call.ppb or call.quantiles
    require(call.quote or not (figures or call.winner), "a call must quote the answer")
    require(not call.stated or (figures and not call.reader), "a stated call has figures alone")
    require((call.reader is None) == (call.reply is None), "a reader and its reply go together")
    if call.reader is not None:
        _known_judge(state, call.reader)
    if call.winner is not None:
        require_option(question, call.winner)
    if call.ppb and (cause := probability_fault(call.ppb, len(question.options))):
        require(False, cause)
    if call.quantiles:
        _check_quantiles(question, call.quantiles)
    state.judging.readings[reading.answer, reading.question] = reading
    if call.reader is not None:
        state.judging.fixed.add(call.reader)
        _charge_judge(state, "read", call.reader, reading.answer, call.usage)


def _check_quantiles(question: Question, values: tuple[str, ...]) -> None:
    quantity = question.quantity
    require(quantity and len(quantity.levels) == len(values), "a call has a value for each level")
    assert quantity
    least, most = quantity.bounds
    require(
        all(a <= b for a, b in pairwise([least, *map(quantity.number, values), most])),
        "a quantile is misspelt, out of bounds, or lower than the one before it",
    )


def _register(state: State, _: int, judge: Judge) -> None:
    require(judge.name not in state.judging.fixed, f"judge {judge.name!r} has rated, and is fixed")
    if judge.method:
        check_settings(judge.method.settings)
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
    _require_status(rating)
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
    _charge_judge(state, "rate", rating.judge, rating.answer, rating.usage)
    if rating.failure:
        judging.failures.append(rating)
        return
    judging.fixed.add(rating.judge)
    if rating.control:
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
    answer = state.judging.answers.get(rating.answer)
    require(
        answer and (answer.question, answer.forecaster) == (rating.question, rating.forecaster),
        f"event {rating.answer} is not the answer of {rating.forecaster!r} to {rating.question!r}",
    )


def _require_author(state: State, index: int, forecaster: str) -> None:
    answer = state.judging.answers.get(index)
    require(
        answer and answer.forecaster == forecaster,
        f"event {index} is not an answer by {forecaster!r}",
    )


def _require_status(event: Rating | Attempt) -> None:
    require(
        (event.status is None) != (event.failure == "status"),
        'a status goes with the failure "status", and with nothing else',
    )


def _known_judge(state: State, name: str) -> Judge:
    require(name in state.judging.judges, f"there is no judge {name!r}")
    return state.judging.judges[name]


FOLDS: dict[type, Fold] = {
    Attempt: _attempt,
    Reading: _read,
    ReplaceReading: _replace_reading,
    Judge: _register,
    RetireJudge: _retire,
    Rating: _rate,
    ReplaceRating: _replace_rating,
}
