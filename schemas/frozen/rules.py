"""The rules of a tournament. They are in the log, and only a correction changes them."""

from typing import Annotated, Literal

from msgspec import Meta

from foreseal.schemas.frozen.fields import CERTAIN, Id, Part

MAX_GRACE = 36_500 * 86_400


class Rules(Part, frozen=True):
    zone: Id
    day_start: Annotated[str, Meta(pattern="^([01][0-9]|2[0-3]):[0-5][0-9]$", max_length=5)]
    grace: Annotated[int, Meta(ge=0, le=MAX_GRACE, description="Seconds")] | Literal["unlimited"]
    window_ends: Literal["known", "close"]
    rank_by: Id
    min_questions: Annotated[int, Meta(ge=1, lt=1 << 40)] | Literal["all"]
    floor: Annotated[
        int, Meta(ge=1, le=CERTAIN // 2, description="Least probability in a log score, in ppb")
    ]

    @property
    def archive(self) -> bool:
        return self.grace == "unlimited"


TOURNAMENT = Rules(
    zone="UTC",
    day_start="00:00",
    grace=0,
    window_ends="known",
    rank_by="relative_brier_total",
    min_questions=1,
    floor=CERTAIN // 1000,
)
