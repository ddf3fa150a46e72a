"""Turns rows into answers."""

from textwrap import shorten

from foreseal.intake.files.kinds import Layout
from foreseal.intake.files.rows import SHOWN, Rows
from foreseal.ledger.prepare.draft import Draft
from foreseal.ledger.prepare.forecasters import IdCase
from foreseal.ledger.prepare.judging import Offer, add_answers
from foreseal.schemas.frozen.times import NOT_A_TIME, brief, stamp
from foreseal.schemas.results.events import Appended

ANSWERS = Layout(
    "answers",
    required=("question", "forecaster", "text"),
    optional=("made", "refused", "language", "family"),
    value="text",
)


def take_answers(draft: Draft, rows: Rows, *, late: bool, id_case: IdCase) -> Appended:
    made, refused = rows.times("made", draft), rows.flags("refused")
    offered = {
        row: Offer(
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
