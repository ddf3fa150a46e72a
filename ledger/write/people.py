"""Defines forecasters, one or a roster, and corrects what is said of them."""

from datetime import date
from typing import Unpack

from msgspec import structs

from foreseal.intake.files.mapping import FORECASTERS
from foreseal.intake.files.people import roster_in
from foreseal.intake.files.rows import Rows
from foreseal.intake.given import GivenForecaster
from foreseal.ledger.prepare import people
from foreseal.ledger.prepare.draft import Draft
from foreseal.ledger.prepare.forecasters import IdCase, NameMatcher, checked_forecaster, public_id
from foreseal.ledger.write.correcting import correct
from foreseal.ledger.write.importing import Imported, ImportOptions, Tables, run_import
from foreseal.ledger.writer import LedgerArg, as_ledger
from foreseal.schemas.errors import Refused
from foreseal.schemas.frozen.changes import Change
from foreseal.schemas.frozen.events import ForecasterKind
from foreseal.schemas.results.boards import Corrected
from foreseal.schemas.results.events import Appended


def forecaster(
    ledger: LedgerArg,
    id: str,
    *,
    kind: ForecasterKind | None = None,
    family: str | None = None,
    in_crowd: bool | None = None,
    ranked: bool | None = None,
    name: str | None = None,
    cutoff: str | date | None = None,
    id_case: IdCase = "refuse",
) -> Appended:
    """Defines a forecaster, by default as a ranked person in the crowd, or names a known one.

    `name` is a display name. It is published with snapshots, and can be erased. "" clears it.
    `cutoff` is the last day or month of a model's training data.
    """
    given = GivenForecaster(kind, family or None, _no(in_crowd), _no(ranked), name, cutoff or None)
    given = people.checked(given)
    with as_ledger(ledger).writing() as draft:
        id = public_id(draft, checked_forecaster(id))
        if id not in draft.state.forecasters:
            id = NameMatcher(draft, [], id_case).spelling(id)
        people.require_same(draft, id, given)
        return people.settle(draft, {id: given})


def import_forecasters(
    ledger: LedgerArg,
    files: Tables,
    *,
    id_case: IdCase = "refuse",
    **options: Unpack[ImportOptions],
) -> Imported:
    """Takes a roster: defines its newcomers, and gives known forecasters the names that it has."""
    names: dict[str, str] = {}

    def take(draft: Draft, rows: Rows) -> Appended:
        nonlocal names
        appended, names = people.add_roster(draft, *roster_in(rows), id_case)
        return appended

    return structs.replace(run_import(FORECASTERS, take, ledger, files, **options), names=names)


def correct_forecaster(
    ledger: LedgerArg,
    forecaster: str,
    *,
    family: str | None = None,
    ranked: bool | None = None,
    cutoff: str | date | None = None,
    reason: str,
    dry_run: bool = False,
) -> Corrected:
    """Changes a forecaster's family or cutoff, which "" clears, or whether they are ranked."""
    if family is None and ranked is None and cutoff is None:
        raise Refused("Say what to change: --family, --cutoff, --ranked or --unranked.")
    given = people.checked(GivenForecaster(family=family, unranked=_no(ranked), cutoff=cutoff))

    def change(draft: Draft) -> Change | None:
        return people.amendment(draft, draft.forecaster(forecaster), given)

    return correct(ledger, change, reason, dry_run)


def _no(flag: bool | None) -> bool | None:
    return None if flag is None else not flag
