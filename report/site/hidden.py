"""How many forecasts are in and hidden. Who forecast what question, and when, is public."""

from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np

from foreseal.scoring.frozen.tournament import Tournament


class Count(NamedTuple):
    """Hidden forecasts, and the accounts that made them."""

    forecasts: int
    forecasters: int


class Hidden:
    """The hidden forecasts that count: in all, by question number and by account number."""

    def __init__(self, tournament: Tournament) -> None:
        counting, slots = tournament.counting, tournament.crowd + 1
        rows = counting.entries.hidden & counting.counts
        keys = counting.entries.question[rows].astype(np.int64) * slots + counting.account[rows]
        pairs, counts = np.unique(keys, return_counts=True)
        # Account → (question, how many forecasts), in the order of the questions.
        self.of_forecaster: dict[int, list[tuple[int, int]]] = defaultdict(list)
        for pair, count in zip(pairs.tolist(), counts.tolist(), strict=True):
            self.of_forecaster[pair % slots].append((pair // slots, count))
        self.on_question = {
            question: Count(int(tournament.hidden[question]), people)
            for question, people in Counter((pairs // slots).tolist()).items()
        }
        self.total = Count(len(keys), len(self.of_forecaster))
