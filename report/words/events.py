"""Events in a line of words each."""

import json
from collections.abc import Iterator
from decimal import Decimal

from msgspec import UNSET, structs, to_builtins

from foreseal.report.words.changes import covered, differences, labelled, reading_words, shares
from foreseal.report.words.text import Label, folded, harmless
from foreseal.schemas.errors import plural, some
from foreseal.schemas.frozen import changes, events, judging
from foreseal.schemas.frozen.fields import CERTAIN, Part, type_of
from foreseal.schemas.frozen.quantities import Quantity
from foreseal.schemas.frozen.times import brief
from foreseal.schemas.results.events import Changed, Log, Logged

_VALUE = 40
_WIDTH = 80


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
    done, _ = _done_and_given(labelled(change, label))
    return f"{done}: {covered(changed, label)}" if changed.entries else done


def describe_change(change: changes.Change) -> str:
    """A correction in a line of words, where the earlier values are not at hand."""
    return ": ".join(filter(None, _done_and_given(change)))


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
                shares(event.ppb) or " ".join(_values(event, quantity)) or "hidden until the close"
            )
            return f"{event.forecaster} on {event.question}: {said}{_made(event)}"
        case events.Withdrawal():
            return f"{event.forecaster} on {event.question}{_made(event)}"
        case events.Resolution():
            return f"{event.question} → {_outcome(event)}"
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
            return f"{whose} on {event.question}: {_failed(event)}{_in_round(event)}"
        case judging.Reading():
            return f"{_answer(event)}: {reading_words(event.call)}"
        case judging.Judge():
            return f"{event.name} ({event.method.settings.model if event.method else 'outside'})"
        case judging.Rating():
            subject = f"control {event.control}" if event.control else _answer(event)
            said = _marks(event.marks) if event.marks else _failed(event)
            return f"{event.judge}: {subject}: {said}"
        case events.Correction():
            return f"{describe_change(event.change)}. Reason: {event.reason}"
    return _fields(event, "recorded")


def _done_and_given(change: changes.Change | events.Resolution) -> tuple[str, str]:
    """What a correction does, and the new values that those words leave out."""
    kind = type_of(change).replace("-", " ")
    match change:
        case events.Resolution():
            return f"resolve {change.question} again", _outcome(change)
        case changes.ReplaceResolution():
            return f"correct the resolution of {change.question}", _outcome(change)
        case changes.Reopen():
            return f"reopen {change.question}", ""
        case changes.AmendQuestion():
            return f"amend {change.question}", _fields(change, "question")
        case changes.AddOption():
            out_of = f", out of {change.out_of}" * bool(change.out_of)
            return f"add the option {change.option} to {change.question}{out_of}", ""
        case changes.RespellOption():
            return f"respell an option of {change.question}", f"{change.option} is now {change.to}"
        case changes.ReplaceRules():
            return "change the rules", _fields(change.rules)
        case changes.Exclude(first, last) | changes.Reinstate(first, last):
            span = f"event {first}" if first == last else f"events {first} to {last}"
            return f"{kind} {span}", ""
        case changes.ExcludeForecaster() | changes.ReinstateForecaster() | changes.Unmerge():
            return f"{kind} {change.forecaster}", ""
        case changes.AmendForecaster():
            # The name itself is a text, which may have been erased.
            name = "a new display name" if change.name else "no display name"
            who = "" if change.name is UNSET else f", who has {name}"
            return f"amend {change.forecaster}{who}", _fields(change, "forecaster", "name")
        case changes.AdoptMethod():
            return f"adopt scoring method {change.method}", ""
        case changes.ResetClock():
            return f"the events from {change.first} up to this one were dated too late", ""
        case changes.Merge():
            return f"merge {change.forecaster} into {change.into}", ""
        case judging.ReplaceReading():
            return f"correct the reading of {_answer(change)}", reading_words(change.call)
        case judging.ReplaceRating():
            done = f"correct the rating by {change.judge} of {_answer(change)}"
            return done, _marks(change.marks)
        case judging.RetireJudge():
            return f"{'retire' if change.retired else 'restore'} judge {change.judge}", ""
    return kind, _fields(change)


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
        words = folded(harmless(describe_logged(logged, quantity)), _WIDTH - len(start))
        yield start + ("\n" + " " * len(start)).join(words)


def _outcome(resolution: events.Resolution | changes.ReplaceResolution) -> str:
    outcome = "void" if resolution.outcome is None else resolution.outcome
    return f"{outcome}, known {brief(resolution.known)}"


def _answer(
    about: judging.Rating | judging.ReplaceRating | judging.Reading | judging.ReplaceReading,
) -> str:
    return f"{about.forecaster} on {about.question}"


def _failed(event: judging.Attempt | judging.Rating) -> str:
    return f"failed ({event.status or event.failure})"


def _in_round(event: judging.Answer | judging.Attempt) -> str:
    return f", in {event.round}" if event.round else ""


def _marks(marks: judging.Marks) -> str:
    return "/".join(map(str, structs.astuple(marks)))


def _values(forecast: events.Forecast, quantity: Quantity | None) -> list[str]:
    values = [Decimal(whole).scaleb(-(forecast.decimals or 0)) for whole in forecast.quantiles]
    if quantity and quantity.type == "date":
        from foreseal.intake.quantities import value_text

        return [value_text(float(days), "date") for days in values]
    return [f"{value.normalize():f}" for value in values]


def _made(entry: events.Forecast | events.Withdrawal | judging.Answer) -> str:
    return "" if entry.made[:16] == entry.recorded[:16] else f", made {entry.made[:16]}Z"


def _fields(part: Part, *left_out: str) -> str:
    """The fields that a line spells, with their values cut short."""
    shown = []
    for name, value in structs.asdict(part).items():
        if name not in left_out and name in to_builtins(part) and value is not UNSET:
            text = value if isinstance(value, str) else json.dumps(to_builtins(value))
            shown.append(f"{name} {text if len(text) <= _VALUE else text[:_VALUE] + '…'}")
    return ", ".join(shown)
