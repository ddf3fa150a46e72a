"""What an answer names beside its figures, and what a run says is left to do."""

import json
from pathlib import Path

import pytest
from msgspec import structs

import foreseal
from foreseal.report.words.reasoning_wording import call_words
from foreseal.report.words.writes import trouble_words
from foreseal.schemas.frozen.judging import Answer
from foreseal.schemas.frozen.replies import parted
from foreseal.schemas.frozen.stated import stated_call
from foreseal.schemas.state import Wording
from support import day
from support.model_server import completion

SAID = "Durand wins, 40%."


def stated(text, options=("Yes", "No"), language=None):
    answer = Answer("", "q", "m", "", "", len(text), language=language)
    found = stated_call(answer, text, Wording("", None, options, None))
    return found and found[0]


def calls(ledger):
    return {a.forecaster: a.calls[0] for a in foreseal.transcripts(ledger).answers if a.calls}


@pytest.fixture
def race(ledger):
    foreseal.question(ledger, "mayor", options=["Durand", "Martin", "Other"], opens=day(1))
    for name in ("a", "b", "c"):
        foreseal.answer(ledger, "mayor", name, SAID)
    return ledger


def test_a_reader_names_the_winner_beside_its_figures(race, server):
    report = {"quote": SAID, "kind": "probabilities"}
    report["calls"] = [{"option": "Durand", "probability": "40%"}]
    server.script = [
        completion(json.dumps(report | {"winner": w})) for w in ("Durand", "", "Martin")
    ]
    run = foreseal.read_calls(race, server.judge_file(), workers=1)
    assert {name: call.winner for name, call in calls(race).items()} == {"a": "Durand", "b": None}
    assert "names Durand as the winner" in call_words(calls(race)["a"])
    assert "no chance" in run.problems[0].cause


def test_an_import_names_the_winner_beside_its_figures(race):
    Path("r.csv").write_text(
        "question,forecaster,option,probability,winner\nmayor,a,Durand,40%,Durand\n"
    )
    assert [foreseal.import_readings(race, "r.csv").added for _ in range(2)] == [1, 0]
    assert (calls(race)["a"].winner, calls(race)["a"].probabilities["Durand"]) == ("Durand", 0.4)
    with pytest.raises(foreseal.Refused, match="does not say 'Other'"):
        foreseal.reading(race, "mayor", "b", {"Durand": 0.4}, winner="Other")
    foreseal.correct_reading(race, "mayor", "a", {"Durand": 0.4}, reason="Invented")
    assert calls(race)["a"].winner is None


@pytest.mark.parametrize("named", [1, 3])
def test_the_log_takes_no_named_winner_without_a_chance(race, named):
    foreseal.reading(race, "mayor", "a", {"Durand": 0.4})
    with pytest.raises(foreseal.Refused, match="above 0"), race.writing() as draft:
        (first,) = draft.state.judging.readings.values()
        call, other = structs.replace(first.call, named=named), max(draft.state.judging.answers)
        draft.add([structs.replace(first, answer=other, forecaster="c", call=call)])


@pytest.mark.parametrize(
    ("reply", "named"),
    [
        ({"winner": "b", "probability": 0.4}, 1),
        ({"prediction": "A", "probabilities": [0.4, 0.6]}, 0),
        ({"option": "A", "probability": 0.4}, None),
        ({"winner": "A", "answer": "B", "probabilities": [0.4, 0.6]}, None),
        ({"winner": "A", "probabilities": [0, 1]}, None),
    ],
)
def test_a_json_reply_names_its_winner(reply, named):
    assert stated(json.dumps(reply), ("A", "B")).named == named


@pytest.mark.parametrize(
    "text",
    [
        'I expect No. {"probability": 0.8}',
        'Answer: **NO**\nWinds are high.\n```json\n{"probability": "80%"}\n```',
        'No is likelier.\n{"probability": 0.8}',
        'The ferry won\'t sail.\n{"probability": 0.8}',
        'Il ne partira pas.\n{"probability": 0.8}',
        '{"reasoning": "It is unlikely to sail.", "probability": 0.8}',
    ],
)
def test_a_bare_probability_after_words_for_no_is_left_unread(text):
    assert stated(text) is None
    assert stated(text.replace("0.8", "0.2").replace("80%", "20%")).ppb[0] == 200_000_000


def test_a_probability_that_can_only_be_for_yes_is_read():
    for text in (
        'A calm sea, and no storms.\n{"probability": 0.8}',
        'Not windy.\n{"answer": "Yes", "probability": 0.8}',
        'Not windy.\nFORECAST: Yes = 80%\n{"probability": 0.8}',
    ):
        assert stated(text).ppb[0] == 800_000_000
    assert stated('```json\n{"probability": 0.8}\n```', language="de").ppb[0] == 800_000_000
    assert stated('Eher nein.\n{"probability": 0.8}', language="de") is None


def test_think_in_brackets_is_a_thought_only_in_capitals():
    assert parted("[THINK]Maybe No.[/THINK]Yes.") == ("Yes.", "Maybe No.")
    assert parted("I [think] so.") == ("I [think] so.", "")
    assert stated("[THINK]\nFORECAST: Yes = 1%") is None


def test_quantiles_in_prose_are_read_by_the_maintainer(ledger):
    foreseal.question(ledger, "n", type="number", opens=day(1))
    foreseal.answer(ledger, "n", "a", "About 13, from 10 to 17.")
    with pytest.raises(foreseal.Refused, match="lower than"):
        foreseal.reading(ledger, "n", "a", [13, 10, 17], quote="About 13")
    foreseal.reading(ledger, "n", "a", [10, 13, 17], quote="13, from 10 to 17")
    assert not foreseal.unread(ledger).answers
    ledger.clock.to(2)
    foreseal.resolve(ledger, "n", 13, known=day(2))
    assert foreseal.score_numbers(ledger).rows()[0]["wis"] == pytest.approx((0.6 + 0.8) / 3)
    assert foreseal.verify(foreseal.seal(ledger, "final").folder)


def test_a_repeat_is_advised_only_if_it_would_send_something(ledger, server):
    server.script = [completion("", finish="length"), (500, "")]
    models = [server.model(), server.model("otter")]
    runs = [foreseal.ask(ledger, models, workers=1, retries=0) for _ in range(2)]
    said = [" ".join(trouble_words(run)) for run in runs]
    assert ["Repeat the command" in words for words in said] == [True, False]
    assert all("Held back: 1 request" in words for words in said)
    assert "heron on q" in runs[1]._repr_html_()


def test_a_question_that_closes_during_a_run_is_not_asked(ledger):
    foreseal.question(ledger, "soon", opens=day(1), closes=day(2))
    prompts = []

    def slow(prompt):
        prompts.append(prompt)
        ledger.clock.to(3)
        return "Invented."

    run = foreseal.ask(ledger, slow, round="1", workers=1)
    assert (len(prompts), run.complete, run.stopped) == (1, True, None)
    assert run.notices == ("Not sent, as the question closed during the run: 1 request.",)
