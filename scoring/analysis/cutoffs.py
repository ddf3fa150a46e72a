"""The scores that may be memory: their outcome was known before a model's training data ended."""

from collections import defaultdict

import numpy as np

from foreseal.schemas.arrays import Mask
from foreseal.schemas.entries import EntryKind
from foreseal.scoring.analysis.contestants import known_by_cutoff, suspect_answers
from foreseal.scoring.frozen.counting import count_winners
from foreseal.scoring.frozen.tournament import Tournament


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
