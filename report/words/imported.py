"""Says what an import did, or would do."""

from typing import TYPE_CHECKING

from foreseal.report.words import wording
from foreseal.report.words.writes import appended_words
from foreseal.schemas.errors import count

if TYPE_CHECKING:
    from foreseal.ledger.read.aliases import Aliases
    from foreseal.ledger.write.importing import Imported
    from foreseal.report.terminal.parts import View

_PROBLEMS = 10
_CELL = 120


def imported_words(imported: "Imported", rejects: object) -> list[str]:
    i = imported
    filtered = f", and left out {i.filtered:,}, filtered or not filled in" if i.filtered else ""
    said = [f"Read {count(i.read, 'row')}{filtered}."]
    if i.unused_columns:
        said.append(f"Columns not used: {wording.some(tuple(n[:40] for n in i.unused_columns))}.")
    said += appended_words(i, i.kind.removesuffix("s"), dry_run=i.dry_run)
    if i.similar:
        pairs = tuple(f"{new!r} and {other!r}" for new, other in i.similar)
        said.append(f"Nearly the same name: {wording.some(pairs, 50)}.")
    if i.problems:
        fate = "would go to" if i.dry_run else "went to"
        said.append(f"{count(len(i.problems), 'problem')}, whose rows {fate} {rejects}:")
        said += [f"  {problem}" for problem in i.problems[:_PROBLEMS]]
        if len(i.problems) > _PROBLEMS:
            said.append(f"  and {len(i.problems) - _PROBLEMS:,} more")
    return said


def understood_view(imported: "Imported", limit: int | None) -> "View":
    from foreseal.report.terminal.parts import lines, table

    heads = list(imported.understood[0])
    rows = ([cell[:_CELL] for cell in row.values()] for row in imported.understood)
    grid = table(heads, rows, words=range(len(heads)))
    return lines(f"The first {imported.kind}, as they were understood:", grid, "")


def aliases_view(found: "Aliases", limit: int | None) -> "View":
    from foreseal.report.terminal.parts import left_out, lines, table

    if not found.aliases:
        return lines("No forecaster in this ledger has a pseudonym.")
    rows = ((alias.pseudonym, alias.address) for alias in found.aliases[:limit])
    grid = table(["Pseudonym", "Address"], rows, words=(0, 1))
    return lines(grid, left_out(len(found.aliases), limit))
