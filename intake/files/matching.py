"""Finds which of a ledger's questions the ids and titles in a file mean."""

import difflib
import re
from bisect import bisect_left
from sys import maxunicode

import numpy as np

from foreseal.intake.names import find_question, loose, spelling_key
from foreseal.schemas.arrays import Ints, Mask
from foreseal.schemas.errors import Refused
from foreseal.schemas.frozen.events import Question
from foreseal.schemas.frozen.fields import MAX_ID
from foreseal.schemas.state import State

# A header this near to a title is more likely that question, reworded, than another.
_NEAR = 0.75
_COMPARED = 500


def question_numbers(state: State, texts: list[str]) -> Ints:
    """The question that has each text as its id, title or former title. -1 is none, or several."""
    exact = state.question_ids.numbers
    spellings: dict[str, int] = {}
    if not exact.keys() >= set(texts):
        former = (fact for fact in state.superseded if isinstance(fact, Question))
        for questions in (former, state.questions.values()):
            titles: dict[str, int] = {}
            for question in questions:
                title, number = loose(question.title or question.id), exact[question.id]
                titles[title] = number if titles.get(title, number) == number else -1
            spellings |= titles
        spellings |= {name.casefold(): number for name, number in exact.items()}
    numbers = [exact[text] if text in exact else spellings.get(loose(text), -1) for text in texts]
    return np.array(numbers, np.int32)


def seem_known(state: State, texts: list[str], numbers: Ints, *, by_title: bool) -> Mask:
    """Which texts name no question, but are most likely one that the ledger has.

    That is an id which lost its zeros, a title that several share, or `by_title`, a header that is
    nearly the title of a question which has no header.
    """
    near, unknown = np.zeros(len(texts), bool), np.flatnonzero(numbers < 0).tolist()
    if not unknown:
        return near
    titles = [loose(question.title or id) for id, question in state.questions.items()]
    keys = {*map(spelling_key, state.questions), *map(spelling_key, titles)}
    unmatched = np.delete(np.array(titles, object), numbers[numbers >= 0]).tolist()[-_COMPARED:]
    for done, at in enumerate(unknown):
        text = loose(texts[at])
        compared = unmatched if by_title and done < _COMPARED // 10 else []
        close = difflib.get_close_matches(text[:MAX_ID], compared, 1, _NEAR)
        near[at] = spelling_key(text.removesuffix(".0")) in keys or any(
            _reworded(text, t) for t in close
        )
        near[at] |= any(len(t) > 10 and text.startswith(t.rstrip("?.")) for t in compared)
    return near


def _reworded(text: str, title: str) -> bool:
    """Titles with other numbers, such as those of another week, are other questions."""
    return re.findall(r"\d+", text) == re.findall(r"\d+", title)


def no_question(state: State, typed: str, seems_known: bool, remedy: str, *, hint: bool) -> str:
    """Why a text is no question, and the way out that is safe for it."""
    cause = f"there is no question {typed[:200]!r}"
    if seems_known:
        return (
            f"{cause}, but it is nearly the id or title of one, or is the title of several; say "
            "which with --value question:TEXT=ID, or leave it out with --ignore or --unless"
        )
    try:
        if hint:
            find_question(state, typed)
    except Refused as refusal:
        cause = re.sub("; `foreseal question`.*", "", refusal.summary)
    skip = "" if "did you mean" in cause else ", or add --skip-unknown to leave out its rows"
    return f"{cause}; {remedy}{skip}"


def starred(state: State, texts: list[str]) -> list[list[str]]:
    """For each text that ends in *, the ids that start as it does. Any other text stands alone."""
    ids = sorted(state.questions)

    def matches(start: str) -> list[str]:
        return ids[bisect_left(ids, start) : bisect_left(ids, start + chr(maxunicode))]

    stars = [len(text) > 1 and text.endswith("*") and text not in state.questions for text in texts]
    return [
        (star and matches(text[:-1])) or [text] for text, star in zip(texts, stars, strict=True)
    ]
