"""The pages in Chromium, served on loopback under a sub-path."""

from pathlib import Path

import pytest

import foreseal
from foreseal.schemas.frozen.events import Forecast, Forecaster
from support import day

pytestmark = pytest.mark.outside


def names(page):
    return page.locator(".list tbody th").all_inner_texts()


def sort_by(page, label):
    page.get_by_role("button", name=label).click()


@pytest.fixture
def crowded(ledger, clock, publish):
    """700 forecasters, of whom p1 said 0.1% and p700 said 70%. Yes occurs."""
    with ledger.writing() as draft:
        now = draft.recorded
        draft.add([Forecaster(now, f"p{n}", "person") for n in range(1, 701)])
        draft.add([Forecast(now, "q", f"p{n}", now, (n, 1000 - n)) for n in range(1, 701)])
    clock.to(3)
    foreseal.resolve(ledger, "q", "Yes", known=day(2))
    publish(ledger, charts=0)


def test_a_column_sorts_best_first_and_then_the_other_way(worked, publish, visit):
    publish(worked)
    page = visit()
    sort_by(page, "Mean Brier")
    assert names(page) == ["C", "A", "The crowd", "B"]
    assert page.locator("[aria-sort=ascending]").inner_text().startswith("Mean Brier")
    sort_by(page, "Mean Brier")
    assert names(page) == ["B", "The crowd", "A", "C"]
    sort_by(page, "Relative Brier total")
    assert names(page) == ["A", "C", "The crowd", "B"]
    sort_by(page, "#")
    sort_by(page, "#")
    assert names(page) == ["B", "C", "A", "The crowd"]


def test_search_and_sort_cover_the_rows_of_every_page(crowded, visit):
    page = visit()
    assert len(names(page)) == 50 and "p7" not in names(page)
    page.get_by_role("searchbox").fill("P70")
    page.get_by_text("2 rows").wait_for()
    assert names(page) == ["p70", "p700"]
    page.get_by_role("searchbox").fill("")
    sort_by(page, "Forecaster")
    page.get_by_text("The first 500 of 701 rows").wait_for()
    assert names(page)[:3] == ["p1", "p2", "p3"]
    page.get_by_role("link", name="p1", exact=True).click()
    assert "700 of 700" in page.inner_text(".facts")

    # Opened from a file, a page cannot fetch its neighbours, and must not pretend to.
    page = visit(Path("site/index.html").absolute().as_uri())
    page.get_by_role("searchbox").fill("p70")
    page.get_by_text("1 row, from this page only").wait_for()


@pytest.mark.parametrize("scripts", [True, False])
def test_a_reader_can_go_everywhere_on_a_phone(ledger, clock, add_answers, publish, visit, scripts):
    add_answers(ledger, {"x" * 200: "y" * 500})
    foreseal.forecast(ledger, "q", "ann", 0.9)
    clock.to(3)
    foreseal.resolve(ledger, "q", "Yes", known=day(2))
    publish(ledger)
    page = visit(java_script_enabled=scripts, viewport={"width": 340, "height": 700})
    headings = {"ann": "ann", "q": "q", "x" * 59 + "…": "x" * 200, "Reasoning": "Who reasons best"}
    headings |= {name: name for name in ("Questions", "Forecasters", "Method", "Data")}
    headings |= {"Record": "The record", "Verify": "Check it yourself"}
    for link, heading in {
        **headings,
        "Standings": "ann leads on accuracy after 1 question",
    }.items():
        page.get_by_role("link", name=link, exact=True).first.click()
        page.wait_for_load_state()
        assert page.inner_text("h1") == heading
        assert page.evaluate("document.documentElement.scrollWidth") == 340, link
    assert names(page)[0] == "ann"


def test_markup_in_an_answer_is_shown_as_text(ledger, add_answers, publish, visit):
    answer = "<script>document.title = 'run'</script>\n  <b>bold</b> <img src=x> &amp; {{ 7 * 7 }}"
    add_answers(ledger, {"m1": answer})
    publish(ledger)
    page = visit("questions/q.html")
    assert page.inner_text("blockquote") == answer
    assert page.locator("blockquote *").count() == 0 and page.title().startswith("q ·")


def test_dark_pages_are_dark_and_their_lines_are_light(worked, publish, visit):
    publish(worked)
    for scheme, paper_is_light in (("light", True), ("dark", False)):
        page = visit("questions/q.html", color_scheme=scheme)
        colours = (("body", "backgroundColor"), ("path.crowd", "stroke"))
        reds = [page.eval_on_selector(s, f"e => getComputedStyle(e).{name}") for s, name in colours]
        assert [int(rgb[4:].split(",")[0]) > 128 for rgb in reds] == [
            paper_is_light,
            not paper_is_light,
        ]


def test_every_sorted_row_can_be_reached_even_after_a_failed_fetch(crowded, visit):
    page = visit()
    page.evaluate("() => { const f = fetch; fetch = async () => { fetch = f; throw Error(); }; }")
    sort_by(page, "Questions")
    page.get_by_text("from this page only").wait_for()
    sort_by(page, "Forecaster")
    page.get_by_role("button", name="Show 201 more").click()
    assert len(names(page)) == 701


def test_search_finds_ids_and_names_and_not_figures(ledger, clock, publish, visit):
    for id, name in {"18": None, "8": None, "s1": "Søren", "s2": "Søren"}.items():
        foreseal.forecaster(ledger, id, name=name)
        foreseal.forecast(ledger, "q", id, 0.8)
    clock.to(3)
    foreseal.resolve(ledger, "q", "Yes", known=day(2))
    publish(ledger)
    page = visit(viewport={"width": 340, "height": 700})
    page.locator(".scroll").evaluate("box => box.scrollTo(400, 0)")
    assert page.locator("tbody th").first.bounding_box()["x"] >= 0
    wanted = {"8": ["8", "18"], "soren": ["Søren s1", "Søren s2"], "s2": ["Søren s2"]}
    for typed, found in wanted.items():
        page.get_by_role("searchbox").fill(typed)
        assert names(page) == found
