"""Turns rows into what a benchmark takes: answers in words, readings and contexts."""

from collections import defaultdict
from textwrap import shorten
from typing import cast

import numpy as np

from foreseal.intake.files.loading import Table, read_tables
from foreseal.intake.files.mapping import CONTEXTS, Mapping
from foreseal.intake.files.rows import SHOWN, Rows
from foreseal.intake.given import CallOptions, GivenAnswer, GivenReading
from foreseal.intake.names import loose
from foreseal.intake.review import Review
from foreseal.schemas.frozen.fields import Rules
from foreseal.schemas.frozen.times import NOT_A_TIME, brief, stamp
from foreseal.schemas.state import State

_ONE_READING = ("question", "forecaster", "round", "on")


def answers_in(rows: Rows, rules: Rules) -> tuple[dict[int, GivenAnswer], Review]:
    """The answers in some rows, and a review that numbers them."""
    made, refused = rows.times("made", rules), rows.flags("refused")
    offered = {
        row: GivenAnswer(
            cells["question"],
            cells["forecaster"],
            cells["text"],
            int(made[row]),
            bool(refused[row]),
            cells["language"].strip(),
            cells["family"].strip(),
            round=cells["round"].strip(),
            context=cells["context"].strip(),
        )
        for row, cells in rows.records()
    }
    rows.understood = [
        {
            "question": offer.question,
            "forecaster": offer.forecaster,
            "made": "" if offer.made == NOT_A_TIME else brief(stamp(offer.made)),
            "text": "(refused)" if offer.refused else shorten(offer.text, 40, placeholder="…"),
        }
        for offer in list(offered.values())[:SHOWN]
    ]
    return offered, rows.review


def readings_in(rows: Rows) -> tuple[list[tuple[int, GivenReading]], Review]:
    """The readings in some rows, and a review of them. One may have a row for each option."""
    refusal, no_call = rows.flags("refusal"), rows.flags("no_call")
    keys = rows.frame.select(name for name in _ONE_READING if name in rows.frame).fill_null("")
    numbers: dict[tuple[str, ...], int] = {}
    group = [numbers.setdefault(tuple(map(loose, key)), len(numbers)) for key in keys.iter_rows()]
    found: dict[int, tuple[str, str, dict[str, str], CallOptions]] = {}
    for row, cells in rows.records():
        first = cells["question"], cells["forecaster"], dict[str, str](), CallOptions()
        *_, shares, said = found.setdefault(group[row], first)
        given = {name: cells[name].strip() for name in ("winner", "quote", "on", "round")}
        flags = {"refusal": bool(refusal[row]), "no_call": bool(no_call[row])}
        new = {name: value for name, value in (given | flags).items() if value}
        option, share = cells["option"].strip(), cells["probability"].strip()
        differs = any(
            said.get(name, new[name]) != new[name] for name in ("winner", "quote") if name in new
        )
        if differs or (share and shares.setdefault(option, share) != share):
            rows.review.reject(row, "an earlier row reads this answer otherwise", "conflict")
        said.update(cast(CallOptions, new))
    groups = np.array(group, np.int64)
    review, kept = rows.review.by_group(groups, np.unique(groups, return_index=True)[1])
    place = dict(zip(group, kept.tolist(), strict=True))
    return [
        (place[at], (question, who, shares[""] if [*shares] == [""] else shares or None, said))
        for at, (question, who, shares, said) in found.items()
        if place[at] >= 0
    ], review


def contexts_in(table: Table, state: State) -> dict[str, str]:
    """Question → its context, from a file or frame. Several rows for one make its paragraphs."""
    rows = read_tables([table], CONTEXTS, Mapping(), keep_cells=False)
    rows.meet(state, skip_bad=False)
    numbers, ids = rows.questions(state), list(state.questions)
    rows.review.conclude()
    found = defaultdict(list)
    for row, cells in rows.records():
        found[ids[numbers[row]]].append(cells["context"].replace("\r\n", "\n").strip())
    return {id: "\n\n".join(filter(None, texts)) for id, texts in found.items()}
