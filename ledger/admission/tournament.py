"""Admits forecasters and seals, and the corrections to who and what counts."""

from msgspec import UNSET, structs

from foreseal.ledger.admission.fold import Fold, require, require_forecaster
from foreseal.ledger.admission.hidden import reveal
from foreseal.schemas.frozen import changes
from foreseal.schemas.frozen.events import Correction, Forecaster, Seal
from foreseal.schemas.frozen.times import NEVER
from foreseal.schemas.state import State

# It keeps every chain of merges short.
MAX_MERGED = 100


def _define(state: State, index: int, forecaster: Forecaster) -> None:
    name = forecaster.id
    require(name not in state.forecasters, f"forecaster {name!r} is already defined")
    state.forecasters[name] = forecaster
    state.forecaster_ids.add(name, index)
    state.enrolled_at.append(NEVER)


def _amend(state: State, _: int, correction: Correction) -> None:
    change = correction.change
    assert isinstance(change, changes.AmendForecaster)
    require_forecaster(state, name := change.forecaster)
    new = {k: v for k, v in structs.asdict(change).items() if k != "forecaster" and v is not UNSET}
    state.forecasters[name] = structs.replace(state.forecasters[name], **new)
    if "name" in new:
        state.renamed.add(name)


def _seal(state: State, index: int, seal: Seal) -> None:
    require(seal.name not in state.seals, f"there is already a seal named {seal.name!r}")
    require(
        state.method in (None, seal.method),
        f"the ledger is scored by method {state.method}, and no correction adopts {seal.method}",
    )
    state.seals[seal.name] = index, seal
    state.method = seal.method
    reveal(state, index, seal.recorded)


def _correct(state: State, index: int, correction: Correction) -> None:
    match correction.change:
        case changes.ReplaceRules(rules):
            state.rules = rules
            state.past_rules.append((index, rules))
        case changes.AdoptMethod(method):
            state.method = method
        case changes.Exclude(first, last) | changes.Reinstate(first, last) as change:
            require(first <= last < index, f"events {first} to {last} are not earlier events")
            state.exclusions.append(change)
            state.exclusion_bounds.extend((first, last + 1))
        case changes.ExcludeForecaster(name):
            require_forecaster(state, name)
            require(name not in state.excluded_forecasters, f"{name!r} is already excluded")
            state.excluded_forecasters.add(name)
        case changes.ReinstateForecaster(name):
            require(name in state.excluded_forecasters, f"{name!r} is not excluded")
            state.excluded_forecasters.remove(name)
        case changes.Merge(name, into):
            require_forecaster(state, name)
            require_forecaster(state, into)
            require(name not in state.merges, f"{name!r} is already merged into another account")
            require(state.account(into) != name, f"{name!r} cannot be merged into itself")
            joined = state.merged_into[state.account(into)] + state.merged_into[name] + 2
            require(joined <= MAX_MERGED, f"at most {MAX_MERGED} accounts can be merged as one")
            state.merges[name] = into
            _count_upwards(state, name, 1)
        case changes.Unmerge(name):
            require(name in state.merges, f"{name!r} is not merged into another account")
            _count_upwards(state, name, -1)
            del state.merges[name]


def _count_upwards(state: State, name: str, sign: int) -> None:
    moved = sign * (state.merged_into[name] + 1)
    while name in state.merges:
        name = state.merges[name]
        state.merged_into[name] += moved


FOLDS: dict[type, Fold] = {Forecaster: _define, changes.AmendForecaster: _amend, Seal: _seal}
FOLDS |= dict.fromkeys([changes.ReplaceRules, changes.AdoptMethod], _correct)
FOLDS |= dict.fromkeys(
    [changes.Exclude, changes.Reinstate, changes.Merge, changes.Unmerge], _correct
)
FOLDS |= dict.fromkeys([changes.ExcludeForecaster, changes.ReinstateForecaster], _correct)
