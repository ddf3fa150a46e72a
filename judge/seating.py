"""Finds the judge that a caller means, and the endpoint to call it at."""

from pathlib import Path

from msgspec import Struct

from foreseal.intake.marks import find_judge, judge_named
from foreseal.judge.definition import PRESETS, load_judge
from foreseal.judge.endpoint import Endpoint
from foreseal.ledger.storage.source import PathArg
from foreseal.ledger.write.judging import Definition, key_note, register_judge
from foreseal.ledger.writer import Ledger
from foreseal.schemas.errors import Refused
from foreseal.schemas.frozen.judging import Method
from foreseal.schemas.state import State

# A registered judge's name, a TOML file, a preset, or what `load_judge` gave.
JudgeArg = Definition | PathArg

FAILURES = {
    "no-reply": "the server said 200, and sent no chat completion",
    "empty": "the reply is empty",
    "cut": "the reply was cut short; see max_tokens",
    "invalid": "the reply is not the JSON that was asked for; see response_format",
}


class Seat(Struct, frozen=True):
    name: str
    method: Method
    endpoint: Endpoint


def seat(ledger: Ledger, state: State, judge: JudgeArg, *, dry_run: bool) -> Seat:
    """Registers the judge if it is new. That also shows, before any call, that writing works."""
    given = _definition(state, judge)
    if not given.method:
        raise Refused(f"{given.name!r} is an outside judge: use `foreseal import ratings`.")
    if given.name in state.judging.retired:
        raise Refused(f"{given.name!r} is retired: `foreseal correct judge --restore` undoes that.")
    endpoint = Endpoint(given.method.settings.endpoint, None if dry_run else given.key_env)
    register_judge(ledger, given, dry_run=dry_run)
    return Seat(given.name, given.method, endpoint)


def _definition(state: State, judge: JudgeArg) -> Definition:
    if isinstance(judge, Definition):
        return judge
    known = judge_named(state, judge) if isinstance(judge, str) else None
    if not known and (judge in PRESETS or Path(judge).suffix == ".toml" or Path(judge).is_file()):
        return load_judge(judge)
    known = known or find_judge(state, str(judge))
    key_env = None
    if known.method:
        if not (note := key_note(known.name, known.method)).is_file():
            raise Refused(
                f"The judge {known.name!r} was not registered on this machine, so nothing is sent "
                "to it on the ledger's word. Register its file or preset with `foreseal judge`."
            )
        key_env = note.read_text("utf-8") or None
    return Definition(known.name, known.family, known.invented, known.method, key_env)
