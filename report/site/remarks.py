"""What forecasters entered that no score shows: rationales, named winners, uncounted forecasts."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import compress
from typing import NamedTuple

import numpy as np

from foreseal.ledger.history import History
from foreseal.schemas.entries import EntryKind
from foreseal.schemas.frozen.fields import Text
from foreseal.schemas.frozen.judging import Reading
from foreseal.schemas.frozen.scores import Tally
from foreseal.schemas.frozen.times import stamp
from foreseal.schemas.state import State
from foreseal.scoring.frozen.counting import Status, count_calls, readings_of
from foreseal.scoring.frozen.tournament import Tournament


class Remark(NamedTuple):
    """The text that came with the forecast at an index."""

    at: int
    forecaster: str
    made: str
    counts: bool
    text: str


def rationales(
    history: History, tournament: Tournament, texts: Mapping[str, Text]
) -> dict[int, list[Remark]]:
    """By question number, the latest first. A question that has hidden forecasts has none."""
    counting, found = tournament.counting, defaultdict(list)
    entries, counts = counting.entries, counting.counts
    held = {history.text_hashes[hash]: text.text for hash, text in texts.items()}
    # A call that was read from an answer has that answer's index.
    indexes = [at for at in held if at not in history.state.judging.answers]
    for row in np.flatnonzero(np.isin(entries.index, indexes))[::-1].tolist():
        at, question = int(entries.index[row]), int(entries.question[row])
        if not tournament.hidden[question]:
            who, made = tournament.names[counting.account[row]], stamp(int(entries.made[row]))
            found[question].append(Remark(at, who, made, bool(counts[row]), held[at]))
    return found


def counted_readings(tournament: Tournament) -> list[Reading]:
    """The readings that count. An answer that does may be too late for a race that it calls."""
    readings = readings_of(tournament.record)
    counts = count_calls(tournament.record.state, tournament.questions, readings).counts
    return list(compress(readings, counts))


def named_winners(state: State, readings: Iterable[Reading]) -> dict[str, dict[str, str]]:
    """Question → account → the winner that its answer named, with probabilities or without."""
    found = defaultdict[str, dict[str, str]](dict)
    for reading in readings:
        if winner := reading.call.winner_among(state.questions[reading.question].options):
            found[reading.question][state.account(reading.forecaster)] = winner
    return dict(found)


def tallies(tournament: Tournament) -> list[Tally]:
    """By forecaster number: how many of their forecasts count, and why the rest do not."""
    counting = tournament.counting
    forecasts = counting.entries.kind != EntryKind.withdrawal
    keys = counting.account[forecasts].astype(np.int64) * len(Status) + counting.status[forecasts]
    counts = np.bincount(keys, minlength=tournament.crowd * len(Status))
    return [Tally(*row) for row in counts.reshape(-1, len(Status)).tolist()]
