"""Invitations, and what an entrant sees in the terminal."""

from collections.abc import Iterator

from foreseal.report.terminal.parts import View, left_out, line, lines, table
from foreseal.report.words.forecasts import UNCOUNTED, after_question, percent
from foreseal.report.words.text import MISSING
from foreseal.schemas.errors import plural
from foreseal.schemas.frozen.times import brief
from foreseal.schemas.results.entrants import OpenQuestion, OpenQuestions, SentEntries


def entrant_words(id: str, name: str | None) -> str:
    """An entrant's name, with the id that commands take."""
    return f"{name} ({id})" if name else id


def open_view(found: OpenQuestions, limit: int | None, who: str) -> View:
    """The open questions, with what each takes and what stands."""
    if not found.questions:
        return lines("No question is open.")

    def cells(row: OpenQuestion) -> list[str]:
        unit = f", in {row.unit}," if row.unit else ""
        levels = f"A {row.type}{unit} at {', '.join(map(percent, row.levels))}"
        takes = " | ".join(row.options) or levels
        closes = brief(row.closes) if row.closes else MISSING
        return [row.question, row.title or MISSING, takes, closes, row.standing or MISSING]

    heads = ["Id", "Question", "Takes", "Closes", "Yours"]
    return lines(
        line(f"Open for {who}", "bold"),
        table(heads, map(cells, found.questions[:limit]), words=range(5)),
        left_out(len(found.questions), limit),
    )


def sent_words(sent: SentEntries, limit: int | None) -> Iterator[str]:
    """Each entry in words, and whether it counts."""
    for entry in sent.entries[:limit]:
        signed = "" if entry.signed else " The organiser entered it, before you joined."
        why = f" It does not count: {UNCOUNTED[entry.status]}." if entry.status in UNCOUNTED else ""
        yield after_question(entry.title or entry.question, entry.said)
        yield f"  Event {entry.index}, recorded {brief(entry.recorded)}.{signed}{why}"
    if more := left_out(len(sent.entries), limit):
        yield more


def sent_count(sent: SentEntries, who: str) -> str:
    """How many entries are new."""
    new = sum(entry.new for entry in sent.entries)
    old = len(sent.entries) - new
    return f"Recorded for {who}: {plural(new, 'event')}." + f" Already standing: {old:,}." * bool(
        old
    )
