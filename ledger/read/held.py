"""One person's standing forecasts."""

from datetime import date
from itertools import compress
from typing import Any

import numpy as np
from msgspec import Struct

from foreseal.intake.times import parse_date
from foreseal.intake.zones import starts_of_dates
from foreseal.ledger.read.boards import questions_among, tournament_of, windows_to_date
from foreseal.ledger.read.lookups import account_number
from foreseal.ledger.replay import SourceArg, load
from foreseal.schemas.frozen.fields import CERTAIN
from foreseal.schemas.frozen.quantities import Quantity
from foreseal.schemas.results.events import StandingForecast, date_of
from foreseal.schemas.results.tabular import Tabular
from foreseal.schemas.state import QuestionStatus
from foreseal.scoring.analysis.daily import forecasts_of

_COLUMNS = ("question", "title", "status", "index", "option", "probability", "level", "value")


class HeldForecast(Struct, frozen=True, omit_defaults=True):
    """A standing forecast, with its question."""

    question: str
    title: str | None
    status: QuestionStatus
    options: tuple[str, ...]
    forecast: StandingForecast
    quantity: Quantity | None = None


class Held(Tabular, frozen=True):
    """The forecasts that stand for one forecaster, in the order of their questions."""

    forecaster: str
    name: str | None
    forecasts: tuple[HeldForecast, ...]
    # Their questions whose forecasts are hidden until the close.
    hidden: tuple[str, ...] = ()

    def rows(self) -> list[dict[str, Any]]:
        """A row for each option or level."""
        rows = []
        for held in self.forecasts:
            own, asked = held.forecast, held.quantity
            cells: list[tuple[Any, ...]] = [
                (*pair, None, None) for pair in zip(held.options, own.probabilities, strict=True)
            ]
            for level, value in zip(asked.levels if asked else (), own.quantiles, strict=True):
                dated = asked and asked.type == "date"
                cells.append((None, None, level / CERTAIN, date_of(value) if dated else value))
            about = held.question, held.title, held.status, own.index
            rows += [dict(zip(_COLUMNS, (*about, *cell), strict=True)) for cell in cells]
        return rows

    def columns(self) -> tuple[str, ...]:
        """The columns of `rows`."""
        return _COLUMNS


def standing_of(
    source: SourceArg,
    forecaster: str,
    *,
    question: str | None = None,
    day: str | date | None = None,
    as_of: str | None = None,
) -> Held:
    """A forecaster's standing forecasts on a day: by default, the last so far of each window."""
    history = load(source)
    record = history.as_of(as_of)
    state, who = record.state, account_number(history, record, forecaster)
    tournament, found = tournament_of(record), dict[int, StandingForecast]()
    counting, among = tournament.counting, questions_among(state, question)
    among &= np.isin(np.arange(len(among)), counting.entries.question[counting.account == who])
    hidden = among & (tournament.hidden > 0) & (question is None)
    among &= ~hidden
    start = None if day is None else starts_of_dates(state.rules, np.array([parse_date(day)]))
    if among.any():
        windows = windows_to_date(tournament, among, until=0 if start is None else int(start[0]))
        days = windows.days - 1 if start is None else windows.calendar.of(start) - windows.first
        for block in tournament.timelines(among, windows=windows):
            numbers = block.questions[block.question]
            stands = (block.start <= days[numbers]) & (days[numbers] < block.stop)
            spells = np.flatnonzero(stands & (block.forecaster == who))
            own = forecasts_of(tournament, block, spells)
            found |= zip(numbers[spells].tolist(), own, strict=True)
    held = (
        HeldForecast(q.id, q.title, state.status(q.id), q.options, found[number], q.quantity)
        for number, q in enumerate(state.questions.values())
        if number in found
    )
    id = tournament.names[who]
    return Held(id, history.names().get(id), tuple(held), tuple(compress(state.questions, hidden)))
