"""Turns rows into answers, and into outside judges' ratings."""

from textwrap import shorten

from foreseal.intake.files.kinds import ImportKind
from foreseal.intake.files.rows import SHOWN, Rows
from foreseal.intake.names import checked_id, judge_named, loose, unknown, without_address
from foreseal.intake.numbers import parse_mark
from foreseal.ledger.prepare.draft import Draft
from foreseal.ledger.prepare.forecasters import IdCase
from foreseal.ledger.prepare.judging import GivenAnswer, add_answers, find_answer
from foreseal.schemas.errors import Refused
from foreseal.schemas.frozen.judging import AXES, CONTROLS, Judge, Marks, Rating
from foreseal.schemas.frozen.times import NOT_A_TIME, brief, stamp
from foreseal.schemas.results.events import Appended

ANSWERS = ImportKind(
    "answers",
    required=("question", "forecaster", "text"),
    optional=("made", "refused", "language", "family"),
    value="text",
)


def take_answers(draft: Draft, rows: Rows, *, late: bool, id_case: IdCase) -> Appended:
    made, refused = rows.times("made", draft), rows.flags("refused")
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
    return add_answers(draft, offered, rows.review, late=late, id_case=id_case)


_REQUIRED = ("question", "forecaster", "judge", *AXES)
RATINGS = ImportKind("ratings", required=_REQUIRED, optional=("control",), value="specificity")


def take_ratings(draft: Draft, rows: Rows) -> Appended:
    judging = draft.state.judging
    new_judges: dict[str, str] = {}
    fresh: dict[tuple[object, str], Rating] = {}
    duplicates = 0
    for row, cells in rows.records():
        with rows.review.row(row):
            rating = _rating(draft, cells, new_judges)
            key = rating.control or rating.answer, rating.judge
            known = judging.rating_of(rating.answer, rating.judge, rating.control) or fresh.get(key)
            # A row that a correction has replaced does not come back with the next import.
            if known and known.marks != rating.marks and key not in judging.corrected:
                raise Refused(
                    f"{rating.judge!r} has already rated this otherwise, and the first rating "
                    "stands; to change it, use `foreseal correct rating`"
                )
            if known:
                duplicates += 1
            else:
                fresh[key] = rating
    rejected = rows.review.conclude()
    names = dict.fromkeys(name for _, name in fresh if name not in judging.judges)
    draft.add([Judge(draft.recorded, name) for name in names])
    first = draft.state.size
    draft.add(list(fresh.values()))
    return Appended(first, len(fresh), duplicates, new_judges=(*names,), rejected=rejected)


def _rating(draft: Draft, cells: dict[str, str], new_judges: dict[str, str]) -> Rating:
    index = find_answer(draft, cells["question"], cells["forecaster"])
    answer, name = draft.state.judging.answers[index], checked_id(cells["judge"], "judge's name")
    judge = judge_named(draft.state, without_address(name, "judge's name"))
    if judge and judge.method:
        raise Refused(
            f"{judge.name!r} rates through `foreseal rate`, which keeps its replies; give "
            "imported ratings another judge's name"
        )
    typed = loose(cells["control"])
    control = next((control for control in CONTROLS if control == typed), None)
    if typed and not control:
        raise unknown("control", typed, CONTROLS)
    marks = Marks(*(parse_mark(cells[axis], axis) for axis in AXES))
    name = judge.name if judge else new_judges.setdefault(loose(name), name)
    return Rating(draft.recorded, index, answer.question, answer.forecaster, name, control, marks)
