"""Lengthens a log quickly, past intake."""

from foreseal.schemas.frozen.events import Forecast


def add_forecasts(ledger, number, question="q"):
    """Appends this many even forecasts by A, in one commit."""
    with ledger.writing() as draft:
        draft.add([Forecast(draft.recorded, question, "A", draft.recorded, (1, 1))] * number)
