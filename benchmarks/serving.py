"""A web server on loopback that shows a folder, counts what it sends, and fails on request."""

import base64
import contextlib
import re
import threading
import time
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit


class Handler(SimpleHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def send_head(self):
        server, name = self.server, unquote(urlsplit(self.path).path).lstrip("/")
        server.requests.append((self.command, name))
        time.sleep(server.delay)
        if server.meeting and self.command == "GET":
            with contextlib.suppress(threading.BrokenBarrierError):
                server.meeting.wait()
        if name in server.forbidden:
            return self.send_error(403)
        expected = server.password and f"Basic {base64.b64encode(server.password.encode()).decode()}"
        if expected and self.headers["Authorization"] != expected:
            return self.send_error(401)
        if server.failures.get((self.command, name), 0) > 0:
            server.failures[self.command, name] -= 1
            return self.send_error(503)
        path = Path(self.translate_path(self.path))
        if not path.is_file():
            return super().send_head() if server.indexes or not path.is_dir() else self.send_error(403)
        status = path.stat()
        asked = re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers["Range"] or "") if server.ranges else None
        start, stop = (int(asked[1]), int(asked[2]) + 1) if asked else (0, status.st_size)
        self.send_response(206 if asked else 200)
        self.send_header("Content-Length", str(stop - start))
        self.send_header("ETag", f'"{status.st_mtime_ns}"')
        self.end_headers()
        if self.command == "GET":
            server.sent[name] = server.sent.get(name, 0) + stop - start
            with path.open("rb") as file:
                file.seek(start)
                self.wfile.write(file.read(stop - start))


class Server(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), partial(Handler, directory=str(folder)))
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests, self.sent, self.failures = [], {}, {}
        self.delay, self.ranges, self.indexes, self.password = 0, True, True, None
        self.forbidden, self.meeting = set(), None

    def gather(self, count):
        """Answer no download until this many have been asked for."""
        self.meeting = threading.Barrier(count, timeout=20)

    def handle_error(self, *_):
        """A client may hang up."""


@contextlib.contextmanager
def serving(folder):
    with Server(folder) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
