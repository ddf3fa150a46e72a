"""Pages state nothing false, and lose nothing that a forecaster entered."""

from pathlib import Path

import foreseal
from foreseal.report.words.text import harmless
from foreseal.schemas.frozen.events import Correction
from foreseal.schemas.frozen.judging import Call, Marks, ReplaceRating
from support import day


def test_a_category_has_a_page_with_its_own_board(worked, clock, add_answers, publish, read):
    foreseal.question(worked, "r", opens=day(8), category="sport", weight=3)
    foreseal.question(worked, "s", opens=day(8), category="later")
    foreseal.forecast(worked, "r", "A", 0.1)
    foreseal.forecast(worked, "r", "B", 0.9)
    add_answers(worked, {"m1": "Yes, at 80%."}, question="r")
    clock.to(10)
    foreseal.resolve(worked, "r", "Yes", known=day(10))
    publish(worked)
    page, board = read("site/categories/sport.html"), foreseal.score(worked, category="sport")
    assert page.rows[1][:3] == ["1", "B", f"{board.leaderboard[0].relative_brier_total:+.4f}"]
    assert ["1", "m1", "60.0"] in page.rows and ["r", "Yes"] in page.rows
    assert "1 question, 0 resolved" in read("site/categories/later.html").text
    assert "categories/sport.html" in read("site/index.html").links

    own = read(next(Path().glob("site/forecasters/a_*")))
    assert [row[-1] for row in own.rows[-3:]] == ["Weight", "1", "3"]
    assert "Best: q (+0.2936). Worst: r (−" in own.text


def test_the_front_page_leads_with_the_figure_and_explains_the_minus(ledger, clock, publish, read):
    for name, yes in {"ann": 0.9, "bob": 0.3, "cy": 0.2}.items():
        foreseal.forecast(ledger, "q", name, yes)
    clock.to(3)
    foreseal.resolve(ledger, "q", "Yes", known=day(2))
    publish(ledger)
    text = read("site/index.html").text
    assert "Relative Brier total: +0.5489, where the crowd is 0." in text
    assert "Most are below zero because" in text


def test_a_tie_has_no_favourite_and_a_later_question_is_not_open(ledger, publish, read):
    foreseal.forecast(ledger, "q", "ann", 0.5, rationale="A <b>coin</b> toss")
    foreseal.question(ledger, "next", opens=day(30))
    Path("site").mkdir()
    Path("site/.DS_Store").touch()
    publish(ledger)
    assert read("site/index.html").rows[1][1] == "None tied; shown for Yes"
    assert "Not yet open" in read("site/questions/next.html").text
    assert "A <b>coin</b> toss" in read("site/questions/q.html").text


def test_many_options_keep_each_favourite_and_distinct_heads(ledger, publish, read):
    options = [f"The candidate of the United Party of the {side}" for side in ("North", "South")]
    foreseal.question(ledger, "r", opens=day(1), options=[*options, *"cdefgh"])
    for name in ("ann", "bob", "cy"):
        foreseal.forecast(ledger, "r", name, [0.2] * 5 + [0] * 3)
    foreseal.forecast(ledger, "r", "dee", [0.1] * 7 + [0.3])
    publish(ledger)
    page = read("site/questions/r.html")
    assert page.rows[0][1:3] == [f"{option} last forecast" for option in options]
    favourites = {row[0]: row[-1] for row in page.rows}
    assert (favourites["dee"], favourites["ann"]) == ("h 30%", "Tied at 20%")
    assert "5 of the 8 options" in page.text


def test_a_bare_winner_shows_before_the_outcome(ledger, add_answers, publish, read):
    add_answers(ledger, {"m1": "Yes, at 80%."})
    add_answers(ledger, {"m2": "No will win."}, call=Call(winner="No"))
    publish(ledger)
    assert read("site/index.html").rows[1][-1] == "names No"
    assert ["m2", "No"] in read("site/questions/q.html").rows


def test_late_and_merged_accounts_are_told_why(worked, publish, read):
    foreseal.forecast(worked, "q", "tardy", 0.9, late=True)
    foreseal.forecaster(worked, "twin")
    foreseal.merge(worked, "twin", into="A", reason="One person")
    publish(worked)
    late = read("site/forecasters/tardy.html")
    assert "not counted: 1 after the outcome was known" in late.text
    assert "scored under A." in read("site/forecasters/twin.html").text


def test_long_texts_keep_their_ends_and_link_to_the_whole(worked, add_answers, publish, read):
    answer = "Well. " * 5000 + "So it is Yes."
    add_answers(worked, {"m1": answer}, "r", reasons="Hm. " * 600 + "So it is sound.")
    publish(worked)
    page = read("site/questions/r.html")
    assert "So it is Yes." in page.text and "So it is sound." in page.text
    whole = next(link for link in page.links if link.endswith(".txt"))
    assert Path("site/questions", whole).read_text("utf-8-sig") == answer


def test_the_reasoning_page_has_no_asterisk(ledger, clock, add_answers, publish, read):
    add_answers(ledger, {"m1": "Yes, at 80%."})
    clock.to(3)
    foreseal.resolve(ledger, "q", "Yes", known=day(2))
    with ledger.writing() as draft:
        change = ReplaceRating(*draft.state.judging.answers, "q", "m1", "strict", Marks(1, 2, 3))
        draft.add([Correction(draft.recorded, change, "A slip")])
    publish(ledger)
    assert "once the outcome was known: 1 of 1" in read("site/reasoning.html").text


def test_a_lead_over_one_with_no_interval_is_not_called_certain(ledger, clock, publish, read):
    for number in range(12):
        foreseal.question(ledger, f"q{number}", opens=day(1))
        foreseal.forecast(ledger, f"q{number}", "sure", 0.95 - number / 100)
        foreseal.forecast(ledger, f"q{number}", "wrong", 0.1 + number / 100)
    foreseal.forecast(ledger, "q0", "once", 0.99)
    clock.to(3)
    for number in range(12):
        foreseal.resolve(ledger, f"q{number}", "Yes", known=day(2))
    publish(ledger)
    assert "The order is not settled" in read("site/index.html").text


def test_a_hidden_forecast_keeps_its_rationale_off_the_site(clock, publish):
    hiding = foreseal.init("hiding.ledger", origin="example.org/hiding", clock=clock)
    foreseal.question(hiding, "q", opens=clock(), closes=day(30), category="sport")
    foreseal.forecast(hiding, "q", "ann", 0.7, rationale="A private hunch")
    publish(hiding)
    assert not any("private hunch" in path.read_text() for path in Path("site").rglob("*.html"))


def test_new_emoji_and_flags_stay_but_loose_tags_are_spelt_out():
    scotland = "\U0001f3f4\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f"
    assert harmless(f"\U0001fae9{scotland}\U000e0067") == f"\U0001fae9{scotland}\\U000e0067"


def test_the_unranked_take_no_rank_for_reasoning_and_are_not_incomplete(
    ledger, add_answers, publish, read
):
    foreseal.question(ledger, "r", opens=day(1), category="sport")
    add_answers(ledger, {"m1": "Yes, at 80%.", "m2": "Yes, at 80%."}, question="r")
    foreseal.correct_forecaster(ledger, "m1", ranked=False, reason="Staff")
    publish(ledger)
    rows = read("site/categories/sport.html").rows
    assert rows[1:3] == [["1", "m2", "60.0"], ["–", "m1 not ranked", "60.0"]]
    assert "Scored, but not ranked: m1." in read("site/reasoning.html").text
    for page in ("reasoning", "forecasters/m1"):
        assert "so unranked" not in read(f"site/{page}.html").text


def test_a_name_passes_neither_for_a_rival_nor_for_the_crowd(worked, publish, read):
    for id, name in {"A": "Ann", "B": "ann", "C": "The crowd"}.items():
        foreseal.forecaster(worked, id, name=name)
    publish(worked)
    shown = {row[0] for row in read("site/questions/q.html").rows}
    assert {"Ann A", "ann B", "The crowd C", "The crowd"} <= shown
