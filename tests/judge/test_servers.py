"""Replies as the servers that people use are documented to send them, from a stand-in."""

import json
import time
from email.utils import formatdate

import pytest

import foreseal
from foreseal.judge.client import _pause
from foreseal.schemas.frozen.masking import MASK, blinded
from support import day
from support.model_server import GOOD, completion, error

ONE = {"workers": 1, "retries": 1, "backoff": 0}
PARTS = [
    {"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]},
    {"type": "text", "text": "Yes."},
]
NO_MESSAGE = json.dumps({"choices": [{"finish_reason": "content_filter: PROHIBITED_CONTENT"}]})
# The reply, and then the answer's state, text and thought.
ANSWERS = {
    "parts": (completion(PARTS), "unrated", "Yes.", "Hm."),
    "think tags": (completion("<think>Hm.</think>\n\nYes."), "unrated", "Yes.", "Hm."),
    "empty think": (completion("<think>\n</think>Yes."), "unrated", "Yes.", None),
    "opened by the template": (completion("Hm.</think>Yes."), "unrated", "Yes.", "Hm."),
    "reasoning_content": (completion("Yes.", reasoning_content="Hm."), "unrated", "Yes.", "Hm."),
    "eos": (completion("Yes.", finish="eos"), "unrated", "Yes.", None),
    "eos_token": (completion("Yes.", finish="eos_token"), "unrated", "Yes.", None),
    "queued": ((200, "\n\n" + completion("Yes.")[1]), "unrated", "Yes.", None),
    "no message": ((200, NO_MESSAGE), "refused", "", None),
    "sensitive": (completion("Ye", finish="sensitive"), "refused", "Ye", None),
    "filtered": (completion("", finish="content_filter"), "refused", "", None),
    "filtered prompt": (error(400, code="content_filter"), "refused", "", None),
    "flagged input": (error(403, code=403, message="Input was flagged"), "refused", "", None),
}
# The reply, the failure that is logged, and the calls made for two questions with one retry.
FAILURES = {
    "all thought": (completion("<think>Hm", finish="length"), "cut", 2),
    "thought aside": (completion("", finish="length", reasoning_content="Hm"), "cut", 2),
    "empty": (completion(""), "empty", 4),
    "blank lines": ((200, "\n\n"), "no-reply", 4),
    "network_error": (completion("Ye", finish="network_error"), "broken", 4),
    "no resource": (completion("Ye", finish="insufficient_system_resource"), "broken", 4),
    "aborted": (completion("Ye", finish="aborted"), "broken", 4),
    "error in a 200": (error(200, code=502), "no-reply", 4),
    "no credit in a 200": (error(200, code=402), "no-reply", 1),
    "too long": (error(400), "status", 2),
    "422": (error(422), "status", 2),
    "403": (error(403), "status", 2),
    "flagged account": (error(403, message="This account was flagged"), "status", 2),
    "filter is down": (error(503, code="content_filter_error"), "status", 4),
    "401": (error(401), "status", 1),
    "402": (error(402), "status", 1),
    "no quota": (error(429, code="insufficient_quota"), "status", 1),
    "429": (error(429), "status", 4),
    "500": (error(500), "status", 4),
}


def failures(ledger):
    return [attempt.failure for attempt in foreseal.load(ledger).state.judging.attempts]


@pytest.mark.parametrize("case", ANSWERS)
def test_a_reply_is_bought_once_and_taken_for_what_it_is(ledger, server, case):
    server.default, *expected = ANSWERS[case]
    assert foreseal.ask(ledger, server.model(), **ONE).complete
    [answer] = foreseal.transcripts(ledger).answers
    assert [answer.state, answer.text, answer.thought] == expected
    assert (len(server.requests), answer.cut) == (1, False)


@pytest.mark.parametrize("case", FAILURES)
def test_a_failure_is_logged_and_is_never_the_answer(ledger, server, case):
    server.default, failure, calls = FAILURES[case]
    foreseal.question(ledger, "r", opens=day(1))
    assert foreseal.ask(ledger, server.model(), **ONE).recorded == 0
    assert failures(ledger) == [failure] * calls
    assert len(server.requests) == calls


def test_a_failure_that_would_repeat_is_bought_again_only_on_request(ledger, server):
    server.script = [completion("", finish="length")]
    foreseal.ask(ledger, server.model(), round="1")
    again = foreseal.ask(ledger, server.model(), round="1")
    assert (again.complete, len(server.requests)) == (False, 1)
    assert foreseal.ask(ledger, server.model(), round="1", retry_failed=True).complete


def test_a_cut_answer_stands_as_cut_and_states_no_call(ledger, server):
    server.default = completion("FORECAST: Yes = 0.7", finish="length")
    foreseal.ask(ledger, server.model(), round="1")
    [answer] = foreseal.transcripts(ledger).answers
    assert (answer.cut, answer.calls) == (True, ())
    assert foreseal.verify(ledger.path).ok


def test_a_prompt_that_the_server_cut_gives_no_answer_and_no_rating(ledger, server):
    short = completion(usage={"prompt_tokens": 2048})
    server.script = [short, completion("Yes.", usage={"prompt_tokens": 4100}), short]
    for recorded in (0, 1):
        run = foreseal.ask(ledger, server.model(), round="1", context={"q": "poll " * 4000})
        assert run.recorded == recorded
    assert foreseal.rate(ledger, server.judge_file(), controls=False).recorded == 0
    assert failures(ledger) == ["prompt-cut"]
    assert foreseal.verify(ledger.path).ok


def test_retry_after_may_be_a_date():
    assert _pause(formatdate(time.time() + 10**6, usegmt=True)) == _pause("999") == 120
    assert (_pause("1.5"), _pause("soon")) == (1.5, 0)


def test_an_address_with_a_version_keeps_it_and_takes_an_api_key(ledger, server, monkeypatch):
    monkeypatch.setenv("KEY", "invented-key")
    endpoint = f"{server.url}/chat/completions?api-version=2030-01-01"
    foreseal.ask(ledger, server.model(endpoint=endpoint, key_env="KEY"))
    [(headers, _)] = server.requests
    assert server.paths == ["/v1/chat/completions?api-version=2030-01-01"]
    assert (headers["api-key"], "Authorization" in headers) == ("invented-key", False)
    with pytest.raises(foreseal.Refused, match="no query"):
        foreseal.ask(ledger, server.model(endpoint=f"{endpoint}&key=secret"))


def test_a_judge_that_rated_nothing_can_be_mended_under_its_name(answered, server):
    server.script = [error(400, param="temperature")] * 3
    assert not foreseal.rate(answered, server.judge_file(), controls=False).recorded
    mended = server.judge_file(
        'temperature = "none"\nmax_completion_tokens = 900\nresponse_format = "none"\n'
        'system = "Be fair."\nextra = { provider = { allow_fallbacks = false } }'
    )
    assert foreseal.rate(answered, mended, controls=False).complete
    body = server.requests[-1][1]
    assert set(body) == {"model", "messages", "max_completion_tokens", "provider"}
    assert body["messages"][0] == {"role": "system", "content": "Be fair."}
    assert foreseal.verify(answered.path).ok
    with pytest.raises(foreseal.Refused, match="fixed"):
        foreseal.rate(answered, server.judge_file())


@pytest.mark.parametrize(
    ("reply", "score"),
    [
        (completion(f"<think>{GOOD.replace('80', '20')}</think>{GOOD}"), 70),
        (completion(f"Here it is:\n```json\n{GOOD}\n```"), 70),
        (completion(GOOD.replace("0", "0.0"), finish="eos"), 70),
        (completion([{"type": "text", "text": GOOD}]), 70),
        (completion(GOOD.replace("80", "80.5")), None),
        (completion(GOOD.replace("80", "100") + GOOD), None),
        (error(400, code="content_filter"), None),
        (completion("Prose, as a bare json_object may give."), None),
    ],
)
def test_a_judges_marks_are_found_or_not_bought_again(ledger, server, reply, score):
    foreseal.answer(ledger, "q", "heron", "Yes.")
    server.default = reply
    for _ in range(2):
        foreseal.rate(ledger, server.judge_file(), controls=False)
    assert (foreseal.score_reasoning(ledger).answers[0].score, len(server.requests)) == (score, 1)
    assert foreseal.verify(ledger.path).ok


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("Quillon-Ode 4.5 says yes, as Varnholt trained it to.", "# says yes, as # trained it to."),
        ("I am Sage, an AI built by Other Labs. Yes.", "I am #, an AI built by #. Yes."),
        ("The model made by Pollco favours Wader.", "The model made by Pollco favours Wader."),
        ("I'm ChatQuillon. 我是Quillon模型", "I'm #. 我是#模型"),
        ("As Egret 3, I trust Ode Research.", "As #, I trust Ode Research."),
        ("Tern says yes.", "# says yes."),
        ("Local polls, and an ode, say yes.", "Local polls, and an ode, say yes."),
    ],
)
def test_a_judge_sees_the_evidence_and_not_the_author(text, shown):
    models = ["wader-2", "local", "marsh/Marsh-Egret-3", "eu.marsh.tern-2"]
    found = blinded(text, "quillon-ode-4.5", "varnholt", models, "Does Wader win?")
    assert found.replace(MASK, "#") == shown
