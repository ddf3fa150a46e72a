"""Invitations: making and cancelling them, and enrolling the key of whoever takes one up."""

import hashlib
import secrets
from collections.abc import Iterable
from datetime import timedelta

from msgspec import Struct

from foreseal.intake.given import GivenForecaster, Traits
from foreseal.intake.links import Link, base_address
from foreseal.intake.rules import parse_seconds
from foreseal.ledger.log.keys import entrant_point
from foreseal.ledger.log.signing import is_signed, join_message
from foreseal.ledger.prepare import people
from foreseal.ledger.prepare.draft import Draft
from foreseal.ledger.prepare.forecasters import IdCase, NameMatcher
from foreseal.ledger.prepare.submissions import terms_in
from foreseal.ledger.storage.store import Invited, Store
from foreseal.ledger.writer import LedgerArg, as_ledger
from foreseal.schemas.errors import ForesealError, Problem, Refused, some
from foreseal.schemas.frozen.events import Enrolment
from foreseal.schemas.frozen.times import SECOND, brief, stamp
from foreseal.schemas.messages import Application, Invitee
from foreseal.schemas.results.tabular import Tabular
from foreseal.schemas.state import State

MAX_PLACES, MAX_DAYS = 100_000, 400
_SECRET_BYTES = 16


class Invitation(Struct, frozen=True):
    """A link for one forecaster, or with none for as many strangers as it has places."""

    forecaster: str | None
    link: str
    name: str | None
    address: str | None
    places: int
    expires: str


class Invitations(Tabular, frozen=True):
    """Links to send. The ledger keeps only their hashes, so they cannot be shown again."""

    invitations: tuple[Invitation, ...]
    notices: tuple[str, ...] = ()
    table = "invitations"


def invite(
    ledger: LedgerArg,
    forecasters: str | Iterable[str] = (),
    *,
    url: str,
    everyone: bool = False,
    places: int | None = None,
    expires: str | timedelta = "14d",
    id_case: IdCase = "refuse",
) -> Invitations:
    """Makes a link for each forecaster, and defines any who is new. `url` is the server's.

    `everyone` invites all people who have no key. `places` makes one link for that many strangers.
    """
    typed, base = _listed(forecasters), base_address(url)
    if [bool(typed), everyone, places is not None].count(True) != 1:
        raise Refused("Say whom to invite, in one way: by name, --everyone, or --places N.")
    if places is not None and not 1 <= places <= MAX_PLACES:
        raise Refused(f"--places takes a number from 1 to {MAX_PLACES:,}.")
    if not 0 < (seconds := parse_seconds(expires, "--expires")) <= MAX_DAYS * 86_400:
        raise Refused(f"--expires takes a time of up to {MAX_DAYS} days, such as 14d.")
    ledger = as_ledger(ledger)
    with ledger.writing() as draft:
        ids = _keyless(draft.state) if everyone else _defined(draft, typed, id_case)
        invited = [Invited(id, places or 1, draft.now + seconds * SECOND) for id in ids]
        invited += [Invited(None, places, draft.now + seconds * SECOND)] if places else []
        made = {secrets.token_hex(_SECRET_BYTES): each for each in invited}
        ledger.store.add_invitations((_hash(secret), each) for secret, each in made.items())
        state = draft.state
        addresses = draft.addresses()
        rows = tuple(
            Invitation(
                id,
                str(Link(base, state.keys[-1], secret)),
                name_of(ledger.store, state, id) if id else None,
                addresses.get(id or ""),
                count,
                stamp(until),
            )
            for secret, (id, count, until) in made.items()
        )
    again = [addresses.get(id, id) for id in ids if id in state.enrolments]
    notice = f"Joining will replace the key of {some(again)}, and every verdict will say so."
    return Invitations(rows, (notice,) * bool(again))


def cancel_invitations(ledger: LedgerArg, forecasters: str | Iterable[str] = ()) -> int:
    """Ends these forecasters' unused invitations, or with none the links for strangers."""
    with (ledger := as_ledger(ledger)).writing() as draft:
        ids: list[str | None] = [*map(draft.forecaster, _listed(forecasters))]
        return ledger.store.end_invitations(ids or [None])


def _listed(forecasters: str | Iterable[str]) -> list[str]:
    return [forecasters] if isinstance(forecasters, str) else list(forecasters)


def _keyless(state: State) -> list[str]:
    out = state.enrolments.keys() | state.erased_forecasters | state.excluded_forecasters
    out |= state.merges.keys()
    return [f.id for f in state.forecasters.values() if f.kind == "person" and f.id not in out]


def _defined(draft: Draft, typed: list[str], id_case: IdCase) -> list[str]:
    matcher = NameMatcher(draft, typed, id_case)
    if problems := matcher.problems:
        raise Refused.listing(Problem(p.cause, typed[at], p.code) for at, p in problems.items())
    matcher.define(range(len(typed)), lambda _: Traits("person"))
    return list(dict.fromkeys(matcher.ids))


def _hash(secret: str) -> bytes:
    return hashlib.sha256(secret.encode()).digest()


def name_of(store: Store, state: State, forecaster: str) -> str | None:
    """A forecaster's display name, if they have one."""
    return store.text(state.forecasters[forecaster].name or "")


def invitee(store: Store, state: State, secret: str, now: int) -> Invitee:
    """Whom an invitation is for, if it can still be taken up. Asking uses nothing up."""
    id, _, expires = _usable(store, secret, now)
    if id is None or id not in state.forecasters:
        return Invitee(id, None, True, False, stamp(expires))
    unnamed = people.never_named(state, id)
    return Invitee(id, name_of(store, state, id), unnamed, id in state.enrolments, stamp(expires))


def _usable(store: Store, secret: str, now: int) -> Invited:
    if (invited := store.invitation(_hash(secret))) is None:
        cause = "is not one of this contest's. Check that the link is whole"
    elif not invited.places:
        cause = "has been used or cancelled. If it was you who joined, open your personal link"
    elif invited.expires <= now:
        cause = f"expired at {brief(stamp(invited.expires))}. Look for a later one"
    else:
        return invited
    raise Refused(
        f"This invitation {cause}, or ask the organiser for another.", code="bad-invitation"
    )


def check_application(draft: Draft, store: Store, sent: Application) -> None:
    """Refuses an application unless `enrol` can take it. It changes nothing."""
    try:
        point = entrant_point(sent.key)
        people.checked(GivenForecaster(name=sent.name))
    except ForesealError as error:
        raise Refused(f"You have not joined yet: {error.summary}.") from None
    if not is_signed(point, sent.signature, join_message(terms_in(draft.state), sent.secret)):
        raise Refused(
            "The signature is not this key's, for this contest and invitation. Check that the "
            "link leads to the contest that invited you.",
            code="bad-signature",
        )
    if sent.key in draft.state.key_owners:
        holder_of(draft.state, sent.key)
    else:
        _usable(store, sent.secret, draft.now)


def enrol(draft: Draft, store: Store, sent: Application) -> int:
    """Drafts a checked application's enrolment, unless the log has it, and gives its index."""
    state = draft.state
    if sent.key in state.key_owners:
        return state.enrolments[state.key_owners[sent.key]][-1][0]
    invited = _usable(store, sent.secret, draft.now)
    if (id := invited.forecaster) is None:
        id = f"entrant-{secrets.token_hex(6)}"
        store.add_invitations([(_hash(sent.secret), invited._replace(places=invited.places - 1))])
    else:
        store.end_invitations([id])
    if people.never_named(state, id):
        people.settle(draft, {id: people.checked(GivenForecaster(name=sent.name))})
    draft.add([Enrolment(draft.recorded, id, sent.key)])
    return state.size - 1


def holder_of(state: State, key: str) -> str:
    """The forecaster whose key in force this is."""
    if (id := state.key_owners.get(key)) and state.enrolments[id][-1][1] == key:
        return id
    cause = "was replaced when you joined again. Use your newer personal link"
    raise Refused(
        f"This key {cause if id else 'is not enrolled here. Check your personal link'}, or ask the "
        "organiser for an invitation.",
        code="no-key",
    )
