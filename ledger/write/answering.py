"""Records answers in words. Each is kept verbatim, and the first to a question stands."""

from typing import TYPE_CHECKING, Unpack

from foreseal.intake.review import Review
from foreseal.intake.times import TimeArg, parse_time
from foreseal.ledger.prepare.forecasters import IdCase
from foreseal.ledger.prepare.judging import Offer, add_answers
from foreseal.ledger.writer import LedgerArg, as_ledger
from foreseal.schemas.frozen.times import NOT_A_TIME
from foreseal.schemas.results.events import Appended

if TYPE_CHECKING:
    from foreseal.ledger.write.importing import Imported, ImportOptions, Tables


def answer(
    ledger: LedgerArg,
    question: str,
    forecaster: str,
    text: str,
    *,
    made: TimeArg | None = None,
    refused: bool = False,
    language: str | None = None,
    family: str | None = None,
    late: bool = False,
    id_case: IdCase = "refuse",
) -> Appended:
    """Records an answer. A new forecaster is a model, of `family` if that is given."""
    with as_ledger(ledger).writing() as draft:
        rules = draft.state.rules
        instant = NOT_A_TIME if made is None else parse_time(made, "made", rules, draft.now)
        offer = Offer(question, forecaster, text, instant, refused, language, family)
        return add_answers(draft, {0: offer}, Review(), late=late, id_case=id_case)


def import_answers(
    ledger: LedgerArg,
    files: "Tables",
    *,
    late: bool = False,
    id_case: IdCase = "refuse",
    **options: Unpack["ImportOptions"],
) -> "Imported":
    """Records the answers that the ledger does not have yet, from files or frames."""
    # The file reader loads polars, which one answer does not need.
    from foreseal.intake.files.answers import ANSWERS, take_answers
    from foreseal.ledger.write.importing import run_import

    return run_import(
        ANSWERS,
        lambda draft, rows: take_answers(draft, rows, late=late, id_case=id_case),
        ledger,
        files,
        **options,
    )
