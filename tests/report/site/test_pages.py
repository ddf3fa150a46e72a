"""What the pages say, read as they are without JavaScript."""

import csv
import os
import zipfile
from email.message import Message
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from markupsafe import escape

import foreseal
from foreseal.report.site import corrections
from foreseal.report.site.rows import _figures
from foreseal.report.site.words import figure_cell, percent
from foreseal.schemas.frozen.events import Forecast, Forecaster, Question
from foreseal.schemas.frozen.judging import Answer, Call
from foreseal.scoring.frozen.board import nullable
from support import day

MARKUP = "<img src=x onerror=alert(1)>\"'&amp;</table>"
AWKWARD = ["index", "Index", "CON", "con", "nul.txt", "../x", "a/b", "a-b", "a b", "é", "李", "."]


def test_the_board_has_the_worked_values_and_the_crowd_in_its_place(worked, publish, read):
    foreseal.question(worked, "unforecast", opens=day(1))
    foreseal.resolve(worked, "unforecast", "No", known=day(2))
    publish(worked)
    page = read("site/index.html")
    head, *rows = page.rows
    assert "A leads after 1 question" in page.text
    assert "Of the 3 ranked, 2 did better than the crowd" in page.text
    assert [row[:3] for row in rows] == [
        ["1", "A", "+0.2936"],
        ["2", "C", "+0.0469"],
        ["–", "The crowd", "0.0000"],
        ["3", "B", "−0.9086"],
    ]
    assert head[2] == "Relative Brier total higher is better"
    column = head.index("Mean Brier lower is better")
    assert [row[column] for row in rows] == ["0.0114", "0.0002", "0.3050", "1.2136"]
    read.assert_links_lead_somewhere()


def test_a_question_and_a_forecaster_show_the_same_result(worked, publish, read):
    publish(worked)
    question, forecaster = read("site/questions/q.html"), read(next(Path().glob("site/*/b_*")))
    assert ["B", "−0.9086", "1.2136", "0.6400", "20%"] in question.rows
    assert ["q", "Yes", "20%", "−0.9086", "1.2136", "0.6400"] in forecaster.rows
    assert ["20–30%", "1", "20%", "100%", "21% to 100%"] in forecaster.rows
    assert "Entered the log on 1 Mar 2026" in forecaster.text
    # Seven days on a side of 1000, measured from the top: 57.5%, and 71.3% from day 6.
    lines = {a["class"]: a["d"] for tag, a in question.tags if tag == "path"}
    assert lines["line crowd"].startswith("M0 425H") and lines["line crowd"].endswith(
        "714V287H1000"
    )
    assert lines["line s2"] == "M714 10H1000"


def test_intervals_are_those_of_the_uncertainty_command(ledger, clock, publish, read):
    for number in range(12):
        foreseal.question(ledger, f"q{number}", opens=day(1))
        foreseal.forecast(ledger, f"q{number}", "sure", 0.95 - number / 100)
        foreseal.forecast(ledger, f"q{number}", "wrong", 0.1 + number / 100)
    clock.to(3)
    for number in range(12):
        foreseal.resolve(ledger, f"q{number}", "Yes", known=day(2))
    publish(ledger)
    best, page = foreseal.uncertainty("snapshots/final").leaderboard[0], read("site/index.html")
    assert page.rows[1][2] == f"{best.value:+.4f} {best.low:+.4f} to {best.high:+.4f}"
    assert "The lead is larger than luck" in page.text


def test_before_any_outcome_the_front_page_has_the_forecasts_and_the_seal(ledger, publish, read):
    foreseal.forecast(ledger, "q", "ann", 0.2)
    foreseal.forecast(ledger, "q", "bob", 0.4)
    built, page = publish(ledger), read("site/index.html")
    assert page.rows[1] == ["q", "No", "70%", "80%", "60%"]
    assert "Pre-registered" in page.text and built.sha256 in page.text
    assert built.open_questions == 1


def test_an_archive_says_on_every_page_that_it_is_not_pre_registered(publish, read):
    publish(foreseal.init("old.ledger", origin="example.org/old", archive=True))
    for path in Path("site").rglob("*.html"):
        assert "not pre-registered" in read(path).text and "Pre-registered" not in read(path).text


def test_the_method_follows_the_rules(worked, publish, read):
    rules = {"zone": "Asia/Tokyo", "grace": "2d", "rank_by": "peer_total", "min_questions": 3}
    foreseal.correct_rules(worked, reason="A change of heart", **rules)
    publish(worked)
    for words in ("Asia/Tokyo", "at most 2 days", "Peer total", "fewer than 3 questions"):
        assert words in read("site/method.html").text
    assert "Nobody is ranked yet" in read("site/index.html").text


def test_answers_come_with_ratings_reasons_and_the_judge(ledger, add_answers, publish, read):
    add_answers(ledger, {"m1": "Yes, at 80%.", "m2": "Probably."})
    publish(ledger)
    for words in ("Yes, at 80%.", "specificity 90", "It names its sources.", "Yes 80%, No 20%"):
        assert words in read("site/questions/q.html").text
    assert read("site/reasoning.html").rows[1][:3] == ["1", "m1", "60.0"]
    for words in ("Be strict.", "strict is of one family (acme) with m1, m2"):
        assert words in read("site/method.html").text
    read.assert_links_lead_somewhere()


def test_a_question_without_options_shows_its_answers(ledger, publish, read):
    with ledger.writing() as draft:
        now, text = draft.recorded, draft.keep_text("Nobody can know.")
        draft.add([Question(now, "words", now), Forecaster(now, "m1", "model")])
        draft.add([Answer(now, "words", "m1", now, text, 16)])
    publish(ledger)
    assert "Nobody can know." in read("site/questions/words.html").text
    assert "The answers are on the record" in read("site/index.html").text
    assert read("site/reasoning.html").rows[1][:4] == ["–", "m1", "–", "incomplete"]


def test_naming_a_winner_earns_that_figure_alone(ledger, clock, add_answers, publish, read):
    add_answers(ledger, {"m1": "Yes, at 80%."})
    add_answers(ledger, {"m2": "Yes will win."}, call=Call(winner="Yes"))
    clock.to(3)
    foreseal.resolve(ledger, "q", "Yes", known=day(2))
    publish(ledger)
    assert ["m2", "–", "–", "–", "1.00", "–"] in read("site/questions/q.html").rows
    assert ["–", "m2", "–", "", "1", "–", "–", "–", "1.00", "–"] in read("site/index.html").rows


def test_void_withdrawn_merged_and_excluded_are_shown_as_such(worked, clock, publish, read):
    for question in ("void", "left"):
        foreseal.question(worked, question, opens=day(8))
        foreseal.forecast(worked, question, "dee", 0.7)
    clock.to(10)
    foreseal.withdraw(worked, "left", "dee")
    foreseal.resolve(worked, "void", "void", known=day(10))
    foreseal.merge(worked, "C", into="dee", reason="One person")
    foreseal.exclude(worked, forecaster="B", reason="A test account")
    publish(worked)
    page = read("site/forecasters/dee.html")
    assert [row[:3] for row in page.rows[-3:]] == [
        ["q", "Yes", "99%"],
        ["void", "Yes void", "70%"],
        ["left", "Yes open", "–"],
    ]
    assert "Entered the log on 6 Mar 2026" in page.text and "scored here: C." in page.text
    assert "Excluded by a correction" in read(next(Path().glob("site/*/b_*"))).text
    read.assert_links_lead_somewhere()


def test_a_correction_has_its_reason_and_who_moved(worked, publish, read):
    first = foreseal.seal(worked, "first")
    foreseal.correct_resolution(worked, "q", outcome="No", reason="A recount")
    publish(worked)
    page = read("site/record.html")
    assert "A recount" in page.text and first.sha256 in page.text
    assert "Outcome from Yes to No" in page.text
    assert page.rows[1][:3] == ["B", "3 → 1", "▲ up 2"]
    assert page.rows[1][3].startswith("−0.9086 → +")
    read.assert_links_lead_somewhere()


def test_who_moved_is_bounded_and_the_page_says_so(worked, publish, read, monkeypatch):
    for number in range(7):
        foreseal.correct_question(worked, "q", title=f"Title {number}", reason=f"Reason {number}")
    scored, scores_of = [], corrections.scores_of
    monkeypatch.setattr(corrections, "MOST", 5)
    monkeypatch.setattr(corrections, "scores_of", lambda r: scored.append(r) or scores_of(r))
    publish(worked)
    text = read("site/record.html").text
    assert len(scored) == 6 and "the latest 5 of 7" in text and "Reason 0" in text
    foreseal.site("cup.ledger", "site", moves=7)
    assert "not worked out" in text and "not worked out" not in read("site/record.html").text


def test_downloads_are_the_snapshot_and_the_board(worked, publish):
    foreseal.forecaster(worked, "A", name="Ann")
    built = publish(worked)
    zipfile.ZipFile("site/downloads/snapshot.zip").extractall("unpacked")
    assert foreseal.verify("unpacked/snapshot", sha256=built.sha256)
    with Path("site/downloads/accuracy.csv").open() as file:
        rows = list(csv.DictReader(file))
    totals = [float(row["relative_brier_total"]) for row in rows]
    assert totals == pytest.approx([0.293566, 0.046902, -0.908577, 0], abs=1e-6)
    people = [(row["forecaster"], row["name"]) for row in rows]
    assert people == [("A", "Ann"), ("C", ""), ("B", ""), ("(crowd)", "")]


def test_markup_stays_text_wherever_a_user_can_put_it(ledger, clock, add_answers, publish, read):
    words = {"title": MARKUP, "criteria": MARKUP, "category": MARKUP, "options": [MARKUP, "b", "c"]}
    foreseal.question(ledger, MARKUP, opens=day(1), **words)
    foreseal.forecaster(ledger, MARKUP, family=MARKUP, name=f"{MARKUP}\u202e")
    foreseal.forecast(ledger, MARKUP, MARKUP, [0.5, 0.3, 0.2])
    add_answers(ledger, {MARKUP: f"{MARKUP}\u202e\x1b"}, reasons=MARKUP)
    publish(ledger, "before", title=MARKUP)
    before = [read(path) for path in Path("site").rglob("*.html")]
    clock.to(3)
    foreseal.resolve(ledger, MARKUP, "b", known=day(2), source=MARKUP)
    foreseal.correct_resolution(ledger, MARKUP, outcome=MARKUP, reason=MARKUP)
    publish(ledger, title=MARKUP)
    for page in [*before, *map(read, Path("site").rglob("*.html"))]:
        assert MARKUP in page.text and "\u202e" not in page.text and "\x1b" not in page.text
        assert not [tag for tag, a in page.tags if tag == "img" or {"onerror", "style"} & set(a)]


@pytest.mark.parametrize(
    ("source", "is_link"),
    [
        ("https://example.org/count?a=1&b='2'", True),
        ("javascript:alert(1)//https://example.org", False),
        ("data:text/html,x", False),
        ("//example.org", False),
        ('https://example.org/"onclick="x', False),
        ("The clerk, by telephone", False),
    ],
)
def test_only_a_web_address_becomes_a_link(worked, publish, read, source, is_link):
    foreseal.correct_resolution(worked, "q", source=source, reason="To name the source")
    publish(worked)
    page = read("site/questions/q.html")
    assert source in page.text and (source in page.links) == is_link


def test_any_id_gets_a_safe_file_of_its_own(ledger, publish, read):
    ids = [*AWKWARD, "x" * 199 + "a", "x" * 199 + "b"]
    with ledger.writing() as draft:
        now = draft.recorded
        draft.add([Forecaster(now, id, "person") for id in ids])
        draft.add([Forecast(now, "q", id, now, (1, 1)) for id in ids])
    publish(ledger)
    names = os.listdir("site/forecasters")  # noqa: PTH208
    assert len({name.casefold() for name in names}) == len(ids)
    assert not {name.split(".")[0].casefold() for name in names} & {"index", "con", "nul", ""}
    assert all(name.isascii() and len(name) < 100 and name[0] != "_" for name in names)
    read.assert_links_lead_somewhere()


def test_long_lists_go_on_over_small_pages(ledger, clock, add_answers, publish, read):
    # Escaping makes each of these five times as long.
    texts = {f"m{number}": f"Answer {number}. " + "&" * 30_000 for number in range(120)}
    add_answers(ledger, {**texts, "longest": "&" * 1_000_000})
    clock.to(3)
    foreseal.resolve(ledger, "q", "Yes", known=day(2))
    publish(ledger, charts=2)
    pages = list(Path("site").rglob("*.html"))
    assert max(path.stat().st_size for path in pages) < 2_000_000
    everything = "".join(path.read_text() for path in Path("site/questions").iterdir())
    assert all(everything.count(f"Answer {number}. ") == 1 for number in range(120))
    assert "All 1,000,000 characters" in everything
    rows = read("site/index.html").rows[1:51] + read("site/index.board-2.html").rows[1:]
    assert {row[1] for row in rows} == {*texts, "longest", "The crowd"}
    assert sum("Calibration chart" in path.read_text() for path in pages) == 2
    place = next(link for link in read("site/forecasters/m99.html").links if "#event" in link)
    assert "Answer 99. " in Path("site/forecasters", place.split("#")[0]).read_text()


def test_a_forecast_short_of_certainty_never_reads_as_certain():
    shown = [percent(p) for p in (0, 0.004, 0.005, 0.285, 0.995, 1, None)]
    assert shown == ["0%", "<1%", "1%", "29%", ">99%", "100%", "–"]


def test_staff_are_labelled_and_the_front_page_says_why_nobody_is_ranked(worked, publish, read):
    foreseal.forecaster(worked, "A", name="Ann")
    for id in "AB":
        foreseal.correct_forecaster(worked, id, ranked=False, reason="Staff")
    foreseal.correct_rules(worked, min_questions=2, reason="Too few")
    publish(worked, "some")
    page = read("site/index.html")
    assert {"Ann not ranked", "B not ranked", "C"} < {row[1] for row in page.rows}
    assert "Nobody who competes for a rank has as many scored questions" in page.text
    assert "Scored, but not ranked: Ann, B." in page.text and "Corrections3" in page.text
    assert "Corrections made once an outcome was known: 3 of 3." in read("site/record.html").text
    foreseal.correct_forecaster(worked, "C", ranked=False, reason="Staff")
    publish(worked, "all")
    text = read("site/index.html").text
    assert "Everyone with a score takes part without a rank" in text and "as many" not in text


def test_pages_say_how_to_get_foreseal(worked, publish, read, monkeypatch):
    package = Message()
    monkeypatch.setattr("foreseal.report.site.build.metadata", lambda _: package)
    publish(worked)
    assert "data.html#foreseal" in read("site/index.html").links
    assert "names no public address" in read("site/data.html").text
    package["Project-URL"] = "Source, https://example.org/foreseal"
    foreseal.site("snapshots/final", "site")
    assert "https://example.org/foreseal" in read("site/data.html").links


def test_no_page_tells_a_reader_to_run_the_maintainers_commands(worked, add_answers, publish, read):
    add_answers(worked, {"heron": "Yes, surely."})
    foreseal.answer(worked, "q", "egret", "No, never.")
    publish(worked)
    for page in ("index", "reasoning", "method"):
        text = read(f"site/{page}.html").text
        assert "foreseal rate" not in text and "*" not in text, page


def test_figures_that_share_their_words_read_as_they_would_alone():
    dice = np.random.default_rng(0)
    ties = np.arange(-40, 40) / 20_000, np.arange(201) / 200
    near = [tie + gap for tie in ties for gap in (0, 1e-12, -1e-12, 1e-9, -1e-9)]
    values = np.concatenate([*near, dice.uniform(-2, 2, 500), [np.nan]])
    for words, decimals in (percent, 2), (partial(figure_cell, "relative_brier_mean"), 4):
        alone = [f"<td>{escape(words(value))}" for value in nullable(values)]
        assert _figures(values, words, decimals).tolist() == alone
