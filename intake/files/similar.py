"""Finds new forecasters whose names are probably another's, mistyped."""

import re
import unicodedata
from collections.abc import Iterable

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
    plain = re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", name).casefold())[:_LONGEST]
    if len(plain) < 5:
        return [plain or name]
    return [plain, *(plain[:at] + plain[at + 1 :] for at, c in enumerate(plain) if c.isalpha())]
