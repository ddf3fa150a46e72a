"""Turns rows into answers in words."""

from textwrap import shorten

from foreseal.intake.files.rows import SHOWN, Rows
from foreseal.intake.given import GivenAnswer
from foreseal.intake.review import Review
from foreseal.schemas.frozen.fields import Rules
from foreseal.schemas.frozen.times import NOT_A_TIME, brief, stamp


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
