"""Turns the names in a batch into forecasters. Ids are public for ever, so no address is one."""

import re
import secrets
from collections.abc import Iterable, Sequence
from typing import Literal

import numpy as np

from foreseal.intake.names import checked_id, email_in, pseudonym_of, tidy
from foreseal.ledger.prepare.draft import Draft
from foreseal.schemas.errors import Refused
from foreseal.schemas.frozen.events import Forecaster, ForecasterKind
from foreseal.schemas.frozen.scores import CROWD, POOLED

# What to do with ids that differ only in letter case.
IdCase = Literal["refuse", "same", "distinct"]

_CELL_ERROR = re.compile(r"#(N/A|[A-Z/0]+[!?])")
_NEARLY_ADDRESS = re.compile(r"\w ?@ ?[^\W\d]")


class NameMatcher:
    """Numbers each name: as the ledger does, or from the ledger's last number on if it is new."""

    def __init__(self, draft: Draft, names: Sequence[str], id_case: IdCase = "refuse") -> None:
        self._draft = draft
        self._id_case = id_case
        self._known = draft.state.forecaster_ids.numbers
        self._first_new = len(self._known)
        self._new: dict[str, int] = {}
        self._by_spelling: dict[str, str] | None = None
        # A name's position → why it cannot be an id. Its number is then -1.
        self.causes: dict[int, str] = {}
        self.numbers = np.full(len(names), -1, np.int64)
        for position, name in enumerate(names):
            try:
                self.numbers[position] = self._known.get(name) or self._number(name)
            except Refused as refusal:
                self.causes[position] = refusal.summary

    @property
    def new_addresses(self) -> list[int]:
        return [number for name, number in self._new.items() if email_in(name)]

    def enrol(
        self, used: Iterable[int], kind: ForecasterKind = "person"
    ) -> tuple[list[str], list[str]]:
        """Records the newcomers among these numbers. Gives the id for each number, and theirs."""
        ids = [*self._known, *self._new]
        newcomers = [number for number in used if number >= self._first_new]
        for number in newcomers:
            ids[number] = public_id(self._draft, ids[number])
        added = [ids[number] for number in newcomers]
        self._draft.add([Forecaster(self._draft.recorded, name, kind) for name in added])
        return ids, added

    def _number(self, typed: str) -> int:
        name = tidy(typed)
        if address := email_in(name):
            name = pseudonym_of(self._draft.store, address) or address
        elif name not in self._known and name not in self._new:
            if _NEARLY_ADDRESS.search(name := checked_forecaster(name)):
                raise Refused(
                    f"the forecaster {name!r} looks like a mistyped e-mail address, and an id is "
                    "public for ever; mend it, or define it first with `foreseal forecaster`"
                )
            name = self.spelling(name)
        if name in self._known:
            return self._known[name]
        return self._new.setdefault(name, self._first_new + len(self._new))

    def spelling(self, name: str) -> str:
        """The id that a new name stands for, given any that differs only in letter case."""
        if self._by_spelling is None:
            self._by_spelling = {_spelling_key(known): known for known in self._known}
        first = self._by_spelling.setdefault(_spelling_key(name), name)
        if first != name and self._id_case == "refuse":
            how = "leading zeros" if name.isdecimal() else "letter case"
            raise Refused(
                f"the forecasters {name!r} and {first!r} differ only in {how}; add "
                "--id-case same if they are one, or --id-case distinct if they are two"
            )
        return first if self._id_case == "same" else name


def checked_forecaster(typed: str) -> str:
    name = checked_id(typed, "forecaster id")
    if name.casefold() in (CROWD, POOLED):
        raise Refused(f"no forecaster may be called {name!r}, which boards use for all of them")
    if _CELL_ERROR.fullmatch(name):
        raise Refused(f"the forecaster {name!r} is a spreadsheet's error; mend the cell")
    return name


def _spelling_key(name: str) -> str:
    """A spreadsheet that takes the id 007 for a number saves it as 7."""
    return name.lstrip("0") if name.isdecimal() else name.casefold()


def public_id(draft: Draft, name: str) -> str:
    """The name itself, or for an e-mail address its pseudonym, which is made on first sight."""
    address = email_in(name)
    if address is None:
        return name
    pseudonym = pseudonym_of(draft.store, address)
    if pseudonym is None:
        pseudonym = f"anon-{secrets.token_hex(6)}"
        draft.store.run("INSERT INTO aliases VALUES (?, ?)", address, pseudonym)
    return pseudonym
