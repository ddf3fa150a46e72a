"""The reasoning board, and the answers behind it, in the terminal."""

from collections.abc import Iterator
from itertools import chain

from foreseal.report.terminal.boards import rank_cell
from foreseal.report.terminal.parts import View, indented, left_out, line, lines, table
from foreseal.report.words import reasoning_wording
from foreseal.report.words.reasoning_wording import contestant_label
from foreseal.report.words.text import MISSING, ROWS, figure
from foreseal.schemas.frozen.judging import AXES, CONTROLS
from foreseal.schemas.frozen.scores import AnswerRow, ControlRow, ReasoningRow
from foreseal.schemas.results.boards import ReasoningBoard
from foreseal.schemas.results.judging import Transcript, Transcripts, Unread
from foreseal.schemas.results.statistics import LEVEL

# More columns than these would not leave a name room in 80 characters.
_CATEGORIES_BESIDE = 2
_COLUMNS = 5
_HEAD = 10


def reasoning_view(board: ReasoningBoard, limit: int | None = ROWS) -> View:
    """The reasoning board, with its disclosures and limits."""
    footnotes = [
        line(sentence, "dim") for sentence in reasoning_wording.reasoning_disclosures(board)
    ]
    if not board.leaderboard:
        nothing = "No answer counts yet: see `foreseal ask` and `import answers`."
        return lines(nothing, *_spent(board, limit), *footnotes)
    tables = [leaderboard_view(board, limit), *_intervals(board, limit)]
    tables += [*_categories(board, limit), _races(board, limit)]
    if any(judge.controls for judge in board.panel):
        tables.append(_controls(board))
    tables += _spent(board, limit)
    return lines(
        *(lines(view, "") for view in tables),
        line(
            "Scores run from 0 to 100; higher is better. Ranked by the mean of categories.", "dim"
        ),
        *footnotes,
        "",
        line("Limits", "bold"),
        *(line(sentence, "dim") for sentence in reasoning_wording.reasoning_limits(board)),
    )


def leaderboard_view(board: ReasoningBoard, limit: int | None = ROWS) -> View:
    """The reasoning board's ranking alone."""
    beside = board.categories if 1 < len(board.categories) <= _CATEGORIES_BESIDE else ()
    label = contestant_label(board)
    answered = {own.forecaster: reasoning_wording.answered(own) for own in board.contestants}

    def cells(row: ReasoningRow) -> list[str]:
        scores = [row.overall, *map(row.categories.get, beside), *(getattr(row, a) for a in AXES)]
        dates = answered[row.forecaster].replace(" to ", " ")
        return [rank_cell(row.rank), label(row.forecaster), *(figure(s, 1) for s in scores), dates]

    axes = "Spec.", "Grnd.", "Calib."
    heads = ["#", "Contestant", "Overall", *map(_head, beside), *axes, "Answered"]
    grid = table(heads, map(cells, board.leaderboard[:limit]), words=[1, len(heads) - 1])
    return lines(grid, left_out(len(board.leaderboard), limit))


def transcripts_view(transcripts: Transcripts, limit: int | None = ROWS) -> View:
    """Answers with their ratings and calls."""
    if not transcripts.answers:
        return lines("There is no such answer, among those that count.")
    shown = chain.from_iterable((line(), *_transcript(a)) for a in transcripts.answers[:limit])
    return lines(*list(shown)[1:], left_out(len(transcripts.answers), limit))


def unread_view(unread: Unread, limit: int | None = ROWS) -> View:
    """The answers that lack a reading."""
    if not unread.answers:
        return lines("No answer is waiting to be read.")
    rows = (
        [str(a.answer), a.question, a.forecaster, a.on, a.round or ""]
        for a in unread.answers[:limit]
    )
    heads = ["Event", "Question", "Forecaster", "Call wanted on"]
    heads += ["Round"] * any(a.round for a in unread.answers)
    return lines(
        table(heads, (row[: len(heads)] for row in rows), words=range(1, len(heads))),
        left_out(len(unread.answers), limit),
        line("`foreseal answers` shows the texts, and `foreseal reading` records a call.", "dim"),
    )


def _head(name: str) -> str:
    return "\n".join(name[at : at + _HEAD] for at in range(0, len(name), _HEAD))


def _intervals(board: ReasoningBoard, limit: int | None) -> Iterator[View]:
    label = contestant_label(board)
    overall = {row.forecaster: row.overall for row in board.leaderboard}
    if rows := [
        [
            label(own.forecaster),
            *(figure(s, 1) for s in (own.low, overall[own.forecaster], own.high)),
        ]
        for own in board.contestants
        if own.low is not None
    ]:
        yield table([f"{LEVEL:.0%} interval", "From", "Overall", "To"], rows[:limit])


def _spent(board: ReasoningBoard, limit: int | None) -> Iterator[View]:
    """Those of this board's round come first."""
    if rows := [
        [
            f"{each.task} {each.name}",
            each.round or "",
            *(f"{number:,}" for number in (each.calls, each.input_tokens, each.output_tokens)),
            MISSING if each.cost is None else f"{each.cost:.6g}",
        ]
        for each in sorted(board.spent, key=lambda each: each.round != board.round)
    ]:
        heads = ["Spent", "Round", "Calls", "Tokens in", "Tokens out", "Cost"]
        yield lines(table(heads, rows[:limit], words=[0, 1]), left_out(len(rows), limit))


def _categories(board: ReasoningBoard, limit: int | None) -> Iterator[View]:
    label = contestant_label(board)
    apart = board.categories if len(board.categories) > _CATEGORIES_BESIDE else ()
    for start in range(0, len(apart), _COLUMNS):
        names = apart[start : start + _COLUMNS]
        rows = (
            [label(row.forecaster), *(figure(row.categories[name], 1) for name in names)]
            for row in board.leaderboard[:limit]
        )
        yield table(["By category", *map(_head, names)], rows)


def _races(board: ReasoningBoard, limit: int | None) -> View:
    if len(board.questions) > _COLUMNS:
        summaries = (
            [q.question, q.category, *(figure(s, 1) for s in (q.mean, q.lowest, q.highest))]
            for q in board.questions[:limit]
        )
        return lines(
            table(
                ["By question", "Category", "Mean", "Lowest", "Highest"], summaries, words=[0, 1]
            ),
            left_out(len(board.questions), limit),
            line("--question ID shows each contestant on one question.", "dim"),
            line("* Some ratings were recorded once the outcome was known.", "dim")
            if any(map(_late, board.answers))
            else None,
        )
    label = contestant_label(board)
    cells = {(row.forecaster, row.question): _answer_cell(row) for row in board.answers}
    questions = [race.question for race in board.questions]
    rows = (
        [
            label(row.forecaster),
            *(cells.get((row.forecaster, name), "no answer") for name in questions),
        ]
        for row in board.leaderboard[:limit]
    )
    corner = "By question (spread)" if len(board.panel) > 1 else "By question"
    return table([corner, *map(_head, questions)], rows)


def _late(row: AnswerRow) -> bool:
    return any(marks.after_outcome for marks in row.ratings)


def _answer_cell(row: AnswerRow) -> str:
    if row.state != "rated":
        return row.state
    spread = "" if row.spread is None else f" ({figure(row.spread, 0)})"
    return f"{'*' * _late(row)}{figure(row.score, 1)}{spread}"


def _controls(board: ReasoningBoard) -> View:
    def cell(row: ControlRow) -> str:
        original = "" if row.original is None else f" (was {figure(row.original, 1)})"
        return figure(row.score, 1) + original

    rows = (
        [judge.judge, *(rated.get(control, MISSING) for control in CONTROLS)]
        for judge in board.panel
        for rated in [{row.control: cell(row) for row in judge.controls}]
    )
    return table(["Control answers", *reasoning_wording.CONTROL_TITLES.values()], rows)


def _indented(text: str, style: str = "") -> View:
    body = lines(*(line(each, style) for each in text.expandtabs().splitlines()))
    return indented(body, " " * 4)


def _transcript(answer: Transcript) -> Iterator[View]:
    score = figure(answer.score, 1) if answer.state == "rated" else answer.state
    round = f", round {answer.round}" if answer.round else ""
    yield line(f"{answer.forecaster} on {answer.question}{round}: {score}", "bold")
    yield line(reasoning_wording.provenance(answer), "dim")
    context = None if answer.prompt else answer.context
    asides = {
        "System": answer.system,
        "Prompt": answer.prompt,
        "Context": context,
        "Thought": answer.thought,
    }
    for title, aside in asides.items():
        if aside:
            yield from (line(f"{title}:", "dim"), _indented(aside, "dim"))
    if any(asides.values()):
        yield line("Answer:", "dim")
    yield _indented("(The text is erased or withheld.)" if answer.text is None else answer.text)
    yield from map(line, reasoning_wording.cautions(answer))
    for opinion in answer.opinions:
        marks = ", ".join(f"{axis} {getattr(opinion, axis)}" for axis in AXES)
        footnotes = (
            " (corrected)" * opinion.corrected + " (after the outcome)" * opinion.after_outcome
        )
        yield line(f"{opinion.judge}: {marks}{footnotes}. {opinion.reasons or ''}".rstrip())
    for call in answer.calls:
        yield line(
            f"Call on {reasoning_wording.call_words(call)}"
            + (f' From: "{call.quote}"' if call.quote else "")
        )
