"""The entrant's page in real browsers: typing and sending. Python checks what they sign."""

from datetime import UTC, datetime

import numpy as np
import pytest

import foreseal
from foreseal.intake.quantities import as_integers, read_value
from foreseal.schemas.frozen.events import Question
from support.page import IN, SEND, UPDATE, downloaded, entries, forecast

pytestmark = pytest.mark.outside

HOSTILE = '<img src=x onerror="document.title=1">&amp;\u202e'


def test_nothing_is_lost_or_recorded_twice_whatever_the_phones_clock(cup, ada):
    ada.page.clock.set_fixed_time(datetime(2001, 1, 1, tzinfo=UTC))
    ada.turn_to("rain")
    ada.type("Yes", "70")
    ada.press("Add your reasons (optional)")
    ada.type("Your reasons", "Clouds\n\tand wind")
    ada.page.reload()
    ada.sees("CLOSES IN 2 DAYS")
    assert ada.typed() == ["70", "30", "Clouds\n\tand wind"]
    ada.context.set_offline(True)
    ada.press(SEND, then="Not sent.")
    ada.context.set_offline(False)

    cup.proxy.meddle = lambda path, reply: None if path == "v1/entries" else reply
    ada.press(SEND, then="Not confirmed yet.")
    ada.press(SEND, then="Not confirmed yet.")
    cup.proxy.meddle = lambda _, reply: reply
    ada.page.reload()
    ada.sees(IN)
    first, *again = cup.proxy.bodies("v1/entries")
    assert set(again) == {first}

    ada.press("Change it")
    ada.press(UPDATE, then="This is your forecast already")
    ada.type("Yes", "80")
    ada.run("() => [1, 2, 3].forEach(() => document.querySelector('form').requestSubmit())")
    ada.sees(IN)
    assert entries(cup.ledger) == [("rain", [70, 30]), ("rain", [80, 20])]


def test_a_corrected_question_is_shown_again_and_a_late_one_keeps_its_words(cup, ada):
    def misleading(path, reply):
        for posed in reply.get("questions", ()):
            posed["asked"]["options"], posed["terms"] = ["Other", "Dahl", "Crus"], "0" * 64
        return reply

    cup.proxy.meddle = misleading
    ada.turn_to("mayor")
    foreseal.add_option(cup.ledger, "mayor", "Eno", reason="A late entry")
    said = forecast(ada, "mayor", {"Crus": "60", "Dahl": "40"}, then="Reason: A late entry")
    assert "Not recorded." in said
    assert (ada.typed(), entries(cup.ledger)) == (["60", "40", "", "", ""], [])
    ada.press(SEND, then=IN)
    assert entries(cup.ledger) == [("mayor", [60, 40, 0, 0])]
    assert "Typed" not in ada.press("All questions", then="✓ Crus: 60%")

    ada.turn_to("rain")
    foreseal.resolve(cup.ledger, "rain", "Yes", known=datetime.now(UTC))
    assert "Too late." in forecast(ada, "rain", {"Yes": "99"}, then="99 · 1")
    foreseal.exclude(cup.ledger, forecaster="ada", reason="A test")
    ada.press("History", then="It does not count: the organiser excluded it")


def test_what_is_typed_is_checked_and_never_guessed(cup, ada, phone):
    ada.turn_to("mayor")
    for option in ("Crus", "Dahl", "Other"):
        ada.type(option, "30")
    ada.press(SEND, then="Not sent. They add up to 90%: 10% is left to give.")
    ada.press("Scale them to 100%", then="Crus: 33.4% Dahl: 33.3% Other: 33.3%")
    ada.turn_to("seats")
    ada.sees("What will the number be?")
    for typed, words in [
        ("1,234", "Type 1234 for the large number, or 1,2340 for the small one"),
        ("70%", "Its unit is seats"),
        ("300", "outside the question’s range"),
    ]:
        ada.type("Low", typed)
        ada.sees(words)
    ada.type("Best", "200")
    ada.press(SEND, then="Not sent. This cannot be lower")
    assert cup.proxy.bodies("v1/entries") == []

    german = phone(locale="de-DE")
    german.open(ada.link)
    german.sees("Open questions")
    german.turn_to("seats")
    german.type("Low", "1.234")
    german.sees("could mean two things")


def test_numbers_are_read_and_spelt_as_the_command_does(ada):
    texts = (
        "1,234|1.234|1,234.5|1.234,5|1 234|1'234'567|1,23|0,125|1,234,567|12,34,56|−5|+.5|5.|1e3|"
        "1_0|0x10|Infinity|nan|--1|1 2|1/3|0.1234567890123456|999999999999.9|1e15|-0|3e-20|\u0663"
    )
    found = ada.run(
        """async (texts) => {
          const { readQuantile, asQuantiles } = await import("./values.js");
          const values = texts.map((text) => readQuantile(text, { type: "number" }).value);
          return values.map((value) => (value === undefined ? null : asQuantiles([value])));
        }""",
        texts.split("|"),
    )
    for text, spelt in zip(texts.split("|"), found, strict=True):
        value, reading = read_value(text)
        assert bool(spelt) == (reading == "plain"), text
        if spelt:
            (whole,), (decimals,) = as_integers(np.array([0, 1]), np.array([value]))
            assert (spelt["quantiles"], spelt.get("decimals", 0)) == ([whole], decimals), text


def test_hostile_text_stays_text_among_a_thousand_questions_by_keyboard(cup, ada):
    with cup.ledger.writing() as draft:
        now, options = draft.recorded, (HOSTILE, "__proto__")
        draft.add([Question(now, f"q{at}", now, ("Yes", "No")) for at in range(1000)])
        draft.add([Question(now, "a#&key=/é", now, options, HOSTILE + "W" * 300, HOSTILE)])
    ada.open(cup.url)
    ada.sees("1,006 of 1,006")
    assert ada.page.locator(".rows li").count() == 50
    ada.press("Show more")
    assert ada.run("() => document.activeElement.textContent") == "q45"
    ada.page.get_by_label("Search the questions").fill("ONERROR")
    ada.sees("1 question found")
    for key in ("Tab", "Tab", "Enter"):
        ada.page.keyboard.press(key)
    assert ada.sees("How likely").count('<img src=x onerror="document.title=1">&amp;\\u{202e}') > 2
    assert ada.run("() => document.documentElement.scrollWidth") <= 360
    assert ada.page.get_by_role("textbox", name="__proto__").count() == 1
    assert ada.page.get_by_role("slider", name="the chance of").count() == 1
    for key in ("Tab", "9", "Enter"):
        ada.page.keyboard.press(key)
    ada.sees(IN)
    assert ada.run("() => document.activeElement.textContent") == IN
    ada.press("History", then="__proto__: 91%")
    assert ada.page.locator("img").count() == 0
    key = foreseal.load(cup.ledger).state.keys[-1]
    assert foreseal.check_receipt(downloaded(ada, "Download my receipts"), key=key).event.ppb
    assert entries(cup.ledger) == [("a#&key=/é", [9, 91])]


def test_the_page_says_where_a_value_on_an_edge_belongs(cup, ada):
    quantity = foreseal.load(cup.ledger).state.questions["margin"].quantity
    assert (quantity.bin_of("0"), quantity.bin_of("5")) == (1, 1)
    ada.turn_to("margin")
    ada.sees("Exactly 0% belongs to “0 to 5%”. Any other value on a boundary belongs to the lower")
