"""Turns rows into questions, resolutions and answers. They may be rows of a file of forecasts."""

from collections import Counter
from collections.abc import Mapping, Sequence
from textwrap import shorten

import numpy as np
import polars as pl

from foreseal.intake.files.mapping import NOTHING
from foreseal.intake.files.matching import question_numbers
from foreseal.intake.files.rows import SHOWN, Rows
from foreseal.intake.files.sheet import grouped, read_list, recoded
from foreseal.intake.files.wide import pattern_of
from foreseal.intake.given import YES_NO, GivenAnswer, new_question
from foreseal.intake.names import checked_text, find_outcome, loose, starts_with_no, tidy
from foreseal.intake.review import Review
from foreseal.schemas.arrays import Ints, Mask
from foreseal.schemas.errors import Refused
from foreseal.schemas.frozen.events import Question, Resolution
from foreseal.schemas.frozen.fields import Rules
from foreseal.schemas.frozen.times import NOT_A_TIME, brief, micros, stamp
from foreseal.schemas.state import State

# In `opens`: when the question's first forecast was made. In `options`: it is answered in words.
_FIRST = "first"
_FREE_TEXT = "free text"
_TEXTS = ("question", "options", "title", "criteria", "category", "weight")


def questions_in(rows: Rows, state: State, recorded: str) -> tuple[dict[int, Question], Review]:
    """The questions that some rows define, and a review that numbers them.

    What rows of forecasts only suggest, the options and the opening, gives way to the ledger.
    """
    ids = recoded(rows.cells("question"), loose).cast(pl.String)
    (opens, suggested), closes = _opens(rows, state.rules, ids), rows.times("closes", state.rules)
    ordered = rows.flags("ordered")
    texts = pl.DataFrame({name: rows.cells(name).fill_null("") for name in _TEXTS})
    _reject_thousands(rows, texts["weight"])
    gathered = _gathered_options(rows, ids)
    # Rows that say the same are one question. Where each gives an option, none may be left out.
    group, first = grouped(*texts, opens, closes, ordered.view(np.int8))
    review, offer = rows.review.by_group(
        group, first, together=grouped(ids)[0] if gathered else None
    )
    offered: dict[int, Question] = {}
    kept = first[offer[first] >= 0].tolist()
    recorded_as = [*state.questions.values(), None]
    numbers = question_numbers(state, texts["question"][kept].to_list()).tolist()
    for at, (row, text) in enumerate(zip(kept, texts[kept].iter_rows(named=True), strict=True)):
        with review.row(at):
            known, start = recorded_as[numbers[at]], int(opens[row])
            options: Sequence[str] | None = _options(text["options"], rows.mapping.option_pattern)
            if options is None:
                seen = gathered.get(ids[row], ())
                fits = known and set(map(loose, seen)) <= set(map(loose, known.options))
                options = known.options if known and fits else seen or YES_NO
            offered[at] = new_question(
                recorded,
                known.id if known else text["question"],
                opens=min(start, micros(known.opens)) if known and suggested[row] else start,
                options=options,
                title=text["title"],
                criteria=text["criteria"],
                ordered=bool(ordered[row]),
                closes=None if closes[row] == NOT_A_TIME else int(closes[row]),
                category=text["category"],
                weight=None if loose(text["weight"]) in NOTHING else text["weight"],
            )
    rows.understood = [
        {
            "question": q.id,
            "title": q.title or "",
            "options": (" < " if q.ordered else " | ").join(q.options) or _FREE_TEXT,
            "opens": brief(q.opens),
            "closes": brief(q.closes) if q.closes else "",
            "weight": q.weight or "1",
        }
        for q in list(offered.values())[:SHOWN]
    ]
    _reject_rivals(review, offered, [question.id for question in offered.values()])
    return offered, review


def resolutions_in(rows: Rows, state: State, recorded: str) -> tuple[dict[int, Resolution], Review]:
    """The resolutions in some rows, and a review that numbers them."""
    questions = list(state.questions.values())
    question, known = rows.questions(state), rows.times("known", state.rules)
    outcome, source = (rows.cells(name).fill_null("") for name in ("outcome", "source"))
    rows.reject("outcome", (outcome.str.strip_chars() == "").to_numpy(), "")
    group, first = grouped(question, known, outcome, source)
    review, offer = rows.review.by_group(group, first)
    offered: dict[int, Resolution] = {}
    for at, row in enumerate(first[offer[first] >= 0].tolist()):
        asked = questions[question[row]]
        try:
            happened = find_outcome(asked, outcome[row])
        except Refused as refusal:
            review.reject(at, f"{refusal}; --value outcome:1=Yes translates a code", refusal.code)
            continue
        when, where = stamp(int(known[row])), checked_text(source[row], "source")
        offered[at] = Resolution(recorded, asked.id, happened, when, where)
    rows.understood = [
        {"question": r.question, "outcome": r.outcome or "void", "known": brief(r.known)}
        for r in list(offered.values())[:SHOWN]
    ]
    _reject_rivals(review, offered, [resolution.question for resolution in offered.values()])
    return offered, review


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


def _reject_rivals(review: Review, offered: Mapping[int, object], ids: list[str]) -> None:
    """Of rows that contradict each other, the first has no better claim than the last."""
    versions = Counter(id for id, _ in set(zip(ids, offered.values(), strict=True)))
    for at, id in zip(offered, ids, strict=True):
        if versions[id] > 1:
            review.reject(
                at, f"another row says something else about {id!r}; keep only one", "conflict"
            )


def _reject_thousands(rows: Rows, weights: pl.Series) -> None:
    """Where the comma is the decimal mark, 1.500 may be fifteen hundred."""
    semicolons = any(file.separator == ";" for file in rows.places.sheets)
    if semicolons or weights.str.contains(",").any():
        doubtful = weights.str.contains(r"^\s*[1-9]\d{0,2}\.\d{3}\s*$").to_numpy()
        rows.reject(
            "weight", doubtful, "reads two ways; write it as 1500, 1.5 or 1.2340", "ambiguous"
        )


def _opens(rows: Rows, rules: Rules, ids: pl.Series) -> tuple[Ints, Mask]:
    asks = recoded(rows.cells("opens"), lambda text: loose(text) == _FIRST).to_numpy().astype(bool)
    opens = rows.times("opens", rules, skip=asks)
    if asks.any():
        made = pl.DataFrame({"id": ids, "made": rows.times("made", rules)})
        earliest = pl.col("made").replace(NOT_A_TIME, None).min().over("id").fill_null(NOT_A_TIME)
        opens = np.where(asks, made.select(earliest)[:, 0].to_numpy(), opens)
        rows.reject("opens", opens == NOT_A_TIME, "needs a time in a `made` column")
    return opens, asks


def _gathered_options(rows: Rows, ids: pl.Series) -> dict[str, list[str]]:
    """Each question's options, in the order in which its rows first name them."""
    named: dict[str, dict[str, str]] = {}
    pairs = pl.DataFrame({"id": ids, "option": rows.cells("option")}).drop_nulls()
    for id, option in pairs.unique(maintain_order=True).iter_rows():
        if option.strip():
            named.setdefault(id, {}).setdefault(loose(option), tidy(option))
    # A file of yes-or-no forecasts often gives only the Yes rows.
    found = {
        id: list(YES_NO if o.keys() <= {"yes", "no"} else o.values()) for id, o in named.items()
    }
    return {id: names[::-1] if starts_with_no(names) else names for id, names in found.items()}


def _options(text: str, pattern: str | None) -> list[str] | None:
    if loose(text) in (*NOTHING, "[]"):
        return None
    if loose(text) == _FREE_TEXT:
        return []
    if pattern:
        found = [match[match.lastindex or 0] for match in pattern_of(pattern).finditer(text)]
        if not found:
            raise Refused(f"the option pattern finds nothing in {text[:80]!r}")
        return found
    if (items := read_list(text)) is None and "|" not in text:
        raise Refused(f"options ({text[:80]!r}) has only one; write A|B|C, or see --option-pattern")
    return items or text.split("|") if items != [] else None
