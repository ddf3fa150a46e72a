"""Turns the names in a batch into forecasters. Ids are public for ever, so no address is one."""

import re
import secrets
from collections.abc import Callable, Iterable, Sequence
from typing import Literal

import numpy as np

from foreseal.intake.given import Traits
from foreseal.intake.names import addresses_in, checked_id, email_in, spelling_key, tidy
from foreseal.ledger.prepare.draft import Draft
from foreseal.schemas.errors import Problem, Refused
from foreseal.schemas.frozen.events import Forecaster
from foreseal.schemas.frozen.scores import CROWD, POOLED

# What to do with ids that differ only in letter case.
IdCase = Literal["refuse", "same", "distinct"]
_CELL_ERROR = re.compile(r"#(N/A|[A-Z/0]+[!?])")
_NEARLY_ADDRESS = re.compile(
    r"\w ?([@＠﹫]|[(\[]at[)\]]) ?(\d+\W+)?[^\W\d]|\w\W*(g|hot)mail\W+com?\b|\w at \w+\.\w", re.I
)


class NameMatcher:
    """Finds the forecaster behind each name. A newcomer gets a number past the ledger's last."""

    def __init__(self, draft: Draft, names: Sequence[str], id_case: IdCase = "refuse") -> None:
        self._draft = draft
        self._id_case = id_case
        self._known = draft.state.forecaster_ids.numbers
        self._new: dict[str, int] = {}
        self._by_spelling: dict[str, str] | None = None
        # By a name's position: its number, and in `ids` its id. A newcomer's may be an address.
        self.numbers = np.full(len(names), -1, np.int32)
        # A name's position → why it cannot be an id. Its number is then -1.
        self.problems: dict[int, Problem] = {}
        self._typed = names = [n if isinstance(n, str) else tidy(n) for n in names]
        self.ids = list(names)
        for at, name in enumerate(names):
            try:
                name = self.ids[at] = name if name in self._known else self._id(name)
            except Refused as refusal:
                self.problems[at] = refusal.at()
                continue
            if name not in self._known:
                self._new.setdefault(name, len(self._known) + len(self._new))
            self.numbers[at] = self._new[name] if name in self._new else self._known[name]

    def id_at(self, at: int) -> str:
        """The id of the name at a position, or its problem as a refusal."""
        if problem := self.problems.get(at):
            raise Refused(problem.cause, code=problem.code)
        return self.ids[at]

    @property
    def new_addresses(self) -> list[int]:
        """The numbers of the newcomers who were named by an e-mail address."""
        return [number for name, number in self._new.items() if email_in(name)]

    @property
    def rejoined(self) -> list[int]:
        """The numbers of those whose address was erased, and who have been defined again."""
        typed = enumerate(self._typed if self._draft.state.erased_forecasters else ())
        was_erased = self._draft.was_erased
        return [int(self.numbers[at]) for at, n in typed if any(map(was_erased, addresses_in(n)))]

    def define(self, used: Iterable[int], traits: Callable[[int], Traits]) -> tuple[str, ...]:
        """Defines the newcomers at these positions, settles `ids` and `numbers`, and names them."""
        draft, first = self._draft, dict[str, int]()
        for at in (at for at in used if self.ids[at] in self._new):
            first.setdefault(self.ids[at], at)
        new = {name: public_id(draft, name) for name in first}
        draft.add([Forecaster(draft.recorded, new[name], *traits(first[name])) for name in new])
        self.ids = [new.get(name, name) for name in self.ids]
        numbers = draft.state.forecaster_ids.numbers
        self.numbers = np.array([numbers.get(name, -1) for name in self.ids], np.int32)
        return tuple(new.values())

    def _id(self, typed: str) -> str:
        name = tidy(typed)
        if address := email_in(name):
            if is_erased(self._draft, address):
                raise Refused(
                    "this address was erased; if its owner has asked to take part again, define "
                    "them first with `foreseal forecaster`",
                    code="erased",
                )
            return self._draft.pseudonym(address) or address
        if name in self._known or name in self._new:
            return name
        if _NEARLY_ADDRESS.search(name := checked_forecaster(name)):
            raise Refused(
                f"the forecaster {name!r} looks like a mistyped e-mail address, and an id is "
                "public for ever; mend it, or define it first with `foreseal forecaster`",
                code="private",
            )
        return self.spelling(name)

    def spelling(self, name: str) -> str:
        """The id that a new name stands for, given any that differs only in letter case."""
        if self._by_spelling is None:
            self._by_spelling = {spelling_key(known): known for known in self._known}
        first = self._by_spelling.setdefault(spelling_key(name), name)
        if first != name and self._id_case == "refuse":
            how = "leading zeros" if name.casefold() != first.casefold() else "letter case"
            raise Refused(
                f"the forecasters {name!r} and {first!r} differ only in {how}; add "
                "--id-case same if they are one, or --id-case distinct if they are two",
                code="ambiguous",
            )
        return first if self._id_case == "same" else name


def is_erased(draft: Draft, typed: str) -> bool:
    """Whether a name is an address that was erased, and has not been defined again."""
    address = email_in(typed)
    return bool(
        address
        and any(map(draft.was_erased, addresses_in(address)))
        and not draft.pseudonym(address)
    )


def checked_forecaster(typed: str) -> str:
    """A forecaster's id, tidied. It refuses a reserved name or a spreadsheet's error."""
    name = checked_id(typed, "forecaster id")
    if name.casefold() in (CROWD, POOLED):
        raise Refused(f"no forecaster may be called {name!r}, which boards use for all of them")
    if _CELL_ERROR.fullmatch(name):
        raise Refused(f"the forecaster {name!r} is a spreadsheet's error; mend the cell")
    return name


def public_id(draft: Draft, name: str) -> str:
    """The name itself, or for an e-mail address its pseudonym, which is made on first sight."""
    if (address := email_in(name)) is None:
        return name
    return draft.pseudonym(address) or draft.aliases.setdefault(
        address, f"anon-{secrets.token_hex(6)}"
    )
