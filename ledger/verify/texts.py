"""Check 6: each text is the one that an event holds the hash of, and events agree with them."""

from collections.abc import Iterator, Mapping
from itertools import islice

from foreseal.intake.calls import stated_numbers
from foreseal.ledger.history import History
from foreseal.ledger.replay import MAX_FAULTS
from foreseal.ledger.storage.snapshot import Snapshot
from foreseal.schemas.errors import Problem, Refused, plural, some
from foreseal.schemas.frozen import prompts
from foreseal.schemas.frozen.events import subject_of
from foreseal.schemas.frozen.judging import Answer, Rating, Reading, ReplaceReading
from foreseal.schemas.results.verification import Finding
from foreseal.schemas.state import State


def check_texts(history: History) -> Finding:
    """Checks each text that is present against its hash, and against the events that rest on it."""
    found = Finding()
    present: dict[str, str] = {}
    for place, text in history.source.texts():
        if isinstance(text, Problem):
            found.fail(text.cause, place)
        elif not text.intact:
            found.fail("the salt and text do not match their hash", place)
        elif text.hash in history.text_hashes:
            present[text.hash] = text.text
        # A ledger may have gained events, and their texts, since it was replayed.
        elif isinstance(history.source, Snapshot):
            found.fail("no event holds this text's hash", place)
        if len(found.faults) >= MAX_FAULTS:
            break
    for index, cause in islice(_faults(history, present), MAX_FAULTS):
        found.fail(cause, history.source.place(index))
    absent = history.text_hashes.keys() - present.keys()
    erased = len(absent & history.state.erased)
    found.detail = f"{len(present):,} present, {erased:,} erased, {len(absent) - erased:,} withheld"
    if withheld := len(absent) - erased:
        found.unproved.append(f"The words of {plural(withheld, 'withheld text')}.")
    readings = history.state.judging.readings.values()
    if unstated := [r.answer for r in readings if r.call.ppb and _unstated(history, r, present)]:
        found.unproved.append(
            f"The figures of {plural(len(unstated), 'reading')}, which no published quote states "
            f"(answer {some(unstated)})."
        )
    return found


def _unstated(history: History, reading: Reading, texts: Mapping[str, str]) -> bool:
    """Whether the reader's word is all that joins a call's probabilities to its answer."""
    call, text = reading.call, texts.get(history.state.judging.answers[reading.answer].text)
    if text is None or call.at is None or (quote := texts.get(call.quote or "")) is None:
        return True
    stated = {p for p, (a, b) in stated_numbers(text) if call.at <= a and b <= call.at + len(quote)}
    return stated.isdisjoint(call.ppb)


def _faults(history: History, texts: Mapping[str, str]) -> Iterator[tuple[int, str]]:
    """Where a benchmark's events and their texts disagree. What is absent is not checked."""
    state = history.state
    # Judge → the returned models of its ratings so far.
    models: dict[str, set[str | None]] = {}
    for index, event in history.folded if state.judging.answers else ():
        subject = subject_of(event)
        cause = None
        if isinstance(subject, Answer):
            cause = _answer_fault(subject, texts)
        elif isinstance(subject, Reading | ReplaceReading):
            cause = _reading_fault(state, subject, texts)
        elif isinstance(subject, Rating):
            seen = models.setdefault(subject.judge, set())
            cause = _request_fault(state, subject, texts) or _reply_fault(subject, seen, texts)
            if subject.marks:
                seen.add(subject.model)
        if cause:
            yield index, cause


def _answer_fault(answer: Answer, texts: Mapping[str, str]) -> str | None:
    text = texts.get(answer.text)
    if text is None or len(text) == answer.length:
        return None
    return f"the answer has {len(text):,} characters, and its event says {answer.length:,}"


def _reading_fault(
    state: State, reading: Reading | ReplaceReading, texts: Mapping[str, str]
) -> str | None:
    call = reading.call
    text, quote = texts.get(state.judging.answers[reading.answer].text), texts.get(call.quote or "")
    if text is None or quote is None or (quote and text.startswith(quote, call.at)):
        return None
    return f"the quoted words are not in answer {reading.answer} at character {call.at}"


def _request_fault(state: State, rating: Rating, texts: Mapping[str, str]) -> str | None:
    method = state.judging.judges[rating.judge].method
    text = texts.get(state.judging.answers[rating.answer].text)
    if method is None or text is None:
        return None
    try:
        body = prompts.rating_request(state, method, rating.answer, text, rating.control)
    except Refused as refusal:
        return refusal.summary
    if prompts.request_hash(body) == rating.request:
        return None
    return f"the request is not the one that judge {rating.judge!r} makes of this answer"


def _reply_fault(rating: Rating, models: set[str | None], texts: Mapping[str, str]) -> str | None:
    reply = texts.get(rating.reply or "")
    if reply is None or rating.failure == "status":
        return None
    completion = prompts.completion_in(reply)
    verdict = prompts.content_of(completion, prompts.RatingReply)
    if not isinstance(verdict, prompts.RatingReply):
        return f"the stored reply holds no rating ({verdict})" if rating.marks else None
    assert completion is not None
    if (completion.model, completion.fingerprint) != (rating.model, rating.fingerprint):
        return "the stored reply names another model or fingerprint"
    if rating.marks is None:
        changed = rating.failure == "model-changed" and models and rating.model not in models
        return None if changed else "the stored reply is a valid rating, but is logged as a failure"
    if verdict.marks != rating.marks:
        return f"the stored reply gives {verdict.marks}, and the event {rating.marks}"
    return None
