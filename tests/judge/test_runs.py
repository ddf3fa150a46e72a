import threading
import time
from datetime import timedelta
from pathlib import Path

import pytest

import foreseal
from foreseal.ledger.storage.database import locked
from support import day
from support.entrants import NOWHERE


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
