"""Shapes, rejected rows, repeated imports and pseudonyms."""

from pathlib import Path

import pytest

import foreseal

LONG = "question,forecaster,made,option,probability\n"
DAY = "2026-03-02"


def rows(*cells, who="a", made=DAY):
    return "".join(f"m,{who},{made},{cell}\n" for cell in cells)


@pytest.mark.parametrize(
    ("text", "mapping"),
    [
        (LONG + rows("c,0.25", "ZOE\u0301 ,0.75"), {}),
        (f"question,forecaster,made,C,B,Zoé\nm,a,{DAY},0.25,,0.75\n", {"across": "options"}),
        (
            f"question,made,option,a,b\nm,{DAY},C,0.25,NA\nm,{DAY},Zoé,0.75,\n",
            {"across": "forecasters"},
        ),
        (
            f"forecaster,made,Mayor? [Zoé],Mayor? [C],q\na,{DAY},75,25,\n",
            {
                "across": "questions",
                "percent": True,
                "header_pattern": r"(?P<question>.*?)( \[(?P<option>.*)\])?",
            },
        ),
    ],
)
def test_shapes_agree(take, recorded, text, mapping):
    take(text, **mapping)
    assert recorded() == [("m", "a", "03-02T00:00", [75, 0, 25])]


def test_a_withdrawal_needs_no_probability_and_may_have_a_row_per_option(cup, take, recorded):
    foreseal.forecaster(cup, "a")
    take(LONG.replace("\n", ",withdrawn\n") + rows("B,,TRUE", "C,0.5,yes"))
    assert recorded() == [("m", "a", "03-02T00:00", [])]


def test_the_readers_and_intakes_problems_come_together_in_order(refusal):
    text = LONG + rows("B,0.5") + rows("D,1", who="b") + rows("B,1", who="c", made="2030-01-01")
    lines = refusal(text).splitlines()
    assert [line.split(":")[0].strip() for line in lines[1:]] == [
        f"f.csv, row {n}" for n in (2, 3, 4)
    ]


def test_a_repeated_option_is_refused_but_a_repeated_forecast_is_dropped(take, refusal):
    assert "row 4: an earlier row" in refusal(
        LONG + rows("B,0.4", "C,0.3", "C,0.3"), normalise=True
    )
    done = take(LONG + rows("B,0.4", "C,0.6") * 2)
    assert (done.added, done.duplicates) == (1, 1)


def test_neither_of_two_forecasts_with_one_time_is_preferred_unless_asked(take, recorded):
    text = LONG + rows("B,0.4", "C,0.6", "B,0.5", "C,0.5")
    assert take(text, rejects="bad.csv").added == 0
    assert [take(text, same_time="last").added for _ in range(2)] == [1, 0]
    assert recorded()[0][3] == [0, 50, 50]


def test_rejected_forecasts_are_written_whole_and_can_be_mended(take, recorded):
    text = LONG + rows("B,1") + rows("B,0.5", "C,half", who="=b") + f"q,c,{DAY},Yes\n"
    assert take(text, rejects="bad.csv", normalise=True).added == 1
    written = Path("bad.csv").read_text("utf-8-sig")
    assert written.count("'=b") == 2
    done = take(written.replace("half", "0.5"), name="bad.csv", rejects="worse.csv")
    assert "the row has 6 cells" in done.problems[0].cause
    assert recorded()[1:] == [("m", "=b", "03-02T00:00", [0, 50, 50])]


def test_a_row_with_a_bad_time_takes_its_forecast_with_it(take):
    text = LONG + rows("B,0.3", "C,0.3") + rows("Zoé,0.4", made="soon")
    assert take(text, rejects="bad.csv", normalise=True).added == 0


def test_a_number_above_1_stops_even_an_import_with_rejects(refusal):
    assert "--percent" in refusal(LONG + f"q,a,{DAY},,0.3\nq,b,{DAY},,30\n", rejects="bad.csv")
    assert not Path("bad.csv").exists()


@pytest.mark.parametrize("name", ["f.csv", "cup.ledger"])
def test_rejects_never_replace_another_file(refusal, name):
    assert "another name" in refusal(LONG + rows("B,1"), rejects=name)


def test_a_cumulative_export_adds_only_what_is_new_and_publishes_no_address(ledger, clock):
    foreseal.correct_rules(ledger, grace="7d", reason="The form is imported weekly.")
    text = "Timestamp,Email Address,q\n"
    for week in range(3):
        clock.to(7 * week + 8)
        text += f"3/{7 * week + 3}/2026 9:00:00,Ann@example.org,0.{week + 1}\n"
        Path("form.csv").write_text(text)
        mapping = ["google-forms", foreseal.Mapping(date_format="mdy")]
        done = foreseal.import_forecasts(ledger, "form.csv", mapping=mapping)
        assert (done.added, done.duplicates) == (1, week)
        if week == 1:
            foreseal.resolve(ledger, "q", "Yes", known="2026-03-14")
        foreseal.seal(ledger, f"week{week}")
    assert done.forecasts.after_known == 1
    (alias,) = foreseal.aliases(ledger, "ANN").aliases
    published = b"".join(f.read_bytes() for f in Path("snapshots").rglob("*") if f.is_file())
    assert alias.pseudonym.encode() in published
    assert b"ann@" not in published.lower()


def test_a_dry_run_shows_near_names_and_writes_nothing(take, recorded):
    names = ["Maria Lopez", "María López", "user1", "user2", "jo@example.org", "jo@exampel.org"]
    done = take(LONG + "".join(rows("B,1", who=name) for name in names), dry_run=True, rejects="x")
    assert done.similar == (("María López", "Maria Lopez"), ("jo@exampel.org", "jo@example.org"))
    assert (done.added, recorded(), Path("x").exists()) == (6, [], False)


def test_resolutions_say_what_known_leaves_out(run):
    run("init", "a.ledger", "--origin", "example.org/a", "--archive")
    text = LONG + rows("B,0.5", "C,0.5") + rows("B,1", "C,0", made="2026-03-09")
    run("import", "questions", "a.ledger", "-", "--set", "opens=first", input=text)
    run("import", "forecasts", "a.ledger", "-", input=text)
    outcome = '[{"question": "m", "outcome": "b", "known": "2026-03-05"}]'
    assert (
        "leaves out 1 forecast."
        in run("import", "resolutions", "a.ledger", "-", input=outcome).stdout
    )


@pytest.mark.parametrize("kind", ["questions", "forecasts", "resolutions"])
def test_a_file_with_no_rows_adds_nothing(take, kind):
    assert take(LONG.replace("\n", ",opens,outcome,known\n"), kind).added == 0


def test_a_question_is_not_defined_without_the_option_of_a_bad_row(take):
    text = f"question,opens,option\nn,{DAY},A\nn,{DAY},B\nn,soon,C\nk,{DAY},Yes\n"
    assert [q["question"] for q in take(text, "questions", rejects="bad.csv").understood] == ["k"]


def test_neither_of_two_outcomes_is_preferred(take):
    text = "question,outcome,known\nq,Yes,2026-03-05\nq,No,2026-03-05\nm,annulled,2026-03-05\n"
    done = take(text, "resolutions", rejects="bad.csv", values={"outcome": {"Annulled": "void"}})
    assert (done.added, len(done.problems)) == (1, 2)


def test_two_rows_with_options_across_are_never_one_forecast(refusal):
    text = f"question,forecaster,made,Zoé,B,C\nm,a,{DAY},0.5,0.5,\nm,a,{DAY},,,1\n"
    assert "--same-time last" in refusal(text, across="options", normalise=True)


def test_outcomes_are_not_taken_for_a_forecaster(refusal):
    text = "question,made,a,obs\n" + "".join(f"q,2026-03-0{n},0.5,{n % 2}\n" for n in range(1, 6))
    assert '--ignore "obs"' in refusal(text, across="forecasters")


@pytest.mark.parametrize("taken", ["folder", "notes.txt"])
def test_rejects_replace_no_folder_and_no_file_in_another_encoding(ledger, taken):
    Path("folder").mkdir()
    Path("notes.txt").write_text("Invented notes.")
    Path("q.csv").write_text(f"question,opens\nnew,{DAY}\n", "utf-16")
    mapping = foreseal.Mapping(encoding="utf-16")
    with pytest.raises(foreseal.Refused, match="is not a file of rejected rows"):
        foreseal.import_questions(ledger, "q.csv", mapping=mapping, rejects=taken)
