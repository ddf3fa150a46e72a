"""The e-mail addresses behind pseudonyms and boards, which only a ledger file has."""

from collections import defaultdict
from pathlib import Path
from typing import Any

from msgspec import Struct

from foreseal.intake.names import loose
from foreseal.ledger.history import History
from foreseal.ledger.replay import SourceArg, load
from foreseal.ledger.storage.source import PathArg
from foreseal.ledger.storage.store import Store
from foreseal.schemas.errors import Refused
from foreseal.schemas.results.tabular import Tabular


class Alias(Struct, frozen=True):
    """A pseudonym, and the private address behind it."""

    pseudonym: str
    address: str


class Aliases(Tabular, frozen=True):
    """A table of pseudonyms and their addresses."""

    aliases: tuple[Alias, ...]
    table = "aliases"


def aliases(ledger: PathArg, name: str | None = None) -> Aliases:
    """Every pseudonym with its e-mail address, or those in which `name` occurs."""
    if Path(ledger).is_dir():
        raise Refused(f"{ledger} is a folder. No snapshot holds addresses: give the ledger file.")
    table = [row[::-1] for row in sorted(Store.open(Path(ledger)).aliases())]
    found = tuple(Alias(*row) for row in table if any(loose(name or "") in cell for cell in row))
    if name and not found:
        raise Refused(
            f"No pseudonym or address in {ledger} has {name!r} in it.", code="unknown-name"
        )
    return Aliases(found)


class PrivateBoard(Tabular, frozen=True):
    """A board with its forecasters' e-mail addresses. It is not for publishing."""

    board: Tabular
    addresses: dict[str, str]

    def rows(self) -> list[dict[str, Any]]:
        """The board's rows, each with any address."""
        return [r | {"address": self.addresses.get(r["forecaster"])} for r in self.board.rows()]

    def columns(self) -> tuple[str, ...]:
        """The columns of `rows`."""
        return (*self.board.columns(), "address")

    def to_dict(self) -> dict[str, Any]:
        """The board in plain types, with the addresses by forecaster."""
        return {**self.board.to_dict(), "addresses": self.addresses}


def with_addresses(ledger: SourceArg, board: Tabular) -> PrivateBoard:
    """Any board of a ledger, with the addresses of each account and of those merged into it."""
    history = load(ledger)
    if not isinstance(history.source, Store):
        raise Refused("No snapshot holds addresses: give the ledger file.")
    own, merged = addresses_of(history), defaultdict(list)
    for id, address in own.items():
        if id in history.state.merges:
            merged[history.state.account(id)].append(address)
    ids = (row["forecaster"] for row in board.rows())
    found = {id: ", ".join(filter(None, [own.get(id), *merged[id]])) for id in ids}
    return PrivateBoard(board, {id: address for id, address in found.items() if address})


def addresses_of(history: History) -> dict[str, str]:
    """Each pseudonym's address. A snapshot has none."""
    return {id: address for address, id in history.source.aliases()}
