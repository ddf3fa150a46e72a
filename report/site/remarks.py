"""What forecasters entered that no score shows: rationales, bare winners, uncounted forecasts."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from foreseal.ledger.history import History
from foreseal.schemas.entries import EntryKind
from foreseal.schemas.frozen.fields import Text
from foreseal.schemas.frozen.scores import Tally
from foreseal.schemas.frozen.times import stamp
from foreseal.scoring.frozen.counting import Status, count_winners, readings_of
from foreseal.scoring.frozen.tournament import Tournament


class Rationale(NamedTuple):
    """The text that came with the forecast at an index."""

    at: int
    forecaster: str
    made: str
    counts: bool
    text: str


def rationales(
    history: History, tournament: Tournament, texts: Mapping[str, Text]
) -> dict[int, list[Rationale]]:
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
            found[question].append(Rationale(at, who, made, bool(counts[row]), held[at]))
    return found


def named_winners(tournament: Tournament) -> dict[str, dict[str, str]]:
    """Question → account → the winner that its answer named, where it gave no probability."""
    record, found = tournament.record, defaultdict[str, dict[str, str]](dict)
    named = [(r, r.call.winner) for r in readings_of(record) if r.call.winner is not None]
    counts = count_winners(record, tournament.questions).counts if named else ()
    for (reading, winner), does_count in zip(named, counts, strict=True):
        if does_count:
            found[reading.question][record.state.account(reading.forecaster)] = winner
    return dict(found)


def tallies(tournament: Tournament) -> list[Tally]:
    """By forecaster number: how many of their forecasts count, and why the rest do not."""
    counting = tournament.counting
    forecasts = counting.entries.kind != EntryKind.withdrawal
    keys = counting.account[forecasts].astype(np.int64) * len(Status) + counting.status[forecasts]
    counts = np.bincount(keys, minlength=tournament.crowd * len(Status))
    return [Tally(*row) for row in counts.reshape(-1, len(Status)).tolist()]
