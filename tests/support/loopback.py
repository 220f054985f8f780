"""A scriptable HTTP server on loopback, which can fail, stall and throttle.

with Loopback(lambda request: {"echo": request.json}) as server:
    server.script(throttle("0"), fail(503))   # the next two requests; then the handler again
    ... server.url ... server.requests
"""

import json
import threading
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


@dataclass(frozen=True)
class Received:
    method: str
    path: str
    params: dict
    headers: dict
    """With names in lower case."""
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


@dataclass(frozen=True)
class Response:
    body: object = None
    """Bytes as they are; anything else as JSON."""
    status: int = 200
    headers: dict = field(default_factory=dict)
    fault: str | None = None


def fail(status=500, body="it broke"):
    return Response({"error": body}, status)


def throttle(retry_after="0"):
    return Response({"error": "slow down"}, 429, {"Retry-After": retry_after})


def stall():
    """Say nothing until the server is closed."""
    return Response(fault="stall")


def trickle():
    """Send a byte now and then, and never finish."""
    return Response(fault="trickle")


def hang_up():
    return Response(fault="hang up")


class Loopback:
    """`handler` takes a `Received`, and returns a `Response` or a value to send as JSON."""

    def __init__(self, handler=lambda request: {}):
        self.handler = handler
        self.requests = []
        self.closing = threading.Event()
        self._script = deque()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.loopback = self
        self.port = self._server.server_port
        self.url = f"http://127.0.0.1:{self.port}"

    def script(self, *responses):
        """Answer the next requests with these, in order."""
        self._script.extend(responses)

    def answer(self, request):
        self.requests.append(request)
        try:
            response = self._script.popleft()
        except IndexError:
            response = self.handler(request)
        return response if isinstance(response, Response) else Response(response)

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        loopback = self.server.loopback
        url = urlsplit(self.path)
        response = loopback.answer(
            Received(
                self.command,
                url.path,
                dict(parse_qsl(url.query)),
                {name.lower(): value for name, value in self.headers.items()},
                self.rfile.read(int(self.headers.get("Content-Length", 0))),
            )
        )
        with suppress(ConnectionError):
            if response.fault == "stall":
                loopback.closing.wait()
            elif response.fault == "trickle":
                self._start(response, 2**20)
                while not loopback.closing.wait(0.02):
                    self.wfile.write(b" ")
            elif response.fault is None:
                body = response.body
                body = body if isinstance(body, bytes) else json.dumps(body).encode()
                self._start(response, len(body))
                self.wfile.write(body)

    do_POST = do_PUT = do_PATCH = do_DELETE = do_GET

    def _start(self, response, length):
        self.send_response(response.status)
        headers = {"Content-Type": "application/json", "Content-Length": length}
        for name, value in {**headers, **response.headers}.items():
            self.send_header(name, str(value))
        self.end_headers()

    def log_message(self, *message):
        pass
