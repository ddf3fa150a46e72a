"""Numbers and dates are read alike when typed and in a file, or stop the import."""

import random
from datetime import date
from decimal import Decimal
from pathlib import Path

import polars as pl
import pytest

import foreseal

HEAD = "question,forecaster,made,level,value\n"
HUB = "reference_date,target,horizon,location,target_end_date,output_type,output_type_id,value\n"


@pytest.fixture(autouse=True)
def asked(take):
    take(
        "question,opens,type,levels,edges,range,scale,unit\n"
        "seats,2026-03-01,number,,,180|260,,seats\n"
        "guess,2026-03-01,,0.5,,,,\n"
        "share,2026-03-01,,50%,,,,%\n"
        "cases,2026-03-01,number,0.5,,,log,\n"
        "when,2026-03-01,date,,,,,\n"
        "rain,2026-03-01,,,0|10|20,closed|open,,mm\n",
        "questions",
    )


def rows(question, *values, levels=(0.1, 0.5, 0.9)):
    cells = zip(levels, values, strict=False)
    return "".join(f'{question},a,2026-03-05,{level},"{value}"\n' for level, value in cells)


def stands(ledger, question):
    return [
        row.quantiles or row.probabilities for row in foreseal.standing(ledger, question).forecasts
    ]


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("1234", 1234),
        ("-12,5", -12.5),
        ("−3", -3),
        ("1,234,567", 1_234_567),
        ("1,234.5", 1234.5),
        ("1.234,5", 1234.5),
        ("1 234", 1234),
        ("1'234.5", 1234.5),
        ("0,125", 0.125),
        ("1.234", 1.234),
        ("2.5e6", 2_500_000),
        ("1e15", 1e15),
        ("0", 0),
        *(
            (text, None)
            for text in ("1,234", "NaN", "inf", "1e16", "12k", "5%", "1_0", "1,2,3", "")
        ),
    ],
)
def test_a_value_is_read_alike_when_typed_and_in_a_file(cup, take, refusal, text, number):
    file = HEAD + rows("guess", text, levels=[0.5])
    if number is None:
        assert "row 2" in refusal(file)
        with pytest.raises(foreseal.Refused):
            foreseal.forecast(cup, "guess", "b", text, made="2026-03-05")
    else:
        take(file)
        foreseal.forecast(cup, "guess", "b", text, made="2026-03-05")
        assert stands(cup, "guess") == [(number,), (number,)]
        assert take(file).duplicates == 1


def test_twelve_digits_are_kept_at_any_size_and_come_again_as_duplicates(cup, take):
    dice = random.Random(4)
    given = [
        sorted(dice.uniform(-1, 1) * 10.0 ** dice.randint(-30, 14) for _ in range(3))
        for _ in range(300)
    ] + [[0.12345678901234, 1.0, 9.9999999999996]]
    frame = pl.DataFrame({"forecaster": range(len(given)), "value": list(map(str, given))})
    mapping = foreseal.Mapping(set={"question": "seats", "made": "2026-03-05"})
    foreseal.import_forecasts(cup, frame, mapping=mapping)
    for values, row in zip(given, foreseal.log(cup, type="forecast").rows(), strict=True):
        kept = [Decimal(whole).scaleb(-row.get("decimals", 0)) for whole in row["quantiles"]]
        error = max(abs(a - Decimal(b)) for a, b in zip(kept, values, strict=True))
        assert error <= Decimal(max(map(abs, values))) * Decimal("5.001e-12")
    assert foreseal.import_forecasts(cup, frame, mapping=mapping).added == 0


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (rows("seats", 210, 200, 240), "lower than the one before"),
        (rows("seats", 210, 220), "2 of the 3 levels"),
        (rows("seats", 1, 2, 3, levels=(0.1, 0.5, 0.95)), "no level '0.95'"),
        (rows("cases", -1, levels=[0.5]), "log scale"),
        (rows("when", "2026-04-01", "soon", "2026-06-01"), "not a date"),
        (rows("when", "01/04/2026", "01/05/2026", "01/06/2026"), "more than one date"),
        (rows("guess", "1.500", levels=[0.5]) + rows("cases", "2,5", levels=[0.5]), "two ways"),
        ("seats,a,2026-03-05,,220\n", "several levels"),
        ("seats,a,2026-03-05,,210|220\n", "2 values for 3 levels"),
        ("q,a,2026-03-05,,0.4\n", "probability=value"),
    ],
)
def test_a_bad_forecast_names_its_cause(refusal, body, cause):
    assert cause in refusal(HEAD + body)


def test_every_shape_gives_the_same_quantiles(cup, take):
    take(HEAD + rows("seats", 240, 210, 224, levels=("90%", "q0.1", "0.50")))
    take('question,forecaster,made,value\nseats,b,2026-03-05,"[210, 224, 240]"\n')
    take("question,forecaster,made,0.1,0.5,0.9\nseats,c,2026-03-05,210,224,240\n", across="options")
    take("forecaster,made,seats\nd,2026-03-05,210|224|240\n", across="questions")
    assert stands(cup, "seats") == [(210, 224, 240)] * 4


def test_percent_is_for_probabilities_and_a_sign_for_its_own_unit(cup, take):
    take(
        "forecaster,made,q,guess,share\na,2026-03-05,70,0.5,55%\n", across="questions", percent=True
    )
    assert [stands(cup, id) for id in ("q", "guess", "share")] == [[(0.7, 0.3)], [(0.5,)], [(55,)]]


def test_dates_are_days(cup, take):
    take(HEAD + rows("when", "14.04.2026", "1 May 2026", "01.06.2026"))
    take("question,outcome,known\nwhen,20/04/2026,2026-04-20\n", "resolutions")
    [row] = foreseal.standing(cup, "when").rows()
    assert [row[f"q({level})"] for level in (0.1, 0.5, 0.9)] == [
        "2026-04-14",
        "2026-05-01",
        "2026-06-01",
    ]
    error = (date(2026, 5, 1) - date(2026, 4, 20)).days
    assert foreseal.score_numbers(cup).tables[0].leaderboard[0].median_error == error


def test_bins_take_probabilities_or_a_cdf(cup, take, refusal):
    head = "question,forecaster,made,probability,cdf\n"
    take(f"{head}rain,a,2026-03-05,0.2|0.5|0.3,\nrain,b,2026-03-05,,0|0.2|0.7\n")
    assert stands(cup, "rain") == [(0.2, 0.5, 0.3)] * 2
    for cdf, cause in [("0|0.7|0.2", "falls"), ("0.2|0.5|0.7", "closed"), ("0|0.5", "3 edges")]:
        assert cause in refusal(f"{head}rain,c,2026-03-05,,{cdf}\n")
    assert "no CDF" in refusal(f"{head}m,c,2026-03-05,,0.2|0.5|1\n")
    assert "closed end" in refusal("question,outcome,known\nrain,-1,2026-04-01\n", "resolutions")


def send(name, body):
    path = Path("model-output", name[11:].split(".")[0], name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(HUB + body)
    if path.suffix == ".parquet":
        pl.read_csv(path, infer_schema=False).write_parquet(path)


def week(horizon, *values):
    start = f"2026-03-07,flu,{horizon},01,2026-03-14"
    levels = zip((0.25, 0.5, 0.75), values, strict=True)
    return "".join(f"{start},quantile,{level},{value}\n" for level, value in levels)


@pytest.fixture
def hub(cup):
    others = "".join(f"2026-03-07,trend,1,01,2026-03-14,pmf,{p}\n" for p in ("up,0.6", "down,0.4"))
    send(
        "2026-03-07-owl.csv",
        week(1, 0, 0, 0) + others + "2026-03-07,flu,1,01,2026-03-14,mean,NA,3\n",
    )
    send("2026-03-07-rook.csv", week(1, 8, 10, 12) + week(2, 8, 10, 12))
    send("2026-03-07-wren.snappy.parquet", week(1, 18, 20, 22))
    Path("model-output/README.md").write_text("Invented.")
    foreseal.import_questions(cup, "model-output", mapping="hubverse")
    return foreseal.import_forecasts(cup, "model-output", mapping="hubverse")


def observe(ledger, *versions, **options):
    Path("time-series.csv").write_text(
        "as_of,target,target_end_date,location,observation\n"
        + "".join(f"2026-03-{day},flu,2026-03-14,01,{value}\n" for day, value in versions)
    )
    how = {"correct": True, "reason": "Revised."} | options
    foreseal.import_resolutions(ledger, "time-series.csv", mapping="hubverse", **how)
    tables = foreseal.score_numbers(ledger, question="flu/01/2026-03-14/1").tables
    return tables[0].leaderboard[0].forecaster if tables else None


def test_a_hubs_folder_loads_whole(cup, hub):
    assert (hub.added, hub.new_forecasters) == (5, ("owl", "rook", "wren"))
    assert hub.filtered_by == {"output_type=mean": 1}
    assert foreseal.import_forecasts(cup, "model-output", mapping="hubverse").duplicates == 5


def test_files_that_are_read_together_keep_their_own_places(cup, hub):
    send("2026-03-07-tern.csv", week(1, 1, 2, 3) + week(2, 1, "x", 3))
    done = foreseal.import_forecasts(cup, "model-output", mapping="hubverse", rejects="bad.csv")
    assert [problem.place for problem in done.problems] == [
        "model-output/tern/2026-03-07-tern.csv, row 6"
    ]
    Path("bad.csv").write_text(Path("bad.csv").read_text().replace(",x", ",2"))
    assert foreseal.import_forecasts(cup, "bad.csv", mapping="hubverse").added == 1
    assert stands(cup, "flu/01/2026-03-14/2")[-1] == (1, 2, 3)


def test_the_last_version_of_a_time_series_resolves_every_horizon(cup, hub):
    assert observe(cup, (25, 10), (18, 0)) == "rook"
    resolutions = foreseal.log(cup, type="resolution").rows()
    assert [(row["outcome"], row["known"][:10]) for row in resolutions] == [
        ("10", "2026-03-18")
    ] * 2


def test_revisions_follow_the_data_and_not_the_order_of_imports(cup, hub):
    assert observe(cup, (18, 0)) == "owl"
    assert observe(cup, (18, 0), (20, 20)) == "wren"
    assert observe(cup, (18, 0), (20, 20), (25, 0)) == "owl"
    assert observe(cup, (18, 0), (20, 20)) == "owl"


def test_restamped_data_undoes_no_correction_made_by_hand(cup, hub):
    observe(cup, (18, 0))
    foreseal.correct_resolution(cup, "flu/01/2026-03-14/1", outcome=10, reason="A known gap.")
    assert observe(cup, (25, 0)) == "rook"
    foreseal.reopen(cup, "flu/01/2026-03-14/1", reason="In doubt.")
    assert observe(cup, (26, 0)) is None
    assert observe(cup, (27, 20)) == "wren"


def test_a_hubs_models_may_store_their_columns_in_any_type(cup):
    body = week(1, 1, 2, 3) + week("NA", 1, 2, 3).replace("2026-03-14", "NA")
    send("2026-03-07-owl.csv", body)
    send("2026-03-07-rook.csv", body.replace("flu,1,", "flu,1.0,").replace("NA", ""))
    text = (HUB + body).encode()
    frame = pl.read_csv(text, null_values="NA", schema_overrides={"location": pl.String})
    for name, day in [("tern", pl.Date), ("wren", pl.Datetime)]:
        frame.with_columns(
            pl.col("reference_date", "target_end_date").str.to_date().cast(day),
            pl.col("horizon", "output_type_id", "value").cast(pl.Float32),
        ).select(reversed(frame.columns)).write_parquet(f"model-output/2026-03-07-{name}.parquet")
    assert foreseal.import_questions(cup, "model-output", mapping="hubverse").added == 2
    foreseal.import_forecasts(cup, "model-output", mapping="hubverse")
    for id in ("flu/01/2026-03-14/1", "flu/01/NA/NA"):
        assert stands(cup, id) == [(1, 2, 3)] * 4


def test_levels_may_have_passed_through_a_short_float(cup, take):
    take(HEAD + rows("seats", 1, 2, 3, levels=(0.10000000149011612, 0.5, 0.8999999761581421)))
    assert stands(cup, "seats") == [(1, 2, 3)]


def test_edges_may_be_printed_by_numpy(take):
    file = 'question,opens,edges\nx,2026-03-01,"[np.float64(0.5), np.float64(1e+16)]"\n'
    done = take(file.replace("e+16", "e+03"), "questions")
    assert "0.5 to 1000" in done.understood[0]["options"]


def test_values_beside_probabilities(cup, take, refusal):
    head = "question,forecaster,made,probability,value\n"
    take(f"{head}guess,a,2026-03-05,NA,7\nq,a,2026-03-05,0.7,NA\n")
    assert (stands(cup, "guess"), stands(cup, "q")) == ([(7,)], [(0.7, 0.3)])
    assert "probability too" in refusal(f"{head}guess,b,2026-03-05,0.5,7\n")
    assert "no None" in refusal(f"{head}seats,b,2026-03-05,,None|5|7\n")


def test_everyday_words_may_name_other_columns(cup, take, refusal):
    file = "question,opens,type,options\nx,2026-03-01,numeric,up|level|value\n"
    assert "--ignore type" in refusal(file, "questions")
    assert "--ignore level" in refusal("question,opens,level\nx,2026-03-01,state\n", "questions")
    take(file, "questions", columns={"category": "type"})
    take("question,forecaster,made,up,level,value\nx,a,2026-03-05,0.5,0.3,0.2\n", across="options")
    assert stands(cup, "x") == [(0.5, 0.3, 0.2)]


@pytest.mark.parametrize("name", ["spare", "level", "value"])
def test_a_column_that_is_not_needed_may_tell_rows_apart(refusal, name):
    file = f"question,forecaster,made,probability,{name}\n"
    assert name in refusal(file + "q,a,2026-03-05,0.2,1\nq,a,2026-03-05,0.7,2\n", same_time="last")


@pytest.mark.parametrize("cells", ["500|1.000|2.000;", ";0|2.000"])
def test_edges_and_ranges_may_have_points_for_thousands(refusal, cells):
    file = f"question;opens;type;edges;range\nx;2026-03-01;number;{cells}\n"
    assert "two ways" in refusal(file, "questions")


def test_everyday_words_are_read_or_reported(cup, take, refusal):
    assert "--ignore level" in refusal("question,opens,level\nx,2026-03-01,1\n", "questions")
    take("question,opens\nscale,2026-03-01\n", "questions")
    done = take("forecaster,made,level,q,scale\na,2026-03-05,x,0.5,0.3\n", across="questions")
    assert (done.added, done.unused_columns) == (2, ("level",))


def test_only_rows_with_an_as_of_are_versions(refusal):
    head = "question,outcome,known,as_of\n"
    file = head + "guess,5,2026-04-01,\nguess,5,2026-04-03,\n"
    assert "something else" in refusal(file, "resolutions")
    file = head + "".join(f"guess,{n},2026-04-01,2026-04-0{d}\n" for n, d in ("41", "58", "68"))
    said = refusal(file, "resolutions")
    assert ("row 2" in said, "row 3" in said, "row 4" in said) == (False, True, True)


def test_slips_of_scale_are_named(cup, take):
    assert "outside the question's range" in take(HEAD + rows("seats", 210, 224, 2410)).notices[0]
    outcomes = "seats,2290,2026-04-01\nrain,10,2026-04-01\nwhen,2026-04-20,2026-04-01\n"
    binned, clipped, ahead = take(f"question,outcome,known\n{outcomes}", "resolutions").notices
    assert binned.endswith("rain (0 to 10).")
    assert clipped.endswith("seats.")
    assert ahead.endswith("when.")


def test_what_cannot_be_corrected_says_so(refusal):
    said = refusal("question,opens,type,range\nseats,2026-03-01,number,0|400\n", "questions")
    assert "its range is '180|260'; that cannot be changed" in said


def test_a_mixed_contest_shows_what_moves_on_the_numbers_board(cup, run):
    for name, guess in (("a", 10), ("b", 20)):
        for id, value in (("guess", guess), ("share", guess), ("q", 0.5)):
            foreseal.forecast(cup, id, name, value, made="2026-03-05")
    for id, outcome in (("guess", 11), ("share", 11), ("q", "Yes")):
        foreseal.resolve(cup, id, outcome, known="2026-04-01")
    foreseal.seal(cup, "s")
    assert "tables" in run("score", cup.path, "--outcome", "guess=19", "--json").json
    foreseal.correct_resolution(cup, "guess", outcome=19, reason="A slip.")
    moved = "numbers board, scores move for 2 forecasters, and ranks for 2"
    assert moved in run("rescore", cup.path, "s").stderr
    with pytest.raises(foreseal.Refused, match="'numbers', '%'"):
        foreseal.compare(cup, "a", "b", figure="wis")
    assert foreseal.compare(cup, "a", "b", category="%").first_better == 1
