"""The result of `verify` in the terminal: the checklist, then plain words."""

from collections.abc import Iterable

from foreseal.report.terminal.parts import View, indented, line, lines, styled, table
from foreseal.report.words import wording
from foreseal.report.words.text import ROWS
from foreseal.schemas.errors import plural
from foreseal.schemas.results.verification import Check, Verification

_UNVERIFIED = {
    "consistent": "CONSISTENT, but tied to nothing: a forger could have re-signed all of this. Add "
    "--key or --sha256 with a value from the organiser, or --since an earlier snapshot.",
    "embargoed": "EMBARGOED: this folder commits to a log, and shows none of it. No forecast or "
    "score was checked. Keep it, and verify the full snapshot with --since this folder.",
}
_UPGRADE = (
    "This release may be too old to check it. Upgrade, and verify it again before you rely on it."
)
_MARKS = {"passed": ("ok", "green"), "failed": ("FAIL", "bold red"), "not made": ("--", "yellow")}


def verification_view(verification: Verification, limit: int | None = ROWS) -> View:
    """The checklist, then the verdict in plain words."""
    checks = [_check(check, limit) for check in verification.checks]
    if verification.status == "failed":
        problems = plural(len(verification.problems), "problem")
        newer = any(problem.code == "newer-format" for problem in verification.problems)
        advice = _UPGRADE if newer else "Do not rely on this copy."
        return lines(*checks, "", line(f"FAILED: {problems}. {advice}", "bold red"))
    verdict = (
        line(f"VERIFIED: {verification.origin}", "bold green")
        if verification.ok
        else line(_UNVERIFIED[verification.status], "bold yellow")
    )
    grace = wording.grace(verification.disclosure) if verification.disclosure else None
    return lines(
        *checks,
        "",
        verdict,
        *_listed("Proved", verification.proved),
        *_listed("Only the organiser's word", [*verification.maintainers_word, grace]),
        *verification.notices,
    )


def _listed(title: str, sentences: Iterable[str | None]) -> list[View]:
    rows = (("-", sentence) for sentence in sentences if sentence)
    return [line(f"{title}:", "bold"), table((), rows, words=[1])]


def _check(check: Check, limit: int | None) -> View:
    # One changed forecast moves many figures, and a few of them tell the story.
    causes, codes = {p.cause for p in check.problems}, {p.code for p in check.problems}
    few = len(causes) == 1 or "wrong-scores" in codes
    shown = len(check.problems) if limit is None else 3 if few else limit
    mark, style = _MARKS[check.result]
    title = f"{check.name} ({check.detail})" if check.detail else check.name
    problems = [str(problem) for problem in check.problems[:shown]]
    if len(check.problems) > shown:
        problems.append(f"and {len(check.problems) - shown:,} more, which --all lists")
    return indented(lines(title, *problems), f"{check.number}. {styled(f'{mark:<5}', style)}")
