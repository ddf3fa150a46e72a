"""A stand-in for a chat completions server, on loopback. Its replies are invented."""

import json
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import foreseal

GOOD = '{"reasons": "Invented.", "specificity": 80, "grounding": 70, "calibration": 60}'
# Keeps the connection alive with blank lines, and never ends.
HANG = (200, None)


def completion(content=GOOD, *, model="stand-in", finish="stop", usage=None, **message):
    choice = {"message": {"content": content, **message}, "finish_reason": finish}
    return 200, json.dumps({"model": model, "choices": [choice], "usage": usage})


def error(status, **said):
    return status, json.dumps({"error": {"message": "Invented.", **said}})


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        server = self.server
        with server.turn:
            server.requests.append((dict(self.headers), body))
            server.paths.append(self.path)
            status, text, *headers = server.script.pop(0) if server.script else server.default
        time.sleep(server.delay)
        with suppress(OSError):
            self.send_response(status)
            for header in headers:
                self.send_header(*header)
            self.send_header("Location", server.url + "/elsewhere")
            self.send_header("Content-Length", str(10**6 if text is None else len(text.encode())))
            self.end_headers()
            while text is None and not server.closing.wait(0.02):
                self.wfile.write(b"\n")
            self.wfile.write((text or "").encode())

    def log_message(self, *_):
        pass


class ModelServer(ThreadingHTTPServer):
    """Sends each (status, body, any headers) of `script` in turn, and then `default`."""

    request_queue_size = 128

    def __init__(self, delay=0.0):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.delay, self.default = delay, completion()
        self.script, self.requests, self.paths = [], [], []
        self.turn, self.closing = threading.Lock(), threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()

    @property
    def prompts(self):
        return [body["messages"][-1]["content"] for _, body in self.requests]

    def model(self, name="heron", **keys):
        return foreseal.Model(name, **{"endpoint": self.url, "model": "wader"} | keys)

    def judge_file(self, more=""):
        Path("judge.toml").write_text(f'name = "j"\nendpoint = "{self.url}"\nmodel = "m"\n{more}')
        return "judge.toml"
