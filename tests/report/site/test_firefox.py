"""The site in Firefox, which Playwright cannot drive as Debian builds it. Marionette can."""

import os
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

import foreseal
from support.browsers import wait_for

pytestmark = pytest.mark.outside

PHONE = 360
# A window cannot be as narrow as a phone, and a frame can.
WIDTH_IN_FRAME = """
const [path, width, done] = arguments;
const frame = Object.assign(document.createElement("iframe"), { src: path, width });
frame.onload = () => done(frame.contentDocument.documentElement.scrollWidth);
document.body.replaceChildren(frame);
"""


@pytest.fixture
def served(tmp_path):
    """The address of `site`."""
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/work/site/"
        server.shutdown()


def check(firefox, form, **fields):
    for id, text in fields.items():
        firefox.execute_script(
            "document.getElementById(arguments[0]).value = arguments[1]", [id, text]
        )
    firefox.find_element("css selector", f"#{form} button").click()
    wait_for(lambda: firefox.find_elements("css selector", f"#{form} .verdict"))
    return " ".join(firefox.find_element("css selector", f"#{form} .result").text.split())


def test_the_verify_page_works(hiding, publish, firefox, served):
    receipt = foreseal.receipt(hiding, int(foreseal.load(hiding).committed[-1]))
    built = publish(hiding)
    firefox.navigate(served + "verify.html")
    said = check(firefox, "snapshot", pin=built.key)
    assert said.startswith("Verified."), said
    assert "4 forecasts opened, 5 still hidden" in said
    said = check(firefox, "receipt", proof=receipt.data.decode(), opening=receipt.opening.decode())
    assert said.startswith("Verified."), said
    assert "Crus 64.2% Other 35.8%" in said

    openings = Path("site/snapshot/openings/000000.jsonl")
    openings.write_bytes(openings.read_bytes().replace(b"[9", b"[89", 1))
    # A server dates a file to the second, so a change this soon would look like none.
    later = openings.stat().st_mtime + 5
    os.utime(openings, (later, later))
    said = check(firefox, "snapshot")
    assert said.startswith("Failed."), said
    assert "Line 1 of openings/000000.jsonl" in said


def test_a_table_sorts_and_every_page_fits_a_phone(hiding, publish, firefox, served):
    publish(hiding)
    firefox.navigate(served + "index.html")
    first_row = partial(firefox.find_element, "css selector", "#hidden tbody th")
    assert first_row().text == "mayor"
    for _ in range(2):
        firefox.find_element("css selector", "#hidden thead button").click()
    wait_for(lambda: first_row().text == "seats")

    # The site's own pages allow no frame within them.
    Path("frame.html").write_text("<!doctype html><body>")
    firefox.navigate(served + "../frame.html")
    for page in sorted(Path("site").rglob("*.html")):
        assert firefox.execute_async_script(WIDTH_IN_FRAME, [page.as_posix(), PHONE]) <= PHONE, page
