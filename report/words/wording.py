"""The sentences that go with figures, in the terminal and on the site alike."""

from collections import Counter
from collections.abc import Container, Iterable, Mapping, Sequence
from functools import partial
from itertools import islice

from foreseal.intake.names import loose
from foreseal.report.words.text import Label as Label
from foreseal.report.words.text import duration
from foreseal.schemas.errors import plural, some
from foreseal.schemas.frozen.scores import CROWD, Disclosure, NumberTable, Tally
from foreseal.schemas.results.boards import Board, ReasoningBoard
from foreseal.scoring.frozen.figures import FIGURES
from foreseal.scoring.frozen.numbers import MAX_RIVALS, RELATIVE_WIS


def namesakes(names: Mapping[str, str], ids: Iterable[str]) -> set[str]:
    """Those of some ids whose name could be taken for another of them, or for the crowd."""
    shown = {id: loose(names.get(id, id)) for id in ids}
    times = Counter([*shown.values(), CROWD, "crowd", "the crowd"])
    return {id for id, name in shown.items() if times[name] > 1 and names.get(id, id) != id}


def labeller(names: Mapping[str, str], ids: Iterable[str] = ()) -> Label:
    """What to call each id: its name, with the id too where that could be someone else.

    That is anyone else with a name, whether or not they are shown, or any of `ids`.
    """
    return partial(label_of, names, namesakes(names, {*names, *ids}) if names else set())


def label_of(names: Mapping[str, str], alike: Container[str], id: str) -> str:
    """An id's name, or the id if it has none, or both if it is among those that are `alike`."""
    return f"{names[id]} ({id})" if id in alike else names.get(id, id)


def uncounted(tally: Tally) -> str | None:
    """The forecasts that do not count, such as "3 after the close, 1 excluded"."""
    causes = (
        (tally.after_close, "after the close"),
        (tally.after_known, "after the outcome was known"),
        (tally.excluded, "excluded"),
    )
    return ", ".join(f"{number:,} {cause}" for number, cause in causes if number) or None


def counted(tally: Tally) -> str:
    """How many forecasts count, and why the rest do not."""
    rest = uncounted(tally)
    verb = "counts" if tally.counted == 1 else "count"
    return f"{plural(tally.counted, 'forecast')} {verb}." + f" Not counted: {rest}." * bool(rest)


def grace(disclosure: Disclosure | ReasoningBoard) -> str | None:
    """What a ledger's grace leaves to the organiser's word."""
    if disclosure.grace == "unlimited":
        return (
            "This is an archive, not pre-registered: its forecasts may have been recorded after "
            "the outcome, and their times are the organiser's word."
        )
    if disclosure.grace:
        return (
            f"Grace of {duration(disclosure.grace)}: a forecast may count from that long before "
            "it entered the log, on the organiser's word."
        )
    return None


def late_readings(number: int) -> str | None:
    """Says how many calls were read with the outcome known."""
    return f"Calls read from answers once the outcome was known: {number:,}." if number else None


def disclosures(disclosure: Disclosure, label: Label, *, numbers: bool = False) -> list[str]:
    """What must stand under every board: the accuracy board, or that of `numbers`."""
    states = (
        (disclosure.resolved, "resolved"),
        (disclosure.void, "void"),
        (disclosure.unresolved, "unresolved"),
    )
    questions = ", ".join(f"{number:,} {state}" for number, state in states if number) or "none"
    outside = list(map(label, disclosure.outside_crowd))
    unranked = list(map(label, disclosure.unranked))
    why = (
        "asked as options or bins. See the accuracy board"
        if numbers
        else "asked as quantiles, with no range. See the numbers board"
    )
    sentences = [
        f"Questions: {questions}. {counted(disclosure.forecasts)}",
        f"Left out: {plural(disclosure.left_out, 'resolved question')} {why}."
        if disclosure.left_out
        else None,
        f"Not part of the crowd: {some(outside)}." if outside else None,
        f"Scored, but not ranked: {some(unranked)}." if unranked else None,
        late_readings(disclosure.readings_after_outcome),
        grace(disclosure),
    ]
    return [sentence for sentence in sentences if sentence]


def cutoffs(flagged: Mapping[str, Sequence[str]], label: Label) -> str | None:
    """Says whose scores may be memory, and on which questions."""
    whose = [f"{label(id)} ({some(questions, 3)})" for id, questions in flagged.items()]
    return (
        f"Flagged, as the outcome was known by its training cutoff: {some(whose)}."
        if whose
        else None
    )


def ranking(board: Board, label: Label) -> str:
    """Says what a board is ranked by, and who is left unranked."""
    sentence = f"Ranked by {board.rank_by}; {FIGURES[board.rank_by].better} is better."
    if board.min_questions == "all":
        sentence += " Only those who have it on every resolved question are ranked."
    elif board.min_questions > 1:
        sentence += f" Those with fewer than {board.min_questions} questions are unranked."
    return " ".join(filter(None, [sentence, apart(board.groups, board.rank_by, label)]))


def number_ranking(table: NumberTable, label: Label) -> str:
    """Says what a table of the numbers board is ranked by."""
    who = "Those with fewer than half of the questions, or no rival, are unranked."
    if table.rank_by != RELATIVE_WIS:
        return f"Ranked by wis, since over {MAX_RIVALS:,} forecasters are too many for pairs. {who}"
    level = f"{label(table.baseline)} is 1" if table.baseline else "1 is the field's average"
    return (
        f"Ranked by {RELATIVE_WIS}; lower is better, and {level}. It is not a proper score. {who}"
    )


def apart(groups: tuple[tuple[str, ...], ...], rank_by: str, label: Label) -> str | None:
    """Says which groups an adjusted figure cannot compare."""
    if not groups:
        return None
    ranked = " Only group 1, the largest, is ranked." if FIGURES[rank_by].adjusted else ""
    named = (f"{at}: {some(list(map(label, ids)), 3)}" for at, ids in enumerate(groups, 1))
    return (
        f"The forecasters fall into {len(groups):,} groups that share no question, and an adjusted "
        f"Brier cannot be compared between groups.{ranked} Group {'; '.join(islice(named, 4))}"
        f"{'; …' if len(groups) > 4 else '.'}"
    )
