"""An invented benchmark on the invented election. No model wrote these answers or ratings."""

from pathlib import Path

import polars as pl

from foreseal.demo import election
from foreseal.demo.narrator import Narrator
from foreseal.ledger.read.accuracy import score
from foreseal.ledger.read.reasoning import score_reasoning
from foreseal.ledger.verify.checklist import verify
from foreseal.ledger.write import recording
from foreseal.ledger.write.importing import import_answers, import_ratings
from foreseal.ledger.write.judging import Definition, reading, register_judge
from foreseal.ledger.write.sealing import seal
from foreseal.ledger.write.starting import init
from foreseal.report.terminal.boards import cell
from foreseal.report.terminal.parts import table
from foreseal.report.terminal.reasoning import leaderboard_view
from foreseal.schemas.frozen.judging import AXES

ORIGIN = "example.org/invented-benchmark"
# Name → its family, and the points by which it flatters that family.
JUDGES = {"invented-owl": ("birds", 5), "invented-fox": ("mammals", 1)}
ANSWERS = Path(__file__).with_name("invented-answers.csv")


def tell_story(tell: Narrator, folder: Path, clock: election.StoryClock) -> None:
    """Runs the benchmark in a folder, and prints both its boards."""
    folder.mkdir()
    clock.go_to(election.VOTE - 3)
    ledger = init(folder / "models.ledger", origin=ORIGIN, preset="benchmark", clock=clock)
    said = pl.read_csv(ANSWERS)
    races = [race for race in election.RACES if race.id in said["question"]]
    for race in races:
        recording.question(
            ledger,
            race.id,
            title=race.title,
            options=race.options,
            category=race.category,
            opens="now",
        )
    import_answers(ledger, said.drop("option"))
    said = said.filter(pl.col("refused").is_null())
    for question, model, option, chance in said[
        "question", "forecaster", "option", "chance"
    ].rows():
        if chance:
            reading(ledger, question, model, {option: chance})
        else:
            reading(ledger, question, model, winner=option, no_call=not option)
    for name, (family, lean) in JUDGES.items():
        register_judge(ledger, Definition(name, family, invented=True))
        marks = pl.col(AXES) + lean * (pl.col("family") == family)
        import_ratings(ledger, said.with_columns(marks, judge=pl.lit(name)))
    sealed = seal(ledger, "before-vote", out=folder / "snapshots/before-vote")
    (folder / "key.txt").write_text(f"{sealed.key}\n", encoding="utf-8")
    tell.chapter(
        "A benchmark of models, scored before the vote",
        "Two judges rate each answer's reasoning, 0 to 100. The models, their answers and the "
        "ratings are all invented.",
    )
    tell.say(leaderboard_view(score_reasoning(ledger)), "")
    tell.say('finch said only "It depends on turnout." newt refused one question, which scores 0.')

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
