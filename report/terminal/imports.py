"""What an import understood, and the pseudonyms that it gave, in the terminal."""

from typing import TYPE_CHECKING

from foreseal.report.terminal.moves import dry_moves_view
from foreseal.report.terminal.parts import View, left_out, lines, table
from foreseal.report.words.writes import CELL

if TYPE_CHECKING:
    from foreseal.ledger.read.people import Aliases
    from foreseal.ledger.write.importing import Imported


def understood_view(imported: "Imported", limit: int | None) -> View:
    """The first rows of an import as they were understood, or whom its corrections would move."""
    if imported.rank_by:
        return lines(dry_moves_view(imported, limit), "")
    heads = list(imported.understood[0])
    rows = ([cell[:CELL] for cell in row.values()] for row in imported.understood)
    grid = table(heads, rows, words=range(len(heads)))
    return lines(f"The first {imported.kind}, as they were understood:", grid, "")


def aliases_view(found: "Aliases", limit: int | None) -> View:
    """Pseudonyms beside their addresses."""
    if not found.aliases:
        return lines("No forecaster in this ledger has a pseudonym.")
    rows = ((alias.pseudonym, alias.address) for alias in found.aliases[:limit])
    grid = table(["Pseudonym", "Address"], rows, words=(0, 1))
    return lines(grid, left_out(len(found.aliases), limit))
