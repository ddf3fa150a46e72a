"""Defines forecasters and changes what is said of them, from a command, a roster or a form."""

import re
from calendar import monthrange
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import date
from typing import Any

from msgspec import UNSET, structs

from foreseal.intake.given import GivenForecaster, GivenForecasts
from foreseal.intake.names import addresses_in, checked_id, checked_text
from foreseal.intake.review import Review
from foreseal.ledger.prepare.draft import Draft
from foreseal.ledger.prepare.forecasters import IdCase, NameMatcher, public_id
from foreseal.schemas.errors import Refused, plural
from foreseal.schemas.frozen.changes import AmendForecaster
from foreseal.schemas.frozen.events import Correction, Forecaster
from foreseal.schemas.frozen.fields import MAX_ID
from foreseal.schemas.results.events import Appended
from foreseal.schemas.state import State

# A name bears on no score, so nobody is asked why it changes.
_RENAMED = "A change of display name."


def checked(given: GivenForecaster) -> GivenForecaster:
    """The name, family and cutoff, tidied. An empty one stays empty, and so clears."""
    name = given.name and (checked_text(given.name, "name") or "")
    if name and len(name) > MAX_ID:
        raise Refused(f"a name has at most {MAX_ID} characters", code="too-large")
    if name and addresses_in(name):
        raise Refused("a name is published; give one without an e-mail address", code="private")
    family = given.family and checked_id(given.family, "family")
    return structs.replace(
        given, name=name, family=family, cutoff=given.cutoff and _day(given.cutoff)
    )


def _day(cutoff: str | date) -> str:
    """A month stands for its last day."""
    with suppress(ValueError):
        if found := re.fullmatch(r"([0-9]{4})-([0-9]{2})(?:-([0-9]{2}))?", str(cutoff).strip()):
            year, month = int(found[1]), int(found[2])
            return str(date(year, month, int(found[3] or monthrange(year, month)[1])))
    raise Refused(f"the cutoff {str(cutoff)[:40]!r} is no date; write it as 2030-01-31 or 2030-01")


def amendment(draft: Draft, id: str, given: GivenForecaster) -> AmendForecaster | None:
    """The change that makes a forecaster as given, or None if they are so already."""
    known, new = draft.state.forecasters[id], dict[str, Any]()
    if given.family is not None and (given.family or None) != known.family:
        new["family"] = given.family or None
    if given.cutoff is not None and (given.cutoff or None) != known.cutoff:
        new["cutoff"] = given.cutoff or None
    if given.unranked not in (None, known.unranked):
        new["unranked"] = given.unranked
    if given.name is not None and given.name != (draft.stored.text(known.name or "") or ""):
        new["name"] = draft.keep_text(given.name) if given.name else None
    return AmendForecaster(id, **new) if new else None


def settle(draft: Draft, people: Mapping[str, GivenForecaster]) -> Appended:
    """Defines the newcomers among these ids, and gives the others their names."""
    first, known = draft.state.size, draft.state.forecasters
    events: list[Forecaster | Correction] = []
    for id, given in people.items():
        if id not in known:
            traits = given.kind or "person", given.family or None, bool(given.outside_crowd)
            name = draft.keep_text(given.name) if given.name else None
            rest = name, bool(given.unranked), str(given.cutoff or "") or None
            events.append(Forecaster(draft.recorded, id, *traits, *rest))
        elif change := amendment(draft, id, GivenForecaster(name=given.name)):
            events.append(Correction(draft.recorded, change, _RENAMED))
    draft.add(events)
    new = tuple(event.id for event in events if isinstance(event, Forecaster))
    return Appended(first, len(events), len(people) - len(events), new)


def require_same(draft: Draft, id: str, given: GivenForecaster) -> None:
    """Refuses to say otherwise of a known forecaster, but for their name."""
    if not (known := draft.state.forecasters.get(id)):
        return
    if given.kind not in (None, known.kind) or given.outside_crowd is (not known.outside_crowd):
        raise Refused(
            f"{id!r} is already defined otherwise, and that is permanent. Define a new "
            "forecaster, and join the two with `foreseal correct merge`.",
            code="conflict",
        )
    if change := amendment(draft, id, structs.replace(given, name=None)):
        what = "whether they are ranked" if change.family is UNSET else "their family"
        what = what if change.cutoff is UNSET else "their cutoff"
        raise Refused(
            f"{id!r} is already defined otherwise; `foreseal correct forecaster` changes {what}",
            code="conflict",
        )


def add_roster(
    draft: Draft, offered: Mapping[int, tuple[str, GivenForecaster]], review: Review, case: IdCase
) -> tuple[Appended, dict[str, str]]:
    """Drafts a roster: by row, a forecaster as typed and what is said of them.

    It also gives the newcomers' display names, by id.
    """
    matcher = NameMatcher(draft, [typed for typed, _ in offered.values()], case)
    people, erased = dict[str, GivenForecaster](), 0
    for at, (row, (typed, said)) in enumerate(offered.items()):
        with review.row(row):
            id, given = matcher.id_at(at), checked(said)
            require_same(draft, id, given)
            if given.name and draft.brings_back(given.name, id, typed):
                given, erased = structs.replace(given, name=None), erased + 1
            if people.setdefault(id, given) != given:
                raise Refused("an earlier row says otherwise of this forecaster", code="conflict")
    rejected = review.conclude()
    people = {public_id(draft, id): given for id, given in people.items()}
    appended = settle(draft, people)
    names = {id: name for id in appended.new_forecasters if (name := people[id].name)}
    notices = (f"Left out, as erased: {plural(erased, 'name')}.",) * bool(erased)
    return structs.replace(appended, rejected=rejected, notices=notices), names


def never_named(state: State, id: str) -> bool:
    """Whether a forecaster is new, or has never had a name set, cleared or erased."""
    known = state.forecasters.get(id)
    return not ((known and known.name) or id in state.renamed or id in state.erased_forecasters)


def first_names(
    draft: Draft, ids: Sequence[str], given: GivenForecasts
) -> tuple[dict[int, str], list[str]]:
    """A form's names for those who never had one, by position in `ids`, and any notice.

    So a form that is imported again undoes nothing that the organiser has changed or erased.
    """
    state, names, unfit = draft.state, dict[int, str](), 0
    for at, name in given.display_names.items():
        if not never_named(state, id := ids[at]) or name == id:
            continue
        if len(name) > MAX_ID or addresses_in(name):
            unfit += 1
        elif not draft.brings_back(name, id, given.names[at]):
            names[at] = name
    notice = f"Left out, as too long or holding an e-mail address: {plural(unfit, 'name')}."
    return names, [notice] * bool(unfit)


def give_names(draft: Draft, ids: Sequence[str], names: Mapping[int, str]) -> list[str]:
    """Sets those of `first_names` that no newcomer's definition has taken, and gives any notice."""
    known = draft.state.forecasters
    named = {ids[at]: GivenForecaster(name=name) for at, name in names.items() if ids[at] in known}
    settle(draft, {id: given for id, given in named.items() if not known[id].name})
    return [f"Named, for a seal to publish: {plural(len(named), 'forecaster')}."] * bool(named)
