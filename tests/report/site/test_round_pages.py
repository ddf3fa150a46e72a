"""A benchmark's rounds, training cutoffs and scoring method, as the pages tell them."""

import csv
from pathlib import Path

import pytest

import foreseal
from foreseal.report.site import rounds
from support import day

KEPT = Path(__file__).parents[3] / "snapshots"


def test_the_kept_rounds_are_shown_with_how_each_answer_was_got(read):
    foreseal.site(KEPT / "rounds/final", "site")
    mayor, seats = (read(f"site/questions/{name}.html") for name in ("mayor", "seats"))
    assert mayor.rows[:3] == [
        ["Contestant", "week-1", "week-2"],
        ["heron-2", "35% most to Varga", "50%"],
        ["otter", "72%", "80% not scored"],
    ]
    assert ["otter", "11 80%: 8 to 14.5", "–"] in seats.rows
    assert ["otter", "week-1", "70.0", "–", "Read"] in mayor.rows
    for words in [
        "made 2026-03-01 00:00 UTC, language en, model wader (returned stand-in), 120 tokens in",
        "System message You are a careful forecaster.",
        "Prompt Today is 2026-03-08.",
        "Context Varga missed the invented debate.",
        "Thought not rated, and not read as the call Perhaps 20%. I am Heron",
    ]:
        assert words in mayor.text

    latest, earlier = read("site/reasoning.html"), read("site/rounds/week-1.html")
    assert ["otter", "70.0", "incomplete"] in latest.rows
    assert ["heron-2", "week-2", "ask", "wader", "2", "240", "60", "0.0008"] in latest.rows
    assert "The model or settings behind heron-2 changed" in latest.text
    assert ["1", "otter", "70.0"] in [row[:3] for row in earlier.rows]
    assert "behind heron-2 changed" not in earlier.text
    assert not any("week-2" in row for row in earlier.rows)
    served = [row[:3] for row in read("site/forecasters/heron-2.html").rows]
    assert ["week-2 2026-03-08", "wader", "stand-in-2"] in served
    read.assert_links_lead_somewhere()


def test_the_verdict_says_that_rounds_are_not_compared(reader):
    site = foreseal.site(KEPT / "rounds/final", "site")
    visitor = reader()
    assert visitor.check(site.key).startswith("Verified")
    assert "any earlier round’s board" in visitor.verdict
    assert "the columns low, high and round in reasoning.csv" in visitor.verdict


@pytest.mark.parametrize(("seal", "method"), [("first", 1), ("second", 2)])
def test_the_method_page_is_of_the_seals_own_method(read, seal, method):
    foreseal.site(KEPT / "methods" / seal, "site")
    front, page = read("site/index.html").text, read("site/method.html").text
    assert f"This seal is scored by method {method}." in page
    assert ("A refusal, or no call, is left out" in page) == (method == 1)
    assert ("A refusal, or no call, scores 0" in page) == (method == 2)
    assert ("known fault" in front) == ("known fault" in page) == (method == 1)


@pytest.fixture
def weekly(ledger, clock):
    """Three invented rounds on ten questions. `q` was known by the cutoff of `owl`."""
    questions = ["q", *(f"q{number}" for number in range(1, 10))]
    for question in questions[1:]:
        foreseal.question(ledger, question, opens=clock())
    foreseal.forecaster(ledger, "owl", kind="model", name="The <b>Owl", cutoff="2026-03-05")

    def owl(_):
        return "FORECAST: Yes = 30%"

    def wren(_):
        return {"choices": [{"message": {"content": "It will"}, "finish_reason": "length"}]}

    for week in (1, 2, 3):
        clock.to(week, 12)
        foreseal.ask(ledger, [owl, wren] if week > 1 else [owl], round=f"week-{week}")
    with Path("ratings.csv").open("w") as file:
        file.write("question,forecaster,judge,specificity,grounding,calibration\n")
        file.writelines(f"{q},owl,j,{10 * at},50,50\n" for at, q in enumerate(questions))
    foreseal.import_ratings(ledger, "ratings.csv", round="week-3")
    clock.to(9)
    for at, question in enumerate(questions):
        foreseal.resolve(ledger, question, "Yes" if at < 3 else "No", known=day(8 if at else 5))
    return ledger


def test_flags_intervals_and_confidence_go_by_display_names(weekly, publish, read, monkeypatch):
    monkeypatch.setattr(rounds, "COLUMNS", 2)
    publish(weekly)
    front, question = read("site/index.html"), read("site/questions/q.html")
    assert "Flagged, as the outcome was known by its training cutoff: The <b>Owl (q)" in front.text
    assert "was known by the training cutoff of The <b>Owl, 2026-03-05" in front.text
    assert "Answers that are unread, and so neither a call nor a miss: 20" in front.text
    own = foreseal.score_reasoning(weekly).contestants[0]
    assert ["1", "The <b>Owl flagged", f"48.3 {own.low:.1f} to {own.high:.1f}"] in [
        row[:3] for row in front.rows
    ]
    with Path("site/downloads/accuracy.csv").open() as file:
        assert next(csv.DictReader(file))["known_by_cutoff"] == "1"

    assert "Flagged: the outcome was known by the training cutoff of The <b>Owl." in question.text
    assert "Flagged" not in read("site/questions/q1.html").text
    assert "These are the latest 2 of 3 rounds" in question.text
    assert ["wren", "unread cut off", "unread cut off"] in question.rows
    assert question.text.count("The token limit cut this answer off.") == 2
    assert ["q flagged", "2"] in [[r[0], r[4]] for r in read("site/questions.html").rows]

    # Each of its calls was 70% for No, and seven of the ten came true.
    owl = read("site/forecasters/owl.html")
    assert ["70–80%", "10", "70%", "70%"] in [row[:4] for row in owl.rows]
    assert ["q9 outcome: No", "70%", "70%"] in owl.rows
