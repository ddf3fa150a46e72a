"""People at the entrant's page, in either browser, and a proxy that can lose or change replies."""

import json
import threading
from contextlib import contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote, urlsplit

AWAIT_WORDS = """async (words) => {
  const text = () => document.body?.innerText.replace(/\\s+/g, " ") ?? "";
  for (let tries = 0; !text().includes(words) && tries < 3000; tries++) {
    await new Promise((next) => setTimeout(next, 10));
  }
  return text();
}"""

GO_TO = """(hash) => hash === location.hash || new Promise((done) => {
  addEventListener("hashchange", () => done(), { once: true });
  location.hash = hash;
})"""


class Proxy(ThreadingHTTPServer):
    """Serves contests under paths of one loopback host.

    `meddle` is given the path and reply of each call of the API. It gives a reply, or None to lose
    it. `posted` has the path and body of each POST.
    """

    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Forwarding)
        self.mounted, self.posted, self.meddle = {}, [], lambda path, reply: reply

    def mount(self, name, address):
        self.mounted[name] = urlsplit(address).netloc
        return f"http://127.0.0.1:{self.server_port}/{name}/"

    def bodies(self, path):
        return [body for target, body in self.posted if target == path]


class _Forwarding(BaseHTTPRequestHandler):
    def do_GET(self):
        name, _, path = self.path[1:].partition("/")
        if name not in self.server.mounted:
            return self.send_error(404)
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        if body:
            self.server.posted.append((path, body))
        upstream = HTTPConnection(self.server.mounted[name])
        upstream.request(self.command, f"/{path}", body or None, dict(self.headers))
        response = upstream.getresponse()
        data = response.read()
        upstream.close()
        if path.startswith("v1/"):
            if (reply := self.server.meddle(path, json.loads(data))) is None:
                return None
            data = json.dumps(reply).encode()
        self.send_response_only(response.status)
        for header, value in response.getheaders():
            if header != "content-length":
                self.send_header(header, value)
        self.end_headers()
        return self.wfile.write(data)

    def do_POST(self):
        self.do_GET()

    def log_message(self, *_):
        pass


@contextmanager
def proxying():
    with Proxy() as proxy:
        threading.Thread(target=proxy.serve_forever, args=(0.01,), daemon=True).start()
        yield proxy
        proxy.shutdown()


class Visitor:
    """Finds things by their words, as a person does."""

    def sees(self, words):
        """Waits for some words, and gives all that the page says."""
        said = self.run(AWAIT_WORDS, words)
        assert words in said, said
        return said

    def press(self, words, then=""):
        self._click(f'//*[self::button or self::a or self::summary][normalize-space()="{words}"]')
        return self.sees(then)

    def type(self, label, text):
        self._fill(f'//*[@id=//label[starts-with(normalize-space(), "{label}")]/@for]', text)

    def join(self, link):
        """Takes up an invitation, and gives the personal link."""
        self.open(link)
        self.sees("AN INVITATION")
        self._click("//form//button")
        self.sees("Save your personal link")
        personal = self.run("() => personal.value")
        self.press("Later", then="Open questions")
        return personal

    def turn_to(self, question):
        self.run(GO_TO, f"#question={quote(question)}")
        self.sees("WHAT WILL BE RECORDED")

    def typed(self):
        values = "(fields) => [...document.querySelectorAll(fields)].map(({ value }) => value)"
        return self.run(values, ".field input, #why")


class InChromium(Visitor):
    """On a phone of their own. `faults` has what the page threw, or asked of another host."""

    def __init__(self, browser, **options):
        phone = {"viewport": {"width": 360, "height": 740}, "timezone_id": "Asia/Tokyo"}
        self.context, self.faults = browser.new_context(**phone | options), []
        self.page = self.context.new_page()
        self.page.on("pageerror", lambda error: self.faults.append(str(error)))
        self.page.on("console", self._logged)

    def _logged(self, message):
        if not message.text.startswith("Failed to load resource"):
            self.faults.append(message.text)

    def open(self, address):
        self.page.goto("about:blank")
        self.page.goto(address)

    def run(self, function, given=None):
        return self.page.evaluate(function, given)

    def _click(self, path):
        self.page.locator(path).first.click()

    def _fill(self, path, text):
        self.page.locator(path).first.fill(text)


class InFirefox(Visitor):
    def __init__(self, driver):
        self.driver = driver
        driver.timeout.script, driver.timeout.implicit = 60, 0

    def open(self, address):
        self.driver.navigate("about:blank")
        self.driver.navigate(address)

    def run(self, function, given=None):
        script = f"Promise.resolve(({function})(arguments[0])).then(arguments[1])"
        return self.driver.execute_async_script(script, [given], sandbox=None)

    def _click(self, path):
        self.driver.find_element("xpath", path).click()

    def _fill(self, path, text):
        field = self.driver.find_element("xpath", path)
        field.clear()
        field.send_keys(text)
