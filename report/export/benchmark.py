"""The columns and rows of a benchmark's tables: answers, ratings, rounds and attempts."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from foreseal.ledger.history import History
from foreseal.schemas.frozen.events import Event
from foreseal.schemas.frozen.judging import AXES, Answer, Attempt, Judge, Rating, Reading, Usage
from foreseal.schemas.state import State

_TIME = pl.Datetime("us", "UTC")
_USAGE = {"input_tokens": pl.Int64, "output_tokens": pl.Int64, "cost": pl.Float64}


def _texts(*names: str) -> dict[str, Any]:
    return dict.fromkeys(names, pl.String)


_ANSWER = _texts("question", "forecaster") | {"answer": pl.Int64}
ANSWERS = {
    **_ANSWER,
    **{"state": pl.String, "score": pl.Float64},
    **_texts("language", "text", "round"),
    **{"made": _TIME, "recorded": _TIME},
    **_texts("thought", "system", "prompt", "model", "returned_model"),
    **{"cut": pl.Boolean, **_USAGE, "known_by_cutoff": pl.Boolean},
}
RATINGS = {
    **_ANSWER,
    **{"judge": pl.String, **dict.fromkeys(AXES, pl.Int64)},
    **{"after_outcome": pl.Boolean, "corrected": pl.Boolean},
    **_texts("reasons", "round"),
}
ROUNDS = {"round": pl.String, "recorded": _TIME} | _texts("question", "context")
ATTEMPTS = {
    **{"event": pl.Int64, "recorded": _TIME, **_texts("task", "round"), **_ANSWER},
    **_texts("judge", "control", "model", "returned_model", "failure"),
    **{"status": pl.Int64, **_USAGE},
}


def rounds(history: History, state: State) -> Iterator[dict[str, Any]]:
    """Each round's questions, with their contexts."""
    texts = {digest: text.text for digest, text in history.texts().items()}
    for name, terms in state.judging.rounds.items():
        for question, context in terms.contexts.items():
            said = {"question": question, "context": texts.get(context or "")}
            yield {"round": name, "recorded": terms.recorded, **said}


def attempts(history: History, state: State) -> Iterator[dict[str, Any]]:
    """Every call that Foreseal made, whether or not what it gave counts."""
    # Judge → the model that it had at this point.
    models: dict[str, str | None] = {}
    for index, event in history.folded_between(0, state.size):
        if isinstance(event, Judge):
            models[event.name] = event.method.settings.model if event.method else None
        elif call := _call(index, event):
            usage = call.pop("usage") or Usage()
            if judge := call.get("judge"):
                call |= {
                    "model": models[judge],
                    "round": state.judging.answers[call["answer"]].round,
                }
            yield {
                "event": index,
                **{name: getattr(event, name, None) for name in _AS_LOGGED},
                **call,
                "input_tokens": usage.input,
                "output_tokens": usage.output,
                "cost": float(usage.cost) if usage.cost else None,
            }


_AS_LOGGED = ("recorded", "round", "question", "forecaster", "control", "failure", "status")


def _call(index: int, event: Event) -> dict[str, Any] | None:
    """What is particular to the call that an event records, if it records one."""
    if isinstance(event, Answer | Attempt) and event.asked:
        return {
            "task": "ask",
            "answer": index if isinstance(event, Answer) else None,
            "model": event.asked.settings.model,
            "returned_model": event.asked.model,
            "usage": event.usage,
        }
    if isinstance(event, Rating) and event.request:
        judged = {"answer": event.answer, "judge": event.judge, "returned_model": event.model}
        return {"task": "rate", **judged, "usage": event.usage}
    if isinstance(event, Attempt | Reading):
        read = event.call if isinstance(event, Reading) else event
        if read.reader:
            return {
                "task": "read",
                "answer": event.answer,
                "judge": read.reader,
                "usage": read.usage,
            }
    return None
