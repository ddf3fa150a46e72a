"""Other people's files load as they were published, and give the figures published with them."""

import csv
import shlex

import pytest

from support import shared


@pytest.fixture
def load(run):
    def load(kind, files, options="", ledger="a.ledger"):
        paths = sorted(shared("data").glob(files))
        return run("import", kind, ledger, *paths, *shlex.split(options), "--json").json

    for name in ("a.ledger", "b.ledger"):
        run("init", name, "--origin", f"example.org/{name}", "--archive")
    return load


@pytest.fixture
def figures(run):
    def figures(name, expected, tolerance, ledger="a.ledger"):
        board = run("score", ledger, "--json").json["leaderboard"]
        found = {row["forecaster"]: row[name] for row in board if row["forecaster"] in expected}
        assert found == pytest.approx(expected, abs=tolerance)

    return figures


def test_fivethirtyeight_governors_come_from_one_file(load, figures):
    file = "fivethirtyeight/governors_elections.csv"
    common = "--where year=2022 --column question=state"
    daily = f"{common} --column option=candidate --column made=forecast_date"
    load("questions", file, f"{daily} --set opens=2022-09-18")
    added = load(
        "forecasts", file, f"{daily} --column forecaster=forecast_type --column probability=probwin"
    )["added"]
    load(
        "resolutions",
        file,
        f"{common} --where probwin_outcome=1 --column outcome=candidate --set known=2022-11-09",
    )
    assert added == 5616
    expected = {"classic": 0.068770677, "deluxe": -0.070530994, "lite": -0.192303701}
    figures("relative_brier_total", expected, 1e-8)


def test_election_night_keeps_its_offsets(load):
    file = "fivethirtyeight/president_election_night.csv"
    options = (
        "--unless district=1 --unless district=2 --unless district=3 --column question=state "
        "--column option=party --column made=forecast_date"
    )
    load("questions", file, f"{options} --set opens=first")
    done = load("forecasts", file, f"{options} --set forecaster=live --column probability=probwin")
    assert done["understood"][0]["made"] == "2016-11-08 21:00 UTC"


def test_gjp_loads_with_its_shipped_mapping(load):
    assert load("questions", "gjp/ifps.csv", "--mapping gjp")["added"] == 617
    done = load("forecasts", "gjp/survey*.csv", "--mapping gjp")
    assert (done["added"], len(done["new_forecasters"])) == (4409 - 18, 546)
    assert load("resolutions", "gjp/ifps.csv", "--mapping gjp")["added"] == 617


def test_gjp_options_are_as_many_as_the_file_says(load, run):
    load("questions", "gjp/ifps.csv", "--mapping gjp")
    events = run("log", "a.ledger", "--type", "question", "--csv").stdout.splitlines()
    with shared("data/gjp/ifps.csv").open() as file:
        stated = [int(row["n_opts"]) for row in csv.DictReader(file)]
    assert [row["options"].count(",") + 1 for row in csv.DictReader(events)] == stated


def test_flusight_loads_with_the_hubverse_mapping(load, figures):
    hub = "--mapping hubverse --where 'target=wk flu hosp rate change' --unless horizon=-1"
    scale = "large_decrease|decrease|stable|increase|large_increase"
    files = "flusight/model-output/*.csv"
    assert (
        load("questions", files, f"{hub} --set options={scale} --set ordered=yes")["added"] == 636
    )
    load("forecasts", files, hub)
    load("resolutions", "flusight/oracle-output.csv", hub)
    expected = {
        "FluSight-ensemble": 0.467587,
        "CU-ensemble": 0.480745,
        "FluSight-baseline_cat": 0.560438,
    }
    figures("mean_brier", expected, 5e-7)


def test_thompson_2020_has_a_column_per_option(load, figures):
    published = {
        "PredictIt": (0.0385, 0.0549),
        "Electoral Polls": (0.0390, 0.0600),
        "JHK": (0.0394, 0.0661),
        "FiveThirtyEight": (0.0400, 0.0663),
        "Princeton": (0.0407, 0.0636),
        "Decision Desk HQ": (0.0456, 0.0701),
        "Economist": (0.0692, 0.0739),
    }
    race = "--column question=state_abbr"
    for at, (ledger, weight) in enumerate(
        [("a.ledger", ""), ("b.ledger", "--column weight=ec_votes")]
    ):
        load(
            "questions",
            "thompson-2020/electoral-votes.csv",
            f"{race} {weight} --set opens=2020-11-02 --set options=biden|trump",
            ledger,
        )
        load(
            "forecasts",
            "thompson-2020/forecasts/*.csv",
            f"{race} --column forecaster=model "
            "--across options --take biden --take trump --set made=2020-11-02",
            ledger,
        )
        load(
            "resolutions",
            "thompson-2020/results.csv",
            f"{race} --column outcome=biden_win "
            "--value outcome:1=biden --value outcome:0=trump --set known=2020-11-07",
            ledger,
        )
        figures(
            "final_half_brier", {name: pair[at] for name, pair in published.items()}, 5e-5, ledger
        )
        figures("final_half_brier", {"2016 Map": (0.107, 0.138)[at]}, 5e-4, ledger)


def test_thompson_2016_is_a_workbook_with_forecasters_across(load, figures):
    file, race = "thompson-2016/*.xlsx", "--column question=State"
    load("questions", file, f"{race} --set opens=2016-11-07")
    load(
        "forecasts",
        file,
        f"{race} --across forecasters --set made=2016-11-07 --ignore slug "
        "--ignore E.V. --ignore dem_win --take nyt --take fte --take huffpost --take pec "
        "--take dailykos --take ge_morris --take map_2012",
    )
    load(
        "resolutions",
        file,
        f"{race} --column outcome=dem_win --value outcome:1=Yes "
        "--value outcome:0=No --set known=2016-11-09",
    )
    published = {
        "fte": 0.066,
        "ge_morris": 0.070,
        "nyt": 0.076,
        "pec": 0.077,
        "dailykos": 0.080,
        "huffpost": 0.090,
        "map_2012": 0.125,
    }
    figures("final_half_brier", published, 5e-4)


def test_niamey_needs_one_mapping_for_all_three_imports(load, figures, tmp_path):
    (mapping := tmp_path / "rain.toml").write_text(
        'across = "forecasters"\n'
        'columns.question = "date"\ncolumns.opens = "date"\ncolumns.made = "date"\n'
        'columns.outcome = "obs"\n'
        'columns.known = "{date} 23:59"\n'
        'values.outcome = {1 = "Yes", 0 = "No"}\n'
    )
    for kind in ("questions", "forecasts", "resolutions"):
        load(kind, "niamey/*.csv", f"--mapping {mapping}")
    figures(
        "final_half_brier", {"Logistic": 0.206, "EMOS": 0.232, "ENS": 0.266, "EPC": 0.234}, 5e-4
    )


def test_flusight_loads_whole_and_gives_its_mean_wis(load, run):
    for kind in ("questions", "forecasts"):
        load(kind, "flusight/model-output", "--mapping hubverse")
    load("resolutions", "flusight/oracle-output.csv", "--mapping hubverse")
    [table] = run("score", "a.ledger", "--board", "numbers", "--json").json["tables"]
    found = {row["forecaster"]: row["wis"] for row in table["leaderboard"]}
    assert table["questions"] == 636
    assert found == pytest.approx(
        {"FluSight-ensemble": 410.015245, "CU-ensemble": 425.088165}, abs=1e-6
    )


def test_the_european_hub_gives_the_figures_published_with_it(load, run):
    columns = (
        "question={location}/{target_type}/{forecast_date}/{target_end_date} category=target_type "
        "opens=forecast_date made=forecast_date forecaster=model level=quantile_level "
        "value=predicted outcome=observed known=target_end_date"
    )
    for kind in ("questions", "forecasts", "resolutions"):
        load(kind, "euro-covid-hub/*.csv", " ".join(f"--column {c}" for c in columns.split()))
    names = "wis dispersion overprediction underprediction coverage_50 coverage_90 relative_wis"
    found = {
        (table["category"], row["forecaster"]): [row[name] for name in names.split()]
        for table in run("score", "a.ledger", "--json").json["tables"]
        for row in table["leaderboard"]
    }
    lines = (shared("data") / "README.md").read_text().splitlines()
    published = [
        line.strip("| ").split(" | ") for line in lines if line[2:8] in ("Cases ", "Deaths")
    ]
    assert len(published) == len(found) == 7
    for target, model, *figures in published:
        assert found[target, model] == pytest.approx(list(map(float, figures)), abs=5.01e-4)
        assert found[target, model][-1] == pytest.approx(float(figures[-1]), abs=1e-6)
