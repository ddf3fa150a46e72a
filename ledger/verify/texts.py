"""Check 6: each text is the one that an event holds the hash of, and events agree with them."""

from collections.abc import Iterator, Mapping
from itertools import islice

from msgspec import structs

from foreseal.intake.calls import stated_within
from foreseal.ledger.history import History
from foreseal.ledger.storage.decoding import MAX_FAULTS
from foreseal.ledger.storage.snapshot import Snapshot
from foreseal.schemas.errors import Problem, Refused, plural, some
from foreseal.schemas.frozen import prompts
from foreseal.schemas.frozen.events import subject_of
from foreseal.schemas.frozen.judging import (
    Answer,
    Judge,
    JudgeMethod,
    Rating,
    Reading,
    ReplaceReading,
)
from foreseal.schemas.frozen.replies import completion_in, prompt_was_cut
from foreseal.schemas.frozen.stated import stated_call
from foreseal.schemas.results.verification import Finding
from foreseal.schemas.state import Judging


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
    figures = [reading for reading in readings if reading.call.ppb or reading.call.quantiles]
    if unstated := [r.answer for r in figures if _unstated(history, r, present)]:
        found.unproved.append(
            f"The figures of {plural(len(unstated), 'reading')}, which no published quote states "
            f"(answer {some(unstated)})."
        )
    return found


def _unstated(history: History, reading: Reading, texts: Mapping[str, str]) -> bool:
    """Whether the reader's word is all that joins a call's probabilities to its answer."""
    call, text = reading.call, texts.get(history.state.judging.answers[reading.answer].text)
    if call.stated:
        return text is None
    if text is None or call.at is None or (quote := texts.get(call.quote or "")) is None:
        return True
    return stated_within(text, (call.at, call.at + len(quote))).isdisjoint(call.ppb)


def _faults(history: History, texts: Mapping[str, str]) -> Iterator[tuple[int, str]]:
    """Where a benchmark's events and their texts disagree. What is absent is not checked."""
    judging = history.state.judging
    # Judge → its method at this point, and the returned models of its ratings so far.
    methods: dict[str, JudgeMethod | None] = {}
    models: dict[str, set[str | None]] = {}
    # By answer and question, as they were before any correction.
    readings = {(e.answer, e.question): e for _, e in history.folded if isinstance(e, Reading)}
    for index, event in history.folded if judging.answers else ():
        subject = subject_of(event)
        cause = None
        if isinstance(subject, Judge):
            methods[subject.name] = subject.method
        elif isinstance(subject, Answer):
            reading = readings.get((index, subject.question))
            cause = _answer_fault(judging, subject, texts) or _unread(
                judging, index, reading, texts
            )
        elif isinstance(subject, Reading | ReplaceReading):
            cause = _reading_fault(judging, subject, texts)
        elif isinstance(subject, Rating) and (method := methods[subject.judge]):
            seen = models.setdefault(subject.judge, set())
            cause = _rating_fault(judging, method, subject, seen, texts)
            if subject.marks:
                seen.add(subject.model)
        if cause:
            yield index, cause


def _answer_fault(judging: Judging, answer: Answer, texts: Mapping[str, str]) -> str | None:
    text = texts.get(answer.text)
    if text is not None and len(text) != answer.length:
        return f"the answer has {len(text):,} characters, and its event says {answer.length:,}"
    context = texts.get(judging.context(answer) or "")
    sent = [texts.get(digest) for digest in answer.asked.text_hashes()] if answer.asked else []
    if context and sent and all(each is not None and context not in each for each in sent):
        return f"the prompt lacks the context that round {answer.round!r} gave this question"
    return None


def _unread(
    judging: Judging, index: int, reading: Reading | None, texts: Mapping[str, str]
) -> str | None:
    """Nobody may choose, once the outcome is near, which of a round's stated calls will count."""
    answer = judging.answers[index]
    if not answer.round or (
        reading and reading.call.stated and reading.recorded == answer.recorded
    ):
        return None
    if stated_call(answer, texts.get(answer.text, ""), judging.wordings[index]):
        return "the answer states a call, and that reading was not committed with it"
    return None


def _reading_fault(
    judging: Judging, reading: Reading | ReplaceReading, texts: Mapping[str, str]
) -> str | None:
    call, answer = reading.call, judging.answers[reading.answer]
    if (text := texts.get(answer.text)) is None:
        return None
    if call.stated:
        found = stated_call(answer, text, judging.wordings[reading.answer])
        same = found and found[0] == structs.replace(call, quote=None)
        if not same or reading.question != answer.question:
            return f"this is not the call that answer {reading.answer} states"
    quote = texts.get(call.quote or "")
    if quote is None or (quote and text.startswith(quote, call.at)):
        return None
    return f"the quoted words are not in answer {reading.answer} at character {call.at}"


def _rating_fault(
    judging: Judging,
    method: JudgeMethod,
    rating: Rating,
    models: set[str | None],
    texts: Mapping[str, str],
) -> str | None:
    try:
        protocol = prompts.protocol_of(method)
    except Refused as refusal:
        return refusal.summary
    body = prompts.rating_request(judging, method, rating.answer, rating.control, texts.get)
    if body and prompts.request_hash(body) != rating.request:
        return f"the request is not the one that judge {rating.judge!r} makes of this answer"
    reply = texts.get(rating.reply or "")
    if reply is None or rating.failure == "status":
        return None
    if rating.failure == "prompt-cut" and (not body or prompt_was_cut(completion_in(reply), body)):
        return None
    said = protocol.completion(reply)
    if not isinstance(verdict := protocol.verdict(said), prompts.RatingReply):
        return f"the stored reply holds no rating ({verdict})" if rating.marks else None
    if (said.model, said.fingerprint) != (rating.model, rating.fingerprint):
        return "the stored reply names another model or fingerprint"
    if rating.marks is None:
        changed = rating.failure == "model-changed" and models and rating.model not in models
        return None if changed else "the stored reply is a valid rating, but is logged as a failure"
    if verdict.marks != rating.marks:
        return f"the stored reply gives {verdict.marks}, and the event {rating.marks}"
    return None
