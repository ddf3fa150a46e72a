"""Each platform's export, invented here in its real layout, loads by its mapping alone."""

import json
import zipfile
from datetime import date, timedelta
from pathlib import Path

import pytest

import foreseal
from foreseal.schemas.results.tabular import csv_text
from support import shared

KINDS = "questions", "forecasts", "resolutions"


def load(ledger, files, mapping, kinds=KINDS, **options):
    importers = (getattr(foreseal, f"import_{kind}") for kind in kinds)
    return [importer(ledger, files, mapping=mapping, **options) for importer in importers]


def events(ledger, type):
    return [row for row in foreseal.log(ledger).rows() if row["type"] == type]


def table(header, rows, short=0):
    names = header.split(",")
    return csv_text(
        [names, *([row.get(n, "") for n in names[: len(names) - short]] for row in rows)]
    )


@pytest.fixture
def metaculus():
    def at(day):
        return f"2026-03-{day:02} 12:00:00.123456+00:00"

    def question(id, type, resolution, **more):
        times = {"Open Time": at(1), "Scheduled Close Time": at(25), "Actual Close Time": at(20)}
        known = {"Resolution": resolution, "Resolution Known Time": resolution and at(20)}
        named = {"Question ID": id, "Question Title": f"Invented {id}?", "Question Type": type}
        return named | times | known | {"Question Weight": 1.0} | more

    def forecast(id, name, start, end, cells):
        column = "Probability Yes Per Category" if isinstance(cells, list) else "Probability Yes"
        column = "Continuous CDF" if id > 15 else column
        crowd = {"Forecaster Count": 2} if name == "recency_weighted" else {"Is Bot": "bot" in name}
        times = {"Start Time": at(start), "End Time": end and at(end)}
        return {"Question ID": id, "Forecaster Username": name, column: cells} | times | crowd

    def between(edges, below, above):
        return {"Continuous Range": edges, "Open Lower Bound": below, "Open Upper Bound": above}

    days = [str(date(2026, 3, 1) + timedelta(days=step // 4)) for step in range(201)]
    cdf = [step / 200 * 0.95 for step in range(201)]
    options = "['Ames', \"O'Neil, Jr\", 'Other']"
    questions = table(
        "Question ID,Question URL,Question Title,Post ID,Post Curation Status,Post Published Time,"
        "Default Project,Default Project ID,Categories,Label,Question Type,MC Options (Current),"
        "MC Options (All),MC Options History,Lower Bound,Open Lower Bound,Upper Bound,"
        "Open Upper Bound,Continuous Range,Open Time,CP Reveal Time,Scheduled Close Time,"
        "Actual Close Time,Resolution,Resolution Known Time,Include Bots in Aggregates,"
        "Question Weight",
        [
            question(11, "binary", "yes", Label="2026"),
            question(12, "multiple_choice", "O'Neil, Jr", **{"MC Options (All)": options}),
            question(13, "binary", "annulled"),
            question(14, "binary", ""),
            question(15, "binary", "no", **{"Question Weight": 0.0}),
            question(16, "numeric", "0.3", **between([0.1 * n for n in range(201)], False, True)),
            question(17, "date", "above_upper_bound", **between(days, False, True)),
        ],
    )
    forecasts = table(
        "Question ID,Forecaster ID,Forecaster Username,Is Bot,Start Time,End Time,Forecaster Count,"
        "Probability Yes,Probability Yes Per Category,Continuous CDF,Probability Below Lower Bound,"
        "Probability Above Upper Bound,5th Percentile,25th Percentile,Median,75th Percentile,"
        "95th Percentile,Probability of Resolution,PDF at Resolution",
        [
            forecast(11, "ida", 2, 4, 0.6),
            forecast(11, "ida", 4, 8, 0.8),
            forecast(11, "owl-bot", 2, None, 0.4),
            forecast(11, "recency_weighted", 2, None, 0.99),
            forecast(12, "ida", 2, None, [0.25, 0.75, None]),
            forecast(15, "ida", 2, None, 0.5),
            forecast(16, "ida", 1, None, cdf),
            forecast(17, "ida", 1, None, cdf),
        ],
        short=1,
    )
    with zipfile.ZipFile("download.zip", "w") as archive:
        archive.writestr("README.md", "Invented.")
        archive.writestr("question_data.csv", questions)
        archive.writestr("forecast_data.csv", forecasts)
    return "download.zip"


def test_metaculus(cup, metaculus):
    questions, forecasts, _ = load(cup, metaculus, "metaculus")
    assert questions.new_questions == ("11", "12", "13", "14", "16", "17")
    assert (forecasts.withdrawals, forecasts.skipped_questions) == (1, ("15",))
    kinds = {row["id"]: row["kind"] for row in events(cup, "forecaster")}
    assert kinds == {"ida": "person", "owl-bot": "model", "recency_weighted": "aggregate"}
    assert foreseal.standing(cup, "11", day="2026-03-05").crowd == pytest.approx((0.6, 0.4))
    assert foreseal.standing(cup, "11", day="2026-03-09").crowd == pytest.approx((0.4, 0.6))
    assert foreseal.standing(cup, "12").crowd == (0.25, 0.75, 0)
    outcomes = [row.get("outcome") for row in events(cup, "resolution")]
    assert outcomes == ["Yes", "O'Neil, Jr", None, "0.3", "above"]
    assert foreseal.explain(cup, "16", "ida").occurred == 2
    # Her CDF is the baseline itself.
    for id in ("16", "17"):
        [row] = foreseal.score(cup, question=id, figures=["baseline_total"]).leaderboard
        assert row.figure("baseline_total") == pytest.approx(0, abs=1e-4)
    assert [done.added for done in load(cup, metaculus, "metaculus")] == [0, 0, 0]


def test_fatebook(cup):
    made = "2026-03-02 09:05:7"
    rest = ',0.1,,"Private notes","Oto",false,"Oto: hello"'
    Path("f.csv").write_text(
        "Question title,Multiple choice option,Forecast created by,Forecast (scale = 0-1),"
        "Forecast created at,Question created by,Question created at,Question resolve by,"
        "Resolution,Resolved at,Your Brier score for this question,"
        "Your relative Brier score for this question,Question notes,Question shared with,"
        "Question shared publicly,Question comments\n"
        + "\n".join(
            f'"{title}",{option},"Ida",{p},{at},"Ida",{at},2026-03-09 00:00:0,{outcome}{rest}'
            for title, option, p, at, outcome in [
                ("Gym today?", "", 0.7, made, '"YES",2026-03-03 08:00:0'),
                ("Gym today?", "", 0.6, "2026-03-04 09:00:0", ","),
                ("Lunch?", '"Soup"', 0.2, made, '"NO",2026-03-03 08:00:0'),
                ("Lunch?", '"Pie"', 0.5, made, '"AMBIGUOUS",2026-03-03 08:00:0'),
                ("Name?", "Long " * 60, 0.5, made, ","),
            ]
        )
    )
    assert [done.added for done in load(cup, "f.csv", "fatebook")] == [5, 5, 3]
    assert [row.get("outcome") for row in events(cup, "resolution")] == ["Yes", "No", None]
    assert foreseal.score(cup).leaderboard[0].mean_brier == pytest.approx((0.18 + 0.08) / 2)
    assert "Private" not in str(foreseal.log(cup).rows())


def test_forecastbench(cup, clock):
    clock.to(300)
    folder = shared("data") / "forecastbench"
    asked = json.loads((folder / "2024-07-21-human.json").read_text())["questions"]
    dates = {
        (q["source"], q["id"]): [None] if q["resolution_dates"] == "N/A" else q["resolution_dates"]
        for q in asked
    }
    rows = [
        {"id": id, "source": source, "forecast": 0.25, "resolution_date": date, "reasoning": None}
        for (source, id), each in dates.items()
        for date in each
    ]
    pair = rows[0] | {"id": ["a", "b"], "direction": [1, -1]}
    outer = {"organization": "Invented", "model": "flat", "forecast_due_date": "2024-07-21"}
    Path("f.json").write_text(json.dumps(outer | {"forecasts": [*rows, pair]}))
    files = folder / "2024-07-21-human.json", "f.json", folder / "2024-07-21_resolution_set.json"
    done = [load(cup, f, "forecastbench", [kind])[0] for f, kind in zip(files, KINDS, strict=True)]
    outcomes = [
        row["resolved_to"]
        for row in json.loads(files[2].read_text())["resolutions"]
        if row["resolved"] and isinstance(row["id"], str) and (row["source"], row["id"]) in dates
    ]
    assert [each.added for each in done] == [len(rows), len(rows), len(outcomes)]
    briers = [2 * (0.25 - outcome) ** 2 for outcome in outcomes]
    [row] = foreseal.score(cup).leaderboard
    assert row.forecaster == "Invented/flat"
    assert row.mean_brier == pytest.approx(sum(briers) / len(briers))


def test_a_hub_runs_week_by_week_in_a_live_ledger(ledger, clock):
    def send(date):
        Path(f"{date}-owl-net.csv").write_text(
            "reference_date,target,horizon,location,target_end_date,output_type,output_type_id,"
            f"value\n{date},rate,0,01,{date},pmf,up,0.8\n{date},rate,0,01,{date},pmf,down,0.2\n"
        )
        return load(ledger, sorted(Path().glob("*-owl-net.csv")), "hubverse", KINDS[:2])[1]

    def observe(as_of, *dates):
        Path("oracle-output.csv").write_text(
            "as_of,target,target_end_date,location,horizon,output_type,output_type_id,oracle_value\n"
            + "".join(f"{as_of},rate,{date},01,0,pmf,up,1\n" for date in dates)
        )
        return load(ledger, "oracle-output.csv", "hubverse", KINDS[2:])[0]

    assert send("2026-03-07").added == 1
    clock.to(11)
    assert observe("2026-03-11", "2026-03-07").added == 1
    done = send("2026-03-14")
    assert (done.added, done.duplicates) == (1, 1)
    clock.to(18)
    assert observe("2026-03-18", "2026-03-07", "2026-03-14").added == 1
    [row] = foreseal.score(ledger).leaderboard
    assert (row.questions, row.mean_brier) == (2, pytest.approx(0.08))


def test_the_good_judgment_files_are_not_utf8(cup):
    Path("ifps.csv").write_bytes(
        "ifp_id,q_type,q_text,q_desc,q_status,date_start,date_suspend,date_to_close,date_closed,"
        "outcome,short_title,days_open,n_opts,options\r1-0,0,Will Curaçao’s port open?,,closed,"
        '9/1/11,12/30/11 0:00,12/31/11,1/2/12,b,Port,123,2,"(a) Yes, (b) No"\r'.encode("mac_roman")
    )
    load(cup, "ifps.csv", "gjp", KINDS[:1])
    assert events(cup, "question")[-1]["title"] == "Will Curaçao’s port open?"
