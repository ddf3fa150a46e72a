"""Real browsers. Playwright drives Chromium, and Marionette drives Firefox as Debian builds it."""

import subprocess
from importlib.util import find_spec
from time import monotonic, sleep

import pytest

from support import program, require

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
# It picks a free port, and looks up no host: the site is served on a loopback address.
PREFERENCES = """
user_pref("marionette.port", 0);
user_pref("network.dns.disabled", true);
user_pref("network.captive-portal-service.enabled", false);
user_pref("network.connectivity-service.enabled", false);
"""


def wait_for(find):
    deadline = monotonic() + 90
    while not (found := find()):
        assert monotonic() < deadline, "The browser took too long"
        sleep(0.05)
    return found


@pytest.fixture(scope="session")
def firefox(tmp_path_factory):
    command, profile = program("firefox-esr"), tmp_path_factory.mktemp("firefox")
    require(find_spec("marionette_driver"), "needs the package marionette-driver")
    from marionette_driver.marionette import Marionette

    (profile / "user.js").write_text(PREFERENCES)
    words = [command, "--headless", "--marionette", "--no-remote", "--profile", profile]
    with subprocess.Popen(words, env={"HOME": str(profile)}) as process:
        try:
            told = profile / "MarionetteActivePort"
            port = wait_for(lambda: told.exists() and told.read_text())
            driver = Marionette("127.0.0.1", port=int(port))
            driver.start_session()
            yield driver
            driver.delete_session()
        finally:
            process.terminate()


@pytest.fixture(scope="session")
def browser():
    """Chromium without its own interface, which costs a second for each new context."""
    from playwright.sync_api import sync_playwright

    chromium = program("chromium-headless-shell")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)
