"""The short cuts for many files and long files give what the plain path gives."""

import random
from pathlib import Path

import polars as pl
import pytest

import foreseal
from foreseal.intake.files import loading, sheet

HEAD = "race,who,made,level,value,note"


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text, newline="")


def random_file(dice, number):
    lines, day = [HEAD], dice.choice(["2026-03-{:02}", "{:02}/03/2026", "03/{:02}/2026"])
    for forecast in range(dice.choice([0, 1, 60, 60])):
        made = day.format(dice.randint(1, 28) if forecast else 20)
        keys = [f"r{dice.randrange(4)}", f"p{forecast % 50}", made]
        for place, level in enumerate((0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95)):
            cells = [*keys, str(level), str(place * 10 + dice.randrange(9)), ""]
            if dice.random() < 0.01:
                cells[dice.randrange(5)] = dice.choice(["", "x", " "])
            lines += [",".join(cells)] + [",,,,,"] * (dice.random() < 0.01)
    if number > 5:
        lines += [dice.choice(["", "r1,z", 'r1,z,2026-03-02,0.5,1,"two\nlines"'])]
    return "\n".join(lines) + dice.choice(["", "\n"])


@pytest.mark.parametrize(
    ("seed", "parquet"), [*((seed, False) for seed in range(8)), (0, True), (2, True)]
)
def test_short_cuts_change_nothing(cup, take, monkeypatch, seed, parquet):
    dice = random.Random(seed)
    asked = "".join(f"n-r{n},2026-03-01,5%|10%|25%|50%|75%|90%|95%\n" for n in range(4))
    take("question,opens,levels\n" + asked, "questions")
    for number in range(6 + seed % 2):
        text = random_file(dice, number)
        write(
            f"in/{number % 2}/{number}.csv",
            "\ufeff" * (seed > 5) + text.replace("\n", "\r\n" if seed > 3 else "\n"),
        )
    for at, path in enumerate(sorted(Path("in").glob("*/*.csv")) if parquet else ()):
        frame = pl.read_csv(path, infer_schema=False)
        frame = frame.select(reversed(frame.columns)) if at == 3 else frame
        frame.write_parquet(path.with_suffix(".parquet"))
        path.unlink()
    who = "{folder}-{file}-{who}" + "-{row}" * (seed == 2)
    mapping = foreseal.Mapping(columns={"question": "n-{race}", "forecaster": who})

    def result(**how):
        return foreseal.import_forecasts(cup, "in", mapping=mapping, rejects="bad.csv", **how)

    monkeypatch.setattr(sheet, "_SAMPLE", 20)
    quick, done = result(dry_run=True), result()
    rejected = Path("bad.csv").read_bytes()
    monkeypatch.setattr(sheet, "_SAMPLE", 10**9)
    monkeypatch.setattr(loading, "batches", lambda tables, _: [[table] for table in tables])
    plain = result()
    assert (plain.added, plain.duplicates) == (0, done.added + done.duplicates)
    assert (plain.read, plain.problems, plain.understood) == (
        quick.read,
        quick.problems,
        quick.understood,
    )
    assert Path("bad.csv").read_bytes() == rejected
    assert done.problems and (done.added or seed == 2)


def test_a_folder_is_read_through_links_and_says_what_it_passes_over(cup):
    for name, who in [("in/set.csv/a.csv", "a"), ("away/b.csv", "b"), ("in/c.arrow", "c")]:
        write(name, f"question,forecaster,made,probability\nq,{who},2026-03-05,0.5\n")
    Path("in/link").symlink_to("../away")
    Path("in/set.csv/loop").symlink_to("..")
    done = foreseal.import_forecasts(cup, "in")
    assert (done.read, sorted(done.new_forecasters)) == (2, ["a", "b"])
    assert "c.arrow" in done.notices[0]
    Path("empty").mkdir()
    with pytest.raises(foreseal.Refused, match="empty has no table"):
        foreseal.import_forecasts(cup, ["in", "empty"])


@pytest.mark.parametrize(
    "texts",
    [
        [f"question,opens,{name}\nx,2026-03-01,Sport\n" for name in ("title", "category")],
        [f"question,opens\nx,03/04/2026\n{row}\n" for row in ("y,13/03/2026", "z,03/13/2026")],
    ],
)
def test_rows_that_only_look_alike_are_not_taken_for_repeats(cup, texts):
    for number, text in enumerate(texts):
        write(f"in/{number}.csv", text)
    with pytest.raises(foreseal.Refused, match="something else about 'x'"):
        foreseal.import_questions(cup, "in")
