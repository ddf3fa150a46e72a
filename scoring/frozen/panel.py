"""What a board says about its judges. Nothing here changes a score."""

from collections import Counter
from collections.abc import Iterator, Sequence

from foreseal.schemas.frozen.judging import CONTROLS, Judge, Rating
from foreseal.schemas.frozen.reasoning import (
    VAGUE_LIMIT,
    AnswerRow,
    ControlRow,
    JudgeMarks,
    JudgeRow,
    Returned,
)
from foreseal.schemas.state import Record, State
from foreseal.scoring.frozen.agreement import mean, published


def judge_row(record: Record, judge: Judge, answers: Sequence[AnswerRow], seated: bool) -> JudgeRow:
    state, judging = record.state, record.state.judging
    shown = {row.answer for row in answers}
    ratings = [
        judging.ratings[key] for at in sorted(shown) if (key := (at, judge.name)) in judging.ratings
    ]
    failures = [r for r in judging.failures if r.judge == judge.name and r.answer in shown]
    contestants = {row.forecaster for row in answers}
    kin = {name for name in contestants if _related(judge.family, state.forecasters[name].family)}
    returned = Counter((rating.model, rating.fingerprint) for rating in ratings if judge.method)
    return JudgeRow(
        judge=judge.name,
        family=judge.family,
        model=judge.method.settings.model if judge.method else None,
        invented=judge.invented,
        on_panel=seated,
        retired=judge.name in judging.retired,
        ratings=len(ratings),
        failures=len(failures),
        kin=tuple(sorted(kin)),
        bias=_bias(state, judge, kin, answers),
        returned=tuple(Returned(*served, number) for served, number in returned.items()),
        set_aside=tuple(dict.fromkeys(r.model for r in failures if r.failure == "model-changed")),
        controls=tuple(_controls(record, judge.name)),
    )


def score_of(marks: JudgeMarks) -> float:
    return (marks.specificity + marks.grounding + marks.calibration) / 3


def _related(family: str | None, other: str | None) -> bool:
    return bool(family and other and family.casefold() == other.casefold())


def _bias(state: State, judge: Judge, kin: set[str], answers: Sequence[AnswerRow]) -> float | None:
    """A difference of differences, so that a judge who is generous to all shows none."""
    judges = state.judging.judges
    gaps: dict[bool, list[float]] = {True: [], False: []}
    for row in answers if kin else ():
        own = [score_of(marks) for marks in row.ratings if marks.judge == judge.name]
        others = mean(
            score_of(marks)
            for marks in row.ratings
            if not _related(judge.family, judges[marks.judge].family)
        )
        if own and others is not None:
            gaps[row.forecaster in kin].append(own[0] - others)
    on_kin, on_rest = mean(gaps[True]), mean(gaps[False])
    return None if on_kin is None or on_rest is None else published(on_kin - on_rest)


def _controls(record: Record, judge: str) -> Iterator[ControlRow]:
    judging = record.state.judging
    for control in CONTROLS:
        rating = judging.controls.get((judge, control))
        if rating and rating.marks and rating.answer < record.inputs_before:
            score, padded = published(rating.marks.mean), control == "padded"
            original = _score(judging.ratings.get((rating.answer, judge))) if padded else None
            flagged = not padded and score > VAGUE_LIMIT
            yield ControlRow(control, rating.marks, score, original, flagged)


def _score(rating: Rating | None) -> float | None:
    return published(rating.marks.mean) if rating and rating.marks else None
