"""All that a site's pages show, worked out once from one snapshot."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from msgspec import structs

from foreseal.ledger.history import History
from foreseal.ledger.read.accuracy import board_of
from foreseal.ledger.read.boards import method_notices, scores_at, tournament_of
from foreseal.ledger.read.reasoning import transcripts
from foreseal.report.site import remarks
from foreseal.report.site.hidden import Count, Hidden
from foreseal.report.site.numbers import Numbers
from foreseal.report.site.results import Results
from foreseal.report.site.rounds import Rounds
from foreseal.report.site.words import value_words
from foreseal.report.words import wording
from foreseal.schemas.frozen.events import Forecaster, Question, QuestionKind, Resolution
from foreseal.schemas.frozen.scores import QuestionRow
from foreseal.schemas.frozen.times import stamp
from foreseal.schemas.results.boards import Board, Row
from foreseal.schemas.results.judging import Transcript
from foreseal.schemas.results.statistics import Estimate, Reliability, Span, Traces
from foreseal.scoring.analysis.cutoffs import known_by_cutoff, suspect_questions
from foreseal.scoring.analysis.estimates import estimated_board
from foreseal.scoring.analysis.reliability import reliabilities
from foreseal.scoring.frozen.board import TIE_DECIMALS
from foreseal.scoring.frozen.figures import FIGURES

_BINS = 10


class RowView(NamedTuple):
    """A row of the accuracy board, with its interval. The crowd has a number too."""

    number: int
    row: Row
    estimate: Estimate


class QuestionView(NamedTuple):
    """A question as it stood at the seal. `options` are those worth showing, the outcome first."""

    number: int
    question: Question
    title: str
    status: str
    resolution: Resolution | None
    scored: QuestionRow | None
    traces: Traces | None
    options: list[int]
    answers: list[Transcript]
    # Whether it opens only after the seal.
    upcoming: bool
    hidden: Count | None

    @property
    def forecasters(self) -> int:
        """How many have a forecast on it, shown or hidden."""
        return self.hidden.forecasters if self.hidden else self.traces.total if self.traces else 0

    @property
    def contestants(self) -> int:
        """How many have answered it in words."""
        return len({answer.forecaster for answer in self.answers})

    @property
    def stage(self) -> str:
        """Its status, as a reader is told it."""
        return "not yet open" if self.upcoming and self.status == "open" else self.status

    @property
    def tied(self) -> bool:
        """Whether it has no outcome, and the crowd has no one favourite."""
        shares = [round(share, TIE_DECIMALS) for share in self.crowd or ()]
        return self.status != "resolved" and shares.count(max(shares, default=0)) > 1

    @property
    def lead(self) -> str | None:
        """The outcome, or without one the crowd's favourite."""
        return self.question.options[self.options[0]] if self.options else None

    @property
    def labels(self) -> list[str]:
        """The names of `options`."""
        return [self.question.options[at] for at in self.options]

    @property
    def of_quantiles(self) -> bool:
        """Whether it is asked as quantiles."""
        return self.question.kind == QuestionKind.quantiles

    @property
    def outcome(self) -> str | None:
        """What occurred: an option, or a value with its unit."""
        outcome = self.resolution.outcome if self.resolution else None
        return outcome and value_words(outcome, self.question.quantity)

    @property
    def crowd(self) -> tuple[float, ...] | None:
        """The crowd's probabilities on the last day."""
        return self._last_of_crowd.probabilities if self._last_of_crowd else None

    @property
    def crowd_quantiles(self) -> tuple[float, ...] | None:
        """The crowd's quantiles on the last day."""
        return self._last_of_crowd.quantiles if self._last_of_crowd else None

    @property
    def _last_of_crowd(self) -> Span | None:
        spans = self.traces.crowd if self.traces else ()
        stood = self.traces and spans and spans[-1].stop == self.traces.days
        return spans[-1] if stood else None


class AccountView(NamedTuple):
    """An account that is scored under its own name. `entered` is when the log first had it."""

    number: int
    forecaster: Forecaster
    on_board: RowView | None
    entered: str
    merged: list[str]
    answers: list[Transcript]


class SiteData:
    """All that the pages show of a snapshot."""

    def __init__(self, history: History) -> None:
        _, self.seal = next(reversed(history.state.seals.values()))
        self.scores = scores_at(history, self.seal.name)
        record = history.as_of(self.seal.name)
        self.state = record.state
        self.notices = method_notices(record, sealed=True, days=self.scores.calendar)
        self.tournament = tournament_of(record, self.scores.calendar)
        asked, reasoning = self.tournament.questions.asked, self.scores.reasoning
        self.board = structs.replace(
            Board.of(self.scores.accuracy),
            notices=board_of(record).notices if reasoning else (),
            known_by_cutoff=suspect_questions(self.tournament, self.tournament.questions.scored),
        )
        self.estimates = estimated_board(self.tournament, asked, self.board.rank_by, None, 0)
        self.results = Results(self.tournament)
        self.hidden = Hidden(self.tournament)
        numbers, questions = self.scores.numbers, self.tournament.questions
        self.numbers = Numbers(numbers, self.tournament) if numbers else None
        self.has_standings = bool(self.board.leaderboard or (self.numbers and self.numbers.scored))
        # Whether no question could ever count on the accuracy board.
        self.only_numbers = bool(numbers and (questions.quantiles & ~questions.scales.ranged).all())
        self.answers = transcripts(history, as_of=self.seal.name).answers if reasoning else ()
        self.rounds = reasoning and Rounds(history, self.seal.name, reasoning, self.answers)
        self.reasoning = self.rounds.latest if self.rounds else None
        # A resolved question that nobody forecast adds nothing to what the board rests on.
        self.sample = sum(row.forecasters > 0 for row in self.scores.questions)
        texts = history.texts()
        self.rationales = remarks.rationales(history, self.tournament, texts)
        self.winners = remarks.named_winners(self.state, remarks.counted_readings(self.tournament))
        self.tallies = remarks.tallies(self.tournament)
        people = self.state.forecasters
        self.display_names = {id: texts[f.name].text for id, f in people.items() if f.name in texts}
        # Id → the display name where one is published, and else the id.
        self.names = {id: self.display_names.get(id, id) for id in people}

    @cached_property
    def label(self) -> wording.Label:
        """What a sentence or a chart calls an id."""
        return partial(wording.label_of, self.display_names, self.namesakes)

    @cached_property
    def namesakes(self) -> set[str]:
        """The accounts whose name alone does not tell them apart, and merged ones with a name."""
        merged = self.state.merges.keys()
        alike = wording.namesakes(self.names, self.names.keys() - merged)
        return alike | (merged & self.display_names.keys())

    def called_option(self, race: QuestionView) -> str | None:
        """The option by which a question's calls are shown: the outcome, or else a favourite."""
        if race.of_quantiles or not self.rounds:
            return None
        outcome = race.resolution and race.resolution.outcome
        return (
            race.lead
            or (outcome if outcome in race.question.options else None)
            or self.rounds.most_called(race.question.id)
        )

    @cached_property
    def flagged(self) -> dict[str, list[str]]:
        """Question → those who called or answered it, and whose cutoff is after its outcome."""
        found_by = [self.board.known_by_cutoff]
        found_by += [self.numbers.board.known_by_cutoff] if self.numbers else []
        pairs = {(q, id) for flags in found_by for id, ids in flags.items() for q in ids}
        pairs |= {
            (question, answer.forecaster)
            for answer in self.answers
            if answer.known_by_cutoff
            for question in (answer.question, *(call.question for call in answer.calls))
            if known_by_cutoff(
                self.state, self.state.judging.answers[answer.answer].forecaster, question
            )
        }
        found = defaultdict(list)
        for question, id in sorted(pairs):
            found[question].append(id)
        return dict(found)

    @cached_property
    def categories(self) -> list[str]:
        """The categories that any question has, in the order of the log."""
        return list(dict.fromkeys(q.category for q in self.state.questions.values() if q.category))

    @cached_property
    def weighted(self) -> bool:
        """Whether any question counts for more or less than 1."""
        return bool((self.tournament.questions.weight != 1).any())

    @cached_property
    def board_rows(self) -> list[RowView]:
        """The board, with the crowd where its figure would put it."""
        numbers = self.state.forecaster_ids.numbers
        estimates = {row.forecaster: row for row in self.estimates.leaderboard}
        # One who only named winners is on the board, but has nothing to estimate.
        nothing = Estimate(None, "", 0, None, None, None, None, None)
        rows = [
            RowView(numbers[row.forecaster], row, estimates.get(row.forecaster, nothing))
            for row in self.board.leaderboard
        ]
        if self.board.crowd and self.estimates.crowd:
            crowd = RowView(self.tournament.crowd, self.board.crowd, self.estimates.crowd)
            rows.insert(self.ahead_of_crowd, crowd)
        return rows

    @cached_property
    def ranked(self) -> list[Estimate]:
        """The estimates of those who have a rank."""
        return [row for row in self.estimates.leaderboard if row.rank]

    @cached_property
    def ahead_of_crowd(self) -> int:
        """How many ranked forecasters have a better figure than the crowd."""
        mark = self.estimates.crowd and self.estimates.crowd.value
        if not isinstance(mark, float):
            return len(self.ranked)
        sign = 1 if FIGURES[self.board.rank_by].better == "higher" else -1
        return sum(round(sign * ((row.value or 0) - mark), TIE_DECIMALS) > 0 for row in self.ranked)

    @cached_property
    def clear_of_crowd(self) -> int:
        """How many ranked forecasters have an interval that is all better than the crowd's."""
        crowd, rows = self.estimates.crowd, [row for row in self.ranked if row.low is not None]
        if crowd is None or crowd.low is None or crowd.high is None:
            return 0
        if FIGURES[self.board.rank_by].better == "higher":
            return sum((row.low or 0) > crowd.high for row in rows)
        return sum((row.high or 0) < crowd.low for row in rows)

    @cached_property
    def races(self) -> list[QuestionView]:
        """Every question, in the order of the log."""
        scored = {row.question: row for row in self.scores.questions}
        best_first = sorted(self.answers, key=lambda answer: -(answer.score or 0))
        answers = _by("question", self.rounds.latest_first(best_first) if self.rounds else ())
        return [
            QuestionView(
                number,
                question,
                question.title or id,
                self.state.status(id, self.seal.recorded),
                self.state.resolutions.get(id),
                scored.get(id),
                self.results.traces.get(number),
                self.results.options.get(number, []),
                answers[id],
                question.opens > self.seal.recorded,
                self.hidden.on_question.get(number),
            )
            for number, (id, question) in enumerate(self.state.questions.items())
        ]

    @property
    def hardest_first(self) -> list[QuestionView]:
        """The questions by the crowd's mean Brier; then others with forecasts, then the rest."""

        def ease(race: QuestionView) -> tuple[bool, float]:
            return not race.traces, -((race.scored and race.scored.crowd_mean_brier) or 0.0)

        return sorted(self.races, key=ease)

    @cached_property
    def accounts(self) -> list[AccountView]:
        """Every account: in the order of the boards, then those without a score."""
        state, numbers = self.state, self.state.forecaster_ids.numbers
        merged = defaultdict(list)
        for id in state.merges:
            merged[state.account(id)].append(id)
        rows = {p.row.forecaster: p for p in self.board_rows if p.number < self.tournament.crowd}
        answers, entered = _by("forecaster", self.answers), self._entered()
        return [
            AccountView(
                numbers[id],
                state.forecasters[id],
                rows.get(id),
                entered.get(id, state.forecasters[id].recorded),
                merged[id],
                answers[id],
            )
            for id in {**rows, **(self.numbers.places if self.numbers else {}), **state.forecasters}
            if id not in state.merges
        ]

    @cached_property
    def calibration(self) -> dict[int, Reliability]:
        """The calibration of final forecasts, by forecaster number."""
        asked, everyone = self.tournament.questions.asked, np.ones(self.tournament.crowd, bool)
        return reliabilities(self.tournament, asked, everyone, "final", _BINS)

    @cached_property
    def confidence(self) -> dict[int, Reliability]:
        """The calibration of final calls by stated confidence, for models and all who answered."""
        wanted = np.zeros(self.tournament.crowd, bool)
        for account in self.accounts:
            wanted[account.number] = bool(account.answers) or account.forecaster.kind == "model"
        if not wanted.any():
            return {}
        asked = self.tournament.questions.asked
        return reliabilities(self.tournament, asked, wanted, "final", _BINS, "confidence")

    def _entered(self) -> dict[str, str]:
        """Account → when its first forecast or answer was recorded."""
        entries, names = self.tournament.record.entries, self.tournament.names
        numbers, rows = np.unique(entries.forecaster, return_index=True)
        firsts = zip(entries.recorded[rows].tolist(), numbers.tolist(), strict=True)
        times = [(stamp(instant), names[number]) for instant, number in firsts]
        times += [(a.recorded, a.forecaster) for a in self.state.judging.answers.values()]
        return {self.state.account(id): time for time, id in sorted(times, reverse=True)}


def _by(field: str, answers: Iterable[Transcript]) -> dict[str, list[Transcript]]:
    found = defaultdict(list)
    for answer in answers:
        found[getattr(answer, field)].append(answer)
    return found
