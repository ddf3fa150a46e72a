"""A record made ready for scoring by one method, and its scores per question and forecaster."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial
from operator import call
from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from foreseal.schemas.arrays import Floats, Growing, Ints, Mask
from foreseal.schemas.frozen.events import QuestionKind
from foreseal.schemas.frozen.scores import WireNumbersBoard, WireReasoningBoard
from foreseal.schemas.machine import CORES
from foreseal.schemas.state import Record
from foreseal.scoring.frozen.counting import Counting, count_forecasts
from foreseal.scoring.frozen.days import Calendar, days_between
from foreseal.scoring.frozen.figures import NOT_OF_QUANTILES, Measure
from foreseal.scoring.frozen.questions import Questions, Windows, windows_of
from foreseal.scoring.frozen.spells import BLOCK_CELLS, Spells, spells_of
from foreseal.scoring.frozen.timelines import Timelines

# Rounding here makes a score that is 0 on paper exactly 0, however many are then added up.
DECIMALS = 14
WINNER = "winner_accuracy"

# Works out one block of questions. None where no forecast ever stood on them.
LazyTimelines = Callable[[], Timelines | None]


class Fault(Struct, frozen=True):
    """What a scoring method is now known to get wrong."""

    # It completes "method 1, which has a known fault: ".
    words: str
    # A quick test, which is false only of a record to which the next method gives the same scores.
    may_show: Callable[[Record], bool] = lambda _: True


class ScoringMethod(Struct, frozen=True):
    """The steps in which one scoring method can differ from another."""

    number: int
    measures: Mapping[str, Measure]
    reasoning_board: Callable[[Record, Mask | None, str | None], WireReasoningBoard]
    numbers_board: Callable[["Tournament", Mask | None], WireNumbersBoard]
    # Puts what answers in words say into the winner accuracy of the chosen questions.
    with_calls: Callable[["Tournament", Mask, "Pairs"], "Pairs"]
    fault: Fault | None = None


class Pairs(Struct, frozen=True):
    """A row for each question and forecaster with a score, and for the crowd. NaN is missing."""

    question: Ints
    forecaster: Ints
    values: dict[str, Floats]
    # Where a figure was adjusted for difficulty: the group of each forecaster number.
    group: Ints | None = None


class Tournament:
    """A record with its method and its days. `calendar` must cover `questions.span()`."""

    def __init__(
        self, record: Record, questions: Questions, calendar: Calendar, method: ScoringMethod
    ) -> None:
        self.record = record
        self.method = method
        self.rules = record.state.rules
        self.questions = questions
        self.calendar = calendar
        self.names = list(record.state.forecasters)
        # The crowd's forecaster number.
        self.crowd = len(self.names)

    @cached_property
    def counting(self) -> Counting:
        """Every forecast and withdrawal, with whether it counts."""
        return count_forecasts(self.record, self.questions)

    @cached_property
    def hidden(self) -> Ints:
        """By question number: how many forecasts that count are hidden."""
        entries = self.counting.entries
        return np.bincount(
            entries.question[entries.hidden & self.counting.counts],
            minlength=len(self.questions.ids),
        )

    @cached_property
    def members(self) -> Mask:
        """Which forecaster numbers are part of the crowd."""
        forecasters = self.record.state.forecasters.values()
        return np.array([not forecaster.outside_crowd for forecaster in forecasters], bool)

    @cached_property
    def competing(self) -> Mask:
        """Which forecaster numbers may take a rank."""
        forecasters = self.record.state.forecasters.values()
        return np.array([not forecaster.unranked for forecaster in forecasters], bool)

    @cached_property
    def windows(self) -> Windows:
        """The questions' windows. They mean something for scored questions only."""
        days = days_between(self.calendar, self.rules, *self.questions.span() or (0, 0))
        return windows_of(self.questions, days, self.questions.ends(self.rules))

    def timelines(self, chosen: Mask, *, windows: Windows | None = None) -> Iterator[Timelines]:
        """The standing forecasts on the chosen questions, a block at a time."""
        for block in self._blocks(chosen, windows or self.windows, self.counting):
            if timelines := block():
                yield timelines

    def pairs(self, chosen: Mask, names: Iterable[str]) -> Pairs:
        """The scores on the chosen questions, which must all be scored ones."""
        measures = {name: self.method.measures[name] for name in names}
        pairs = self.measured(chosen, self.counting, measures)
        if self.record.state.judging.answers and WINNER in measures:
            return self.method.with_calls(self, chosen, pairs)
        return pairs

    def measured(self, chosen: Mask, counting: Counting, measures: dict[str, Measure]) -> Pairs:
        """Some measures of some entries, on the chosen questions."""
        return _measure(self._blocks(chosen, self.windows, counting), measures)

    def _blocks(self, chosen: Mask, windows: Windows, counting: Counting) -> list[LazyTimelines]:
        def stand(find: Callable[[], Spells]) -> Timelines | None:
            if not len((spells := find()).row):
                return None
            return Timelines(spells, self.questions, windows, self.rules, self.members)

        return [partial(stand, f) for f in spells_of(counting, self.questions, windows, chosen)]


def _measure(blocks: list[LazyTimelines], measures: dict[str, Measure]) -> Pairs:
    def columns_of(block: LazyTimelines) -> list[NDArray[Any]] | None:
        if not (s := block()):
            return None
        keys = s.questions[s.pair_question].astype(np.int32), s.pair_forecaster.astype(np.int32)
        lacking = NOT_OF_QUANTILES if s.kind == QuestionKind.quantiles else ()
        missing = np.full(len(s.pair_question), np.nan)
        return [
            *keys,
            *(missing if n in lacking else measures[n](s).round(DECIMALS) for n in measures),
        ]

    return pairs_of([partial(columns_of, block) for block in blocks], list(measures))


def pairs_of(
    blocks: Sequence[Callable[[], list[NDArray[Any]] | None]], measures: list[str]
) -> Pairs:
    """Works out and joins blocks, each of which gives its questions, forecasters and measures."""
    # A block seldom has more pairs than it has forecasts of two options.
    expected = len(blocks) * BLOCK_CELLS // 2 if len(blocks) > 1 else 0
    kinds = (np.int32, np.int32, *[np.float64] * len(measures))
    columns = [Growing(kind, expected) for kind in kinds]
    # Blocks share nothing and keep their order, so threads change no byte of the result.
    with ThreadPoolExecutor(CORES) as pool:
        for parts in filter(None, (pool.map if len(blocks) > 1 else map)(call, blocks)):
            for column, part in zip(columns, parts, strict=True):
                column.add(part)
    question, forecaster, *values = (column.values for column in columns)
    return Pairs(question, forecaster, dict(zip(measures, values, strict=True)))
