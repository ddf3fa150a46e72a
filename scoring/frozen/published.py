"""scores.json: what a seal publishes, and how two of them are compared."""

from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np

from foreseal.schemas.frozen.scores import SCORES_FORMAT, QuestionRow, Scores
from foreseal.scoring.frozen.board import ScoreTable, nullable
from foreseal.scoring.frozen.tournament import Pairs, Tournament

TOLERANCE = 1e-9


def published_scores(tournament: Tournament) -> Scores:
    """All that a seal publishes. Only answers bring a reasoning board, and quantiles numbers."""
    record, method, table = tournament.record, tournament.method, ScoreTable(tournament)
    answered = any(index < record.inputs_before for index in record.state.judging.answers)
    numbers = tournament.questions.quantiles & tournament.questions.asked
    return Scores(
        format=SCORES_FORMAT,
        method=method.number,
        origin=record.state.genesis.origin,
        events=record.inputs_before,
        rules=tournament.rules,
        calendar=tuple(tournament.calendar),
        accuracy=table.board(),
        questions=_question_rows(tournament, table.pairs),
        reasoning=method.reasoning_board(record, None, None) if answered else None,
        numbers=method.numbers_board(tournament, None) if numbers.any() else None,
    )


def encode_scores(scores: Scores) -> bytes:
    """The bytes of scores.json."""
    return msgspec.json.format(msgspec.json.encode(scores), indent=1) + b"\n"


def _question_rows(tournament: Tournament, pairs: Pairs) -> tuple[QuestionRow, ...]:
    questions = tournament.questions
    numbers = np.flatnonzero(questions.scored)
    of_crowd = np.flatnonzero(pairs.forecaster == tournament.crowd)
    answered = np.bincount(pairs.question, minlength=len(questions.ids))
    answered[pairs.question[of_crowd]] -= 1

    def crowd(measure: str) -> list[float | None]:
        column = np.full(len(questions.ids), np.nan)
        column[pairs.question[of_crowd]] = pairs.values[measure][of_crowd]
        return nullable(column[numbers])

    ids = [questions.ids[number] for number in numbers.tolist()]
    return tuple(
        map(
            QuestionRow,
            ids,
            [tournament.record.state.resolutions[question].outcome or "" for question in ids],
            tournament.windows.days[numbers].tolist(),
            answered[numbers].tolist(),
            crowd("mean_brier"),
            crowd("final_half_brier"),
        )
    )


def differences(published: Any, computed: Any, path: str = "") -> Iterator[tuple[str, str]]:
    """Where two decoded JSON values differ, and how. Figures may differ by the tolerance."""
    if isinstance(published, dict) and isinstance(computed, dict):
        for key in {**computed, **published}:
            where = f"{path}.{key}".lstrip(".")
            if key not in computed:
                yield where, "is published, but replay gives no such field"
            elif key not in published:
                yield where, "is missing"
            else:
                yield from differences(published[key], computed[key], where)
    elif isinstance(published, list) and isinstance(computed, list):
        if len(published) != len(computed):
            yield path, f"has {len(published):,} rows, but replay gives {len(computed):,}"
        for at, (theirs, ours) in enumerate(zip(published, computed, strict=False)):
            name = ours.get("forecaster", ours.get("question")) if isinstance(ours, dict) else None
            yield from differences(theirs, ours, f"{path}[{name or at}]")
    elif not _agree(published, computed, relative=path.startswith("numbers")):
        yield path, f"is {_shown(published)}, but replay gives {_shown(computed)}"


def _agree(published: Any, computed: Any, *, relative: bool) -> bool:
    if type(published) is float and type(computed) is float:
        return abs(published - computed) <= TOLERANCE * (max(abs(computed), 1) if relative else 1)
    return type(published) is type(computed) and published == computed


def _shown(value: Any) -> str:
    return msgspec.json.encode(value).decode()[:80]
