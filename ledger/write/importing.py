"""Imports files and frames: read, map to the standard columns, check, append.

A kind of import is a `ImportKind` and a function that takes its `Rows` into a draft:

    NOTES = ImportKind("notes", required=("question", "text"), optional=("made",), value="text")

    def import_notes(ledger, files, **options: Unpack[ImportOptions]) -> Imported:
        def take(draft: Draft, rows: Rows) -> Appended:
            made = rows.times("made", draft)      # NOT_A_TIME where empty; also rows.flags(name)
            for row, record in rows.records():    # verbatim text; skips rejected rows
                with rows.review.row(row):        # a Refused rejects the row, with its place
                    ...
            rejected = rows.review.conclude()     # raises, unless `rejects` was given
            ...                                   # draft.add(the rest)
            return Appended(first, added, duplicates, rejected=rejected)

        return run_import(NOTES, take, ledger, files, **options)

Its command joins `import_group` with the decorator `imports`, both in cli/importing.py.
"""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Literal, TypeAlias, TypedDict, Unpack

from msgspec import structs

from foreseal.intake.files.forecasts import take_forecasts
from foreseal.intake.files.kinds import FORECASTS, QUESTIONS, RESOLUTIONS, ImportKind
from foreseal.intake.files.loading import Table, read_tables
from foreseal.intake.files.mapping import MappingArg, mapping_for
from foreseal.intake.files.questions import take_questions, take_resolutions
from foreseal.intake.files.rejects import check_destination, write_rejects
from foreseal.intake.files.rows import Rows
from foreseal.intake.names import similar_names
from foreseal.ledger.prepare.draft import Draft
from foreseal.ledger.prepare.forecasters import IdCase
from foreseal.ledger.prepare.forecasts import Policy
from foreseal.ledger.storage.source import PathArg
from foreseal.ledger.writer import LedgerArg, as_ledger
from foreseal.schemas.errors import Problem
from foreseal.schemas.frozen.events import ForecasterKind
from foreseal.schemas.results.events import Appended
from foreseal.schemas.results.tabular import Tabular

Tables: TypeAlias = "Table | Sequence[Table]"

_FEW_NEWCOMERS = 1000


class ImportOptions(TypedDict, total=False):
    """What every import takes."""

    mapping: MappingArg
    # Check and report, and write nothing: neither events nor `rejects`.
    dry_run: bool
    # Append the good rows, and write the bad ones to this CSV file.
    rejects: PathArg | None


class Imported(Appended, Tabular, frozen=True, kw_only=True):
    """What an import added, or on a dry run would add. Its table is `understood`."""

    kind: str
    dry_run: bool
    # Rows in the files, and how many of them the mapping left out.
    read: int
    filtered: int
    unused_columns: tuple[str, ...]
    # Why rows went to `rejects`.
    problems: tuple[Problem, ...]
    # The first few, as they were understood.
    understood: tuple[dict[str, str], ...]
    # Each new forecaster whose name is nearly another's, and that other. Where there are very many
    # newcomers, only a dry run looks.
    similar: tuple[tuple[str, str], ...]

    def rows(self) -> list[dict[str, Any]]:
        return list(self.understood)

    def to_dict(self) -> dict[str, Any]:
        plain = {name: value for name, value in super().to_dict().items() if name != "rejected"}
        return plain | {"problems": [problem._asdict() for problem in self.problems]}


def import_questions(
    ledger: LedgerArg, files: Tables, **options: Unpack[ImportOptions]
) -> Imported:
    """Defines questions from a file, a polars or pandas frame, or a list of them."""
    return run_import(QUESTIONS, take_questions, ledger, files, **options)


def import_forecasts(
    ledger: LedgerArg,
    files: Tables,
    *,
    percent: bool = False,
    normalise: bool = False,
    late: bool = False,
    id_case: IdCase = "refuse",
    same_time: Literal["refuse", "last"] = "refuse",
    kind: ForecasterKind = "person",
    **options: Unpack[ImportOptions],
) -> Imported:
    """Records the forecasts and withdrawals that the ledger does not have yet.

    `kind` is what new forecasters are. With `same_time="last"`, the later of two different
    forecasts with one time stands.
    """
    policy = Policy(normalise, late, id_case, same_time == "last", kind)

    def take(draft: Draft, rows: Rows) -> Appended:
        return take_forecasts(draft, rows, policy, percent=percent or bool(rows.mapping.percent))

    return run_import(FORECASTS, take, ledger, files, **options)


def import_resolutions(
    ledger: LedgerArg, files: Tables, **options: Unpack[ImportOptions]
) -> Imported:
    """Records outcomes. The result's `forecasts` says how many forecasts `known` leaves out."""
    return run_import(RESOLUTIONS, take_resolutions, ledger, files, **options)


def run_import(
    layout: ImportKind,
    take: Callable[[Draft, Rows], Appended],
    ledger: LedgerArg,
    files: Tables,
    *,
    mapping: MappingArg = None,
    dry_run: bool = False,
    rejects: PathArg | None = None,
) -> Imported:
    """Appends all of the files' rows in one commit, or none, or with `rejects` the good ones."""
    opened, plan = as_ledger(ledger), mapping_for(layout.name, mapping)
    tables = list(files) if isinstance(files, Sequence) and not isinstance(files, str) else [files]
    loaded = read_tables(tables, layout, plan, keep_originals=rejects is not None)
    if rejects is not None:
        check_destination(Path(rejects), tables, plan)
    with opened.writing(dry_run=dry_run) as draft:
        rows = loaded.rows(draft.state, skip_bad=rejects is not None)
        appended = take(draft, rows)
        problems = rows.review.conclude()
        # Before the commit, so that no row is ever in neither the ledger nor the file.
        if rejects is not None and not dry_run:
            left_out = rows.review.left_out()
            write_rejects(Path(rejects), left_out, rows.places, loaded.originals, plan)
        looked_over = dry_run or 0 < len(appended.new_forecasters) <= _FEW_NEWCOMERS
        return Imported(
            **structs.asdict(structs.replace(appended, rejected=problems)),
            kind=layout.name,
            dry_run=dry_run,
            read=loaded.read,
            filtered=loaded.filtered,
            unused_columns=loaded.unused,
            problems=tuple(problems.values()),
            understood=tuple(rows.understood),
            similar=_similar(draft, appended.new_forecasters) if looked_over else (),
        )


def _similar(draft: Draft, newcomers: Sequence[str]) -> tuple[tuple[str, str], ...]:
    """A pseudonym would hide a slip in an address, so the addresses are compared."""
    address = {pseudonym: alias for alias, pseudonym in draft.store.aliases()}
    new, everyone = (
        [address.get(n, n) for n in ids] for ids in (newcomers, draft.state.forecasters)
    )
    return tuple(similar_names(new, everyone))
