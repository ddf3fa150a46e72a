"""The standard columns of each kind of import."""

from msgspec import Struct

from foreseal.schemas.frozen.judging import AXES


class ImportKind(Struct, frozen=True):
    """`name` is the plural: the command, the mapping's section, and a workbook's default sheet."""

    name: str
    required: tuple[str, ...]
    optional: tuple[str, ...] = ()
    # The column that the cells of a wide file fill. Its own reader says whether it may be empty.
    value: str | None = None
    # What the headers of a wide file may name.
    across: tuple[str, ...] = ("questions", "forecasters")
    # Columns of a forecasts file that this kind can make use of.
    borrowed: tuple[str, ...] = ()
    # A row with nothing in any of these is waiting to be filled in, and is left out.
    pending: tuple[str, ...] = ()

    @property
    def columns(self) -> tuple[str, ...]:
        return self.required + self.optional + self.borrowed


QUESTIONS = ImportKind(
    "questions",
    ("question", "opens"),
    ("title", "options", "ordered", "closes", "category", "weight", "criteria"),
    across=("questions", "options"),
    borrowed=("option", "made"),
)
FORECASTS = ImportKind(
    "forecasts",
    ("question", "forecaster", "probability"),
    ("made", "option", "withdrawn", "rationale"),
    value="probability",
    across=("questions", "forecasters", "options"),
)
RESOLUTIONS = ImportKind(
    "resolutions",
    ("question", "outcome", "known"),
    ("source",),
    "outcome",
    ("questions",),
    pending=("outcome", "known"),
)
ANSWERS = ImportKind(
    "answers",
    required=("question", "forecaster", "text"),
    optional=("made", "refused", "language", "family"),
    value="text",
)
RATINGS = ImportKind(
    "ratings", ("question", "forecaster", "judge", *AXES), ("control",), value="specificity"
)

# One file, and so one mapping, may hold all three.
STANDARD_COLUMNS = frozenset(QUESTIONS.columns + FORECASTS.columns + RESOLUTIONS.columns)
TIMES = ("made", "opens", "closes", "known")
# What R, pandas, SQL and spreadsheets write for nothing. In an id or a text, these stay text.
NOTHING = ("", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "<na>", "-", "–", "—")
# The first two columns of a file of rejected rows.
REJECTED = ("rejected_from", "rejected_because")
