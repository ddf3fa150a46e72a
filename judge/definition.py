"""Reads the files that define models, and finds the judge that a caller means."""

import json
import re
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import Meta, Struct

from foreseal.intake.names import checked_id, find_judge, judge_named, unknown
from foreseal.judge.client import Endpoint, checked_endpoint
from foreseal.judge.runner import Job, Subject
from foreseal.ledger.storage.source import PathArg
from foreseal.ledger.write.judging import Definition, key_variable_file, register_judge
from foreseal.ledger.writer import Ledger
from foreseal.schemas.errors import Refused
from foreseal.schemas.frozen.judging import Answer, Failure, JudgeMethod, ResponseFormat, Settings
from foreseal.schemas.frozen.prompts import PROTOCOLS
from foreseal.schemas.state import State

JUDGE_PRESETS = ("deepseek", "llama-server")

_File = TypeVar("_File")
_RESERVED = {"model", "messages", "temperature", "max_tokens", "stream", "n"}
_JUDGE_NEEDS = ("rubric", "question", "answer")
# "none" leaves it out of the request, as TOML has no null.
_Temperature = Annotated[float, Meta(ge=0, le=2)] | Literal["none"] | None
_Tokens = Annotated[int, Meta(ge=1, lt=1 << 31)] | None


class ModelEntry(Struct, forbid_unknown_fields=True):
    """A model as a TOML file describes it."""

    name: str
    family: str | None = None
    endpoint: str | None = None
    model: str | None = None
    key_env: Annotated[str, Meta(pattern="^[A-Z_][A-Z0-9_]*$")] | None = None
    temperature: _Temperature = None
    max_tokens: _Tokens = None
    max_completion_tokens: _Tokens = None
    extra: dict[str, Any] = {}

    def settings(self) -> Settings:
        """The settings that enter the ledger, checked."""
        if not self.endpoint or not self.model:
            raise Refused("Give both an endpoint and a model.")
        # A contestant may be held to a format, but a judge has a key for that.
        reserved = _RESERVED | {"response_format"}.intersection(self.__struct_fields__)
        if clash := reserved.intersection(self.extra):
            raise Refused(f"extra may not set {', '.join(sorted(clash))}.")
        heat, limit = self.temperature, self.max_completion_tokens
        extra = self.extra | ({"max_completion_tokens": limit} if limit else {})
        return Settings(
            checked_endpoint(self.endpoint),
            checked_id(self.model, "model"),
            None if heat is None or heat == "none" else f"{round(heat, 3):g}",
            self.max_tokens,
            json.dumps(extra, sort_keys=True, default=str) if extra else None,
        )


class _JudgeFile(ModelEntry):
    temperature: _Temperature = 0
    response_format: ResponseFormat = "json_schema"
    prompt: str | None = None
    system: str | None = None
    rubric: str | None = None
    invented: bool = False


def shipped(name: str) -> str:
    """The text of a prompt or preset that comes with Foreseal."""
    return (files(__package__) / "presets" / name).read_text("utf-8").strip()


def load_judge(file: PathArg) -> Definition:
    """A judge from a TOML file, or from a preset: "deepseek" or "llama-server".

    A file with neither endpoint nor model defines an outside judge, whose ratings are imported.
    """
    given = read_toml(file, _JudgeFile)
    with faults_in(file):
        return _judge(given)


def _judge(given: _JudgeFile) -> Definition:
    method = None
    if given.endpoint or given.model:
        prompt = given.prompt or shipped("rate.txt")
        checked_prompt(prompt, _JUDGE_NEEDS, [*_JUDGE_NEEDS, "date"])
        system = checked_prompt(given.system, [], []) if given.system else None
        rubric = given.rubric or shipped("rubric.txt")
        method = JudgeMethod(
            given.settings(), given.response_format, prompt, rubric, [*PROTOCOLS][-1], system
        )
    family = checked_id(given.family, "family") if given.family else None
    name = checked_id(given.name, "judge's name")
    return Definition(name, family, given.invented, method, given.key_env)


@contextmanager
def faults_in(place: object) -> Iterator[None]:
    """Names a file or a model at the start of any refusal from the block."""
    try:
        yield
    except Refused as refusal:
        raise Refused(f"{place}: {refusal.summary}", code=refusal.code) from None


def checked_prompt(prompt: str, needed: Sequence[str], known: Sequence[str]) -> str:
    """Refuses a prompt that lacks a placeholder which is needed, or has one that is not known."""
    for name in re.findall(r"\{( *[^\W\d][\w-]* *)\}", prompt):
        if name not in known:
            raise unknown("placeholder", f"{{{name}}}", [f"{{{each}}}" for each in known])
    if absent := [f"{{{name}}}" for name in needed if f"{{{name}}}" not in prompt]:
        raise Refused(f"The prompt must have a place for {' and '.join(absent)}.")
    return prompt


def read_toml(file: PathArg, kind: type[_File]) -> _File:
    """Reads a TOML file, or a preset."""
    try:
        text = (
            shipped(f"{file}.toml") if file in JUDGE_PRESETS else Path(file).read_text("utf-8-sig")
        )
        return msgspec.convert(tomllib.loads(text), kind)
    except OSError as error:
        presets = f", or a preset: {', '.join(JUDGE_PRESETS)}" if kind is _JudgeFile else ""
        raise Refused(
            f"{file}: {error.strerror}. Give a TOML file{presets}.", code="not-found"
        ) from None
    except (ValueError, msgspec.ValidationError) as error:
        page = "judging" if kind is _JudgeFile else "asking"
        raise Refused(
            f"{file}: {error}. docs/{page}.md lists the keys. An API key never goes in the file: "
            "key_env names the environment variable that holds it.",
            code="bad-file",
        ) from None


# A registered judge's name, a TOML file, a preset, or what `load_judge` gave.
JudgeArg = Definition | PathArg


class ReadyJudge(Struct, frozen=True):
    """A registered judge, with where to send its requests."""

    name: str
    method: JudgeMethod
    endpoint: Endpoint

    def job(
        self, label: str, body: bytes, subject: Subject, failed: Failure | None, answer: Answer
    ) -> Job[Subject]:
        """One call to it, about an answer."""
        call = label, self.name, self.method.settings, self.endpoint, body
        return Job(*call, subject, failed, answer.round, about=answer.text)


def ready_judge(ledger: Ledger, judge: JudgeArg, *, dry_run: bool) -> ReadyJudge:
    """Registers the judge if it is new. That also shows, before any call, that writing works."""
    with ledger.writing(dry_run=True) as draft:
        state = draft.state
    given = _definition(state, judge)
    if not given.method:
        raise Refused(f"{given.name!r} is an outside judge: use `foreseal import ratings`.")
    if given.name in state.judging.retired:
        raise Refused(f"{given.name!r} is retired: `foreseal correct judge --restore` undoes that.")
    endpoint = Endpoint(given.method.settings.endpoint, None if dry_run else given.key_env)
    unchanged = register_judge(ledger, given, dry_run=dry_run).duplicates
    known = judge_named(state, given.name) if unchanged else None
    return ReadyJudge(given.name, (known and known.method) or given.method, endpoint)


def _definition(state: State, judge: JudgeArg) -> Definition:
    if isinstance(judge, Definition):
        return judge
    if callable(judge):
        raise Refused(
            "A judge cannot be a Python function. Give its endpoint in a judge file, or record its "
            "marks with `import_ratings`."
        )
    known = judge_named(state, judge) if isinstance(judge, str) else None
    if not known and (
        judge in JUDGE_PRESETS or Path(judge).suffix == ".toml" or Path(judge).is_file()
    ):
        return load_judge(judge)
    known = known or find_judge(state, str(judge))
    key_env = None
    if known.method:
        if not (saved := key_variable_file(known.name, known.method)).is_file():
            raise Refused(
                f"The judge {known.name!r} was not registered on this machine, so nothing is sent "
                "to it on the ledger's word. Register its file or preset with `foreseal judge`."
            )
        key_env = saved.read_text("utf-8") or None
    return Definition(known.name, known.family, known.invented, known.method, key_env)
