"""Records one thing at a time: a question, a forecast, a withdrawal, an outcome.

Repeating any of these adds nothing, so a command that may have failed is safe to run again.
"""

from collections.abc import Mapping, Sequence
from typing import Literal

from foreseal.intake import given
from foreseal.intake.names import checked_text, find_outcome, find_question
from foreseal.intake.numbers import Number
from foreseal.intake.quantities import ValueArg, ValuesArg, new_quantity
from foreseal.intake.review import Review
from foreseal.intake.times import TimeArg, parse_time
from foreseal.ledger.prepare.draft import Draft
from foreseal.ledger.prepare.forecasters import IdCase
from foreseal.ledger.prepare.forecasts import add_forecasts
from foreseal.ledger.prepare.questions import add_questions, add_resolutions
from foreseal.ledger.prepare.screening import Policy
from foreseal.ledger.writer import LedgerArg, as_ledger
from foreseal.schemas.errors import Refused
from foreseal.schemas.frozen.events import Question, Resolution
from foreseal.schemas.frozen.times import NOT_A_TIME, stamp
from foreseal.schemas.results.events import Appended


def question(
    ledger: LedgerArg,
    id: str,
    *,
    opens: TimeArg,
    title: str | None = None,
    options: Sequence[str] | None = None,
    ordered: bool = False,
    closes: TimeArg | None = None,
    criteria: str | None = None,
    category: str | None = None,
    weight: Number | None = None,
    type: Literal["choice", "number", "date"] | None = None,
    levels: ValuesArg | None = None,
    edges: ValuesArg | None = None,
    range: ValuesArg | None = None,
    scale: Literal["linear", "log"] | None = None,
    unit: str | None = None,
) -> Appended:
    """Defines a question: of Yes and No, of other `options`, or with `options=()` in words.

    A number or date is asked as quantiles at `levels`, or as the bins between `edges`.
    """
    quantity, asked = None, (levels, edges, range, scale, unit)
    if type not in (None, "choice") or any(each is not None for each in asked):
        if options is not None or type == "choice":
            raise Refused(
                "A question has options, or asks for a number or date. Give one or the other."
            )
        quantity = new_quantity(type, *asked)
    with as_ledger(ledger).writing() as draft:
        rules, now = draft.state.rules, draft.now
        end = None if closes is None else parse_time(closes, "closes", rules, now, closes=True)
        event = given.new_question(
            draft.recorded,
            id,
            opens=parse_time(opens, "opens", rules, now),
            options=given.YES_NO if options is None else options,
            title=title,
            criteria=criteria,
            ordered=ordered,
            closes=end,
            category=category,
            weight=weight,
            quantity=quantity,
        )
        return add_questions(draft, {0: event}, Review(), imported=False)


def forecast(
    ledger: LedgerArg,
    question: str,
    forecaster: str,
    probabilities: given.Probabilities,
    *,
    made: TimeArg | None = None,
    rationale: str | None = None,
    percent: bool = False,
    cdf: bool = False,
    normalise: bool = False,
    late: bool = False,
    id_case: IdCase = "refuse",
) -> Appended:
    """Records a forecast: probabilities in option order, or by option name.

    On a two-option question, one number is enough, and is for the first option. A quantile
    question takes its values, in order or by level. With `cdf`, bins take the CDF at their edges.
    """
    with as_ledger(ledger).writing() as draft:
        asked = find_question(draft.state, question)
        cells = given.forecast_cells(asked, probabilities, percent=percent, cdf=cdf)
        policy = Policy(normalise, late, id_case, last_wins=True)
        return _enter(draft, asked, forecaster, cells, made, policy, rationale)


def withdraw(
    ledger: LedgerArg,
    question: str,
    forecaster: str,
    *,
    made: TimeArg | None = None,
    late: bool = False,
) -> Appended:
    """Ends a forecaster's standing forecast. The days on which it stood are still scored."""
    with as_ledger(ledger).writing() as draft:
        asked = find_question(draft.state, question)
        return _enter(draft, asked, forecaster, None, made, Policy(late=late, last_wins=True))


def resolve(
    ledger: LedgerArg,
    question: str,
    outcome: ValueArg,
    *,
    known: TimeArg,
    source: str | None = None,
) -> Appended:
    """Records the option or value that occurred, or "void". No forecast counts from `known` on."""
    with as_ledger(ledger).writing() as draft:
        asked = find_question(draft.state, question)
        event = Resolution(
            recorded=draft.recorded,
            question=asked.id,
            outcome=find_outcome(asked, outcome),
            known=stamp(parse_time(known, "known", draft.state.rules, draft.now)),
            source=checked_text(source, "source"),
        )
        return add_resolutions(draft, {0: event}, Review(), imported=False)


def _enter(
    draft: Draft,
    question: Question,
    forecaster: str,
    cells: Mapping[int, float] | None,
    made: TimeArg | None,
    policy: Policy,
    rationale: str | None = None,
) -> Appended:
    """Drafts one forecast, or with no `cells` a withdrawal."""
    rules = draft.state.rules
    if made is None:
        instant = NOT_A_TIME if rules.archive else draft.now
    else:
        instant = parse_time(made, "made", rules, draft.now)
    row = given.one_entry(draft.state, question, forecaster, cells, instant, rationale)
    return add_forecasts(draft, row, Review(), policy)
