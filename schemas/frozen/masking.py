"""Hides from a judge who wrote an answer. `verify` replays it."""

import re
from collections.abc import Iterable

MASK = "[name withheld]"

_INTRODUCTION = r"(?:I am|I['’]m|my name is|as|je suis|je m['’]appelle|en tant qu[e'’]) ?"
_PIECES = re.compile(r"[^\W\d_]+|\d+")
_PARTS = re.compile(r"/|\.(?=[A-Za-z])")
# Not \w, since Chinese and Japanese put no space around a name.
_LETTER = "A-Za-zÀ-ÖØ-öø-ɏ"
# Words that start many a model's name, and tell nothing of its maker.
_EVERYDAY = {"base", "chat", "default", "local", "model", "models", "new", "open", "test", "the"}
_NAME = r"[A-Z][\w-]*(?: [A-Z][\w-]*){0,2}"
_AI = r"(?:AI|IA|LLM|assistant|chatbot|language model|modèle de langage)"
_MADE = r"(?:made|built|created|developed|trained|conçue?|créée?|développée?|entraînée?)"
_OF_ITSELF = re.compile(rf"{_AI}|I was|I am|ai été")
_MAKER = re.compile(
    rf"\b((?i:(?:{_INTRODUCTION}[^.\n]{{0,60}}?\b{_AI},?|I was|I am|j['’]ai été) "
    rf"(?:{_MADE} (?:by|par)|from))) {_NAME}"
)
_SELF = re.compile(rf"\b((?i:{_INTRODUCTION})){_NAME}(?=,? (?:an?|une?) [^.\n]{{0,20}}?\b{_AI}\b)")


def masked(text: str, name: str, family: str | None) -> str:
    """Hides a contestant that names itself.

    A name such as gpt-5 is hidden everywhere. One that could be an ordinary word, and the family,
    are hidden only where the answer introduces itself, so that its evidence stays whole.
    """
    pieces = _PIECES.findall(name)
    if len(pieces) > 1 and not all(map(str.isdigit, pieces)):
        numbered = any(map(str.isdigit, pieces))
        spelling = r"[\W_]?".join(pieces) if numbered else re.escape(name)
        text = re.sub(rf"(?<!\w){spelling}(?!\w)", MASK, text, flags=re.I)
    words = "|".join(re.escape(word) for word in (name, family) if word)
    introduced = rf"\b({_INTRODUCTION})(?:{words})(?= ?[,.;:!(]| and\b| et\b|$)"
    return re.sub(introduced, rf"\1{MASK}", text, flags=re.I)


def blinded(text: str, name: str, family: str | None, models: Iterable[str], shown: str) -> str:
    """Also hides its maker, its family and the short forms of its names, as Wren for wren-2-pro.

    Those are hidden wherever they have a capital, unless the question or context `shown` has them.
    A later word of a name, as Pro, is hidden only where the answer introduces itself.
    """
    names = [part for each in (name, family or "", *models) for part in _PARTS.split(each)]
    pieces = [found for part in names if (found := _PIECES.findall(part))]
    stems = {first.lower() for first, *_ in pieces if len(first) > 2 and first.isalpha()}
    # Few answers speak of their author, and a bare word is far quicker to look for than a pattern.
    lower = text.lower()
    if any(first.lower() in lower for first, *_ in pieces):
        text = masked(text, name, family)
    if _OF_ITSELF.search(text):
        text = _SELF.sub(rf"\1{MASK}", _MAKER.sub(rf"\1 {MASK}", text))
    tails = "|".join(sorted({piece for _, *rest in pieces for piece in rest}, reverse=True))
    tail = rf"(?:[-_. ]?(?:{tails}))" if tails else "(?!)"
    ending = rf"{tail}{{0,8}}(?![{_LETTER}])"

    def telling(word: str) -> bool:
        return (
            word in lower and word not in _EVERYDAY and word not in _PIECES.findall(shown.lower())
        )

    for stem in sorted(stem for stem in stems if stem in lower):
        text = masked(text, stem, None)
        if telling(stem):
            spelt = re.compile(rf"(?<![{_LETTER}\d_])(?:chat)?({stem}){ending}", re.I)
            text = spelt.sub(lambda m: m[0] if m[0] == m[1].lower() else MASK, text)
    later = {
        word.lower() for _, *rest in pieces for word in rest if len(word) > 2 and word.isalpha()
    }
    for word in filter(telling, sorted(later)):
        text = re.sub(rf"\b((?i:{_INTRODUCTION}))(?=[A-Z])(?i:{word}{ending})", rf"\1{MASK}", text)
    return text
