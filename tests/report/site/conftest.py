import re
import threading
from functools import partial
from html.parser import HTMLParser
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

import msgspec
import pytest
from msgspec.structs import replace

import foreseal
from foreseal.schemas.frozen.events import Forecaster, Question
from foreseal.schemas.frozen.judging import (
    Answer,
    Call,
    Judge,
    JudgeMethod,
    Marks,
    Rating,
    Reading,
    Settings,
)
from foreseal.schemas.frozen.prompts import rating_request, request_hash
from support import day

EIGHTY = Call((800_000_000, 200_000_000))
# Playwright's own waiting looks ever less often, which takes longer than the checks do.
AWAIT_VERDICT = """async (form) => {
  const find = (part) => document.querySelector(`#${form} ${part}`);
  for (let tries = 0; !find(".verdict") && tries < 6000; tries++) {
    await new Promise((next) => setTimeout(next, 10));
  }
  return [".verdict b", ".verdict", ".result"].map((part) => find(part).innerText);
}"""


class Page(HTMLParser):
    """A page as a reader without JavaScript gets it."""

    def __init__(self, path):
        super().__init__()
        self.tags, self.rows, self._words, self._in_row = [], [], [], False
        self.feed(Path(path).read_text("utf-8"))
        self.text = " ".join("".join(self._words).split())
        self.rows = [[" ".join(cell.split()) for cell in row] for row in self.rows]
        self.links = [a[key] for _, a in self.tags for key in ("href", "src") if key in a]
        self.ids = {attributes.get("id") for _, attributes in self.tags}

    @classmethod
    def assert_links_lead_somewhere(cls):
        pages = {path.resolve(): cls(path) for path in Path("site").rglob("*.html")}
        for path, page in pages.items():
            for link in map(urlsplit, page.links):
                target = (path.parent / link.path).resolve() if link.path else path
                assert not link.scheme and not link.netloc and not link.path.startswith("/")
                assert target.is_file() and target.is_relative_to(Path("site").resolve()), link
                assert not link.fragment or link.fragment in pages[target].ids, (path, link)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))
        if tag == "tr":
            self.rows.append([])
        if tag in ("td", "th"):
            self.rows[-1].append("")
            self._in_row = True

    def handle_endtag(self, tag):
        self._in_row &= tag not in ("thead", "tbody")

    def handle_data(self, data):
        self._words.append(data)
        if self._in_row:
            self.rows[-1][-1] += data


@pytest.fixture
def read():
    return Page


@pytest.fixture
def publish():
    """Seals a ledger, and builds its site in `site`."""

    def publish(ledger, seal="final", **options):
        foreseal.seal(ledger, seal)
        return foreseal.site(f"snapshots/{seal}", "site", **options)

    return publish


@pytest.fixture
def add_answers():
    """Records invented answers by new models, each rated 90, 60 and 30, and read as 80% Yes."""

    def add(ledger, texts, question="q", reasons="It names its sources.", call=EIGHTY):
        verdict = {"specificity": 90, "grounding": 60, "calibration": 30, "reasons": reasons}
        message = {"content": msgspec.json.encode(verdict).decode()}
        reply = msgspec.json.encode({"choices": [{"message": message}]}).decode()
        with ledger.writing() as draft:
            now, keep = draft.recorded, draft.keep_text
            if not draft.state.judging.judges:
                settings = Settings("http://127.0.0.1/v1", "an-invented-model")
                method = JudgeMethod(settings, "json_object", "Rate {answer}.", "Be strict.")
                draft.add([Judge(now, "strict", "acme", method=method)])
            if question not in draft.state.questions:
                draft.add([Question(now, question, now, ("Yes", "No"))])
            new = [name for name in texts if name not in draft.state.forecasters]
            draft.add([Forecaster(now, name, "model", "acme") for name in new])
            about = list(enumerate(texts, draft.state.size))
            draft.add([Answer(now, question, n, now, keep(t), len(t)) for n, t in texts.items()])
            method, marks = draft.state.judging.judges["strict"].method, Marks(90, 60, 30)
            for at, name in about:
                kept = {draft.state.judging.answers[at].text: texts[name]}
                body = rating_request(draft.state.judging, method, at, None, kept.get)
                rated = {"marks": marks, "request": request_hash(body), "reply": keep(reply)}
                draft.add([Rating(now, at, question, name, "strict", **rated)])
            calls = {n: replace(call, quote=keep(text[:4]), at=0) for n, text in texts.items()}
            draft.add([Reading(now, at, question, name, calls[name]) for at, name in about])

    return add


@pytest.fixture
def add_numbers():
    """Asks for a number with a range, a date, a count on a log scale and bins, and resolves them.

    On `seats`, ada has the worked value of WIS, 3.733.
    """

    def add(ledger, clock, *, resolve=True):
        opens = clock()
        ask, say = (
            partial(foreseal.question, ledger, opens=opens),
            partial(foreseal.forecast, ledger),
        )
        ask("seats", range=(180, 260), unit="<b>seats")
        ask("count", type="date")
        ask("cases", scale="log", levels="hub", category="flu")
        ask("margin", edges=[-5, 0, 5], unit="%")
        for name, more in (("ada", 0), ("bo", 9)):
            say("seats", name, [210 + more, 224 + 2 * more, 241 + 2 * more])
            say("count", name, [f"2026-04-{10 + more}", "2026-04-20", "2026-04-25T18:00:00"])
            say("cases", name, [(1 + more) * 100.5 * at for at in range(23)])
            say("margin", name, [0.1, 0.2, 0.3, 0.4])
        clock.to(opens.day + 3)
        outcomes = {"seats": 229, "count": "2026-04-18", "cases": 1200, "margin": "above"}
        for question, outcome in outcomes.items() if resolve else ():
            foreseal.resolve(ledger, question, outcome, known=clock())

    return add


@pytest.fixture
def hiding(clock):
    """A ledger that hides, on day 3. `rain` is resolved, `wind` has closed, and two are open."""
    opens = clock()
    made = foreseal.init("hiding.ledger", origin="example.org/hiding", clock=clock)
    ask, say = partial(foreseal.question, made, opens=opens), partial(foreseal.forecast, made)
    ask("rain", title="Will it rain?")
    ask("wind", closes=day(2), scale="log")
    ask("mayor", closes=day(20), options=["Crus", "Other"])
    ask("seats", range=(100, 900))
    for name, more in (("ada", 0), ("bo", 1)):
        say("rain", name, 0.9 - more / 2)
        say("wind", name, [1.5, 20 + more, 30])
        say("mayor", name, [0.731 + more / 10, 0.269 - more / 10], rationale=f"A hunch of {name}")
        say("seats", name, [417.25, 563.75 + more, 688.5])
    clock.to(2)
    say("mayor", "ada", [0.642, 0.358])
    clock.to(3)
    foreseal.resolve(made, "rain", "Yes", known=clock())
    return made


class Files(SimpleHTTPRequestHandler):
    """Keeps its connections, and lets no browser keep a file: tests change them within a second."""

    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def end_headers(self):
        self.send_header("Cache-Control", "no-store")
        super().end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a page of `site`, served on loopback under a sub-path.

    The test fails if any page logs an error, or asks for anything outside that path. Only the
    verify page may ask in vain, since it looks for files that should not be there.
    """
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Files, directory=tmp_path))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    base, contexts, faults = f"http://127.0.0.1:{server.server_port}/work/site/", [], []

    def asked(request):
        if not request.url.startswith((base, "file:")):
            faults.append(request.url)

    def logged(message):
        asked_in_vain = message.text.startswith("Failed to load resource")
        is_checked = re.search("/(snapshot|downloads)/", message.location["url"])
        if not (asked_in_vain and is_checked and message.page.url.endswith("verify.html")):
            faults.append(message.text)

    def visit(path="index.html", **options):
        contexts.append(browser.new_context(**options))
        contexts[-1].on("request", asked)
        page = contexts[-1].new_page()
        page.on("console", logged)
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.goto(path if path.startswith("file:") else base + path)
        return page

    yield visit
    for context in contexts:
        context.close()
    server.shutdown()
    server.server_close()
    assert faults == []


class Reader:
    """Someone at the verify page. Each check gives the verdict's first words."""

    def __init__(self, page):
        self.page = page

    def check(self, pin):
        self.page.fill("#pin", pin)
        return self._press("snapshot")

    def check_receipt(self, receipt, pin, opening=""):
        self.page.fill("#opening", opening)
        self.page.fill("#pin", pin)
        self.page.fill("#proof", receipt if isinstance(receipt, str) else bytes(receipt).decode())
        return self._press("receipt")

    def choose(self, folder):
        self.page.get_by_label("A folder on this computer").check()
        self.page.set_input_files("#folder", folder)

    @property
    def failed(self):
        names = self.page.locator(".checks li:has(.bad) b").all_text_contents()
        return [name.removesuffix(". ") for name in names]

    def _press(self, form):
        self.page.press(f"#{form} button", "Enter")
        word, self.verdict, said = self.page.evaluate(AWAIT_VERDICT, form)
        self.said = " ".join(said.split())
        return word


@pytest.fixture
def reader(visit):
    """Call it to open the verify page of `site`."""
    return lambda path="verify.html", **options: Reader(visit(path, **options))
