"""What one check found."""

from msgspec import Struct, field

from foreseal.schemas.errors import Problem


class Finding(Struct):
    """With no problems, the check passed, unless it was not `made`."""

    detail: str = ""
    problems: list[Problem] = field(default_factory=list)
    made: bool = True
    notices: list[str] = field(default_factory=list)
