"""What a board says about its judges, and how far they agree. Nothing here changes a score."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from math import fsum

import numpy as np

from foreseal.schemas.arrays import Floats
from foreseal.schemas.frozen import scores
from foreseal.schemas.frozen.judging import CONTROLS, Judge, Rating
from foreseal.schemas.state import Record, State
from foreseal.scoring.frozen.board import PUBLISHED_DECIMALS, TIE_DECIMALS


def judge_row(
    record: Record, judge: Judge, answers: Sequence[scores.AnswerRow], on_panel: bool
) -> scores.JudgeRow:
    """What the board says of one judge."""
    state, judging = record.state, record.state.judging
    shown = {row.answer for row in answers}
    ratings = [
        judging.ratings[key] for at in sorted(shown) if (key := (at, judge.name)) in judging.ratings
    ]
    failures = [r for r in judging.failures if r.judge == judge.name and r.answer in shown]
    contestants = {row.forecaster for row in answers}
    kin = {name for name in contestants if _related(judge.family, state.forecasters[name].family)}
    returned = Counter((rating.model, rating.fingerprint) for rating in ratings if judge.method)
    return scores.JudgeRow(
        judge=judge.name,
        family=judge.family,
        model=judge.method.settings.model if judge.method else None,
        invented=judge.invented,
        on_panel=on_panel,
        retired=judge.name in judging.retired,
        ratings=len(ratings),
        failures=len(failures),
        kin=tuple(sorted(kin)),
        bias=_bias(state, judge, kin, answers),
        returned=tuple(scores.Returned(*served, number) for served, number in returned.items()),
        set_aside=tuple(dict.fromkeys(r.model for r in failures if r.failure == "model-changed")),
        controls=tuple(_controls(record, judge.name)),
    )


def score_of(marks: scores.JudgeMarks) -> float:
    """The score that a judge's marks make."""
    return (marks.specificity + marks.grounding + marks.calibration) / 3


def _related(family: str | None, other: str | None) -> bool:
    return bool(family and other and family.casefold() == other.casefold())


def _bias(
    state: State, judge: Judge, kin: set[str], answers: Sequence[scores.AnswerRow]
) -> float | None:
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


def _controls(record: Record, judge: str) -> Iterator[scores.ControlRow]:
    judging = record.state.judging
    for control in CONTROLS:
        rating = judging.controls.get((judge, control))
        if rating and rating.marks and rating.answer < record.inputs_before:
            score, padded = published(rating.marks.mean), control == "padded"
            original = _score(judging.ratings.get((rating.answer, judge))) if padded else None
            flagged = not padded and score > scores.VAGUE_LIMIT
            yield scores.ControlRow(control, rating.marks, score, original, flagged)


def _score(rating: Rating | None) -> float | None:
    return published(rating.marks.mean) if rating and rating.marks else None


def published(value: float) -> float:
    """A figure rounded as scores.json has it."""
    return round(value, PUBLISHED_DECIMALS) + 0.0


def mean(values: Iterable[float | None]) -> float | None:
    """The mean, or None if any value is missing or there is none: a gap must not raise a mean."""
    every = list(values)
    known = [value for value in every if value is not None]
    return published(fsum(known) / len(known)) if known and len(known) == len(every) else None


def krippendorff_alpha(units: Iterable[Sequence[int]]) -> Fraction | None:
    """Krippendorff's alpha for interval data: 1 is agreement, 0 chance, None no variation.

    A unit is one answer's ratings. One with a single rating pairs with nothing, and is left out.
    """
    pairable = [unit for unit in units if len(unit) > 1]
    pooled = [value for unit in pairable for value in unit]
    if len(set(pooled)) < 2:
        return None
    return 1 - sum(map(_disagreement, pairable)) / _disagreement(pooled)


def _disagreement(values: Sequence[int]) -> Fraction:
    """Σ (x − y)² over ordered pairs, which is 2 (n Σ x² − (Σ x)²), divided by n − 1."""
    n = len(values)
    return Fraction(2 * (n * sum(x * x for x in values) - sum(values) ** 2), n - 1)


def rank_correlation(xs: Sequence[float], ys: Sequence[float]) -> float | None:
    """Spearman's, with ties at their mean rank. None under three pairs, or if a side is flat."""
    if len(xs) < 3:
        return None
    x, y = _centred_ranks(xs), _centred_ranks(ys)
    scale = (fsum(x * x) * fsum(y * y)) ** 0.5
    return published(fsum(x * y) / scale) if scale else None


def _centred_ranks(values: Sequence[float]) -> Floats:
    rounded = np.round(values, TIE_DECIMALS)
    _, group, sizes = np.unique(rounded, return_inverse=True, return_counts=True)
    ranks: Floats = (np.cumsum(sizes) - sizes / 2 - len(values) / 2)[group]
    return ranks
