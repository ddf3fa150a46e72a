"""Says what a write did."""

from foreseal.report.words import wording
from foreseal.schemas.errors import count
from foreseal.schemas.results.events import Appended


def appended_words(appended: Appended, noun: str, *, dry_run: bool = False) -> list[str]:
    """Plain sentences: a command that records one event need not load a table library."""
    a = appended
    where = f"event {a.first}" if a.added == 1 else f"events {a.first} to {a.first + a.added - 1}"
    if not a.added:
        said = ["Nothing new to record."]
    elif dry_run:
        said = [f"Would record {count(a.added, noun)}."]
    else:
        said = [f"Recorded {count(a.added, noun)} ({where})."]
    if a.duplicates:
        said.append(f"Already in the ledger, or repeated: {count(a.duplicates, noun)}.")
    if a.new_forecasters:
        newcomers = count(len(a.new_forecasters), "new forecaster")
        said.append(f"{newcomers}: {wording.some(a.new_forecasters)}.")
    if a.new_judges:
        said.append(f"{count(len(a.new_judges), 'new judge')}: {wording.some(a.new_judges)}.")
    if a.late:
        said.append(f"In effect on a later day than claimed: {a.late:,}.")
    if a.added and a.forecasts and noun == "resolution":
        left_out = count(a.forecasts.after_known, "forecast")
        said.append(f"`known` leaves out {left_out}. {wording.counted(a.forecasts)}")
    elif a.forecasts and (rest := wording.uncounted(a.forecasts)):
        said.append(f"Kept, but not counted: {rest}.")
    return said
