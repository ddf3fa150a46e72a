"""Other languages' words for times, from CLDR by way of Babel. It is loaded only when needed."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from typing import Any, TypeVar

Meaning = TypeVar("Meaning")


def word_key(word: str) -> str:
    """What spellings of an abbreviation share: "p. m." is pm."""
    return "".join(word.casefold().replace(".", "").split())


@cache
def halves_of_day() -> dict[str, str]:
    """Each word for before or after noon → "am" or "pm"."""
    return _agreed(pair for pair in _words("day_periods") if pair[0] in ("am", "pm"))


@cache
def months() -> dict[str, int]:
    """Each month's name, whole or abbreviated → its number."""
    return _agreed(pair for pair in _words("months") if len(pair[1]) > 2)


@cache
def zone_abbreviations(zone: str) -> dict[str, str]:
    """Each abbreviation of a zone's name → "standard" or "daylight"."""
    from babel.core import get_global

    family = get_global("meta_zones").get(get_global("zone_aliases").get(zone, zone))
    names = (data.get("meta_zones", {}).get(family, {}).get("short", {}) for data in _languages())
    return _agreed(pair for short in names for pair in short.items() if pair[0] != "generic")


@cache
def _languages() -> list[Mapping[str, Any]]:
    """The data of each language that is official somewhere."""
    from babel import localedata
    from babel.core import get_global

    spoken = (item for land in get_global("territory_languages").values() for item in land.items())
    official = {name.partition("_")[0] for name, use in spoken if use.get("official_status")}
    return [localedata.load(n, merge_inherited=False) for n in official if localedata.exists(n)]


def _words(table: str) -> Iterator[tuple[Any, str]]:
    for data in _languages():
        for widths in data.get(table, {}).values():
            for width, words in widths.items():
                yield from words.items() if width != "narrow" and isinstance(words, dict) else ()


def _agreed(pairs: Iterable[tuple[Meaning, str]]) -> dict[str, Meaning]:
    """Leaves out a word that means one thing in one language and another in the next."""
    meanings = defaultdict(set)
    for meaning, word in pairs:
        meanings[word_key(word)].add(meaning)
    return {word: found.pop() for word, found in meanings.items() if len(found) == 1}
