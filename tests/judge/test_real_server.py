import os
from pathlib import Path

import pytest

import foreseal
from support import require


@pytest.mark.outside
def test_two_rounds_of_a_real_model_are_asked_read_rated_and_verified(ledger, clock, monkeypatch):
    """So small a model proves the wiring, and nothing about forecasting or judging."""
    url = os.environ.get("FORESEAL_TEST_MODEL_URL")
    require(url, "needs a llama-server at FORESEAL_TEST_MODEL_URL")
    monkeypatch.setenv("TEST_KEY", "test")
    served = {"endpoint": url, "model": "smollm2-135m", "key_env": "TEST_KEY"}
    Path("judge.toml").write_text(
        "".join(f'{k} = "{v}"\n' for k, v in {"name": "j", **served}.items())
    )
    # The server holds one contestant to a JSON reply, which code can read. The other writes prose.
    figure = {"type": "object", "properties": {"probability": {"enum": [0.25, 0.75]}}}
    schema = {
        "name": "call",
        "schema": figure | {"required": ["probability"], "additionalProperties": False},
    }
    held = {"response_format": {"type": "json_schema", "json_schema": schema}}
    models = [
        foreseal.Model("terse", **served, temperature=0, system="Reply in JSON.", extra=held),
        foreseal.Model("wordy", **served, temperature=0, max_tokens=20),
    ]
    for week, news in enumerate(["An invented poll says yes.", "An invented poll says no."]):
        clock.to(1 + 7 * week)
        assert foreseal.ask(ledger, models, round=f"week-{week}", context={"q": news}).recorded == 2
        read = foreseal.read_calls(ledger, "judge.toml", round=f"week-{week}")
        assert (read.planned, read.spent[0].calls) == (1, 1)
        assert foreseal.rate(ledger, "judge.toml", controls=False).recorded == 2
        sealed = foreseal.seal(ledger, f"week-{week}")
        assert foreseal.verify(sealed.folder, key=sealed.key)
    answers = foreseal.transcripts(sealed.folder).answers
    assert [(a.state, a.output_tokens > 0) for a in answers] == [("rated", True)] * 4
    assert [a.calls[0].stated for a in answers if a.forecaster == "terse"] == [True, True]
