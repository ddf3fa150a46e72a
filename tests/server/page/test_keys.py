"""The entrant's page in real browsers: joining, and keeping, moving and leaving a key."""

import json

import pytest

import foreseal
from foreseal.intake.links import parse_link
from support.entrants import link_for, serving
from support.page import IN, SEND, UPDATE, downloaded, entries, forecast, new_contest
from support.visitors import InFirefox

pytestmark = pytest.mark.outside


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


def test_leaving_a_shared_device_loses_no_key_and_leaves_none(ada):
    ada.press("Your link")
    ada.press("Is this a shared device?")
    ada.press("Remove me from this browser", then="Not removed.")
    downloaded(ada, "Download")
    ada.press("Remove me from this browser", then="has forgotten you")
    assert parse_link(ada.link).key not in ada.run(
        "() => JSON.stringify([localStorage, sessionStorage])"
    )
