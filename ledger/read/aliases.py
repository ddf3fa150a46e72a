"""Looks up who is behind a pseudonym. Only the ledger file knows: no snapshot has the table."""

from pathlib import Path
from typing import Any

from msgspec import Struct, to_builtins

from foreseal.intake.names import loose
from foreseal.ledger.storage.source import PathArg
from foreseal.ledger.storage.store import Store
from foreseal.schemas.errors import Refused
from foreseal.schemas.results.tabular import Tabular


class Alias(Struct, frozen=True):
    pseudonym: str
    address: str


class Aliases(Tabular, frozen=True):
    aliases: tuple[Alias, ...]

    def rows(self) -> list[dict[str, Any]]:
        return list(to_builtins(self.aliases))


def aliases(ledger: PathArg, name: str | None = None) -> Aliases:
    """Every pseudonym with its e-mail address, or those in which `name` occurs."""
    if Path(ledger).is_dir():
        raise Refused(f"{ledger} is a folder. No snapshot holds addresses: give the ledger file.")
    table = [row[::-1] for row in sorted(Store.open(Path(ledger)).aliases())]
    found = tuple(Alias(*row) for row in table if any(loose(name or "") in cell for cell in row))
    if name and not found:
        raise Refused(f"No pseudonym or address in {ledger} has {name!r} in it.")
    return Aliases(found)
