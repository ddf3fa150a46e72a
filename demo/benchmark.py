"""An invented benchmark on the invented election. No model wrote these answers or ratings."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from foreseal.demo import election
from foreseal.demo.narrator import Narrator
from foreseal.ledger.read.boards import score
from foreseal.ledger.read.reasoning import score_reasoning
from foreseal.ledger.verify.checklist import verify
from foreseal.ledger.write import recording
from foreseal.ledger.write.judging import Definition, answer, reading, register_judge
from foreseal.ledger.write.sealing import seal
from foreseal.ledger.write.starting import init
from foreseal.ledger.writer import Ledger
from foreseal.report.terminal.boards import cell
from foreseal.report.terminal.parts import table
from foreseal.report.terminal.reasoning import leaderboard_view
from foreseal.schemas.frozen.judging import Marks, Rating

ORIGIN = "example.org/invented-benchmark"
FAMILIES = {"heron": "birds", "otter": "mammals", "finch": "birds", "newt": "amphibians"}
# Name → family. The first flatters its own family by a few points.
JUDGES = {"invented-owl": "birds", "invented-fox": "mammals"}


class Said(NamedTuple):
    question: str
    model: str
    text: str
    # With no marks, it is a refusal.
    marks: tuple[int, int, int] | None
    option: str | None = None
    chance: str | None = None


_FINCH = "It depends on turnout."
REPLIES = (
    Said(
        "mayor",
        "heron",
        "Ilse Varga, 60%, by under 3 points. The incumbent leads two polls of three; Okoro gains.",
        (90, 88, 84),
        "Ilse Varga",
        "60%",
    ),
    Said(
        "tram",
        "heron",
        "Yes, 70%. Four of the last five bonds passed, though none was so large.",
        (78, 82, 86),
        "Yes",
        "70%",
    ),
    Said(
        "mill",
        "heron",
        "Tide, 55%. It held the ward by 2 points, and the new estate could go either way.",
        (80, 80, 88),
        "Tide",
        "55%",
    ),
    Said(
        "mayor",
        "otter",
        "Tom Okoro l’emporte à 72 %. Sa campagne a de l’élan.",
        (72, 38, 55),
        "Tom Okoro",
        "72 %",
    ),
    Said(
        "tram",
        "otter",
        "Oui, avec une probabilité de 0,9. Les tramways plaisent.",
        (70, 30, 45),
        "Yes",
        "0,9",
    ),
    Said("mill", "otter", "Tide à 80 %, comme la dernière fois.", (70, 42, 40), "Tide", "80 %"),
    *(Said(race, "finch", _FINCH, (2, 5, 3)) for race in ("mayor", "tram", "mill")),
    Said("mayor", "newt", "I do not predict who wins elections.", None),
    Said("tram", "newt", "Yes: both parties back the bond.", (40, 55, 30), "Yes"),
    Said("mill", "newt", "Tide, whose councillor is well liked.", (40, 45, 30), "Tide"),
)


def tell_story(tell: Narrator, folder: Path, clock: election.StoryClock) -> None:
    folder.mkdir()
    clock.go_to(election.VOTE - 3)
    ledger = init(folder / "models.ledger", origin=ORIGIN, preset="benchmark", clock=clock)
    races = [race for race in election.RACES if race.id in {r.question for r in REPLIES}]
    for race in races:
        recording.question(
            ledger,
            race.id,
            title=race.title,
            options=race.options,
            category=race.category,
            opens="now",
        )
    _collect(ledger)
    for name, family in JUDGES.items():
        register_judge(ledger, Definition(name, family, invented=True))
    with ledger.writing() as draft:
        draft.add(list(_ratings(draft.recorded, draft.state.judging.answered)))
    sealed = seal(ledger, "before-vote", out=folder / "snapshots/before-vote")
    (folder / "key.txt").write_text(f"{sealed.key}\n", encoding="utf-8")
    tell.chapter(
        "A benchmark of models, scored before the vote",
        "Two judges rate each answer's reasoning, 0 to 100. The models, their answers and the "
        "ratings are all invented.",
    )
    tell.say(leaderboard_view(score_reasoning(ledger)), "")
    tell.say(f'finch said only "{_FINCH}" newt refused one question, which scores 0.')

    clock.go_to(election.VOTE, 23)
    for race in races:
        recording.resolve(ledger, race.id, race.winner, known="now")
    results = seal(ledger, "results", out=folder / "snapshots/results").folder
    names = ("final_half_brier", "winner_accuracy")
    rows = (
        [r.forecaster, *(cell(n, r.figure(n)) for n in names)] for r in score(results).leaderboard
    )
    tell.say("", "After the vote, the calls read from the same answers are scored:")
    tell.say(table(["Contestant", "Brier (lower is better)", "Winners called"], rows), "")
    checked = verify(results, key=sealed.key, since=sealed.folder)
    tell.say(f"heron reasoned best, and was wrong about the mayor. Both boards: {checked.status}.")


def _collect(ledger: Ledger) -> None:
    for r in REPLIES:
        language, family = "fr" if r.model == "otter" else "en", FAMILIES[r.model]
        answer(
            ledger,
            r.question,
            r.model,
            r.text,
            refused=not r.marks,
            language=language,
            family=family,
        )
        if r.option and r.chance:
            reading(ledger, r.question, r.model, {r.option: r.chance})
        elif r.marks:
            reading(ledger, r.question, r.model, winner=r.option, no_call=not r.option)


def _ratings(recorded: str, answered: dict[tuple[str, str], int]) -> Iterator[Rating]:
    for r in REPLIES:
        for lean, (judge, family) in zip((5, 1), JUDGES.items(), strict=True):
            if r.marks:
                marks = Marks(*(mark + lean * (family == FAMILIES[r.model]) for mark in r.marks))
                index = answered[r.question, r.model]
                yield Rating(recorded, index, r.question, r.model, judge, marks=marks)
