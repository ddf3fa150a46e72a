"""What the commands that write and look things up give back."""

from itertools import zip_longest
from typing import Any

from msgspec import Struct, field, to_builtins

from foreseal.schemas.errors import Problem
from foreseal.schemas.frozen.events import Event
from foreseal.schemas.frozen.quantities import Quantity, level_name
from foreseal.schemas.frozen.scores import Tally
from foreseal.schemas.frozen.times import DAY, to_datetime
from foreseal.schemas.results.tabular import Tabular, with_names


class Revised(Struct, frozen=True):
    """A resolution that an import corrected. An outcome of None is void."""

    question: str
    before: str | None
    after: str | None
    known: str


class Appended(Struct, frozen=True):
    """What a write added, or on a dry run would add."""

    # The indexes of the new events of the kind asked for are [first, first + added).
    first: int
    added: int
    # Rows that the ledger already had.
    duplicates: int = 0
    new_forecasters: tuple[str, ...] = ()
    new_judges: tuple[str, ...] = ()
    # Rows that take effect on a later day than they claim.
    late: int = 0
    # The new forecasts by whether they count. For resolutions: all forecasts on those questions.
    forecasts: Tally | None = None
    # Row number → why it was left out, where the caller asked to go on without bad rows.
    rejected: dict[int, Problem] | None = None
    # What was left out on purpose, and other things to know.
    notices: tuple[str, ...] = ()
    # Of the new forecasts and withdrawals: how many are withdrawals, and how many have a rationale.
    withdrawals: int = 0
    rationales: int = 0
    # The ids of the new questions.
    new_questions: tuple[str, ...] = ()
    # The resolutions that were corrected. Their events follow those that were added.
    revised: tuple[Revised, ...] = ()


class Difference(Struct, frozen=True):
    """A value before and after a correction. None is no value."""

    name: str
    before: Any
    after: Any


class Changed(Struct, frozen=True):
    """Whom and what a correction bears on, and each value that it changed."""

    questions: tuple[str, ...]
    forecasters: tuple[str, ...]
    differences: tuple[Difference, ...] = ()
    # For an exclusion or a reinstatement: how many entries of each kind it covers.
    entries: dict[str, int] = field(default_factory=dict)

    def flat(self) -> dict[str, Any]:
        """In plain types, with the values `before` and `after` by name."""
        plain: dict[str, Any] = to_builtins(self)
        differences = plain.pop("differences")
        sides = ("before", "after")
        return plain | {side: {d["name"]: d[side] for d in differences} for side in sides}


class Logged(Struct, frozen=True, gc=False):
    """An event with its index, and for a correction, what it changed."""

    index: int
    event: Event
    changed: Changed | None = None

    def flat(self) -> dict[str, Any]:
        """The event in plain types, with its index and what it `changed`."""
        changed = {"changed": self.changed.flat()} if self.changed else {}
        return {"index": self.index, **to_builtins(self.event), **changed}


class StandingForecast(Struct, frozen=True, gc=False, omit_defaults=True):
    """A forecast on a day: probabilities, or quantiles. A date is in days since 1970."""

    forecaster: str
    probabilities: tuple[float, ...]
    # The forecast's index in the log.
    index: int
    in_crowd: bool
    quantiles: tuple[float, ...] = ()


class Day(Struct, frozen=True, gc=False, omit_defaults=True):
    """One day of a score. Briers run from 0 to 2; `difference` is the crowd's less one's own."""

    date: str
    forecast: tuple[float, ...] | None
    crowd: tuple[float, ...] | None
    crowd_size: int
    brier: float | None
    crowd_brier: float | None
    difference: float | None
    # Of quantiles.
    wis: float | None = None
    crowd_wis: float | None = None


class Standing(Tabular, frozen=True, omit_defaults=True):
    """The forecasts that stand on a question on one day."""

    question: str
    title: str | None
    options: tuple[str, ...]
    day: str
    forecasts: tuple[StandingForecast, ...]
    crowd: tuple[float, ...] | None
    quantity: Quantity | None = None
    # Id → display name, as on a board.
    names: dict[str, str] = field(default_factory=dict)

    def rows(self) -> list[dict[str, Any]]:
        """A row for each forecaster, with a column for each option."""
        rows = [
            {
                "forecaster": row.forecaster,
                "index": row.index,
                "in_crowd": row.in_crowd,
                **_by_option("p", self, row.probabilities or row.quantiles),
            }
            for row in self.forecasts
        ]
        return with_names(rows, self.names)

    def columns(self) -> tuple[str, ...]:
        """The columns of `rows`."""
        return ("forecaster", "index", "in_crowd", *_by_option("p", self, None))


class Explanation(Tabular, frozen=True, omit_defaults=True):
    """One forecaster's score on one question, day by day. Figures are None until it resolves."""

    question: str
    title: str | None
    options: tuple[str, ...]
    outcome: str | None
    forecaster: str
    days: tuple[Day, ...]
    mean_brier: float | None
    relative_brier: float | None
    final_half_brier: float | None
    forecasts: Tally
    quantity: Quantity | None = None
    # Id → display name, as on a board.
    names: dict[str, str] = field(default_factory=dict)
    # For one who answers in words, since no day shows a named winner or a refusal.
    winner_accuracy: float | None = None

    @property
    def occurred(self) -> int | None:
        """The option or bin that occurred."""
        if self.outcome is None or not self.options:
            return None
        return (
            self.quantity.bin_of(self.outcome)
            if self.quantity
            else self.options.index(self.outcome)
        )

    def rows(self) -> list[dict[str, Any]]:
        """A row for each day, with columns for each option."""
        return [
            {
                "date": day.date,
                **_by_option("p", self, day.forecast),
                **_by_option("crowd", self, day.crowd),
                "crowd_size": day.crowd_size,
                "brier": day.brier,
                "crowd_brier": day.crowd_brier,
                "difference": day.difference,
            }
            | (
                {}
                if self.options or not self.quantity
                else {"wis": day.wis, "crowd_wis": day.crowd_wis}
            )
            for day in self.days
        ]


class Log(Tabular, frozen=True):
    """The events that fit some filters, or the last few of them. `matching` counts them all."""

    events: tuple[Logged, ...]
    matching: int
    # By question, what each number or date asks for: a forecast's line does not say.
    quantities: dict[str, Quantity] = field(default_factory=dict)

    def rows(self) -> list[dict[str, Any]]:
        """A row for each event."""
        return [event.flat() for event in self.events]

    def columns(self) -> tuple[str, ...]:
        """The columns of `rows`."""
        return ("index", "type", "recorded")

    def to_dict(self) -> dict[str, Any]:
        """The events in plain types, with their count."""
        return {"matching": self.matching, "events": self.rows()}


def date_of(days: float) -> str:
    """The date on which a quantile of a date question falls."""
    return to_datetime(round(days * DAY)).date().isoformat()


def _by_option(
    prefix: str, of: Standing | Explanation, values: tuple[float, ...] | None
) -> dict[str, Any]:
    """Columns such as p(Yes), or for quantiles q(0.5)."""
    names, cells = list(of.options), list[Any](values or ())
    if of.quantity and of.quantity.levels:
        prefix, names = "q" if prefix == "p" else prefix, list(map(level_name, of.quantity.levels))
        cells = list(map(date_of, cells)) if of.quantity.type == "date" else cells
    return {f"{prefix}({name})": cell for name, cell in zip_longest(names, cells)}
