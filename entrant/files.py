"""Reads an entrant's file of forecasts. It needs no column for the forecaster or the time."""

from msgspec import structs

from foreseal.intake.files.forecasts import forecasts_in
from foreseal.intake.files.loading import read_tables, tables_in
from foreseal.intake.files.mapping import FORECASTS, MappingArg, mapping_for
from foreseal.intake.given import GivenForecasts
from foreseal.intake.review import Review
from foreseal.ledger.write.importing import Tables
from foreseal.schemas.errors import some
from foreseal.schemas.state import State


def forecasts_from(
    files: Tables, state: State, now: int, mapping: MappingArg, *, percent: bool
) -> tuple[GivenForecasts, Review, list[str]]:
    """The forecasts and withdrawals in files or frames, their review, and what was passed over."""
    plan = mapping_for(FORECASTS.name, mapping)
    whose = {} if "forecaster" in plan.columns else {"forecaster": "me"}
    plan = structs.replace(plan, percent=percent or plan.percent, set=whose | plan.set)
    tables, others = tables_in(files)
    rows = read_tables(tables, FORECASTS, plan, keep_cells=False)
    rows.unknown_remedy = "only an open question takes forecasts, so take it out"
    rows.meet(state, skip_bad=False)
    found, review = forecasts_in(rows, state, now)
    passed_over = {
        "Not read, since they are not named as tables": others,
        "Columns not used": rows.unused,
        "Left out, as no open question": rows.skipped,
    }
    return found, review, [f"{why}: {some(names)}." for why, names in passed_over.items() if names]
