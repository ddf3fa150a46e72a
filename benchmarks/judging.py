"""How near `ask` and `rate` come to the ideal rate, against a stand-in that takes 200 ms a call."""

import sys
import time

from common import HERE, scratch

import foreseal
from foreseal import ask, rate

sys.path.insert(0, str(HERE.parent / "tests"))
from support.model_server import ModelServer, completion

ANSWERS, MODELS, WORKERS, DELAY = 960, 20, 16, 0.2


USAGE = {"prompt_tokens": 400, "completion_tokens": 300, "cost": 0.001}


def timed(task, *words, **options):
    start = time.perf_counter()
    run = task(*words, **options, workers=WORKERS)
    seconds, ideal = time.perf_counter() - start, ANSWERS * DELAY / WORKERS
    assert run.recorded == ANSWERS
    figures = f"{seconds:.2f} | {ideal:.2f} | {ideal / seconds:.1%}"
    print(f"| {task.__name__} | {ANSWERS} | {WORKERS} | {figures} |")


def main():
    print("| Task | Calls | Workers | Seconds | Ideal | Share of the ideal rate |")
    print("|---|--:|--:|--:|--:|--:|")
    with scratch(), ModelServer(DELAY) as server:
        ledger = foreseal.init("models.ledger", origin="example.org/benchmark")
        news = {f"q{n}": "An invented poll. " * 75 for n in range(ANSWERS // MODELS)}
        for question in news:
            foreseal.question(ledger, question, opens="now")
        models = [server.model(f"wren-{n}") for n in range(MODELS)]
        answer = "An invented answer. " * 75 + "\nFORECAST: Yes = 70%"
        server.default = completion(answer, usage=USAGE)
        timed(ask, ledger, models, round="week-1", context=news)
        server.default = completion(usage=USAGE)
        timed(rate, ledger, server.judge_file(), controls=False)


if __name__ == "__main__":
    main()
