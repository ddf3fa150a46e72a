import json
import threading
import time
from datetime import timedelta
from functools import partial
from pathlib import Path

import pytest

import foreseal
from foreseal.ledger.storage.database import locked
from support import day
from support.entrants import NOWHERE
from support.model_server import completion


def test_no_request_starts_while_replies_wait_for_the_ledger(ledger, monkeypatch):
    monkeypatch.setattr("foreseal.judge.runner._SLOW_COMMIT", 0)
    for number in range(39):
        foreseal.question(ledger, f"q{number}", opens=day(1))
    prompts, counts, held = [], [], threading.Event()

    def another_write():
        with locked(ledger.keyring.folder):
            held.set()
            # It goes on until no more requests come.
            while counts[-1:] != [len(prompts)]:
                counts.append(len(prompts))
                time.sleep(0.3)

    def wren(prompt):
        prompts.append(prompt)
        if len(prompts) == 1:
            threading.Thread(target=another_write).start()
            held.wait()
        time.sleep(0.02)
        return "An invented answer."

    assert foreseal.ask(ledger, wren, workers=1).recorded == len(prompts) == 40
    assert counts[-1] < 40


def test_a_question_that_opens_now_is_asked_though_the_clock_is_just_behind_the_log(ledger, clock):
    foreseal.question(ledger, "new", opens="now")
    clock.now -= timedelta(minutes=1)
    assert foreseal.ask(ledger, {"wren": lambda _: "Invented."}, questions=["new"]).recorded == 1


@pytest.mark.parametrize(
    ("command", "head", "place"),
    [("ask", "[[model]]", "m.toml: the model 'wren': "), ("judge", "", "m.toml: ")],
)
@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ('model = "m"\nprompt = "{questoin}"', "there is no placeholder '{questoin}'"),
        ("", "Give both an endpoint and a model"),
    ],
)
def test_a_fault_in_a_file_of_models_is_told_with_its_place(
    ledger, run, command, head, place, keys, cause
):
    Path("m.toml").write_text(f'{head}\nname = "wren"\nendpoint = "{NOWHERE}"\n{keys}')
    assert f"Error: {place}{cause}" in run(command, ledger.path, "m.toml", status=1).stderr


WINNER = completion(json.dumps({"quote": "Oui, à 72", "kind": "winner", "winner": "Yes"}))


def at_the_first_request(server, write):
    """The server replies only once the organiser has written."""

    class Requests(list):
        def append(self, request):
            if not self:
                write()
            super().append(request)

    server.requests = Requests()


@pytest.mark.parametrize(
    ("task", "reply"),
    [(partial(foreseal.rate, controls=False), completion()), (foreseal.read_calls, WINNER)],
    ids=["rate", "read"],
)
def test_an_answer_that_is_erased_during_a_run_does_not_come_back(answered, server, task, reply):
    def erase():
        for name in ("alpha-1", "gamma-3"):
            foreseal.erase(answered, forecaster=name, reason="Asked")

    server.default = reply
    at_the_first_request(server, erase)
    run = task(answered, server.judge_file(), workers=1)
    judging = foreseal.load(answered).state.judging
    made = [*judging.ratings.values(), *judging.readings.values()]
    assert [each.forecaster for each in made] == ["beta-2"]
    assert (run.planned, run.recorded, run.complete, run.stopped) == (1, 1, True, None)
    assert "Left out, as erased during the run: 2 answers." in run.notices


def test_a_winner_is_read_though_its_option_is_respelt_during_the_run(answered, server):
    server.default = WINNER
    respell = partial(foreseal.respell_option, answered, "q", "Yes", to="Oui", reason="French")
    at_the_first_request(server, respell)
    assert foreseal.read_calls(answered, server.judge_file()).recorded == 3
    assert {each.calls[0].winner for each in foreseal.transcripts(answered).answers} == {"Oui"}
