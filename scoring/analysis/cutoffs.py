"""The scores that may be memory: their outcome was known before a model's training data ended."""

from collections import defaultdict

import numpy as np

from foreseal.schemas.arrays import Mask
from foreseal.schemas.entries import EntryKind
from foreseal.schemas.frozen.judging import Answer
from foreseal.schemas.state import State
from foreseal.scoring.frozen.counting import count_winners
from foreseal.scoring.frozen.tournament import Tournament


def known_by_cutoff(state: State, forecaster: str, question: str) -> bool:
    """Whether a question's outcome was known by the last day of a forecaster's training data."""
    cutoff, known = state.forecasters[forecaster].cutoff, state.first_known.get(question)
    return bool(cutoff and known and known[:10] <= cutoff)


def suspect_answers(state: State) -> set[int]:
    """The answers whose author may have been trained on the outcome of a question that they call.

    A cutoff is that of a contestant's latest model, and says nothing of one that it had before.
    """
    if not any(forecaster.cutoff for forecaster in state.forecasters.values()):
        return set()
    judging = state.judging
    latest = {a.forecaster: model_of(a) for a in judging.answers.values() if model_of(a)}
    pairs = [*((at, answer.question) for at, answer in judging.answers.items()), *judging.readings]
    return {
        at
        for at, question in pairs
        if known_by_cutoff(state, (answer := judging.answers[at]).forecaster, question)
        and model_of(answer) in (None, latest.get(answer.forecaster))
    }


def model_of(answer: Answer) -> tuple[str, str | None] | None:
    """The model that was asked and the one that answered. A filter's refusal may not tell."""
    if not (asked := answer.asked) or (answer.refused and not asked.model):
        return None
    return asked.settings.model, asked.model


def suspect_questions(tournament: Tournament, shown: Mask) -> dict[str, tuple[str, ...]]:
    """Account → those of a board's questions that it called, and that were known by its cutoff."""
    state, ids, names = tournament.record.state, tournament.questions.ids, tournament.names
    cutoffs = [forecaster.cutoff or "" for forecaster in state.forecasters.values()]
    if not (latest := max(cutoffs, default="")):
        return {}
    early = shown & np.array([state.first_known.get(id, "~")[:10] <= latest for id in ids], bool)
    if not early.any():
        return {}
    replaced = list(state.judging.answers.keys() - suspect_answers(state))
    found = defaultdict(set)
    for counting in tournament.counting, count_winners(tournament.record, tournament.questions):
        entries = counting.entries
        rows = counting.counts & early[entries.question] & (entries.kind == EntryKind.forecast)
        rows &= np.array(list(map(bool, cutoffs)))[entries.forecaster]
        rows &= ~np.isin(entries.index, replaced)
        called = zip(
            entries.forecaster[rows].tolist(), entries.question[rows].tolist(), strict=True
        )
        for who, question in set(called):
            if known_by_cutoff(state, names[who], ids[question]):
                found[state.account(names[who])].add(question)
    return {name: tuple(ids[at] for at in sorted(found[name])) for name in sorted(found)}
