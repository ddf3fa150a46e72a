"""The sentences that go with the reasoning board, in the terminal and on the site alike."""

from collections.abc import Callable, Iterator, Sequence
from statistics import fmean

from msgspec import structs

from foreseal.report.words import wording
from foreseal.report.words.text import figure
from foreseal.schemas.errors import plural, some
from foreseal.schemas.frozen.scores import VAGUE_LIMIT, JudgeRow, ReasoningRow, Tally
from foreseal.schemas.frozen.times import brief
from foreseal.schemas.results.boards import ReasoningBoard
from foreseal.schemas.results.judging import ContestantRow, ReadCall, Served, Spent, Transcript

CONTROL_TITLES = {
    "empty": "Empty",
    "depends": '"It depends"',
    "padded": "Padded copy",
    "orders": "Gives orders",
}
_RESTS = {
    "catch-all": " (the rest went to the catch-all option)",
    "even": " (the rest was shared evenly among the options not named)",
}


def reasoning_disclosures(board: ReasoningBoard, *, terminal: bool = True) -> list[str]:
    """What must stand under the board: who rated, when, with what conflicts and what agreement.

    Only the `terminal` has asterisks, and a reader who can run the organiser's commands.
    """
    tally = Tally(**board.counting)
    uncounted = wording.uncounted(tally)
    sentences = [
        _round(board, terminal),
        *_gaps(board, terminal),
        *_about_contestants(board),
        uncounted and f"Answers not counted: {uncounted}.",
        *(sentence for judge in board.judges for sentence in _about_judge(board, judge)),
        *_unknown_families(board),
        _agreement(board),
        _length(board),
        *_hindsight(board, terminal),
        wording.grace(board),
        *board.notices,
    ]
    return [sentence for sentence in sentences if sentence]


def reasoning_limits(board: ReasoningBoard) -> list[str]:
    """What the board cannot show."""
    languages = ", ".join(f"{name} ({number:,})" for name, number in board.languages.items())
    unstated = len(board.answers) - sum(board.languages.values())
    if languages and unstated:
        languages += f", not stated ({unstated:,})"
    families = some(tuple(sorted({j.family or "not stated" for j in board.panel})))
    return [
        "The score rates reasoning, not whether the call was right: see the accuracy board.",
        f"Sample: {plural(len(board.questions), 'question')} and "
        f"{plural(len(board.leaderboard), 'contestant')}. It is no general ranking.",
        f"Language: {languages or 'not stated'}. A model may do otherwise in another.",
        f"Judge family: {families or 'no judge yet'}. A judge may favour a style like its own.",
        f"One {'round' if board.round else 'snapshot'}: each contestant answered once.",
    ]


def contestant_label(board: ReasoningBoard) -> wording.Label:
    """What to call each contestant of a board."""
    return wording.labeller(board.names, (row.forecaster for row in board.leaderboard))


def entered(row: ReasoningRow) -> str:
    """The UTC date on which a contestant's answers entered the log, or the first and the last."""
    return " to ".join(dict.fromkeys([row.entered[:10], row.last_entered[:10]]))


def answered(row: ContestantRow) -> str:
    """The UTC date on which a contestant answered, or the first and the last."""
    times = filter(None, [row.answered, row.last_answered])
    return " to ".join(dict.fromkeys(time[:10] for time in times))


def call_words(call: ReadCall) -> str:
    """A call that was read, in words."""
    shares = ", ".join(f"{name} {100 * p:.4g}%" for name, p in call.probabilities.items())
    shares = shares or ", ".join(f"{value} at level {at}" for at, value in call.quantiles.items())
    said = shares + _RESTS.get(call.rest or "", "")
    if call.winner and said:
        said += f", and names {call.winner} as the winner"
    elif call.winner:
        said = f"{call.winner}, with no probability"
    said = said or ("a refusal" if call.refusal else "no call")
    late = " after the outcome was known" if call.after_outcome else ""
    reader = "code" if call.stated else call.reader or "the organiser"
    aside = " Not scored, as the contestant's own forecast stands." * call.set_aside
    if call.late:
        aside = " Not scored, as the answer came after that question's close or outcome."
    return f"{call.question}: {said}. Read by {reader}{late}.{aside}"


def provenance(answer: Transcript) -> str:
    """When an answer was made, by which model, in what language and at what cost."""
    made, recorded = brief(answer.made), brief(answer.recorded)
    returned = answer.returned_model not in (None, answer.model)
    facts = [
        f"Event {answer.answer}",
        f"made {made}",
        answer.made[:16] != answer.recorded[:16] and f"recorded {recorded}",
        answer.language and f"language {answer.language}",
        answer.model
        and f"model {answer.model}" + f" (returned {answer.returned_model})" * returned,
        answer.output_tokens is not None
        and f"{answer.input_tokens or 0:,} tokens in, {answer.output_tokens:,} out",
        answer.cost is not None and f"cost {answer.cost:.6g}",
    ]
    return ", ".join(fact for fact in facts if fact)


def cautions(answer: Transcript) -> Iterator[str]:
    """What must stand under an answer: that it was cut off, or may be from memory."""
    if answer.cut:
        yield "The token limit cut this answer off."
    if answer.known_by_cutoff:
        yield f"Flagged: the outcome was known by its training cutoff, {answer.cutoff}."


def spent_words(spent: Spent) -> str:
    """What a model's calls took."""
    cost = "" if spent.cost is None else f", cost {spent.cost:.6g}"
    round = f" in {spent.round}" if spent.round else ""
    return (
        f"{spent.name}{round}: {plural(spent.calls, 'call')}, "
        f"{spent.input_tokens:,} tokens in, {spent.output_tokens:,} out{cost}."
    )


def _round(board: ReasoningBoard, terminal: bool) -> str | None:
    others = tuple(name for name in reversed(board.rounds) if name != board.round)
    more = f" Others{', for --round' * terminal}: {some(others)}." if others else ""
    return board.round and f"Round: {board.round}.{more}"


def _gaps(board: ReasoningBoard, terminal: bool) -> Iterator[str]:
    label = contestant_label(board)

    def gaps(row: ReasoningRow) -> str:
        kinds = ((row.missing, "unanswered"), (row.unrated, "not fully rated"))
        return f"{label(row.forecaster)} ({', '.join(f'{n:,} {kind}' for n, kind in kinds if n)})"

    unranked = [row for row in board.leaderboard if row.rank is None]
    if staff := tuple(label(row.forecaster) for row in unranked if row.overall is not None):
        yield f"Scored, but not ranked: {some(staff)}."
    if incomplete := tuple(gaps(row) for row in unranked if row.overall is None):
        yield f"Incomplete, so unranked: {some(incomplete)}."
        if len(board.panel) > 1 and any(row.unrated for row in board.leaderboard):
            how = " `foreseal correct judge` retires one." * terminal
            yield f"Each judge must rate each answer.{how}"
    if refusers := tuple(
        f"{label(r.forecaster)} ({r.refused:,})" for r in board.leaderboard if r.refused
    ):
        yield f"Refusals, which score 0: {some(refusers)}."
    if board.answers and not board.panel:
        how = ": see `foreseal rate` and `foreseal import ratings`" * terminal
        yield f"No judge has rated{' this round' * bool(board.round)} yet{how}."


def _about_contestants(board: ReasoningBoard) -> Iterator[str]:
    rows, label = {row.forecaster: row for row in board.leaderboard}, contestant_label(board)

    def those(what: str, detail: Callable[[ContestantRow], object]) -> str:
        found = [
            f"{label(c.forecaster)} ({said})" for c in board.contestants if (said := detail(c))
        ]
        return f"{what}: {some(found)}." if found else ""

    def late(own: ContestantRow) -> str | None:
        row = rows.get(own.forecaster)
        return entered(row) if row and answered(own) not in ("", entered(row)) else None

    yield those("Entered the log later than answered", late)
    yield those("Answers cut off by the token limit", lambda own: own.cut)
    yield those("Failed attempts to get an answer", lambda own: own.failed_attempts)
    for own in board.contestants:
        if own.known_by_cutoff:
            yield (
                f"Flagged: the outcome of {some(own.known_by_cutoff)} was known by the training "
                f"cutoff of {label(own.forecaster)}, {own.cutoff}."
            )
        if len(own.models) > 1:
            served = "; then ".join(_served(each, own.models) for each in own.models)
            yield f"The model or settings behind {label(own.forecaster)} changed: {served}."


def _served(served: Served, among: Sequence[Served]) -> str:
    """A model, with those of its settings that differ among these."""
    own, settings = structs.asdict(served.settings), [each.settings for each in among]
    differing = [name for name in own if len({getattr(each, name) for each in settings}) > 1]
    details = [f"{name} {own[name] or 'not set'}" for name in differing if name != "model"]
    if served.returned_model not in (None, own["model"]):
        details.insert(0, f"returned {served.returned_model}")
    since = f"from {served.round or served.since[:10]}"
    return f"{own['model']} ({', '.join([*details, since])})"


def _about_judge(board: ReasoningBoard, judge: JudgeRow) -> Iterator[str]:
    name = judge.judge
    kind = judge.model or "outside: its ratings were imported, with no replies to check"
    failed = f", {plural(judge.failures, 'failed attempt')}" if judge.failures else ""
    role = " Retired by a correction." if judge.retired else " Not on the panel."
    yield (
        f"Judge {name} ({'its ratings are invented' if judge.invented else kind}): "
        f"{plural(judge.ratings, 'rating')}{failed}.{'' if judge.on_panel else role}"
    )
    if not judge.on_panel:
        return
    if judge.kin:
        kin = tuple(map(contestant_label(board), judge.kin))
        shared = f"{name} is of one family ({judge.family}) with {some(kin)}."
        if judge.bias is not None:
            bias = figure(judge.bias, 1, signed=True)
            yield f"{shared} Its bias towards them, against other families' judges: {bias} points."
        elif len(board.panel) == 1:
            yield f"{shared} With one judge, its bias cannot be measured."
        else:
            yield f"{shared} Its bias cannot be measured without judges and contestants of others."
    if flagged := [CONTROL_TITLES[row.control] for row in judge.controls if row.flagged]:
        yield f"Flagged: {name} gave over {VAGUE_LIMIT} to a vague control: {', '.join(flagged)}."
    if len(judge.returned) > 1:
        served = tuple(
            f"{' '.join(filter(None, [r.model, r.fingerprint])) or 'unnamed'} ({r.ratings:,})"
            for r in judge.returned
        )
        yield f"The model or fingerprint behind {name} changed: {some(served)}."
    elif judge.set_aside:
        others = some(tuple(model or "unnamed" for model in judge.set_aside))
        yield f"The model behind {name} changed to {others}, whose replies were not used."


def _unknown_families(board: ReasoningBoard) -> Iterator[str]:
    unknown = [judge.judge for judge in board.panel if not judge.family]
    label = contestant_label(board)
    unknown += [label(row.forecaster) for row in board.leaderboard if not row.family]
    if board.panel and unknown:
        yield f"No family is stated for {some(tuple(unknown))}, so a shared one is unseen."


def _agreement(board: ReasoningBoard) -> str | None:
    spreads = [row.spread for row in board.answers if row.spread is not None]
    if not spreads:
        return None
    alphas = ", ".join(
        f"{axis} {'undefined' if alpha is None else figure(alpha, 2)}"
        for axis, alpha in board.alpha.items()
    )
    return (
        f"Panel agreement (Krippendorff's alpha; 1 is perfect, 0 is chance): {alphas}. Spread on "
        f"an answer: mean {figure(fmean(spreads), 1)} points, widest {figure(max(spreads), 1)}."
    )


def _length(board: ReasoningBoard) -> str | None:
    if board.length_correlation is None:
        return None
    return (
        f"Rank correlation of length and score: {figure(board.length_correlation, 2, signed=True)}."
    )


def _hindsight(board: ReasoningBoard, terminal: bool) -> Iterator[str]:
    ratings = [marks for row in board.answers for marks in row.ratings]
    if late := sum(marks.after_outcome for marks in ratings):
        mark = " (*)" * terminal
        yield f"Ratings recorded once the outcome was known{mark}: {late:,} of {len(ratings):,}."
    if corrected := sum(marks.corrected for marks in ratings):
        yield f"Ratings replaced by a correction: {corrected:,}."
    if read_late := wording.late_readings(board.readings_after_outcome):
        yield read_late
