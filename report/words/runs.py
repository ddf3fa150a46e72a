"""Says what asking, rating or reading did, or would do."""

import json

from foreseal.schemas.errors import count
from foreseal.schemas.results.judging import Run

_PROBLEMS = 20


def plan_words(run: Run, *, every: bool) -> list[str]:
    """The exact prompt of the first call, or of every one, and how many calls there would be."""
    said = []
    for url, body in run.requests if every else run.requests[:1]:
        settings = json.loads(body)
        prompt = settings.pop("messages")[0]["content"]
        said += [f"POST {url}", json.dumps(settings, ensure_ascii=False), "", prompt, ""]
    total = f"Dry run: it would make {count(run.planned, 'call')}. Nothing was sent or recorded."
    return [*said, *run.notices, total]


def run_words(run: Run, noun: str) -> list[str]:
    done = f"Recorded {run.recorded:,} of {count(run.planned, noun)}."
    failed = [f"Failed attempts: {run.failed_attempts:,}."] if run.failed_attempts else []
    return [done if run.planned else "Nothing new to record.", *failed, *run.notices]


def trouble_words(run: Run) -> list[str]:
    said = [f"  {problem}" for problem in run.problems[:_PROBLEMS]]
    if len(run.problems) > _PROBLEMS:
        said.append(f"  and {len(run.problems) - _PROBLEMS:,} more")
    if run.stopped:
        said.append(f"Stopped: {run.stopped}.")
    return [*said, "Repeat the command to go on. What is recorded is not asked for again."]
