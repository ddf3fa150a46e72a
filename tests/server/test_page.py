"""The entrant's page in real browsers, behind a proxy's sub-path. Python checks what they sign."""

import json
import re
import shutil
from datetime import UTC, datetime, timedelta
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import foreseal
from foreseal.intake.links import parse_link
from foreseal.intake.quantities import as_integers, read_value
from foreseal.ledger.storage.keyring import home
from foreseal.schemas.frozen.events import Question
from support.entrants import link_for, serving, until
from support.visitors import InChromium, InFirefox, proxying

pytestmark = pytest.mark.outside

SEND, UPDATE, IN = "Send my forecast", "Update my forecast", "Your forecast is in"
HOSTILE = '<img src=x onerror="document.title=1">&amp;\u202e'


def new_contest(name, **rules):
    ledger = foreseal.init(f"{name}.ledger", origin=f"example.org/{name}", **rules)
    now = datetime.now(UTC)
    for days, (id, how) in enumerate(
        {
            "rain": {"title": "Will it rain?", "criteria": "By the harbour gauge.\nAny amount."},
            "mayor": {"options": ["Crus", "Dahl", "Other"]},
            "seats": {"range": (180, 260), "unit": "seats"},
            "count": {"type": "date"},
            "margin": {"edges": [0, 5], "unit": "%"},
        }.items(),
        2,
    ):
        foreseal.question(ledger, id, opens=now, closes=now + timedelta(days, hours=1), **how)
    return ledger


@pytest.fixture
def cup(request, monkeypatch):
    """A contest behind the proxy. `invite` gives a link to it."""
    monkeypatch.setattr("foreseal.server.reading.ENTRIES_AT_ONCE", 3)
    ledger = new_contest("cup", **getattr(request, "param", {}))
    with serving(ledger, title="An invented cup") as address, proxying() as proxy:
        url = proxy.mount("cup", address)

        def invite(name="ada", **settings):
            return link_for(ledger, name, url, **settings)

        yield SimpleNamespace(ledger=ledger, proxy=proxy, url=url, invite=invite)


@pytest.fixture
def phone(browser):
    """Call it for a Chromium that has kept nothing. No page may throw, or break its policy."""
    made = []

    def phone(**options):
        made.append(InChromium(browser, **options))
        return made[-1]

    yield phone
    for each in made:
        each.context.close()
    assert [fault for each in made for fault in each.faults] == []


@pytest.fixture
def ada(cup, phone):
    visitor = phone()
    visitor.link = visitor.join(cup.invite())
    return visitor


def entries(ledger):
    """Each entry's question and values, from a log that passes `verify`."""
    found = foreseal.verify(ledger.path)
    assert found.status == "verified", found.problems
    indexes = foreseal.load(ledger).entries.index.tolist()
    events = [foreseal.receipt(ledger, index).event for index in indexes]
    assert all(event.signature for event in events)
    return [
        (e.question, [p / 1e7 for p in e.ppb] or [q / 10 ** (e.decimals or 0) for q in e.quantiles])
        for e in events
    ]


def forecast(visitor, question, typed, press=SEND, then=IN):
    visitor.turn_to(question)
    for label, text in typed.items():
        visitor.type(label, text)
    return visitor.press(press, then)


def downloaded(visitor, words):
    with visitor.page.expect_download() as download:
        visitor.press(words)
    return Path(download.value.path())


@pytest.mark.parametrize(
    ("cup", "starts_in"),
    [({}, "Chromium"), ({"reveal": "seal"}, "Firefox")],
    indirect=["cup"],
    ids=["Chromium, hidden", "Firefox, plain"],
)
def test_an_entrant_joins_forecasts_moves_and_is_invited_again(cup, starts_in, phone, firefox):
    first, second = (phone(), InFirefox(firefox))[:: 1 if starts_in == "Chromium" else -1]
    personal = first.join(cup.invite())
    assert str(parse_link(personal)) == personal
    assert "You have 5 of 5 left" in first.sees("Closes in 2 days")
    first.press("Will it rain?", then="By the harbour gauge.")
    first.type("Yes", "70,5%")
    first.press("Add your reasons (optional)")
    first.type("Your reasons", "Clouds, é.")
    hidden = "Other entrants cannot see" in first.sees("Yes: 70.5% No: 29.5%")
    assert hidden == (starts_in == "Chromium")
    first.press(SEND, then=IN)
    first.press("Next question", then="Share 100% among them")
    forecast(first, "mayor", {"Crus": "60", "Other": "40"})
    said = forecast(first, "seats", {"Low": "210", "Best": "224.5 seats", "High": "241"})
    assert "Best guess: 224.5 seats. 80% chance: between 210 and 241 seats." in said
    dates = {"Early": "2031-01-01", "Best": "2031-01-02", "Late": "2031-02-01"}
    assert "between 1 Jan 2031 and 1 Feb 2031" in forecast(first, "count", dates)

    second.open(personal)
    second.sees("You have 1 of 5 left")
    assert "key=" not in second.run("() => location.href")
    second.turn_to("rain")
    assert second.typed() == ["70.5", "29.5", "Clouds, é."]
    forecast(second, "rain", {"No": "20"}, UPDATE)
    forecast(second, "margin", {"0 to 5": "100"})
    second.turn_to("mayor")
    second.press("Withdraw it")
    second.press("Withdraw my forecast", then="Your forecast is withdrawn")

    second.run("() => localStorage.clear()")
    second.open(cup.url)
    second.sees("Ask the organiser for a new invitation")
    newer = second.join(cup.invite())
    forecast(second, "seats", {"Low": "-1 234,5"}, UPDATE)
    forecast(first, "rain", {"Yes": "1"}, UPDATE, then="This personal link no longer works")
    first.type("Paste your personal link", f"<{newer[:70]} {newer[70:]}>")
    first.press("Open it", then="Yes: 1% No: 99%")
    assert first.press("History", then="Withdrawn").count("A later entry took its place") == 3
    assert entries(cup.ledger) == [
        ("rain", [70.5, 29.5]),
        ("mayor", [60, 0, 40]),
        ("seats", [210, 224.5, 241]),
        ("count", [22280, 22281, 22311]),
        ("rain", [80, 20]),
        ("margin", [0, 100, 0]),
        ("mayor", []),
        ("seats", [-1234.5, 224.5, 241]),
    ]
    assert foreseal.verify(cup.ledger.path).claims.signing.replaced_keys == ("ada",)


def test_joining_takes_a_tap_and_survives_a_lost_reply(cup, phone, run):
    visitor, link = phone(), cup.invite(None, places=1)
    visitor.open(link)
    visitor.sees("It is public")
    visitor.type("Your name", "ada@example.org")
    visitor.page.reload()
    visitor.sees("It is public")
    assert visitor.page.url == cup.url
    assert not foreseal.load(cup.ledger).state.enrolments
    visitor.press("Join", then="give one without an e-mail address")

    visitor.type("Your name", "Ada <b>L")
    cup.proxy.meddle = lambda path, reply: None if path == "v1/enrolments" else reply
    visitor.press("Join", then="you cannot join twice")
    cup.proxy.meddle = lambda _, reply: reply
    visitor.run("() => sessionStorage.clear()")
    visitor.open(cup.url)
    visitor.sees("YOU ARE IN, AS ADA <B>L")
    assert len({json.loads(body)["key"] for body in cup.proxy.bodies("v1/enrolments")}) == 1

    visitor.open(link)
    assert "Save your personal link" in visitor.sees("Open questions")
    visitor.press("Your link")
    run("join", downloaded(visitor, "Download").read_text())
    assert "Save your personal link" not in visitor.press("Go to the questions", then="5 of 5")
    stranger = phone()
    stranger.open(link)
    stranger.sees("has been used or cancelled")
    stranger.open(link[:-1])
    stranger.sees("That link is not whole")


def test_no_link_destroys_a_key_and_contests_do_not_mix(cup, ada, phone):
    ada.turn_to("rain")
    ada.type("Yes", "33")
    bo = phone().join(cup.invite("bo"))
    ada.page.goto(bo)
    ada.sees("This link is someone else")
    assert "Typed" not in ada.press("Switch to bo", then="forecasting as bo")
    ada.open(shared := cup.invite(None, places=2))
    ada.sees("This browser has already joined")
    ada.type("Your name", "cy")
    ada.press("Join", then="AS CY")
    ada.open(shared)
    ada.sees("already joined by this link")
    ada.press("Go on as cy", then="Open questions")
    ada.press("Your link", then="AS CY")
    downloaded(ada, "Download")
    ada.press("Is this a shared device?")
    assert "as cy" not in ada.press("Remove me from this browser", then="has forgotten you")
    ada.press("Go on as ada", then="Typed, but not sent")

    other = new_contest("other")
    with serving(other) as address:
        url = cup.proxy.mount("other", address)
        ada.open(url)
        assert "Go on as" not in ada.sees("This browser does not know you")
        ada.open(ada.link.replace("/cup/", "/other/"))
        ada.sees("is not the one that your link is for")
        ada.join(link_for(other, "ada", url))
        assert "Typed" not in ada.sees("5 of 5")
    ada.open(cup.url)
    ada.sees("Typed, but not sent")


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


def test_receipts_hold_through_a_rotation_and_the_site_is_a_tap_away(cup, ada):
    forecast(ada, "rain", {"Yes": "70"})
    foreseal.rotate_key(cup.ledger)
    forecast(ada, "seats", {"Low": "1", "Best": "2", "High": "3.5"})
    ada.press("Score", then="No score yet")
    ada.press("History", then="receipt kept")
    letter, key = downloaded(ada, "Download my receipts"), foreseal.load(cup.ledger).state.keys[-1]
    _, first, again, seats = foreseal.check_receipts(letter, key=key, against=cup.ledger)
    assert (first.event, first.checkpoint.size) == (again.event, first.index + 1)
    assert (again.event.ppb, seats.event.quantiles) == ((700_000_000, 300_000_000), (10, 20, 35))

    foreseal.resolve(cup.ledger, "rain", "Yes", known=datetime.now(UTC))
    foreseal.seal(cup.ledger, "first")
    until(lambda: ada.run("async () => (await (await fetch('v1/contest')).json()).seal"))
    ada.open(f"{cup.url}#score")
    ada.sees("See your score")
    ada.page.get_by_role("link", name="Score", exact=True).click()
    ada.page.wait_for_url("**/site/forecasters/ada.html")
    ada.sees("Signs their own forecasts")
    ada.page.get_by_role("link", name="Your page").click()
    ada.page.wait_for_url(cup.url)
    ada.open(f"{cup.url}site/verify.html")
    ada.type("The organiser’s key", parse_link(ada.link).log)
    ada.type("The receipt", letter.read_text())
    said = ada.press("Check the receipt", then="Verified. That holds for 4 of the 4 proofs")
    assert "90% level: 3.5" in said


def test_a_false_receipt_is_not_believed_and_true_ones_outlast_the_key(cup, ada, phone):
    forecast(ada, "rain", {"Yes": "70"})
    earlier = foreseal.receipt(cup.ledger, foreseal.load(cup.ledger).state.size - 1).data.decode()
    foreign = foreseal.receipt(new_contest("other"), 1).data.decode()
    ada.press("Change it")
    ada.type("Yes", "80")
    for falsify, cause in [
        (lambda _: earlier, "something other than what you sent"),
        (lambda _: foreign, "not signed by the contest’s key"),
        (lambda own: re.sub(r"(?m)^.{43}=$", "A" * 43 + "=", own, count=1), "does not lead"),
        (lambda _: "Thank you", "cannot be read"),
    ]:
        cup.proxy.meddle = lambda _, reply, falsify=falsify: (
            reply | {"receipt": falsify(reply["receipt"])} if "receipt" in reply else reply
        )
        assert "No valid receipt." in ada.press(UPDATE, then=cause)
    cup.proxy.meddle = lambda _, reply: reply | ({"entries": []} if "entries" in reply else {})
    ada.press(UPDATE, then=IN)
    assert len(entries(cup.ledger)) == 2
    ada.press("History", then="The server no longer lists this")

    phone().join(cup.invite())
    ada.page.reload()
    ada.sees("This personal link no longer works")
    letter = downloaded(ada, "Download my receipts")
    joining, *sent = foreseal.check_receipts(letter, key=parse_link(ada.link).log)
    assert joining.event.forecaster == "ada"
    assert [held.event.ppb[0] for held in sent] == [700_000_000, 800_000_000]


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


def test_a_download_has_every_original_receipt_of_a_rewritten_log(cup, ada, run):
    shutil.copytree(home(), "earlier-home")
    foreseal.backup(cup.ledger, "earlier.ledger")
    forecast(ada, "rain", {"Yes": "70"})
    index = foreseal.load(cup.ledger).state.size - 1
    original = foreseal.receipt(cup.ledger, index).data.decode()

    # The organiser goes back, and another entry takes that index.
    shutil.copytree("earlier-home", home(), dirs_exist_ok=True)
    with serving("earlier.ledger") as address:
        cup.proxy.mount("cup", address)
        ada.open(cup.url)
        ada.sees("The server no longer lists an entry of yours")
        forecast(ada, "rain", {"Yes": "10"})
        second = foreseal.receipt("earlier.ledger", index).data.decode()
        foreseal.rotate_key("earlier.ledger")
        said = ada.press("History", then="The server no longer lists this")
        assert said.count(f"entry {index} · receipt kept") == 2
        letter = downloaded(ada, "Download my receipts")
        ada.sees("The server no longer lists 1 of them")
    assert original in letter.read_text()
    assert second in letter.read_text()
    assert '"ppb":[700000000,300000000]' in letter.read_text()
    key = parse_link(ada.link).log
    with pytest.raises(foreseal.Invalid, match=f"event {index} of the receipt was dropped"):
        foreseal.check_receipts(letter, key=key, against="earlier.ledger")


def test_receipts_can_be_saved_when_the_contest_does_not_open(cup, ada):
    forecast(ada, "rain", {"Yes": "70"})
    cup.proxy.meddle = lambda *_: None
    ada.page.reload()
    ada.sees("The contest did not open")
    letter = downloaded(ada, "Download my receipts")
    assert foreseal.check_receipt(letter, key=parse_link(ada.link).log).event.ppb[0] == 7e8


def test_leaving_a_shared_device_loses_no_key_and_leaves_none(ada):
    ada.press("Your link")
    ada.press("Is this a shared device?")
    ada.press("Remove me from this browser", then="Not removed.")
    downloaded(ada, "Download")
    ada.press("Remove me from this browser", then="has forgotten you")
    assert parse_link(ada.link).key not in ada.run(
        "() => JSON.stringify([localStorage, sessionStorage])"
    )


def test_the_page_says_where_a_value_on_an_edge_belongs(cup, ada):
    quantity = foreseal.load(cup.ledger).state.questions["margin"].quantity
    assert (quantity.bin_of("0"), quantity.bin_of("5")) == (1, 1)
    ada.turn_to("margin")
    ada.sees("Exactly 0% belongs to “0 to 5%”. Any other value on a boundary belongs to the lower")
