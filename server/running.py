"""`serve`: runs the application on uvicorn, and drops connections that take too long."""

import asyncio
import logging
import socket
import tempfile
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path

import uvicorn
from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

from foreseal.ledger.writer import Ledger, LedgerArg, as_ledger
from foreseal.schemas.errors import Refused
from foreseal.schemas.interrupts import on_interrupt
from foreseal.server.api import Api, refusal
from foreseal.server.app import application
from foreseal.server.limits import Limits
from foreseal.server.site import LatestSite

PORT = 8420
_USUAL = Limits()
# The bytes that are parsed between two looks at the size of a request's headers.
_STEP = 4096
_log = logging.getLogger("foreseal")


def serve(
    ledger: LedgerArg,
    *,
    host: str = "127.0.0.1",
    port: int = PORT,
    title: str | None = None,
    limits: Limits = _USUAL,
    on_start: Callable[[str], object] = lambda address: None,
    stop: threading.Event | None = None,
) -> None:
    """Serves a contest until SIGTERM, Ctrl-C or `stop`, and then finishes what is in flight.

    `on_start` is given the address once it listens. With `port` 0, that has any free port.
    """
    given = as_ledger(ledger)
    # The writer's thread needs the object to itself.
    ledger = Ledger(given.path, clock=given.clock, confirm_clock=given.confirm_clock)
    with _listening(host, port) as listener, tempfile.TemporaryDirectory() as scratch:
        site = LatestSite(ledger.path.absolute(), Path(scratch), title)
        api = Api(ledger, site, title, limits)
        if not ledger.head.state.rules.reveal:
            _log.warning(
                "Each seal of this ledger shows every forecast. To hide them until the close: "
                "foreseal correct rules LEDGER --reveal close --reason TEXT"
            )
        config = uvicorn.Config(
            application(api, site),
            http=type("Impatient", (_Impatient,), {"limits": limits}),
            ws="none",
            lifespan="on",
            log_config=None,
            log_level="error",
            access_log=False,
            server_header=False,
            limit_concurrency=limits.connections,
            # The protocol's own deadline comes first.
            timeout_keep_alive=int(2 * limits.patience) + 1,
        )
        server = uvicorn.Server(config)
        name = f"[{host}]" if ":" in host else host
        with _stopping(server, stop):
            on_start(f"http://{name}:{listener.getsockname()[1]}/")
            server.run([listener])


def _listening(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, OverflowError) as error:
        raise Refused(
            f"Cannot listen on {host}, port {port}: {error}. Give another --host or --port.",
            code="outside",
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _stopping(server: uvicorn.Server, stop: threading.Event | None) -> AbstractContextManager[None]:
    """Uvicorn raises a signal again once it has finished, which here ends nothing more."""

    def end(*_: object) -> None:
        server.should_exit = True

    if stop:
        threading.Thread(target=lambda: end(stop.wait()), daemon=True).start()
    return on_interrupt(end)


class _Impatient(HttpToolsProtocol):
    """A connection has a deadline whenever it is the client that is being waited for.

    Uvicorn itself waits for ever for a request that has begun, and takes headers of any size.
    """

    limits: Limits
    _deadline: asyncio.TimerHandle | None = None
    # Whether a request has begun and not ended, and whether its head is complete.
    _arriving = _headed = False
    # Its bytes so far that are not of its body, which more headers may follow.
    _head = 0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._wait()

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self._wait(False)

    def data_received(self, data: bytes | memoryview) -> None:
        for start in range(0, len(data), _STEP):
            if self.transport.is_closing():
                return
            self._head += len(part := data[start : start + _STEP])
            super().data_received(part)
            if self._head > self.limits.head:
                cause = f"A request's headers have at most {self.limits.head:,} bytes. Send less."
                self._end(Refused(cause, code="too-large"))

    def on_message_begin(self) -> None:
        super().on_message_begin()
        self._arriving, self._headed = True, False
        self._wait()

    def on_headers_complete(self) -> None:
        self._headed = True
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._head -= len(body)
        super().on_body(body)

    def on_message_complete(self) -> None:
        super().on_message_complete()
        self._arriving, self._head = False, 0
        self._wait(self.cycle.response_complete)

    def on_response_complete(self) -> None:
        super().on_response_complete()
        if not self._arriving:
            self._wait(self.cycle.response_complete)

    def pause_writing(self) -> None:
        super().pause_writing()
        self._wait()

    def resume_writing(self) -> None:
        super().resume_writing()
        self._wait(self._arriving or self.cycle.response_complete)

    def _wait(self, for_client: bool = True) -> None:
        if self._deadline:
            self._deadline.cancel()
        self._deadline = (
            self.loop.call_later(self.limits.patience, self._end) if for_client else None
        )

    def _end(self, error: Refused | None = None) -> None:
        unanswered = self._arriving and not (self._headed and self.cycle.response_started)
        if unanswered and not self.transport.is_closing():
            cause = f"The request did not arrive within {self.limits.patience:g} seconds."
            response = refusal(error or Refused(f"{cause} Send it again.", code="too-slow"))
            headers = [*response.raw_headers, (b"connection", b"close")]
            head = b"".join(b"%s: %s\r\n" % header for header in headers)
            self.transport.write(
                b"%s%s\r\n%s" % (STATUS_LINE[response.status_code], head, response.body)
            )
        self.transport.abort()
