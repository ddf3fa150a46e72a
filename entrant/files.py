"""Reads an entrant's file of forecasts. It needs no column for the forecaster or the time."""

from msgspec import structs

from foreseal.intake.files.forecasts import forecasts_in
from foreseal.intake.files.loading import read_tables, tables_in
from foreseal.intake.files.mapping import FORECASTS, MappingArg, mapping_for
from foreseal.intake.given import GivenForecasts
from foreseal.intake.review import Review
from foreseal.ledger.write.importing import Tables
from foreseal.schemas.state import State


def forecasts_from(
    files: Tables, state: State, now: int, mapping: MappingArg, *, percent: bool
) -> tuple[GivenForecasts, Review]:
    """The forecasts and withdrawals in files or frames, and a review that numbers them."""
    plan = mapping_for(FORECASTS.name, mapping)
    whose = {} if "forecaster" in plan.columns else {"forecaster": "me"}
    plan = structs.replace(plan, percent=percent or plan.percent, set=whose | plan.set)
    rows = read_tables(tables_in(files)[0], FORECASTS, plan, keep_cells=False)
    rows.meet(state, skip_bad=False)
    return forecasts_in(rows, state, now)
