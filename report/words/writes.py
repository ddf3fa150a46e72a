"""Says what a write, an import or a run of calls to models did, or would do."""

import json
from collections.abc import Mapping
from typing import TYPE_CHECKING

from foreseal.report.words import wording
from foreseal.schemas.errors import listed, plural, some
from foreseal.schemas.frozen.times import brief
from foreseal.schemas.results.events import Appended
from foreseal.schemas.results.judging import Run

if TYPE_CHECKING:
    from foreseal.ledger.write.importing import Imported


_ON_A_DRY_RUN = 100


def appended_words(
    appended: Appended, noun: str, *, dry_run: bool = False, names: Mapping[str, str] = {}
) -> list[str]:
    """What a write added, in plain sentences that need no table library."""
    a, most = appended, _ON_A_DRY_RUN if dry_run else 10
    where = f"event {a.first}" if a.added == 1 else f"events {a.first} to {a.first + a.added - 1}"
    counts = (
        {noun: a.added - a.withdrawals} | {"withdrawal": a.withdrawals}
        if a.withdrawals
        else {noun: a.added}
    )
    what = " and ".join(plural(count, name) for name, count in counts.items() if count)
    if not a.added:
        said = [] if a.revised else ["Nothing new to record."]
    else:
        said = [f"Would record {what}." if dry_run else f"Recorded {what} ({where})."]
    if a.revised:
        changes = [
            f"{r.question} (known {brief(r.known)})"
            if r.before == r.after
            else f"{r.question} ({r.before or 'void'} → {r.after or 'void'})"
            for r in a.revised
        ]
        verb = "Would correct" if dry_run else "Corrected"
        said.append(f"{verb} {plural(len(changes), 'resolution')}: {some(changes, most)}.")
    if a.duplicates:
        said.append(f"Already in the ledger, or repeated: {plural(a.duplicates, noun)}.")
    if a.new_forecasters:
        newcomers = plural(len(a.new_forecasters), "new forecaster")
        # A named one has the id too, since it is new to whoever must type it.
        labels = [wording.label_of(names, names, id) for id in a.new_forecasters]
        said.append(f"{newcomers}: {some(labels, most)}.")
    if a.new_judges:
        said.append(f"{plural(len(a.new_judges), 'new judge')}: {some(a.new_judges)}.")
    if a.late:
        said.append(f"In effect on a later day than claimed: {a.late:,}.")
    if (a.added or a.revised) and a.forecasts and noun == "resolution":
        left_out = plural(a.forecasts.after_known, "forecast")
        said.append(f"`known` leaves out {left_out}. {wording.counted(a.forecasts)}")
    elif a.forecasts and (rest := wording.uncounted(a.forecasts)):
        said.append(f"Kept, but not counted: {rest}.")
    return [*said, *a.notices]


# The most characters shown of a cell from a file.
CELL = 120


def imported_words(imported: "Imported", rejects: object) -> list[str]:
    """What an import read, added and left out."""
    i = imported
    filtered = f", and left out {i.filtered:,}, filtered or not filled in" if i.filtered else ""
    said = [f"Read {plural(i.read, 'row')}{filtered}."]
    if i.filtered_by:
        counts = [f"{value[:CELL]} ({count:,})" for value, count in i.filtered_by.items()]
        said.append(f"Left out by filters: {some(counts)}.")
    if i.unused_columns:
        said.append(f"Columns not used: {some(tuple(n[:40] for n in i.unused_columns))}.")
    if i.skipped_questions:
        names = [repr(name[:CELL]) for name in i.skipped_questions]
        said.append(
            f"Left out, as no questions of this ledger: {some(names, 50 if i.dry_run else 10)}."
        )
    said += appended_words(i, i.kind.removesuffix("s"), dry_run=i.dry_run, names=i.names)
    if i.missing:
        said.append(
            f"Resolved in the ledger, and left so, but not in the files: {some(i.missing, 50)}."
        )
    if i.dry_run and i.new_questions:
        rest = " --json lists them all." * (len(i.new_questions) > _ON_A_DRY_RUN)
        said.append(f"New questions: {some(i.new_questions, _ON_A_DRY_RUN)}.{rest}")
    if i.dry_run and i.added:
        texts = f" ({plural(i.rationales, 'rationale')})" if i.rationales else ""
        said.append(f"A seal makes these columns public: {', '.join(i.public_columns)}{texts}.")
    if i.similar:
        pairs = tuple(f"{new!r} and {other!r}" for new, other in i.similar)
        said.append(f"Nearly the same name: {some(pairs, 50)}.")
    if i.problems:
        fate = "would go to" if i.dry_run else "went to"
        said.append(f"{plural(len(i.problems), 'problem')}, whose rows {fate} {rejects}:")
        said += listed(i.problems, 10)
    return said


def plan_words(run: Run, *, every: bool) -> list[str]:
    """The exact prompt of the first call, or of every one, and how many calls there would be."""
    said = []
    for url, body in run.requests if every else run.requests[:1]:
        settings = json.loads(body)
        prompt = "\n\n".join(message["content"] for message in settings.pop("messages"))
        said += [f"POST {url}", json.dumps(settings, ensure_ascii=False), "", prompt, ""]
    total = (
        f"Dry run: it would make {plural(run.planned, 'request')}. Nothing was sent or recorded."
    )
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
    if run.recorded + run.held_back < run.planned:
        said.append("Repeat the command to go on. What is recorded is not asked for again.")
    if run.held_back:
        said.append(
            f"Held back: {plural(run.held_back, 'request')}, which a plain repeat does not send. "
            "Mend the cause above, or pay for another try with --retry-failed."
        )
    return said
