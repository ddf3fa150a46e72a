"""A contest behind a proxy's sub-path, and browsers that visit its page."""

from types import SimpleNamespace

import pytest

from support.entrants import link_for, serving
from support.page import new_contest
from support.visitors import InChromium, proxying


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
