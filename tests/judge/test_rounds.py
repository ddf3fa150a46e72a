import json
import signal
import threading
from pathlib import Path

import polars as pl
import pytest
from msgspec import structs

import foreseal
from foreseal.judge.runner import only_run
from foreseal.schemas.frozen import judging
from support import by_name, day
from support.model_server import completion, error

USAGE = {"prompt_tokens": 100, "completion_tokens": 20, "cost": 0.1}


def saying(percent, **more):
    return completion(f"Invented.\nFORECAST: Yes = {percent}%", **more)


def texts_of(ledger):
    return " ".join(text.text for text in foreseal.load(ledger).texts().values())


def test_each_rounds_call_stands_until_the_next(ledger, server, clock):
    Path("news.csv").write_text("question,context\nq,A poll.\nq,A debate.\n")
    server.script = [saying(20), saying(90)]
    foreseal.ask(ledger, server.model(), round="one", context="news.csv")
    clock.to(4)
    foreseal.ask(ledger, server.model(), round="two")
    assert ["A poll.\n\nA debate." in prompt for prompt in server.prompts] == [True, False]
    assert "Recent" not in server.prompts[1]
    foreseal.rate(ledger, server.judge_file(), round="one", controls=False)
    assert "A debate." in server.prompts[2]
    foreseal.seal(ledger, "before")
    clock.to(5)
    foreseal.resolve(ledger, "q", "Yes", known=day(5))

    folder = foreseal.seal(ledger, "after").folder
    assert by_name(foreseal.score(folder))["heron"].mean_brier == pytest.approx(
        (3 * 1.28 + 0.02) / 4
    )
    latest, first = foreseal.score_reasoning(folder), foreseal.score_reasoning(folder, round="ONE")
    assert (latest.round, latest.rounds, latest.leaderboard[0].overall) == (
        "two",
        ("one", "two"),
        None,
    )
    assert first.leaderboard[0].overall == 70
    assert [a.round for a in foreseal.transcripts(folder).answers] == ["one", "two"]
    assert foreseal.verify(folder).claims.sealed_before_known == 2


def test_a_repeat_finishes_what_the_round_fixed_and_no_more(ledger, server):
    heron, otter = server.model(), server.model("otter")
    server.script = [saying(1), (500, "")]
    foreseal.ask(ledger, [heron, otter], round="1", context={"q": "News."}, workers=1, retries=0)
    foreseal.question(ledger, "later", opens=day(1))
    for changed in ({"context": {"q": "Other news."}}, {"models": server.model(temperature=1)}):
        with pytest.raises(foreseal.Refused, match="fixed another"):
            foreseal.ask(ledger, **{"models": heron, "round": "1"} | changed)
    # Terms that have given no answer can be mended.
    run = foreseal.ask(
        ledger, [heron, server.model("otter", max_tokens=9), server.model("newt")], round="1"
    )
    assert (run.planned, run.recorded, len(run.notices)) == (1, 1, 2)
    assert "News." in server.prompts[2]
    with pytest.raises(foreseal.Refused, match="later one"):
        foreseal.answer(ledger, "q", "newt", "Yes.", round="1")
    assert foreseal.verify(ledger.path).ok


def test_only_open_questions_of_the_category_are_asked(ledger, server):
    foreseal.question(ledger, "soon", opens=day(2), category="c")
    foreseal.question(ledger, "now", opens=day(1), closes=day(9), category="c", options=["A", "B"])
    model = server.model(system="On {date}.", prompt="{question}/{options}/{closes}")
    [(_, body)] = foreseal.ask(ledger, model, category="c", round="1", dry_run=True).requests
    system, prompt = (message["content"] for message in json.loads(body)["messages"])
    assert system == "On 2026-03-01."
    assert prompt.startswith("now\n[A | B]/A | B/2026-03-09")
    assert not foreseal.load(ledger).state.judging.rounds


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"prompt": "{question} {contxt}"}, "did you mean '{context}'"),
        ({"prompt": "{question}"}, "no place for {context}"),
        ({"prompt": "{question}\n\nBy {closes?}: {context}"}, "would lack the context"),
        ({"prompt": "{question} {closes?}\n\n{context}"}, "would lack the question"),
        ({"language": "de"}, "only for en, fr"),
        ({"cutoff": "last June"}, "no date"),
        ({"temperature": 7}, "temperature"),
    ],
)
def test_a_fault_in_a_model_is_refused_before_anything_is_recorded(ledger, server, keys, cause):
    with pytest.raises(foreseal.Refused, match=cause):
        foreseal.ask(ledger, server.model(**keys), round="1", context={"q": "News."})
    assert not foreseal.load(ledger).state.judging.rounds


def test_a_models_file_has_a_prompt_for_each_language(ledger, server, run):
    table = f'[[model]]\nendpoint = "{server.url}"\nmodel = "m"\n'
    Path("m.toml").write_text(
        'language = "de"\nprompt = { de = "Frage: {question}", it = "Domanda: {question}" }\n'
        f'{table}name = "a"\n{table}name = "b"\nlanguage = "it"\ncutoff = 2025-06-30\n'
    )
    assert run("ask", ledger.path, "m.toml", "--workers", 1, "--json").json["complete"]
    assert [prompt.split()[0] for prompt in server.prompts] == ["Frage:", "Domanda:"]
    shown = [(a.language, a.cutoff) for a in foreseal.transcripts(ledger).answers]
    assert shown == [("de", None), ("it", "2025-06-30")]


def test_functions_are_models_and_numbers_reach_their_board(ledger, clock):
    foreseal.question(ledger, "seats", opens=day(1), type="number")

    def wren(prompt):
        return {"quantiles": [210, 224, 241]} if "quantile" in prompt else {"probability": 0.75}

    async def newt(prompt):
        raise OSError("invented")

    run = foreseal.ask(ledger, [wren, newt], round="1", retries=0)
    assert (run.recorded, run.failed_attempts) == (2, 2)
    clock.to(3)
    foreseal.resolve(ledger, "seats", 229, known=day(2))
    foreseal.resolve(ledger, "q", "Yes", known=day(2))
    folder = foreseal.seal(ledger, "s").folder
    assert foreseal.score_numbers(folder).rows()[0]["wis"] == pytest.approx(3.733333)
    assert by_name(foreseal.score(folder))["wren"].mean_brier == 0.125
    assert foreseal.verify(folder).ok


def test_two_runs_at_once_do_not_both_pay(ledger):
    def wren(prompt):
        with pytest.raises(foreseal.Refused, match="is running"):
            foreseal.ask(ledger.path, {"wren": lambda _: "Twice."})
        return "Once."

    assert foreseal.ask(ledger, wren, retries=0).complete


def test_every_attempt_is_charged_and_a_budget_stops_the_run(ledger, server):
    for id in "rstu":
        foreseal.question(ledger, id, opens=day(1))
    server.script, server.default = [completion("", usage=USAGE)], saying(5, usage=USAGE)
    run = foreseal.ask(ledger, server.model(), round="1", budget=0.3, workers=1, backoff=0)
    assert [tuple(row.values()) for row in run.rows()] == [
        ("ask", "heron", "wader", "1", 3, 300, 60, 0.3)
    ]
    assert (run.recorded, run.stopped) == (2, "the budget is spent (cost: 0.3)")
    assert foreseal.ask(ledger, server.model(), round="1", token_budget=1, workers=1).recorded == 1
    server.default = saying(5)
    unpriced = foreseal.ask(ledger, server.model(), round="1", budget=9, workers=1)
    assert (unpriced.recorded, "tells no cost" in unpriced.stopped) == (1, True)


def test_a_changed_model_stops_the_run_until_it_is_accepted(ledger, server):
    foreseal.ask(ledger, server.model(), round="1")
    with pytest.raises(foreseal.Refused, match="model wader"):
        foreseal.ask(ledger, server.model(model="larger"), round="2")
    server.default = saying(60, model="swapped", usage=USAGE)
    for _ in range(2):
        assert not foreseal.ask(ledger, server.model(), round="2").complete
    foreseal.ask(ledger, server.model(), round="2", accept_model_change=True)
    assert len(server.requests) == 2
    answer = foreseal.transcripts(ledger, round="2").answers[0]
    assert (answer.returned_model, answer.calls[0].probabilities["Yes"]) == ("swapped", 0.6)
    assert len(foreseal.load(ledger).state.judging.charges) == 1
    foreseal.erase(ledger, events=[answer.answer], reason="invented")
    assert "60%" not in texts_of(ledger)


def test_a_refusal_that_names_no_model_neither_hides_a_change_nor_is_one(ledger, server):
    server.script = [saying(1), error(400, code="content_filter"), saying(1, model="swapped")]
    runs = [foreseal.ask(ledger, server.model(), round=name) for name in "123"]
    assert [run.complete for run in runs] == [True, True, False]
    [own] = foreseal.score_reasoning(ledger).contestants
    assert [served.returned_model for served in own.models] == ["stand-in"]


def test_a_second_ask_with_no_round_says_how_to_ask_again(ledger):
    first, second = (foreseal.ask(ledger, {"wren": lambda _: "Yes."}) for _ in range(2))
    assert ["--round" in " ".join(run.notices) for run in (first, second)] == [False, True]


def test_replies_outlast_a_commit_that_is_refused(ledger, monkeypatch):
    writing, refusals = ledger.writing, []

    def once_busy(**options):
        if refusals:
            raise refusals.pop()
        return writing(**options)

    def wren(prompt):
        refusals.append(foreseal.Refused("The ledger is locked.", code="storage"))
        return "Yes."

    monkeypatch.setattr(ledger, "writing", once_busy)
    assert foreseal.ask(ledger, wren).complete
    assert foreseal.transcripts(ledger).answers[0].text == "Yes."


def test_an_abandoned_call_is_logged(ledger, monkeypatch):
    monkeypatch.setattr("foreseal.judge.runner._PATIENCE", 0)
    ended = threading.Event()

    def wren(prompt):
        signal.raise_signal(signal.SIGINT)
        ended.wait(30)

    run = foreseal.ask(ledger, wren)
    ended.set()
    assert run.interrupted
    assert [a.failure for a in foreseal.load(ledger).state.judging.attempts] == ["timeout"]


def test_a_run_that_is_refused_leaves_the_running_judge_as_it_is(answered, server):
    foreseal.register_judge(answered, foreseal.load_judge(server.judge_file()))
    running = only_run(answered, "rate j", dry_run=False)
    with running, pytest.raises(foreseal.Refused, match="is running"):
        foreseal.rate(answered, server.judge_file("max_tokens = 9"))
    assert foreseal.load(answered).state.judging.judges["j"].method.settings.max_tokens is None


def test_an_erased_context_leaves_no_copy_and_breaks_no_check(ledger, server):
    foreseal.question(ledger, "r", opens=day(1))
    server.script = [(500, ""), completion("Yes.", reasoning="A private thought.")]
    for name in "12":
        foreseal.ask(
            ledger, server.model(), round=name, context={"q": "Private news."}, workers=1, backoff=0
        )
    foreseal.rate(ledger, server.judge_file())
    foreseal.erase(
        ledger,
        texts=[foreseal.load(ledger).state.judging.rounds["1"].contexts["q"]],
        reason="invented",
    )
    assert "Private news" not in texts_of(ledger)
    assert "A private thought" in texts_of(ledger)
    foreseal.erase(ledger, forecaster="heron", reason="invented")
    assert "A private thought" not in texts_of(ledger)
    folder = foreseal.seal(ledger, "s").folder
    foreseal.restore("new.ledger", source=folder)
    assert foreseal.verify("new.ledger").ok


def test_a_long_round_takes_several_lines(ledger):
    ids = [f"{number:0200}" for number in range(300)]
    foreseal.import_questions(ledger, pl.DataFrame({"question": ids, "opens": "2026-03-01"}))
    foreseal.ask(ledger, foreseal.Model("by-hand"), round="1", context=dict.fromkeys(ids, "News."))
    foreseal.answer(ledger, ids[-1], "by-hand", "Yes.", round="1")
    assert [row["type"] for row in foreseal.log(ledger).rows()].count("round") == 2
    assert foreseal.transcripts(ledger).answers[0].context == "News."


def test_answers_and_readings_are_imported_by_round(ledger, run):
    Path("a.csv").write_text(
        "question,forecaster,text,context\nq,m,<think>9%</think>No 70%,News.\n"
    )
    Path("r.csv").write_text("question,forecaster,option,probability\nq,m,No,70%\n")
    for name in "121":
        run("import", "answers", ledger.path, "a.csv", "--round", name)
    assert "Still unread: 2 answers" in run("seal", ledger.path, "s").output
    assert "several rounds" in run("import", "readings", ledger.path, "r.csv", status=1).output
    for added in (1, 0):
        assert (
            run("import", "readings", ledger.path, "r.csv", "--round", 2, "--json").json["added"]
            == added
        )
    first, second = foreseal.transcripts(ledger).answers
    assert (first.text, first.thought, first.context, first.calls) == ("No 70%", "9%", "News.", ())
    assert second.calls[0].probabilities == {"Yes": 0.3, "No": 0.7}


@pytest.mark.parametrize(
    ("round", "days", "stands"), [(None, 1, 0.65), (None, 8, 0.65), ("1", 1, 0.65), ("1", 8, 0.2)]
)
def test_a_reading_yields_to_the_models_own_forecast(ledger, clock, round, days, stands):
    foreseal.correct_rules(ledger, reveal="close", reason="invented")
    foreseal.forecast(ledger, "q", "m", 0.65)
    clock.to(days, 1)
    foreseal.answer(ledger, "q", "m", '{"probability": 0.2}', round=round)
    assert foreseal.standing(ledger, "q").forecasts[0].probabilities[0] == stands
    snapshot = foreseal.seal(ledger, "s").folder
    assert foreseal.transcripts(snapshot).answers[0].calls[0].yields == (stands == 0.65)


def test_a_forecast_backdated_after_the_outcome_sets_no_reading_aside(ledger, clock):
    foreseal.answer(ledger, "q", "m", '{"probability": 0.2}')
    clock.to(3)
    foreseal.resolve(ledger, "q", "Yes", known=day(2))
    foreseal.forecast(ledger, "q", "m", 0.99, made=day(1), late=True)
    assert by_name(foreseal.score(ledger))["m"].mean_brier == 1.28


def test_a_call_read_after_the_outcome_was_not_sealed_before_it(answered, clock):
    foreseal.reading(answered, "q", "alpha-1", "72%")
    foreseal.seal(answered, "s")
    clock.to(3)
    foreseal.resolve(answered, "q", "Yes", known=day(2))
    foreseal.reading(answered, "q", "beta-2", "72%")
    claims = foreseal.verify(answered.path).claims
    assert (claims.scored, claims.sealed_before_known) == (2, 1)


@pytest.mark.parametrize(("ppb", "cause"), [(None, "not committed"), ((1, 9), "not the call")])
def test_verify_reads_a_stated_call_again(ledger, ppb, cause):
    foreseal.answer(ledger, "q", "honest", text := '{"probability": 0.2}', round="1")
    foreseal.forecaster(ledger, "m")
    with ledger.writing() as draft:
        [answer], [reading] = (
            d.values() for d in (draft.state.judging.answers, draft.state.judging.readings)
        )
        own = {"recorded": draft.recorded, "forecaster": "m"}
        draft.add([structs.replace(answer, text=draft.keep_text(text), **own)])
        if ppb:
            call = structs.replace(reading.call, ppb=ppb)
            draft.add([structs.replace(reading, answer=draft.first, call=call, **own)])
    [problem] = foreseal.verify(ledger.path).problems
    assert cause in problem.cause


@pytest.mark.parametrize(
    ("event", "cause"),
    [
        (judging.Round("", "1", (judging.Posed("r"),)), "questions of round '1' are fixed"),
        (judging.Round("", "1", (), (judging.Contestant("late"),)), "terms of 'late'"),
        (judging.Round("", "1", (), (judging.Contestant("heron"),)), "terms of 'heron'"),
        (judging.Round("", "2", (judging.Posed("q"),) * 2), "once"),
        (judging.Answer("", "r", "heron", "", "0" * 64, 1, round="1"), "'r' is not in round"),
        (judging.Answer("", "q", "late", "", "0" * 64, 1, round="1"), "'late' is not in round"),
        (judging.Answer("", "q", "heron", "", "0" * 64, 1, round="1"), "with the settings"),
        (judging.Answer("", "q", "heron", "", "0" * 64, 1, round="2"), "no round"),
        (judging.Attempt("", "q", "heron", "empty"), "has asked"),
    ],
)
def test_the_log_holds_nothing_that_a_round_did_not_fix(ledger, event, cause):
    foreseal.ask(ledger, {"heron": lambda _: "Yes."}, round="1")
    foreseal.question(ledger, "r", opens=day(1))
    foreseal.forecaster(ledger, "late")
    with pytest.raises(foreseal.Refused, match=cause), ledger.writing() as draft:
        times = {name: draft.recorded for name in ("recorded", "made") if hasattr(event, name)}
        draft.add([structs.replace(event, **times)])
