"""Serves the page on loopback, to whoever has its token."""

import json
import re
import secrets
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Literal

import msgspec

from lineage_audit.errors import AuditError, UnreadableClipError
from lineage_audit.review.clips import Clips
from lineage_audit.review.saving import DecisionsFile
from lineage_audit.text import printable

LOOPBACK = "127.0.0.1"
# With any port, since a tunnel may change that. Any other name was pointed here by a web site.
HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d{1,5})?")
PICTURES = re.compile(r"(?:still|strip)(?:/\d{1,9}){3}|frames(?:/\d{1,9}){4}")
PLACE = re.compile(r"(\d{1,9})/(\d{1,9})")
# A change to every link that a page can hold is 6 MB.
LARGEST_REQUEST = 8_000_000
HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self' 'unsafe-inline' data: blob:; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class Changes(msgspec.Struct):
    rate: float
    changes: dict[str, Literal["confirmed", "dismissed", ""]]
    """By "row/link"."""


class Server(ThreadingHTTPServer):
    def __init__(self, page: str, clips: Clips, decisions: DecisionsFile, port: int = 0) -> None:
        self.page, self.clips, self.decisions = page.encode(), clips, decisions
        self.token = secrets.token_urlsafe(24)
        try:
            super().__init__((LOOPBACK, port), _Handler)
        except OSError as error:
            raise AuditError(
                f"cannot listen on port {port}: {error.strerror}; choose another --port"
            ) from error

    @property
    def url(self) -> str:
        return f"http://{LOOPBACK}:{self.server_port}/{self.token}/"

    def server_close(self) -> None:
        super().server_close()
        self.clips.close()


class _Handler(BaseHTTPRequestHandler):
    server: Server
    timeout = 60

    def do_GET(self) -> None:
        self._answer(self._get)

    def do_POST(self) -> None:
        self._answer(self._post)

    def _get(self, address: str) -> Any:
        if not address:
            return self.server.page
        if not PICTURES.fullmatch(address):
            raise IndexError(address)
        kind, *numbers = address.split("/")
        return getattr(self.server.clips, kind)(*map(int, numbers))

    def _post(self, address: str) -> Any:
        length = self.headers.get("Content-Length", "")
        if address != "decisions" or not length.isdecimal() or int(length) > LARGEST_REQUEST:
            raise IndexError(address)
        asked = msgspec.json.decode(self.rfile.read(int(length)), type=Changes)
        words = {}
        for place, word in asked.changes.items():
            if not (numbers := PLACE.fullmatch(place)):
                raise IndexError(place)
            words[int(numbers[1]), int(numbers[2])] = word
        return self.server.decisions.change(words, asked.rate)

    def _answer(self, respond: Callable[[str], Any]) -> None:
        token, slash, address = self.path[1:].partition("/")
        known = slash and secrets.compare_digest(token.encode(), self.server.token.encode())
        if not (known and HOST.fullmatch(self.headers.get("Host", ""))):
            return self._send(HTTPStatus.FORBIDDEN, "Open the address that lineage-audit review printed.")
        try:
            self._send(HTTPStatus.OK, respond(address))
        except (IndexError, msgspec.DecodeError):
            self._send(HTTPStatus.NOT_FOUND, "the report holds no such thing")
        except (AuditError, UnreadableClipError) as error:
            self._send(HTTPStatus.CONFLICT, printable(str(error)))
        except Exception:
            self._send(
                HTTPStatus.INTERNAL_SERVER_ERROR, "a bug in lineage-audit; its terminal has the details"
            )
            raise

    def _send(self, status: HTTPStatus, content: Any) -> None:
        """Bytes are the page, text is a message, and anything else goes as JSON."""
        if isinstance(content, bytes):
            kind, body = "text/html", content
        elif isinstance(content, str):
            kind, body = "text/plain", content.encode()
        else:
            kind, body = "application/json", json.dumps(content).encode()
        headers = HEADERS | {"Content-Type": f"{kind}; charset=utf-8", "Content-Length": str(len(body))}
        # The reader may have gone on to another finding.
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *_: Any) -> None:
        """Each address holds the token."""
