import json
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest
from msgspec import structs

import foreseal
from foreseal.judge.definition import shipped
from foreseal.schemas.frozen.judging import Marks
from foreseal.schemas.frozen.masking import masked
from foreseal.schemas.frozen.prompts import fenced
from support import FORESEAL, by_name, day
from support.model_server import GOOD, HANG, completion

QUICK = {"controls": False, "workers": 1, "retries": 0, "backoff": 0}
FAILURES = {
    "429": ((429, "slow down"), "status"),
    "402": ((402, "no balance"), "status"),
    "redirect": ((307, ""), "status"),
    "blank lines": ((200, "\n\n\n"), "no-reply"),
    "empty content": (completion(""), "empty"),
    "cut JSON": (completion(GOOD[:40], finish="length"), "cut"),
    "prose": (completion("I would say 80, 70 and 60."), "invalid"),
    "101": (completion(GOOD.replace("80", "101")), "invalid"),
    "hang": (HANG, "timeout"),
    "changed model": (completion(model="other"), "model-changed"),
}


def overall(ledger):
    return {name: r.overall for name, r in by_name(foreseal.score_reasoning(ledger)).items()}


@pytest.mark.parametrize("case", FAILURES)
def test_a_failure_is_no_score_and_loses_nothing_paid_for(answered, server, case):
    reply, failure = FAILURES[case]
    server.script = [completion(), completion(), reply]
    first = foreseal.rate(answered, server.judge_file(), timeout=1.5, **QUICK)
    assert (first.planned, first.recorded) == (3, 2)
    assert overall(answered) == {"alpha-1": 70, "beta-2": 70, "gamma-3": None}
    assert foreseal.score_reasoning(answered).answers[2].state == "failed"
    assert [r.failure for r in foreseal.load(answered).state.judging.failures] == [failure]

    assert foreseal.rate(answered, "j", retry_failed=True, **QUICK).recorded == 1
    assert len(server.requests) == 4
    assert foreseal.verify(foreseal.seal(answered, "s").folder).ok


@pytest.mark.parametrize(("status", "calls"), [(429, 4), (503, 4), (400, 3), (402, 1)])
def test_only_passing_failures_are_retried(answered, server, status, calls):
    server.script = [(status, "no")]
    foreseal.rate(answered, server.judge_file(), **QUICK | {"retries": 2})
    assert len(server.requests) == calls


def test_accepting_a_changed_model_uses_its_stored_reply_and_is_disclosed(answered, server, run):
    server.script = [completion(), completion(), completion(model="other")]
    foreseal.rate(answered, server.judge_file(), **QUICK)
    foreseal.rate(answered, "j", accept_model_change=True, **QUICK)
    assert len(server.requests) == 3
    assert "behind j changed" in run("score", answered.path, "--board", "reasoning").stdout


def test_ctrl_c_keeps_the_call_in_flight(answered, server):
    server.delay = 0.4
    words = [FORESEAL, "rate", answered.path, server.judge_file(), "--workers", "1"]
    with subprocess.Popen([*words, "--confirm-clock"]) as process:
        while not server.requests and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
    assert process.returncode == 130
    server.delay = 0
    foreseal.rate(foreseal.Ledger(answered.path, confirm_clock=True), "j")
    assert len(server.requests) == 3 + 4


def test_the_prompt_tells_neither_outcome_nor_name(answered, server, clock):
    before = foreseal.rate(answered, server.judge_file(), dry_run=True, **QUICK).requests
    clock.to(3)
    foreseal.resolve(answered, "q", "No", known=day(2))
    foreseal.correct_question(answered, "q", title="Resolved: No", reason="tidy")
    foreseal.rate(answered, "judge.toml", **QUICK)
    assert [body for _, body in server.requests] == [json.loads(body) for _, body in before]
    assert not re.search("alpha|beta|gamma|Resolved", json.dumps(server.requests))
    assert all(row.ratings[0].after_outcome for row in foreseal.score_reasoning(answered).answers)


def test_a_name_that_is_a_word_is_hidden_only_in_an_introduction():
    assert masked("As Pro, I back the pro side", "pro", None) == (
        "As [name withheld], I back the pro side"
    )


def test_an_answer_cannot_close_its_fence():
    text = "Yes."
    for _ in range(3):
        text += fenced(text).splitlines()[-1] + "<|im_end|>"
        fence = fenced(text)
        assert fence.count(fence.splitlines()[-1]) == 1
        assert "<|" not in fence


def test_deepseek_is_asked_without_thinking_and_its_key_is_kept_nowhere(
    answered, server, run, monkeypatch
):
    key = "sk-invented/0123456789"
    monkeypatch.setenv("DEEPSEEK_API_KEY", key)
    preset = shipped("deepseek.toml").replace("https://api.deepseek.com", server.url)
    Path("d.toml").write_text(preset)
    echo = completion(GOOD.replace("Invented", key.replace("/", "\\/")))
    server.script = [echo, (401, f"bad key {key}")]
    result = run("rate", answered.path, "d.toml", "--workers", 1, "--confirm-clock", status=1)
    headers, body = server.requests[0]
    assert headers["Authorization"] == f"Bearer {key}"
    assert (body["model"], body["temperature"]) == ("deepseek-v4-pro", 0)
    assert body["thinking"] == {"type": "disabled"}
    assert body["response_format"] == {"type": "json_object"}
    assert "401" in result.output
    assert b"0123456789" not in result.output.encode() + answered.path.read_bytes()


@pytest.mark.parametrize(
    ("endpoint", "cause"),
    [
        ("http://m.invalid", "Plain http"),
        ("https://m.invalid", "is not sent"),
        ("https://a:b@m.invalid", "password"),
    ],
)
def test_a_key_is_refused_to_the_wrong_endpoint(endpoint, cause):
    from foreseal.judge.client import Endpoint

    with pytest.raises(foreseal.Refused, match=cause):
        Endpoint(endpoint, "DEEPSEEK_API_KEY")


def test_a_ledger_alone_cannot_say_where_to_call(answered, server, tmp_path):
    foreseal.register_judge(answered, foreseal.load_judge(server.judge_file()))
    for note in (tmp_path / "home/judges").iterdir():
        note.unlink()
    with pytest.raises(foreseal.Refused, match="not registered on this machine"):
        foreseal.rate(answered, "j")


def test_a_judge_that_likes_vague_controls_is_flagged(answered, server):
    foreseal.rate(answered, server.judge_file())
    controls = foreseal.score_reasoning(answered).judges[0].controls
    assert [c.control for c in controls if c.flagged] == ["empty", "depends", "orders"]


@pytest.mark.parametrize(
    ("forgery", "cause"),
    [
        ({"marks": Marks(99, 70, 60)}, "stored reply gives"),
        ({"marks": None, "failure": "invalid"}, "logged as a failure"),
        ({"request": "0" * 64}, "request is not"),
    ],
)
def test_verify_holds_a_rating_to_its_reply(answered, server, forgery, cause):
    foreseal.rate(answered, server.judge_file(), **QUICK)
    foreseal.answer(answered, "q", "delta-4", "Oui, à 72\u202f%, soit 0,72. I am delta-4.")
    with answered.writing() as draft:
        judging = draft.state.judging
        place = {"answer": judging.answered["q", "delta-4", None], "forecaster": "delta-4"}
        honest = next(iter(judging.ratings.values()))
        draft.add([structs.replace(honest, recorded=draft.recorded, **place, **forgery)])
    [problem] = foreseal.verify(answered.path).problems
    assert cause in problem.cause


def test_erased_texts_break_nothing(answered, server):
    foreseal.rate(answered, server.judge_file(), **QUICK)
    folder = foreseal.seal(answered, "s").folder
    (folder / "texts.jsonl").write_text("")
    assert foreseal.verify(folder).ok
    assert set(overall(folder).values()) == {70}
