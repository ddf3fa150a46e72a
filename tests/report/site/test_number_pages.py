"""Numbers and dates on the site, and on its verify page."""

import csv
from pathlib import Path

import pytest

import foreseal
from support import day

SITE = Path("site")


@pytest.fixture
def mixed(ledger, clock, add_numbers):
    add_numbers(ledger, clock)
    return ledger


@pytest.fixture
def hub(ledger, clock):
    """Call it with each table's guesses, by forecaster, of an outcome of 0."""

    def hub(*tables):
        for at, guesses in enumerate(tables):
            foreseal.question(ledger, f"n{at}", opens=day(1), levels=[0.5], category=f"<i>{at}")
            for name, guess in guesses.items():
                foreseal.forecast(ledger, f"n{at}", name, [guess])
        clock.to(5)
        for at in range(len(tables)):
            foreseal.resolve(ledger, f"n{at}", 0, known=day(5))
        return ledger

    return hub


def test_the_front_page_has_both_boards_and_what_each_leaves_out(mixed, publish, read):
    publish(mixed)
    page = read(SITE / "index.html")
    assert "ada leads on accuracy" in page.text
    ada = next(row for row in page.rows if "3.733" in row)
    assert ada == ["1", "ada", "0.730", "3.733", "", "1", "2.067", "0", "1.667", "5.000", "1.00"]
    assert "<b>seats 1 question" in page.text
    assert "Ranked by relative WIS; lower is better" in page.text
    assert "Left out: 2 resolved questions asked as quantiles" in page.text
    assert "Left out: 1 resolved question asked as options or bins" in page.text
    parts = [a for tag, a in page.tags if tag == "rect" and a.get("class") == "underprediction"]
    assert (parts[1]["x"], parts[1]["width"]) == ("29.5%", "23.8%")
    with (SITE / "downloads/numbers.csv").open() as file:
        assert [r["table"] for r in csv.DictReader(file) if r["forecaster"] == "(crowd)"] == [
            "<b>seats",
            "days",
            "flu, log scale",
        ]


@pytest.mark.parametrize(
    ("tables", "headline"),
    [
        ([{"a": 1, "b": 2}], "a ranks first on numbers The board has 1 question."),
        ([{"a": 1, "b": -1}], "2 forecasters share first place"),
        ([{"a": 1}], "Nobody is ranked yet"),
        ([{"a": 1, "b": 2}, {"a": 0, "b": 2}], "a ranks first in both tables"),
        ([{"a": 1, "b": 2}, {"a": 3, "b": 2}], "Results in 2 tables"),
        ([{"a": 1, "b": 2}, {}], "Results in 2 tables"),
        ([{}], "The questions are on the record"),
    ],
)
def test_a_hubs_headline_says_no_more_than_its_board(hub, tables, headline, publish, read):
    publish(hub(*tables))
    assert headline in read(SITE / "index.html").text


def test_a_question_shows_its_last_forecasts_against_the_outcome(mixed, publish, read):
    publish(mixed)
    seats, count, cases, margin = (
        read(SITE / f"questions/{id}.html") for id in ("seats", "count", "cases", "margin")
    )
    ada = next(row for row in seats.rows if row[0] == "ada")
    assert ada[1:8] == ["3.733", "224", "", "210 to 241", "2.067", "0", "1.667"]
    assert "0.0933" in ada
    assert "180 <b>seats to 260 <b>seats" in seats.text
    assert "2026-04-10 to 2026-04-25" in count.text
    assert "WIS is in days" in count.text
    assert cases.rows[0][4:6] == ["90% interval", "50% interval"]
    assert cases.rows[1][4:6] == ["201 to 2,010", "603 to 1,608"]
    assert "above 5%" in margin.text
    assert "The outcome’s bin, above 5 40%" in margin.text


def test_a_fan_lies_where_its_values_do(mixed, publish, read):
    publish(mixed)
    tags = read(SITE / "questions/seats.html").tags
    # The axis spans 210 to 259, and 6% more at each end. The crowd says 214.5, 233 and 250.
    shapes = [a["d"] for tag, a in tags if tag == "path" and "crowd" in a["class"]]
    assert shapes == ["M0 218V218H1000V864H0Z", "M0 527V527H1000"]
    assert {a["y1"] for _, a in tags if a.get("class") == "line outcome"} == {"50%", "60.0%"}


def test_a_forecaster_has_their_places_levels_and_quantiles(mixed, publish, read):
    publish(mixed)
    rows = read(SITE / "forecasters/ada.html").rows
    assert ["<b>seats", "1", "0.730", "3.733", "1 of 1", "2.067", "0", "1.667"] in rows
    assert ["50%", "3", "33%", "33%"] in rows
    assert ["seats", "229 <b>seats", "224", "80%: 210 to 241", "3.733"] in [r[:5] for r in rows]


def test_before_any_outcome_the_crowds_quantiles_are_shown(
    ledger, clock, add_numbers, publish, read
):
    add_numbers(ledger, clock, resolve=False)
    publish(ledger)
    rows = read(SITE / "index.html").rows
    assert ["seats", "open", "233", "80%: 214.5 to 250"] in [row[:4] for row in rows]
    assert "WIS" not in read(SITE / "questions/seats.html").text


def test_a_correction_says_who_moved_in_which_table(mixed, publish, read):
    foreseal.correct_resolution(mixed, "count", outcome="2026-04-20", reason="Revised")
    foreseal.correct_resolution(mixed, "cases", outcome="void", reason="Lost")
    publish(mixed)
    page = read(SITE / "record.html")
    assert ["Who moved in days", "Rank", "Change", "Relative WIS"] in page.rows
    assert ["bo", "2 → 1", "▲ up 1"] in [row[:3] for row in page.rows]
    assert "Outcome from 1,200" in page.text


EXTREMES = [
    {"a": 1e15, "b": 1e-30, "c": -123456789.5},
    {"a": 0, "b": 0},
    {"a": 9999.6, "b": 0.00012345},
    {},
    *[{"a": 1, "b": 2}] * 3,
]


def test_every_link_leads_somewhere_when_tables_fill_several_pages(hub, publish, read):
    publish(hub(*EXTREMES))
    assert "numbers-2.html#table-7" in read(SITE / "index.html").links
    for path in SITE.rglob("*.html"):
        for file, _, id in (link.partition("#") for link in read(path).links):
            assert (target := path.parent / file if file else path).exists(), (path, file)
            assert not id or id in read(target).ids, (path, file, id)


@pytest.mark.outside
def test_the_verify_page_compares_every_table(hub, publish, reader):
    built, ada = publish(hub(*EXTREMES)), reader()
    assert ada.check(built.key) == "Verified.", ada.said
    assert "13 rows on numbers" in ada.said
    for name, old, new in [
        ("index.html", "<td>1e+15", "<td>1e+14"),
        ("index.html", "<td>0.000123", "<td>0.000124"),
        ("index.html", "<td>123,456,790", "<td>123,456,791"),
        ("index.html", 'class="main">0.707', 'class="main">0.708'),
        ("index.html", "<h3><bdi>&lt;i&gt;1", "<h3><bdi>&lt;i&gt;2"),
        ("index.html", "</main>", '<div class="number-table"></div></main>'),
        ("index.html", "<span>Too high", "<span>Too low"),
        ("numbers-2.html", '<td class="rank">2', '<td class="rank">1'),
        ("numbers-2.html", ">a</a>", ">z</a>"),
        ("downloads/numbers.csv", "9999.6", "9999.5"),
        ("downloads/numbers.csv", "linear", "log"),
    ]:
        honest = (SITE / name).read_bytes()
        assert old.encode() in honest, old
        (SITE / name).write_bytes(honest.replace(old.encode(), new.encode(), 1))
        check = "The downloads" if "/" in name else "The boards"
        assert (ada.check(built.key), ada.failed) == ("Failed.", [check]), (name, old)
        (SITE / name).write_bytes(honest)


@pytest.mark.outside
def test_a_long_table_with_a_baseline_is_compared_on_every_page(hub, publish, reader):
    ledger = hub({f"m{at}": at + 1 for at in range(101)})
    foreseal.correct_rules(ledger, baseline="m3", reason="It is the naive model")
    built, ada = publish(ledger), reader()
    assert ada.check(built.key) == "Verified.", ada.said
    further = SITE / "index.numbers-1-2.html"
    further.write_bytes(further.read_bytes().replace(b">25.000", b">24.000"))
    assert (ada.check(built.key), ada.failed) == ("Failed.", ["The boards"])


@pytest.mark.outside
def test_medians_that_are_dates_sort_as_dates(ledger, publish, visit):
    foreseal.question(ledger, "when", opens=day(1), type="date", levels=[0.5])
    for name, date in {"a": "2026-04-10", "b": "2026-05-01", "c": "2026-04-20"}.items():
        foreseal.forecast(ledger, "when", name, [date])
    publish(ledger)
    page = visit("questions/when.html")
    page.get_by_role("button", name="Median").click()
    page.wait_for_selector("tbody tr:first-child:has-text('2026-05-01')", timeout=2000)


@pytest.mark.outside
def test_a_receipt_tells_quantiles_by_level_and_dates_as_dates(mixed, publish, reader):
    foreseal.question(mixed, "swing", opens=day(1), unit="points")
    foreseal.forecast(mixed, "swing", "ada", [-0.05, 0, 1200.5])
    built, ada = publish(mixed), reader()
    receipts = foreseal.receipts(mixed, range(foreseal.load(mixed).state.size))
    own = {r.event.question: r for r in receipts if getattr(r.event, "forecaster", "") == "ada"}
    for question, words in {
        "swing": "10% level: −0.05 Median: 0 90% level: 1,200.5 Unit points",
        "count": "10% level: 10 Apr 2026 Median: 20 Apr 2026 90% level: 25 Apr 2026, 18:00:00 UTC",
        "cases": "1% level: 0 2.5% level: 100.5",
        "margin": "above 5 40%",
    }.items():
        assert ada.check_receipt(own[question], built.key) == "Verified.", ada.said
        assert words in ada.said


def test_named_staff_on_the_numbers_board(ledger, clock, add_numbers, publish, read):
    add_numbers(ledger, clock)
    foreseal.correct_resolution(ledger, "margin", outcome="void", reason="Withdrawn")
    for id in ("ada", "bo"):
        foreseal.forecaster(ledger, id, name="Ann")
        foreseal.correct_forecaster(ledger, id, ranked=False, reason="Staff")
    foreseal.plot_numbers(foreseal.score_numbers(ledger), "wis.svg")
    assert ">Ann (bo)<" in Path("wis.svg").read_text()
    foreseal.correct_resolution(ledger, "seats", outcome="void", reason="Withdrawn")
    publish(ledger)
    page = read(SITE / "index.html")
    assert "Everyone with a score takes part without a rank" in page.text
    assert "A rank takes half" not in page.text
    assert "Ann bo not ranked" in [row[1] for row in page.rows]


def test_tables_that_are_spelt_alike_are_told_apart_and_verify(ledger, clock, publish, reader):
    for id, named in ("a", {"unit": "seats"}), ("b", {"category": "seats"}):
        foreseal.question(ledger, id, opens=clock(), type="number", **named)
        foreseal.forecast(ledger, id, "ada", [1, 2, 3])
    clock.to(3)
    for id in "ab":
        foreseal.resolve(ledger, id, 2, known=clock())
    site = publish(ledger)
    assert "<bdi>seats (2)</bdi>" in Path("site/index.html").read_text("utf-8")
    assert reader().check(site.key).startswith("Verified")
