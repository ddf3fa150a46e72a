"""What a correction can change. None of these touches a forecast's probabilities or time."""

from msgspec import UNSET, UnsetType

from foreseal.schemas.frozen.fields import (
    BaseChange,
    Day,
    Id,
    Index,
    Option,
    Rules,
    TextHash,
    Time,
    Weight,
)
from foreseal.schemas.frozen.judging import JudgingChange


class ReplaceResolution(BaseChange, frozen=True, tag="resolution"):
    """The whole new resolution. A null outcome voids the question."""

    question: Id
    outcome: Option | None
    known: Time
    source: str | None = None
    # The date of the version of some data that it was taken from.
    as_of: Time | None = None


class Reopen(BaseChange, frozen=True, tag="reopen"):
    """Takes back a resolution."""

    question: Id


class AmendQuestion(BaseChange, frozen=True, tag="question"):
    """Changes a question. A field that is absent keeps its value, and null clears it."""

    question: Id
    title: str | UnsetType | None = UNSET
    opens: Time | UnsetType = UNSET
    closes: Time | UnsetType | None = UNSET
    category: Id | UnsetType | None = UNSET
    weight: Weight | UnsetType | None = UNSET
    criteria: str | UnsetType | None = UNSET


class AddOption(BaseChange, frozen=True, tag="option"):
    """Adds a last option. Earlier forecasts give it 0, or if it occurs, what they gave `out_of`."""

    question: Id
    option: Option
    out_of: Option | None = None


class RespellOption(BaseChange, frozen=True, tag="respell"):
    """Gives an option another name. It keeps its place, and its probabilities."""

    question: Id
    option: Option
    to: Option


class ReplaceRules(BaseChange, frozen=True, tag="rules"):
    """Replaces all the rules."""

    rules: Rules


class Exclude(BaseChange, frozen=True, tag="exclude"):
    """The forecasts, withdrawals and answers from `first` to `last` inclusive do not count."""

    first: Index
    last: Index
    whole_import: bool = False


class Reinstate(BaseChange, frozen=True, tag="reinstate"):
    """Undoes `Exclude`. With `whole_import`, an event that was excluded by itself stays so."""

    first: Index
    last: Index
    whole_import: bool = False


class ExcludeForecaster(BaseChange, frozen=True, tag="exclude-forecaster"):
    """Stops all of a forecaster's entries from counting, past and future."""

    forecaster: Id


class ReinstateForecaster(BaseChange, frozen=True, tag="reinstate-forecaster"):
    """Undoes `ExcludeForecaster`."""

    forecaster: Id


class AmendForecaster(BaseChange, frozen=True, tag="forecaster"):
    """Changes a forecaster. A field that is absent keeps its value, and null clears it."""

    text_fields = ("name",)

    forecaster: Id
    name: TextHash | UnsetType | None = UNSET
    family: Id | UnsetType | None = UNSET
    unranked: bool | UnsetType = UNSET
    cutoff: Day | UnsetType | None = UNSET

    @property
    def only_name(self) -> bool:
        """Whether it leaves every board's figures and ranks alone."""
        return self.family is self.unranked is self.cutoff is UNSET


class Merge(BaseChange, frozen=True, tag="merge"):
    """Both accounts are scored as one stream, under the name `into`."""

    forecaster: Id
    into: Id


class Unmerge(BaseChange, frozen=True, tag="unmerge"):
    """Undoes `Merge`."""

    forecaster: Id


class AdoptMethod(BaseChange, frozen=True, tag="method"):
    """Sets the scoring method of later boards and seals."""

    method: int


class ResetClock(BaseChange, frozen=True, tag="clock"):
    """Says that the events from `first` up to this one are dated too late. Time resumes here."""

    first: Index


Change = (
    ReplaceResolution
    | Reopen
    | AmendQuestion
    | AddOption
    | RespellOption
    | ReplaceRules
    | Exclude
    | Reinstate
    | ExcludeForecaster
    | ReinstateForecaster
    | AmendForecaster
    | Merge
    | Unmerge
    | AdoptMethod
    | ResetClock
    | JudgingChange
)
