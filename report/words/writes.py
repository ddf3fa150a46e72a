"""Says what a write, an import or a run of calls to models did, or would do."""

import json
from typing import TYPE_CHECKING

from foreseal.report.words import wording
from foreseal.schemas.errors import listed, plural, some
from foreseal.schemas.results.events import Appended
from foreseal.schemas.results.judging import Run

if TYPE_CHECKING:
    from foreseal.ledger.read.lookups import Aliases
    from foreseal.ledger.write.importing import Imported
    from foreseal.report.terminal.parts import View


def appended_words(appended: Appended, noun: str, *, dry_run: bool = False) -> list[str]:
    """What a write added, in plain sentences that need no table library."""
    a = appended
    where = f"event {a.first}" if a.added == 1 else f"events {a.first} to {a.first + a.added - 1}"
    if not a.added:
        said = ["Nothing new to record."]
    elif dry_run:
        said = [f"Would record {plural(a.added, noun)}."]
    else:
        said = [f"Recorded {plural(a.added, noun)} ({where})."]
    if a.duplicates:
        said.append(f"Already in the ledger, or repeated: {plural(a.duplicates, noun)}.")
    if a.new_forecasters:
        newcomers = plural(len(a.new_forecasters), "new forecaster")
        said.append(f"{newcomers}: {some(a.new_forecasters)}.")
    if a.new_judges:
        said.append(f"{plural(len(a.new_judges), 'new judge')}: {some(a.new_judges)}.")
    if a.late:
        said.append(f"In effect on a later day than claimed: {a.late:,}.")
    if a.added and a.forecasts and noun == "resolution":
        left_out = plural(a.forecasts.after_known, "forecast")
        said.append(f"`known` leaves out {left_out}. {wording.counted(a.forecasts)}")
    elif a.forecasts and (rest := wording.uncounted(a.forecasts)):
        said.append(f"Kept, but not counted: {rest}.")
    return [*said, *a.notices]


_CELL = 120


def imported_words(imported: "Imported", rejects: object) -> list[str]:
    """What an import read, added and left out."""
    i = imported
    filtered = f", and left out {i.filtered:,}, filtered or not filled in" if i.filtered else ""
    said = [f"Read {plural(i.read, 'row')}{filtered}."]
    if i.unused_columns:
        said.append(f"Columns not used: {some(tuple(n[:40] for n in i.unused_columns))}.")
    said += appended_words(i, i.kind.removesuffix("s"), dry_run=i.dry_run)
    if i.similar:
        pairs = tuple(f"{new!r} and {other!r}" for new, other in i.similar)
        said.append(f"Nearly the same name: {some(pairs, 50)}.")
    if i.problems:
        fate = "would go to" if i.dry_run else "went to"
        said.append(f"{plural(len(i.problems), 'problem')}, whose rows {fate} {rejects}:")
        said += listed(i.problems, 10)
    return said


def understood_view(imported: "Imported", limit: int | None) -> "View":
    """The first rows of an import, as they were understood."""
    from foreseal.report.terminal.parts import lines, table

    heads = list(imported.understood[0])
    rows = ([cell[:_CELL] for cell in row.values()] for row in imported.understood)
    grid = table(heads, rows, words=range(len(heads)))
    return lines(f"The first {imported.kind}, as they were understood:", grid, "")


def aliases_view(found: "Aliases", limit: int | None) -> "View":
    """Pseudonyms beside their addresses."""
    from foreseal.report.terminal.parts import left_out, lines, table

    if not found.aliases:
        return lines("No forecaster in this ledger has a pseudonym.")
    rows = ((alias.pseudonym, alias.address) for alias in found.aliases[:limit])
    grid = table(["Pseudonym", "Address"], rows, words=(0, 1))
    return lines(grid, left_out(len(found.aliases), limit))


def plan_words(run: Run, *, every: bool) -> list[str]:
    """The exact prompt of the first call, or of every one, and how many calls there would be."""
    said = []
    for url, body in run.requests if every else run.requests[:1]:
        settings = json.loads(body)
        prompt = settings.pop("messages")[0]["content"]
        said += [f"POST {url}", json.dumps(settings, ensure_ascii=False), "", prompt, ""]
    total = f"Dry run: it would make {plural(run.planned, 'call')}. Nothing was sent or recorded."
    return [*said, *run.notices, total]


def run_words(run: Run, noun: str) -> list[str]:
    """What a run of calls recorded."""
    done = f"Recorded {run.recorded:,} of {plural(run.planned, noun)}."
    failed = [f"Failed attempts: {run.failed_attempts:,}."] if run.failed_attempts else []
    return [done if run.planned else "Nothing new to record.", *failed, *run.notices]


def trouble_words(run: Run) -> list[str]:
    """Why a run of calls is not complete, and how to go on."""
    said = listed(run.problems, 20)
    if run.stopped:
        said.append(f"Stopped: {run.stopped}.")
    return [*said, "Repeat the command to go on. What is recorded is not asked for again."]
