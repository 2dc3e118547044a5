"""An HTTP client that hides nothing: no redirects, no proxy, and errors are answers too."""

import http.client
import json
import socket
from dataclasses import dataclass
from email.message import Message
from urllib.parse import urlencode, urlsplit

from . import pprof
from .waiting import wait_until


@dataclass(repr=False)
class Response:
    status: int
    headers: Message
    body: bytes

    def __repr__(self):
        return f"<{self.status} {self.headers['Content-Type']} {self.body[:400]!r}>"

    @property
    def text(self):
        return self.body.decode(errors="replace")

    def ok(self):
        """Asserts 200, and returns the response."""
        assert self.status == 200, self
        return self

    def json(self):
        return json.loads(self.ok().body)

    def profile(self):
        return pprof.parse(self.ok().body)

    def file_name(self):
        """Asserts a download, and returns its name."""
        assert self.ok().headers.get_content_disposition() == "attachment"
        assert self.headers["Content-Encoding"] is None
        return self.headers.get_filename()

    def error(self, status):
        """Asserts an error with this status, in the form that all have. Returns its words."""
        assert self.status == status, self
        assert self.headers["Content-Type"] == "text/plain; charset=utf-8"
        assert self.headers["X-Go-Pprof"] == "1"
        assert self.text.strip()
        return self.text


class Pending:
    """A request that was sent. Its answer can be read later, or never."""

    def __init__(self, connection):
        self.connection = connection

    def response(self):
        try:
            answer = self.connection.getresponse()
            return Response(answer.status, answer.headers, answer.read())
        finally:
            self.disconnect()

    def disconnect(self):
        self.connection.close()


class Client:
    """Talks to the server at `url`. `headers` go with every request."""

    may_answer_early = False  # and hang up, before it has the body

    def __init__(self, url=None, headers=None):
        self.url = url
        self.headers = headers or {}

    @property
    def port(self):
        return urlsplit(self.url).port

    def url_of(self, path):
        return self.url + path.lstrip("/")

    def connect(self):
        """A bare socket to the server."""
        return socket.create_connection((urlsplit(self.url).hostname, self.port), timeout=30)

    def begin(self, method, path, body=None, *, form=None, data=None, headers=None, timeout=60):
        """Sends a request and does not wait. The body is bytes, a `form`, or `data` as JSON."""
        headers = {**self.headers, **(headers or {})}
        if form is not None:
            body = urlencode(form)
            headers.setdefault("Content-Type", "application/x-www-form-urlencoded")
        if data is not None:
            body = json.dumps(data)
            headers.setdefault("Content-Type", "application/json")
        connection = http.client.HTTPConnection(urlsplit(self.url).netloc, timeout=timeout)
        try:
            connection.request(method, path, body, headers)
        except (BrokenPipeError, ConnectionResetError):
            if not self.may_answer_early:
                raise
        return Pending(connection)

    def request(self, method, path, body=None, **options):
        return self.begin(method, path, body, **options).response()

    def get(self, path, **options):
        return self.request("GET", path, **options)

    def post(self, path, body=None, **options):
        return self.request("POST", path, body, **options)

    def profile(self, path, **options):
        """GETs a pprof file and reads it."""
        return self.get(path, **options).profile()

    def mode(self):
        return self.get("/mode").json()

    def status(self):
        return self.get("/status").json()

    def captures(self):
        return self.status()["captures"]

    def begin_capture(self, path, method="GET", **options):
        """As `begin`, and waits until the capture runs."""
        before = len(self.captures())
        pending = self.begin(method, path, **options)
        wait_until(lambda: len(self.captures()) > before, f"the capture of {path}")
        return pending

    def set_heap_active(self, active):
        return self.post("/mode", data={"memory_active": active})
