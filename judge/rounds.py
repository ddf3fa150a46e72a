"""Settles whom a run of `ask` may ask what: it fixes a new round, or holds to an old one."""

from collections.abc import Mapping, Sequence

from msgspec import Struct, structs

from foreseal.intake.given import GivenForecaster
from foreseal.judge.contestants import ReadyModel
from foreseal.ledger.prepare import people
from foreseal.ledger.prepare.draft import Draft
from foreseal.ledger.prepare.forecasters import NameMatcher, checked_forecaster
from foreseal.ledger.prepare.judging import check_family
from foreseal.ledger.prepare.rounds import add_round, check_context
from foreseal.schemas.errors import Refused, some
from foreseal.schemas.frozen.events import Correction
from foreseal.schemas.frozen.judging import Asked, Contestant, Settings
from foreseal.schemas.state import Judging


class Plan(Struct, frozen=True):
    """Who is to be asked, the context of each question, and what was left out."""

    contestants: list[ReadyModel]
    contexts: dict[str, str]
    notices: list[str]


def _last_asked(judging: Judging) -> dict[str, Asked]:
    """How each contestant's latest answer was asked for."""
    return {answer.forecaster: answer.asked for answer in judging.answers.values() if answer.asked}


def settled(draft: Draft, round: str | None, wanted: Plan, *, accept_change: bool) -> Plan:
    """Drafts what must be on record before the first call, and gives what may then be asked."""
    terms = draft.state.judging.rounds.get(round or "")
    for question, context in wanted.contexts.items():
        if round and context:
            check_context(draft, round, question, context)
    if round and terms:
        return _resumed(draft, round, wanted, accept_change)
    if wanted.contexts:
        _refuse_changes(draft.state.judging, [] if accept_change else wanted.contestants)
        _define(draft, wanted.contestants)
        if round:
            add_round(draft, round, wanted.contexts, [_kept(draft, c) for c in wanted.contestants])
    return wanted


def _resumed(draft: Draft, round: str, wanted: Plan, accept_change: bool) -> Plan:
    judging = draft.state.judging
    terms = judging.rounds[round]
    if not terms.contestants:
        raise Refused(f"The answers of round {round!r} are recorded by hand. Name a new round.")
    contestants = [c for c in wanted.contestants if c.name in terms.contestants]
    changed = [c for c in contestants if not _same(draft, terms.contestants[c.name], c)]
    if fixed := [c.name for c in changed if judging.has_answered(c.name, round)]:
        raise Refused(
            f"Round {round!r} has fixed another model, prompt or setting for {some(fixed)}. Put "
            "those back to finish it, or start a new round.",
            code="conflict",
        )
    _refuse_changes(judging, [] if accept_change else changed)
    _define(draft, contestants)
    add_round(draft, round, {}, [_kept(draft, contestant) for contestant in changed])
    texts = {
        id: draft.stored.text(digest) if digest else ""
        for id, digest in terms.contexts.items()
        if id in wanted.contexts
    }
    left_out = {
        "late entrants, who can join a later round": [
            c.name for c in wanted.contestants if c.name not in terms.contestants
        ],
        "questions that are not in this round": [id for id in wanted.contexts if id not in texts],
        "questions whose context is erased": [id for id, text in texts.items() if text is None],
    }
    notices = [f"Not asked, {why}: {some(names)}." for why, names in left_out.items() if names]
    contexts = {id: text for id, text in texts.items() if text is not None}
    return Plan(contestants, contexts, wanted.notices + notices)


def _same(draft: Draft, fixed: Contestant, contestant: ReadyModel) -> bool:
    """A template that was erased can no longer be compared."""
    templates = (
        (fixed.prompt, contestant.prompt if contestant.settings else ""),
        (fixed.system, contestant.system),
    )
    return (fixed.settings, fixed.language) == (contestant.settings, contestant.language) and all(
        (draft.stored.text(digest) if digest else "") in (text or "", None)
        for digest, text in templates
    )


def _kept(draft: Draft, contestant: ReadyModel) -> Contestant:
    prompt, system = (
        draft.keep_text(text) if text and contestant.settings else None
        for text in (contestant.prompt, contestant.system)
    )
    return Contestant(contestant.name, contestant.settings, prompt, system, contestant.language)


def _refuse_changes(judging: Judging, contestants: Sequence[ReadyModel]) -> None:
    earlier = _last_asked(judging)
    for each in contestants:
        if (asked := earlier.get(each.name)) and each.settings not in (None, asked.settings):
            raise Refused(
                f"{each.name!r} last answered with other settings "
                f"({_differences(asked.settings, each.settings)}). Give the new model another "
                "name, or add --accept-model-change, which the board will disclose.",
                code="conflict",
            )


def _define(draft: Draft, contestants: Sequence[ReadyModel]) -> None:
    """Defines newcomers, and records the others' training cutoffs."""
    known = draft.state.forecasters
    matcher, new = NameMatcher(draft, []), dict[str, GivenForecaster]()
    for contestant in contestants:
        name = contestant.name
        given = people.checked(
            GivenForecaster("model", contestant.family, cutoff=contestant.cutoff)
        )
        if name not in known:
            new[matcher.spelling(checked_forecaster(name))] = given
            continue
        check_family(name, contestant.family, known[name].family)
        if change := people.amendment(draft, name, GivenForecaster(cutoff=given.cutoff)):
            draft.add([Correction(draft.recorded, change, "The cutoff that the model was given.")])
    people.settle(draft, new)


def _differences(old: Settings, new: Settings | None) -> str:
    now: Mapping[str, object] = structs.asdict(new or old)
    changed = ((name, value) for name, value in structs.asdict(old).items() if value != now[name])
    return ", ".join(f"{name} {'not set' if value is None else value}" for name, value in changed)
