"""Events in a line of words each."""

import json
from collections.abc import Iterator
from decimal import Decimal

from msgspec import UNSET, structs, to_builtins

from foreseal.intake.quantities import value_text
from foreseal.report.terminal.parts import console, line
from foreseal.report.words.changes import call_words, covered, differences, labelled
from foreseal.report.words.text import harmless
from foreseal.report.words.wording import Label
from foreseal.schemas.errors import plural, some
from foreseal.schemas.frozen import changes, events, judging
from foreseal.schemas.frozen.fields import CERTAIN, Part, type_of
from foreseal.schemas.frozen.quantities import Quantity
from foreseal.schemas.frozen.times import brief
from foreseal.schemas.results.events import Changed, Log, Logged

_VALUE = 40
_WIDTH = 80
_CONSOLE = console()


def describe_logged(logged: Logged, quantity: Quantity | None = None, label: Label = str) -> str:
    """An event in words. A correction says what changed, from what, to what."""
    event, changed = logged.event, logged.changed
    if not (changed and isinstance(event, events.Correction)):
        return describe(event, quantity)
    found = differences(changed, label)
    values = "; ".join(f"{what} from {old} to {new}" for what, old, new in found)
    said = ": ".join(filter(None, [heading(event.change, changed, label), values]))
    return f"{said}. Reason: {event.reason}"


def heading(change: changes.Change | events.Resolution, changed: Changed, label: Label) -> str:
    """What was done and to whom, to stand before the values that changed."""
    match change := labelled(change, label):
        case events.Resolution():
            return f"resolve {change.question} again"
        case changes.ReplaceResolution():
            return f"correct the resolution of {change.question}"
        case changes.Reopen():
            return f"reopen {change.question}"
        case changes.AmendQuestion():
            return f"amend {change.question}"
        case changes.AddOption():
            out_of = f", out of {change.out_of}" * bool(change.out_of)
            return f"add the option {change.option} to {change.question}{out_of}"
        case changes.RespellOption():
            return f"respell an option of {change.question}"
        case changes.AmendForecaster():
            named = "" if change.name is UNSET else f", who {next(_amended(change))}"
            return f"amend {change.forecaster}{named}"
        case changes.ReplaceRules():
            return "change the rules"
        case changes.Exclude() | changes.Reinstate() if changed.entries:
            return f"{describe_change(change)}: {covered(changed, label)}"
        case judging.ReplaceReading():
            return f"correct the reading of {change.forecaster} on {change.question}"
        case judging.ReplaceRating():
            return f"correct the rating by {change.judge} of {_answer(change)}"
    return describe_change(change)


def describe(event: events.Event, quantity: Quantity | None = None) -> str:
    """An event in a line of words. Only its question's `quantity` tells a date from a number."""
    match event:
        case events.Genesis():
            follows = event.succeeds and event.succeeds.partition("\n")[0]
            return f"{event.origin}, which succeeds {follows}" if follows else event.origin
        case events.Enrolment():
            return f"{event.forecaster} signs with the key {event.key}"
        case events.Rotation():
            return f"to {event.key}{', by the recovery key' if event.recovery_key else ''}"
        case events.Erasure():
            whose = f" and any alias of {event.forecaster}" if event.forecaster else ""
            return f"{plural(len(event.hashes), 'text')}{whose}. Reason: {event.reason}"
        case events.Attestation():
            return f"a {event.kind} of the seal {event.seal}"
        case events.Forecaster():
            return f"{event.id} ({event.kind}{', unranked' * event.unranked})"
        case events.Question():
            asks = f"a {event.quantity.type}" if event.quantity else " | ".join(event.options)
            return f"{event.id}: {event.title or asks}"
        case events.Forecast():
            said = (
                _numbers(event.ppb)
                or " ".join(_values(event, quantity))
                or "hidden until the close"
            )
            return f"{event.forecaster} on {event.question}: {said}{_made(event)}"
        case events.Withdrawal():
            return f"{event.forecaster} on {event.question}{_made(event)}"
        case events.Resolution():
            return _outcome(event)
        case events.Seal():
            return f"{event.name}, under embargo" if event.embargo else event.name
        case judging.Answer():
            size = "refused" if event.refused else plural(event.length, "character")
            return f"{event.forecaster} on {event.question}: {size}{_in_round(event)}{_made(event)}"
        case judging.Round():
            models = [contestant.forecaster for contestant in event.contestants]
            posed = event.questions and plural(len(event.questions), "question")
            return f"{event.name}: {' for '.join(filter(None, [posed or '', some(models)]))}"
        case judging.Attempt():
            whose = f"{event.reader} reading " * bool(event.reader) + event.forecaster
            failure = f"failed ({event.status or event.failure})"
            return f"{whose} on {event.question}: {failure}{_in_round(event)}"
        case judging.Reading():
            return _reading(event)
        case judging.Judge():
            return f"{event.name} ({event.method.settings.model if event.method else 'outside'})"
        case judging.Rating():
            subject = f"control {event.control}" if event.control else _answer(event)
            failure = f"failed ({event.status or event.failure})"
            return f"{event.judge}: {subject}: {_marks(event.marks) if event.marks else failure}"
        case events.Correction():
            return f"{describe_change(event.change)}. Reason: {event.reason}"
    return _fields(event)


def describe_change(change: changes.Change) -> str:
    """What a correction changes, in a line of words."""
    match change:
        case changes.ReplaceResolution():
            return _outcome(change)
        case changes.AddOption():
            return (
                f"{change.question} gains the option {change.option}"
                + f", from {change.out_of}" * bool(change.out_of)
            )
        case changes.RespellOption():
            return f"{change.question}: the option {change.option} is now {change.to}"
        case changes.ReplaceRules():
            return f"rules are now {_fields(change.rules)}"
        case changes.Exclude(first, last) | changes.Reinstate(first, last):
            span = f"event {first}" if first == last else f"events {first} to {last}"
            return f"{type_of(change)} {span}"
        case changes.AmendQuestion():
            return _fields(change)
        case (
            changes.ExcludeForecaster(name)
            | changes.ReinstateForecaster(name)
            | changes.Unmerge(name)
        ):
            return f"{type_of(change).replace('-', ' ')} {name}"
        case changes.AmendForecaster():
            return f"{change.forecaster} {' and '.join(_amended(change))}"
        case changes.AdoptMethod():
            return f"adopt scoring method {change.method}"
        case changes.ResetClock():
            return f"the events from {change.first} up to this one were dated too late"
        case changes.Merge():
            return f"merge {change.forecaster} into {change.into}"
        case judging.ReplaceReading():
            return f"reading of {_reading(change)}"
        case judging.ReplaceRating():
            return f"{change.judge}: {_answer(change)}: {_marks(change.marks)}"
        case judging.RetireJudge():
            return f"{'retire' if change.retired else 'restore'} judge {change.judge}"
    return f"{type_of(change).replace('-', ' ')}: {_fields(change)}"


def quantiles_words(forecast: events.Forecast, quantity: Quantity | None) -> str:
    """What a line's whole numbers stand for: with the question at hand, level by level."""
    values = _values(forecast, quantity)
    if quantity is None:
        return (
            f"Its quantiles are {' '.join(values)}. A date is in days since 1970; "
            "--against shows it as a date, and names the levels."
        )
    unit = f", in {quantity.unit}," if quantity.unit else ""
    pairs = zip(quantity.levels, values, strict=True)
    said = ", ".join(f"{value} at {100 * level / CERTAIN:.9g}%" for level, value in pairs)
    return f"Its quantiles{unit} are {said}."


def log_lines(log: Log) -> Iterator[str]:
    """A log as plain lines, since it can be far longer than a table could bear."""
    if not log.matching:
        yield "No event fits."
    elif hidden := log.matching - len(log.events):
        yield f"… {hidden:,} earlier: --all shows them."
    width = len(str(log.events[-1].index)) if log.events else 0
    for logged in log.events:
        event = logged.event
        start = f"{logged.index:>{width}} {event.recorded[:16]}Z {type_of(event):<10} "
        quantity = log.quantities.get(getattr(event, "question", ""))
        words = _folded(harmless(describe_logged(logged, quantity)), _WIDTH - len(start))
        yield start + ("\n" + " " * len(start)).join(words)


def _folded(words: str, room: int) -> list[str]:
    """Some scripts take two columns a character, which rich knows and textwrap does not."""
    if words.isascii() and len(words) <= room:
        return [words]
    return [part.plain.rstrip() for part in line(words).wrap(_CONSOLE, room)]


def _amended(change: changes.AmendForecaster) -> Iterator[str]:
    """The name itself is a text, which may have been erased."""
    if change.name is not UNSET:
        yield "has a new display name" if change.name else "has no display name"
    if change.family is not UNSET:
        yield f"is of the family {change.family}" if change.family else "has no family"
    if change.cutoff is not UNSET:
        yield f"has the training cutoff {change.cutoff}" if change.cutoff else "has no cutoff"
    if change.unranked is not UNSET:
        yield "is not ranked" if change.unranked else "is ranked"


def _outcome(resolution: events.Resolution | changes.ReplaceResolution) -> str:
    outcome = "void" if resolution.outcome is None else resolution.outcome
    return f"{resolution.question} → {outcome}, known {brief(resolution.known)}"


def _answer(about: judging.Rating | judging.ReplaceRating) -> str:
    return f"{about.forecaster} on {about.question}"


def _in_round(event: judging.Answer | judging.Attempt) -> str:
    return f", in {event.round}" if event.round else ""


def _marks(marks: judging.Marks) -> str:
    return "/".join(map(str, structs.astuple(marks)))


def _reading(reading: judging.Reading | judging.ReplaceReading) -> str:
    return f"{reading.forecaster} on {reading.question}: {call_words(reading.call)}"


def _numbers(ppb: tuple[int, ...]) -> str:
    return " ".join(f"{part / CERTAIN:g}" for part in ppb)


def _values(forecast: events.Forecast, quantity: Quantity | None) -> list[str]:
    values = [Decimal(whole).scaleb(-(forecast.decimals or 0)) for whole in forecast.quantiles]
    if quantity and quantity.type == "date":
        return [value_text(float(days), "date") for days in values]
    return [f"{value.normalize():f}" for value in values]


def _made(entry: events.Forecast | events.Withdrawal | judging.Answer) -> str:
    return "" if entry.made[:16] == entry.recorded[:16] else f", made {entry.made[:16]}Z"


def _fields(part: Part) -> str:
    shown = []
    for name, value in structs.asdict(part).items():
        if name != "recorded" and name in to_builtins(part) and value is not UNSET:
            text = value if isinstance(value, str) else json.dumps(to_builtins(value))
            shown.append(f"{name} {text if len(text) <= _VALUE else text[:_VALUE] + '…'}")
    return ", ".join(shown)
