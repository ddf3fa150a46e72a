"""Finds what a typed name means, and says what was probably meant when it means nothing."""

import difflib
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from numbers import Integral

from foreseal.intake.quantities import ValueArg, find_level, parse_outcome
from foreseal.schemas.errors import Refused
from foreseal.schemas.frozen.events import Question
from foreseal.schemas.frozen.fields import MAX_ID
from foreseal.schemas.frozen.judging import Judge
from foreseal.schemas.state import State

VOID = "void"
PSEUDONYM = re.compile("anon-[0-9a-f]{12}")
# East Asian keyboards type the wide ones.
AT_SIGNS = str.maketrans("＠﹫", "@@")

_EMAIL = re.compile(r"[\w.%+'-]+@[\w-]+(\.[\w-]+)*\.(xn--[a-z0-9]+|[^\W\d_]{2,})(?![^\W_])")
_UNSEEN = re.compile("[\u00ad\u200b-\u200f\u2060\ufeff]")
_WORDS = {"yes": True, "true": True, "no": False, "false": False}
# 1 and 0 are not among the words, since in a cell they may be an option's number.
_TRUTH = _WORDS | {"y": True, "t": True, "1": True, "n": False, "f": False, "0": False}
_LISTED = 8
# Comparing against more names than this would make a file of typos slow to refuse.
_COMPARED = 2000


def tidy(text: str) -> str:
    """Accents composed, and white space as single spaces with none at the ends."""
    if not isinstance(text, str):
        if not isinstance(text, Integral):
            raise Refused(f"a name must be text or a whole number, and {text!r:.80} is neither")
        text = str(text)
    return " ".join(unicodedata.normalize("NFC", text).split())


def loose(text: str) -> str:
    """What two spellings share if they differ only in case, spacing or how accents are composed."""
    return tidy(text).casefold()


def spelling_key(name: str) -> str:
    """What an id shares with itself once a spreadsheet has taken the 007 in it for the number 7."""
    return re.sub(r"(?<![\d.,])0+(?=\d)", "", name.casefold())


def is_yes_no(options: Sequence[str]) -> bool:
    """Whether these are two options that say yes and no, in either order."""
    return len(options) == 2 and {_TRUTH.get(loose(name)) for name in options} == {True, False}


def starts_with_no(options: Sequence[str]) -> bool:
    """Whether a lone probability, which is for the first option, would be the chance of a no."""
    return is_yes_no(options) and not _TRUTH[loose(options[0])]


def checked_id(text: str, what: str) -> str:
    """A name, tidied. It refuses one that is empty, too long or partly invisible."""
    name = tidy(text)
    if not 0 < len(name) <= MAX_ID:
        raise Refused(f"a {what} must have 1 to {MAX_ID} characters, and this has {len(name):,}")
    # The two joiners are part of ordinary Persian and Indic spelling, and of emoji.
    if not name.replace("\u200c", "").replace("\u200d", "").isprintable():
        raise Refused(f"the {what} {name!r} holds an invisible or control character; retype it")
    return name


def checked_text(text: str | None, what: str) -> str | None:
    """Free text without its outer white space, or None where there is none."""
    try:
        (text or "").encode()
    except UnicodeEncodeError:
        raise Refused(f"the {what} is not valid Unicode; check the terminal's encoding") from None
    return (text or "").strip() or None


def email_in(name: str) -> str | None:
    """An id that holds an address, in the form that aliases are kept in.

    It is the whole id, since two people can write around one address.
    """
    name = tidy(name).translate(AT_SIGNS)
    return loose(name) if "@" in name and _EMAIL.search(name[: 2 * MAX_ID]) else None


def may_hold_address(text: str) -> bool:
    """A quick test that rules out most texts."""
    return any(sign in text for sign in ("@", "%40", *map(chr, AT_SIGNS)))


def addresses_in(text: str) -> set[str]:
    """The e-mail addresses in a text, each in the one spelling that its mailbox has."""
    if not may_hold_address(text := str(text)):
        return set()
    plain = _UNSEEN.sub("", text.translate(AT_SIGNS).replace("%40", "@"))
    words = (word for word in loose(plain).split() if "@" in word)
    # Only the neighbourhood of each @ is searched, so that a long word takes no long time.
    near = (
        w[max(at.start() - 64, 0) : at.end() + 255] for w in words for at in re.finditer("@", w)
    )
    found = (match[0].lstrip(".'") for part in near for match in _EMAIL.finditer(part))
    return {re.sub(r"\+[^@]*", "", address) for address in found}


def without_address(text: str, what: str) -> str:
    """Refuses an e-mail address in words that go in the log, where nothing can be erased."""
    if addresses_in(text):
        raise Refused(
            f"the {what} is public for ever; give one without an e-mail address", code="private"
        )
    return text


def checked_reason(reason: str | None) -> str:
    """A correction's reason, which it must have."""
    if not (why := checked_text(reason, "reason")):
        raise Refused("A correction needs a reason, which is published with it: --reason TEXT.")
    return without_address(why, "reason")


def unknown(what: str, typed: str, names: Iterable[str], remedy: str = "") -> Refused:
    """The error for a name that means nothing, with what was probably meant."""
    known, typed = list(islice(names, _COMPARED)), str(typed)
    close = [name for name in known if name.casefold() == typed.casefold()]
    close = close or difflib.get_close_matches(typed[:MAX_ID], known, 1, 0.7)
    if close:
        hint = f"did you mean {close[0]!r}?"
    elif 0 < len(known) <= _LISTED:
        hint = f"use one of {', '.join(map(repr, known))}"
    else:
        hint = ""
    if close and remedy:
        hint, remedy = f"{hint} If not: {remedy}", ""
    return Refused(
        "; ".join(filter(None, [f"there is no {what} {typed[:MAX_ID]!r}", hint, remedy])),
        code="unknown-name",
    )


def find_question(
    state: State, typed: str, remedy: str = "`foreseal question` defines a new one"
) -> Question:
    """The question that a user means. Letter case and spacing do not matter."""
    if question := state.questions.get(typed) or state.questions.get(tidy(typed)):
        return question
    same = [q for name, q in state.questions.items() if name.casefold() == loose(typed)]
    if len(same) != 1:
        raise unknown("question", typed, state.questions, remedy)
    return same[0]


def find_option(question: Question, typed: str) -> int:
    """The option's or level's position. Letter case and spacing do not matter, and true is Yes."""
    if question.quantity and question.quantity.levels:
        return find_level(question.quantity, typed)
    if typed in question.options:
        return question.options.index(typed)
    same = [at for at, option in enumerate(question.options) if loose(option) == loose(typed)]
    if not same and loose(typed) in _WORDS and is_yes_no(question.options):
        same = [
            at
            for at, name in enumerate(question.options)
            if _TRUTH[loose(name)] == _WORDS[loose(typed)]
        ]
    if len(same) != 1:
        error = unknown("option", typed, question.options)
        raise Refused(f"question {question.id!r}: {error.summary}", code=error.code)
    return same[0]


def former_spellings(state: State) -> dict[str, dict[str, str]]:
    """Question → each name that an option has lost, loosely spelt → its name now."""
    found: dict[str, dict[str, str]] = {}
    for old in state.superseded:
        if isinstance(old, Question) and old.options != (now := state.questions[old.id].options):
            taken = set(map(loose, now))
            pairs = zip(map(loose, old.options), now, strict=False)
            found.setdefault(old.id, {}).update(pair for pair in pairs if pair[0] not in taken)
    return found


def find_outcome(question: Question, typed: ValueArg) -> str | None:
    """The option or value that a user means as an outcome, or None for "void"."""
    if loose(str(typed)) == VOID:
        return None
    if question.quantity:
        return parse_outcome(question.quantity, typed)
    return question.options[find_option(question, str(typed))]


def find_forecaster(state: State, typed: str, pseudonym: Callable[[str], str | None]) -> str:
    """The id that a user means. `pseudonym` looks up an e-mail address."""
    address = email_in(typed)
    name = (address and pseudonym(address)) or tidy(typed)
    if name not in state.forecasters:
        raise unknown("forecaster", typed, state.forecasters)
    return name


def judge_named(state: State, typed: str) -> Judge | None:
    """The judge with a name, if any. Letter case and spacing do not matter."""
    judges = state.judging.judges
    return judges.get(typed) or next((judges[n] for n in judges if loose(n) == loose(typed)), None)


def find_judge(state: State, typed: str) -> Judge:
    """The judge that a user means."""
    if judge := judge_named(state, typed):
        return judge
    raise unknown("judge", typed, state.judging.judges, "`foreseal judge` registers one")


_LONGEST = 60


def similar_names(new: Iterable[str], everyone: Iterable[str]) -> list[tuple[str, str]]:
    """Pairs that differ in accents, case, punctuation or one letter. user1 is not like user2.

    Two names are one slip apart when they share what is left after dropping a letter from each,
    which a dictionary finds without comparing every pair.
    """
    newcomers = set(new)
    seen: dict[str, str] = {}
    pairs = []
    for name in sorted(everyone, key=lambda name: name in newcomers):
        forms = _forms(name)
        twin = next((seen[form] for form in forms if form in seen), None)
        if twin is not None and name in newcomers:
            pairs.append((name, twin))
        seen |= {form: name for form in forms if form not in seen}
    return pairs


def _forms(name: str) -> list[str]:
    if "@" in name:
        # The long part that many addresses share says nothing of how near they are.
        local, _, host = name.rpartition("@")
        (own, *locals_), (shared, *hosts) = _forms(local), _forms(host)
        return [*(f"{own}@{h}" for h in (shared, *hosts)), *(f"{x}@{shared}" for x in locals_)]
    plain = re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", name).casefold())[:_LONGEST]
    if len(plain) < 5:
        return [plain or name]
    return [plain, *(plain[:at] + plain[at + 1 :] for at, c in enumerate(plain) if c.isalpha())]
