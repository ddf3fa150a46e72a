"""A benchmark round by round: each round's reasoning board, and what each model called in it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeVar

from msgspec import structs

from foreseal.ledger.history import History
from foreseal.ledger.read.reasoning import score_reasoning
from foreseal.report.site.words import stem
from foreseal.schemas.frozen.events import Question
from foreseal.schemas.frozen.scores import NO_ROUND, ReasoningRow, WireReasoningBoard
from foreseal.schemas.results.boards import ReasoningBoard
from foreseal.schemas.results.judging import ContestantRow, ReadCall, Spent, Transcript

# A table with a column for each round has the latest so many.
COLUMNS = 12
_InRound = TypeVar("_InRound", Transcript, Spent)


class Called(NamedTuple):
    """An answer, and its call on one question. An unread answer has none."""

    answer: Transcript
    call: ReadCall | None

    @property
    def says_something(self) -> bool:
        """Whether it gives probabilities, quantiles or a winner."""
        call = self.call
        return bool(call and (call.probabilities or call.quantiles or call.winner))

    @property
    def favourite(self) -> str | None:
        """The one option that was given most."""
        shares = self.call.probabilities if self.call else {}
        most = max(shares.values(), default=None)
        first = [option for option, share in shares.items() if share == most]
        return first[0] if len(first) == 1 else None


class Rounds:
    """The rounds of a seal, earliest first. Without any, there is one, named NO_ROUND."""

    def __init__(
        self, history: History, seal: str, sealed: WireReasoningBoard, answers: Sequence[Transcript]
    ) -> None:
        self.names = sealed.rounds or (NO_ROUND,)
        self.named, self.shown = bool(sealed.rounds), self.names[-COLUMNS:]
        # The site tells of the scoring method once, and not under each board.
        self.boards = {
            name: structs.replace(score_reasoning(history, as_of=seal, round=name), notices=())
            for name in self.names
        }
        last = self.names[-1]
        self.latest = self.boards[last] = structs.replace(
            self.boards[last], **structs.asdict(sealed)
        )
        # Contestant → their row by round, in the order of the latest board that has them.
        self.rows: dict[str, dict[str, ReasoningRow]] = defaultdict(dict)
        # What stands beside each contestant's latest row.
        self.contestants: dict[str, ContestantRow] = {}
        for name, board in reversed(self.boards.items()):
            for row in board.leaderboard:
                self.rows[row.forecaster][name] = row
            self.contestants = beside(board) | self.contestants

        # Question → contestant → round → the call, and the same by contestant first.
        self.on_question: dict[str, dict[str, dict[str, Called]]] = defaultdict(dict)
        self.of_forecaster: dict[str, dict[str, dict[str, Called]]] = defaultdict(dict)
        for question, called in _calls(answers, history.as_of(seal).state.questions):
            who, name = called.answer.forecaster, called.answer.round or NO_ROUND
            if self.named and name in self.shown:
                by_round = self.on_question[question].setdefault(who, {})
                self.of_forecaster[who][question] = by_round
                by_round[name] = called

    def page(self, name: str | None) -> str:
        """The address of a round's board."""
        name = name or NO_ROUND
        return "reasoning.html" if name == self.names[-1] else f"rounds/{stem(name)}.html"

    def among(self, rows: Iterable[dict[str, object]]) -> list[str]:
        """The rounds that any of a table's rows has."""
        found = {name for row in rows for name in row}
        return [name for name in self.shown if name in found]

    def latest_first(self, items: Iterable[_InRound]) -> list[_InRound]:
        """Answers or totals by round. A round in which no answer counts yet leads."""
        place = {name: at for at, name in enumerate(self.names)}
        return sorted(items, key=lambda item: -place.get(item.round or NO_ROUND, len(place)))

    def most_called(self, question: str) -> str | None:
        """The option that all calls on a question gave most."""
        totals: dict[str, float] = defaultdict(float)
        for by_round in self.on_question[question].values():
            for _, call in by_round.values():
                for option, share in call.probabilities.items() if call else ():
                    totals[option] += share
        return max(totals, key=totals.__getitem__, default=None)


def _calls(
    answers: Sequence[Transcript], questions: dict[str, Question]
) -> list[tuple[str, Called]]:
    """Each call with its question. Of two in one round, the one to show comes later."""
    found = []
    for answer in answers:
        calls: dict[str, ReadCall | None] = {call.question: call for call in answer.calls}
        if (own := questions[answer.question]).options or own.quantity:
            calls.setdefault(own.id, None)
        found += [(question, Called(answer, call)) for question, call in calls.items()]
    return sorted(found, key=lambda pair: (pair[1].says_something, pair[1].answer.made))


def beside(board: ReasoningBoard) -> dict[str, ContestantRow]:
    """What stands beside each row of a board, by contestant."""
    return {row.forecaster: row for row in board.contestants}
