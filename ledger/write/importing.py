"""Imports files and frames: read them, map them to the standard columns, check, append."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, Literal, TypeAlias, TypedDict, Unpack

from msgspec import field, structs

from foreseal.intake.files import mapping as mappings
from foreseal.intake.files.answers import answers_in, readings_in
from foreseal.intake.files.forecasts import forecasts_in
from foreseal.intake.files.loading import Table, read_tables, tables_in
from foreseal.intake.files.matching import question_numbers
from foreseal.intake.files.questions import questions_in
from foreseal.intake.files.rejects import check_rejects_path, rejects_file
from foreseal.intake.files.resolutions import resolutions_in
from foreseal.intake.files.rows import Rows
from foreseal.intake.files.sheet import distinct, recoded
from foreseal.intake.names import AT_SIGNS, checked_reason, similar_names
from foreseal.ledger.prepare.draft import Draft
from foreseal.ledger.prepare.forecasters import IdCase, is_erased
from foreseal.ledger.prepare.forecasts import add_forecasts
from foreseal.ledger.prepare.judging import add_answers, add_ratings
from foreseal.ledger.prepare.questions import add_questions, add_resolutions
from foreseal.ledger.prepare.readings import add_readings
from foreseal.ledger.prepare.screening import Policy
from foreseal.ledger.read.boards import moves_under
from foreseal.ledger.replay import replay
from foreseal.ledger.storage import durable
from foreseal.ledger.storage.source import PathArg
from foreseal.ledger.writer import LedgerArg, as_ledger
from foreseal.schemas.errors import Problem, Refused, some
from foreseal.schemas.frozen.events import ForecasterKind
from foreseal.schemas.results.boards import Move
from foreseal.schemas.results.events import Appended
from foreseal.schemas.results.tabular import Tabular

Tables: TypeAlias = "Table | Sequence[Table]"

_FEW_NEWCOMERS = 1000


class ImportOptions(TypedDict, total=False):
    """What every import takes."""

    mapping: mappings.MappingArg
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
    # How many rows each filter left out, by the value that they had.
    filtered_by: dict[str, int]
    unused_columns: tuple[str, ...]
    # Why rows went to `rejects`.
    problems: tuple[Problem, ...]
    # The first few, as they were understood.
    understood: tuple[dict[str, str], ...]
    # Each new forecaster whose name is nearly another's, and that other. Where there are very many
    # newcomers, only a dry run looks.
    similar: tuple[tuple[str, str], ...]
    # The standard columns that were read, all of which a seal publishes.
    public_columns: tuple[str, ...]
    # What the files name and the ledger lacks, where the mapping leaves that out.
    skipped_questions: tuple[str, ...]
    # With `correct`: the resolved questions that the files say nothing of. They stay resolved.
    missing: tuple[str, ...] = ()
    # On a dry run with `correct`: the figure that the board ranks by, and who would move.
    rank_by: str | None = None
    moves: tuple[Move, ...] = ()
    # With them: id → display name, as on a board.
    names: dict[str, str] = field(default_factory=dict)
    table = "understood"

    def columns(self) -> tuple[str, ...]:
        """The columns of `understood`, where it has no rows."""
        return self.public_columns

    def to_dict(self) -> dict[str, Any]:
        """The whole result in plain types, with the rejected rows as `problems` alone."""
        return {name: value for name, value in super().to_dict().items() if name != "rejected"}


def import_questions(
    ledger: LedgerArg, files: Tables, **options: Unpack[ImportOptions]
) -> Imported:
    """Defines questions from a file, a polars or pandas frame, or a list of them."""

    def take(draft: Draft, rows: Rows) -> Appended:
        gathered = "option" in rows.frame and "ordered" not in rows.frame
        added = add_questions(draft, *questions_in(rows, draft.state, draft.recorded))
        many = [id for id in added.new_questions if len(draft.state.questions[id].options) > 2]
        if unordered := [id for id in many if gathered and not draft.state.questions[id].ordered]:
            notice = (
                f"With options in no order, which cannot be corrected: {some(unordered, 3)}. For a "
                "scale, define them with --set ordered=yes --set 'options=A|B|C'."
            )
            return structs.replace(added, notices=(*added.notices, notice))
        return added

    return run_import(mappings.QUESTIONS, take, ledger, files, **options)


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
    policy = Policy(normalise, late, id_case, same_time == "last", kind, imported=True)

    def take(draft: Draft, rows: Rows) -> Appended:
        return add_forecasts(draft, *forecasts_in(rows, draft.state, draft.now), policy)

    if percent:
        plan = mappings.mapping_for("forecasts", options.get("mapping"))
        options["mapping"] = structs.replace(plan, percent=True)
    return run_import(mappings.FORECASTS, take, ledger, files, **options)


def import_resolutions(
    ledger: LedgerArg,
    files: Tables,
    *,
    correct: bool = False,
    reason: str | None = None,
    **options: Unpack[ImportOptions],
) -> Imported:
    """Records outcomes. The result's `forecasts` says how many forecasts `known` leaves out.

    With `correct`, each outcome that has changed is recorded as a correction, for this `reason`.
    """
    if reason is not None and not correct:
        raise Refused("A reason goes with corrections. Add --correct, or leave it out.")
    why = checked_reason(reason) if correct else None
    opened, more = as_ledger(ledger), dict[str, Any]()

    def take(draft: Draft, rows: Rows) -> Appended:
        state = draft.state
        if correct:
            named = set(question_numbers(state, distinct(rows.frame["question"])[1]).tolist())
            numbers = state.question_ids.numbers
            more["missing"] = tuple(id for id in state.resolutions if numbers[id] not in named)
        offered, review, as_of = resolutions_in(rows, state, draft.recorded)
        appended = add_resolutions(draft, offered, review, reason=why, as_of=as_of)
        if correct and options.get("dry_run"):
            more.update(moves_under(replay(opened.store), draft.state, appended.notices))
            return structs.replace(appended, notices=more.pop("notices"))
        return appended

    return structs.replace(run_import(mappings.RESOLUTIONS, take, opened, files, **options), **more)


def import_answers(
    ledger: LedgerArg,
    files: Tables,
    *,
    round: str | None = None,
    late: bool = False,
    id_case: IdCase = "refuse",
    **options: Unpack[ImportOptions],
) -> Imported:
    """Records the answers that the ledger does not have yet, from files or frames."""

    def take(draft: Draft, rows: Rows) -> Appended:
        offered, review = answers_in(rows, draft.state.rules)
        return add_answers(draft, offered, review, late=late, id_case=id_case)

    return run_import(mappings.ANSWERS, take, ledger, files, **_in_round(round, "answers", options))


def import_readings(
    ledger: LedgerArg, files: Tables, *, round: str | None = None, **options: Unpack[ImportOptions]
) -> Imported:
    """Records the calls in answers as they were read elsewhere, by the rules of `reading`."""

    def take(draft: Draft, rows: Rows) -> Appended:
        return add_readings(draft, *readings_in(rows), imported=True)

    return run_import(
        mappings.READINGS, take, ledger, files, **_in_round(round, "readings", options)
    )


def import_ratings(
    ledger: LedgerArg, files: Tables, *, round: str | None = None, **options: Unpack[ImportOptions]
) -> Imported:
    """Records ratings made elsewhere. A judge first met here is registered as an outside judge."""

    def take(draft: Draft, rows: Rows) -> Appended:
        return add_ratings(draft, rows.records(), rows.review)

    return run_import(mappings.RATINGS, take, ledger, files, **_in_round(round, "ratings", options))


def _in_round(round: str | None, kind: str, options: ImportOptions) -> ImportOptions:
    """The options, with every row put in a round if one is given."""
    if round is None:
        return options
    plan = mappings.mapping_for(kind, options.get("mapping"))
    return options | {"mapping": structs.replace(plan, set=plan.set | {"round": round})}


def run_import(
    kind: mappings.ImportKind,
    take: Callable[[Draft, Rows], Appended],
    ledger: LedgerArg,
    files: Tables,
    *,
    mapping: mappings.MappingArg = None,
    dry_run: bool = False,
    rejects: PathArg | None = None,
) -> Imported:
    """Appends all of the files' rows in one commit, or none, or with `rejects` the good ones."""
    opened, plan = as_ledger(ledger), mappings.mapping_for(kind.name, mapping)
    tables, others = tables_in(files)
    rows = read_tables(tables, kind, plan, keep_cells=rejects is not None)
    if rejects is not None:
        check_rejects_path(Path(rejects), tables, plan)
    signs = ["@", *map(chr, AT_SIGNS)]
    private = "forecaster" in rows.frame and rows.frame["forecaster"].str.contains_any(signs).any()
    with opened.writing(dry_run=dry_run) as draft:
        notices = _leave_out_erased(draft, rows)
        public = [name for name in kind.columns if name in rows.frame]
        if others:
            notices.append(f"Not read, since they are not named as tables: {some(others)}.")
        rows.meet(draft.state, skip_bad=rejects is not None)
        appended = take(draft, rows)
        appended = structs.replace(appended, notices=(*notices, *appended.notices))
        if private and not dry_run:
            _keep_private(opened.path, tables)
        problems = rows.review.conclude()
        # Before the commit, so that no row is ever in neither the ledger nor the file.
        if rejects is not None and not dry_run:
            _write_rejects(Path(rejects), rejects_file(rows.review.left_out(), rows.places, plan))
        looked_over = dry_run or 0 < len(appended.new_forecasters) <= _FEW_NEWCOMERS
        return Imported(
            **structs.asdict(structs.replace(appended, rejected=problems)),
            kind=kind.name,
            dry_run=dry_run,
            read=rows.read,
            filtered=rows.filtered,
            filtered_by=rows.filtered_by,
            unused_columns=rows.unused,
            problems=tuple(dict.fromkeys(problems.values())),
            understood=tuple(rows.understood),
            similar=_similar(draft, appended.new_forecasters) if looked_over else (),
            public_columns=tuple(public),
            skipped_questions=rows.skipped,
        )


def _write_rejects(path: Path, data: bytes) -> None:
    try:
        durable.keep_out_of_git(path)
        durable.replace(path, data, mode=durable.PRIVATE)
    except OSError as error:
        cause = f"{path} cannot be written: {error.strerror}"
        raise Refused(f"Nothing was recorded: {cause}.", code="storage") from None


def _leave_out_erased(draft: Draft, rows: Rows) -> list[str]:
    """A file may go on listing someone who was erased. Nothing of their rows is kept anywhere."""
    if not (draft.state.erased_forecasters and "forecaster" in rows.frame):
        return []
    erased = recoded(rows.frame["forecaster"], partial(is_erased, draft)).to_numpy().astype(bool)
    rows.leave_out(~erased)
    return ["Left out: the rows of addresses that were erased."] * bool(erased.any())


def _keep_private(ledger: Path, tables: Sequence[Table]) -> None:
    """Lists files of addresses in .gitignore, where git is or may come to be."""
    for path in (Path(t).resolve() for t in tables if isinstance(t, str | PathLike) and t != "-"):
        if path.is_relative_to(ledger.resolve().parent) or durable.in_work_tree(path):
            with suppress(OSError):
                durable.keep_out_of_git(path)


def _similar(draft: Draft, newcomers: Sequence[str]) -> tuple[tuple[str, str], ...]:
    """A pseudonym would hide a slip in an address, so the addresses are compared."""
    address = {name: alias for alias, name in [*draft.stored.aliases(), *draft.aliases.items()]}
    new, everyone = newcomers, draft.state.forecasters
    return tuple(similar_names(*([address.get(n, n) for n in ids] for ids in (new, everyone))))
