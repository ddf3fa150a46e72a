"""Check 6: each text that is present is the one that an event holds the hash of."""

from foreseal.ledger.replay import MAX_FAULTS, History
from foreseal.ledger.storage.snapshot import Snapshot
from foreseal.ledger.verify.finding import Finding
from foreseal.ledger.verify.judging import judging_problems
from foreseal.schemas.errors import Problem


def check_texts(history: History) -> Finding:
    problems: list[Problem] = []
    present: dict[str, str] = {}
    for place, text in history.source.texts():
        if isinstance(text, Problem):
            problems.append(text)
        elif not text.intact:
            problems.append(Problem("the salt and text do not match their hash", place))
        elif text.hash in history.text_hashes:
            present[text.hash] = text.text
        # A ledger may have gained events, and their texts, since it was replayed.
        elif isinstance(history.source, Snapshot):
            problems.append(Problem("no event holds this text's hash", place))
        if len(problems) >= MAX_FAULTS:
            break
    problems += judging_problems(history, present)
    absent = history.text_hashes.keys() - present.keys()
    erased = len(absent & history.state.erased)
    detail = f"{len(present):,} present, {erased:,} erased, {len(absent) - erased:,} withheld"
    return Finding(detail, problems)
