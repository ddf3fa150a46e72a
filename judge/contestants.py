"""The models to ask, from a file or from Python, and the prompt that each is sent."""

import re
import tomllib
from collections.abc import Callable, Iterable, Mapping
from datetime import date
from os import PathLike
from typing import Any, TypeAlias

import msgspec
from msgspec import Struct, structs

from foreseal.intake.names import checked_id, email_in, loose
from foreseal.judge.client import PYTHON, Endpoint, Function
from foreseal.judge.definition import ModelEntry, checked_prompt, faults_in, read_toml, shipped
from foreseal.ledger.admission.answers import wording_of
from foreseal.ledger.storage.source import PathArg
from foreseal.schemas.errors import Refused
from foreseal.schemas.frozen import prompts
from foreseal.schemas.frozen.events import Question
from foreseal.schemas.frozen.judging import Settings
from foreseal.schemas.frozen.stated import form_of
from foreseal.schemas.frozen.times import brief

PLACEHOLDERS = ("question", "options", "closes", "context", "date", "form")
# One template, or one for each language.
Template = str | dict[str, str] | None


class Model(ModelEntry):
    """A contestant: behind an `endpoint`, or a `function` from a prompt to its reply.

    It has the keys of a [[model]] table. With neither, its answers are recorded by hand.
    """

    language: str | None = None
    prompt: Template = None
    system: Template = None
    # The last day or month of its training data.
    cutoff: Any = None
    function: Any = None


class _ModelsFile(Struct, forbid_unknown_fields=True):
    model: list[Model]
    language: str | None = None
    prompt: Template = None
    system: Template = None


_One: TypeAlias = Model | Callable[[str], object]
# A TOML file, a model or function, several of them, or functions by name.
Models: TypeAlias = PathArg | _One | Iterable[_One] | Mapping[str, Callable[[str], object]]


class ReadyModel(Struct, frozen=True):
    """A model, checked and with its templates chosen. With no `settings` it is never called."""

    name: str
    family: str | None
    cutoff: str | date | None
    language: str | None
    settings: Settings | None
    prompt: str
    system: str | None
    model: Model

    def endpoint(self, *, dry_run: bool) -> Endpoint | Function:
        """Where its requests go."""
        if self.model.function:
            return Function(self.model.function)
        return Endpoint(self.model.endpoint or "", None if dry_run else self.model.key_env)

    def messages(self, question: Question, context: str, now: str) -> tuple[str, str | None]:
        """Its prompt and system message for a question."""
        if context and not re.search(r"\{context\??\}", f"{self.prompt}{self.system}"):
            raise Refused(f"The prompt of {self.name!r} has no place for {{context}}. Add one.")
        wording = wording_of(question)
        values = {
            "question": prompts.question_text(wording),
            "options": " | ".join(question.options),
            "closes": brief(question.closes) if question.closes else "",
            "context": context,
            "date": now[:10],
            "form": form_of(wording),
        }
        prompt, system = _filled(self.prompt, values), self.system and _filled(self.system, values)
        for name in ("question", "context"):
            if values[name] not in prompt and values[name] not in (system or ""):
                raise Refused(
                    f"The prompt of {self.name!r} would lack the {name} for {question.id!r}, as an "
                    "empty placeholder with a ? takes its whole paragraph with it. Put "
                    f"{{{name}}} in another paragraph."
                )
        return prompt, system


def ready_models(models: Models) -> list[ReadyModel]:
    """The contestants that a caller means."""
    if isinstance(models, str | PathLike):
        listed = read_toml(models, _ModelsFile)
        with faults_in(models):
            return _all_ready(listed)
    if isinstance(models, Mapping):
        models = [Model(name, function=each) for name, each in models.items()]
    return _all_ready(
        _ModelsFile(list(map(_model, models if isinstance(models, Iterable) else [models])))
    )


def _all_ready(listed: _ModelsFile) -> list[ReadyModel]:
    contestants = []
    for model in listed.model:
        with faults_in(f"the model {model.name!r}"):
            contestants.append(_ready(model, listed))
    if not 0 < len({loose(contestant.name) for contestant in contestants}) == len(contestants):
        raise Refused("Give one or more models, each with a name of its own.")
    return contestants


def _model(given: _One) -> Model:
    if isinstance(given, Model):
        try:
            return msgspec.convert(structs.asdict(given), Model)
        except msgspec.ValidationError as error:
            raise Refused(f"The model {given.name!r}: {error}.") from None
    if not (callable(given) and (name := getattr(given, "__name__", "")).isidentifier()):
        raise Refused("Give a foreseal.Model, or a function with a name, as in {'wren': function}.")
    return Model(name, function=given)


def _ready(model: Model, listed: _ModelsFile) -> ReadyModel:
    if email_in(name := checked_id(model.name, "model's name")):
        raise Refused("A model's name is public for ever, so it may not be an e-mail address.")
    settings = None
    if model.function is not None:
        if model.endpoint or not callable(model.function):
            raise Refused("function is a Python function, in place of an endpoint.")
        settings = Settings(PYTHON, checked_id(model.model or name, "model"))
    elif model.endpoint or model.model:
        settings = model.settings()
    language = model.language or listed.language
    if not (model.prompt or listed.prompt):
        language = language or ("en" if settings else None)

    def chosen(own: Template, shared: Template, what: str) -> str | None:
        if isinstance(shared, str) and listed.language:
            shared = {listed.language: shared}
        if not isinstance(given := own or shared, dict) or not settings:
            return given if isinstance(given, str) else None
        tag = language or ""
        if found := given.get(tag) or given.get(tag.partition("-")[0].lower()):
            return found
        raise Refused(
            f"Its language is {language!r}, and there is a {what} only for "
            f"{', '.join(given)}. Give it a language from those, or a {what} in its own."
        )

    prompt = chosen(model.prompt, listed.prompt or tomllib.loads(shipped("ask.toml")), "prompt")
    system = chosen(model.system, listed.system, "system message")
    if prompt:
        checked_prompt(re.sub(r"(?<=\w)\?\}", "}", f"{system}{prompt}"), ["question"], PLACEHOLDERS)
    return ReadyModel(
        name,
        checked_id(model.family, "family") if model.family else None,
        model.cutoff,
        checked_id(language, "language") if language else None,
        settings,
        prompt or "",
        system,
        model,
    )


def _filled(template: str, values: dict[str, str]) -> str:
    """A paragraph with {name?} is left out where that has no value."""
    kept = (
        re.sub(r"(\{\w+)\?\}", r"\1}", paragraph)
        for paragraph in template.split("\n\n")
        if all(map(values.get, re.findall(r"\{(\w+)\?\}", paragraph)))
    )
    return prompts.fill("\n\n".join(kept), **values)
