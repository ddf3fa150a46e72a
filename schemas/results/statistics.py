"""What a board means: calibration, intervals, paired comparisons, and the data of their charts."""

from typing import Any, Literal

from msgspec import Struct, field, structs

from foreseal.schemas.frozen.quantities import Quantity
from foreseal.schemas.frozen.scores import Disclosure
from foreseal.schemas.results.tabular import Tabular, with_names

# Every interval is meant to hold the truth this often.
LEVEL = 0.95
# With fewer questions than this, a figure gets no interval.
FEWEST_QUESTIONS = 10
# With fewer questions than this, a calibration curve comes with a caveat.
SMALL_SAMPLE = 50

Weighting = Literal["final", "days"]
# What is binned: each option's probability, or that of the option which a forecast calls.
CalibrationBy = Literal["option", "confidence"]
# "neither" and "unclear" both mean within chance. "unclear" is said of a small sample.
Confidence = Literal["overconfident", "underconfident", "neither", "unclear"]


class Bin(Struct, frozen=True, gc=False):
    """The probabilities in [low, high); the last bin holds 1 too. An empty bin has no figures.

    `count` is of probabilities, or of their days standing. `observed` is the share that came true.
    """

    low: float
    high: float
    count: int
    mean_forecast: float | None
    observed: float | None
    observed_low: float | None
    observed_high: float | None


class Step(Struct, frozen=True, gc=False):
    """A level part of an isotonic curve: the probabilities from `low` to `high`, both included."""

    low: float
    high: float
    count: int
    observed: float


class Reliability(Struct, frozen=True, gc=False):
    """One forecaster's calibration. Brier = miscalibration − discrimination + uncertainty, 0–1."""

    forecaster: str
    questions: int
    count: int
    brier: float
    miscalibration: float
    discrimination: float
    uncertainty: float
    confidence: Confidence
    small_sample: bool
    bins: tuple[Bin, ...]
    curve: tuple[Step, ...]


class LevelShare(Struct, frozen=True, gc=False):
    """How often outcomes fell under one level's quantiles, which should be `level`.

    Where outcomes are counts, some equal their quantile, and `level` should lie between the shares.
    """

    forecaster: str
    level: float
    questions: int
    count: int
    under: float
    at_or_under: float


class Calibration(Tabular, frozen=True, omit_defaults=True):
    """Calibration by forecaster, most questions first. `pooled` takes everyone as one."""

    weighting: Weighting
    forecasters: tuple[Reliability, ...]
    crowd: Reliability | None
    pooled: Reliability | None
    disclosure: Disclosure
    # On quantile questions: by forecaster and level, and then for the crowd and the pool.
    levels: tuple[LevelShare, ...] = ()
    # Id → display name, as on a board.
    names: dict[str, str] = field(default_factory=dict)
    by: CalibrationBy = "option"

    def ids(self) -> set[str]:
        """Everyone who has a curve or a level."""
        return {row.forecaster for row in self.forecasters} | {s.forecaster for s in self.levels}

    def rows(self) -> list[dict[str, Any]]:
        """A row for each bin, beside the figures of its forecaster; and one for each level."""
        rows = []
        for whose in filter(None, [*self.forecasters, self.crowd, self.pooled]):
            figures = structs.asdict(whose)
            del figures["bins"], figures["curve"]
            rows += [
                {**figures, **dict(zip(_BIN_COLUMNS, structs.astuple(bin), strict=True))}
                for bin in whose.bins
            ]
        return with_names([*rows, *map(structs.asdict, self.levels)], self.names)

    def columns(self) -> tuple[str, ...]:
        """The columns of `rows`."""
        return (*Reliability.__struct_fields__[:-2], *_BIN_COLUMNS)


_BIN_COLUMNS = [f"bin_{name}" for name in Bin.__struct_fields__]


class Estimate(Struct, frozen=True, gc=False):
    """A figure with its interval, and a rank with its range. Too few questions give neither."""

    rank: int | None
    forecaster: str
    # The questions on which the forecaster has the figure.
    questions: int
    value: float | None
    low: float | None
    high: float | None
    best_rank: int | None
    worst_rank: int | None


class Uncertainty(Tabular, frozen=True, omit_defaults=True):
    """The board, ranked by `figure`, with an interval and a range of ranks for each forecaster."""

    figure: str
    level: float
    resamples: int
    seed: int
    fewest_questions: int
    leaderboard: tuple[Estimate, ...]
    crowd: Estimate | None
    # As on a board: the groups that an adjusted figure cannot compare.
    groups: tuple[tuple[str, ...], ...]
    disclosure: Disclosure
    # Id → display name, as on a board.
    names: dict[str, str] = field(default_factory=dict)
    table = "leaderboard"

    def rows(self) -> list[dict[str, Any]]:
        """A row for each forecaster, in rank order."""
        return with_names(list(map(structs.asdict, self.leaderboard)), self.names)


class Comparison(Tabular, frozen=True, omit_defaults=True):
    """Two forecasters on the questions where both have a figure.

    `difference` is the first's mean per question less the second's. `ahead` names the better one
    where the interval leaves 0 out.
    """

    first: str
    second: str
    figure: str
    questions: int
    first_mean: float | None
    second_mean: float | None
    difference: float | None
    low: float | None
    high: float | None
    ahead: str | None
    # On how many questions each did better.
    first_better: int
    second_better: int
    level: float
    resamples: int
    seed: int
    fewest_questions: int
    disclosure: Disclosure
    # Id → display name, as on a board.
    names: dict[str, str] = field(default_factory=dict)

    def rows(self) -> list[dict[str, Any]]:
        """The comparison as one row."""
        row = structs.asdict(self)
        del row["disclosure"], row["names"]
        if self.names:
            row |= {f"{side}_name": self.names.get(row[side]) for side in ("first", "second")}
        return [row]


class Span(Struct, frozen=True, gc=False, omit_defaults=True):
    """A forecast that stood on the days [start, stop), counted from the first of the window."""

    start: int
    stop: int
    probabilities: tuple[float, ...]
    quantiles: tuple[float, ...] = ()


class Trace(Struct, frozen=True, gc=False):
    """One forecaster's standing forecasts, in order. A withdrawal leaves a gap between two."""

    forecaster: str
    spans: tuple[Span, ...]


class Traces(Struct, frozen=True, omit_defaults=True):
    """The forecasts and the crowd over a question's window: what a chart of them is drawn from."""

    question: str
    title: str | None
    options: tuple[str, ...]
    outcome: str | None
    first_day: str
    days: int
    crowd: tuple[Span, ...]
    # Some of the `total` forecasters who had a standing forecast, or all of them.
    forecasters: tuple[Trace, ...]
    total: int
    quantity: Quantity | None = None
    # The option or bin that occurred.
    occurred: int | None = None

    def leading(self, most: int) -> list[int]:
        """The options to draw: the outcome, then the last favourites. Of two, one says all."""
        spans = self.crowd or [span for trace in self.forecasters for span in trace.spans]
        last = spans[-1].probabilities if spans else [0.0] * len(self.options)
        order = sorted(range(len(last)), key=lambda k: (k != self.occurred, -last[k]))
        return order[: most if len(order) > 2 else 1]
