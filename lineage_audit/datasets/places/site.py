"""A web server. Its folders are listed from their index pages, if it has any."""

from __future__ import annotations

import tempfile
from concurrent.futures import Future
from html.parser import HTMLParser
from http import HTTPStatus
from typing import Any, BinaryIO, cast
from urllib.parse import SplitResult, quote, unquote, urljoin, urlsplit

import aiohttp
import fsspec

from lineage_audit.datasets.names import VIDEO_SUFFIXES, suffix_of
from lineage_audit.datasets.places.path import FOLDER, Node, NoIndexError, Steps
from lineage_audit.datasets.places.remote import MOST_BLOCKS, Remote, RequestError, node_from, threads
from lineage_audit.datasets.places.spool import BLOCK
from lineage_audit.errors import AuditError
from lineage_audit.runtime.store import key_of

# All the tries of one request must end before the worker is taken to have stalled.
TIMEOUT = aiohttp.ClientTimeout(total=None, sock_connect=10, sock_read=10)
# Sizes and ranges count the file's own bytes, so the server must not compress them.
HEADERS = {"Accept-Encoding": "identity"}
PASSING = {HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS, *range(500, 600)}
# A server does not say which folders are links, so a loop shows only as one index that comes again and again.
# Zarr's chunks do that too, once for each of up to five axes.
MAX_REPEATS = 5
ELSEWHERE = Node(problem="its link leads out of the folder, and is not followed")


class Site(Remote):
    def __init__(self, address: SplitResult) -> None:
        """Its user, password and query go with every request, and appear nowhere else."""
        super().__init__(f"{address.scheme}://{address.netloc.rpartition('@')[2]}")
        self._secret = address

    @property
    def _client(self) -> Any:
        if "client" not in self._known:
            options = {"timeout": TIMEOUT, "trust_env": True}
            self._known["client"] = fsspec.filesystem("http", encoded=True, client_kwargs=options)
        return self._known["client"]

    def _url(self, steps: Steps) -> str:
        path = "".join(f"/{quote(step, errors='surrogateescape')}" for step in steps)
        return self._secret._replace(path=path or "/", fragment="").geturl()

    def explain(self, error: Exception) -> Exception:
        cause = error.__cause__ or error  # fsspec calls any file missing that it could not ask about.
        if isinstance(cause, aiohttp.ClientResponseError) and cause.status != HTTPStatus.NOT_FOUND:
            return RequestError(f"the server answered with status {cause.status}", cause.status in PASSING)
        if isinstance(cause, aiohttp.ClientResponseError | FileNotFoundError):
            return FileNotFoundError()
        for failure in (error, cause):
            if isinstance(failure, aiohttp.ClientError | TimeoutError):
                return RequestError(f"the connection failed with {type(failure).__name__}")
        return error

    def fetch(self, steps: Steps, start: int, stop: int, size: int) -> BinaryIO:
        headers = HEADERS if stop - start == size else HEADERS | {"Range": f"bytes={start}-{stop - 1}"}
        sink = tempfile.SpooledTemporaryFile(MOST_BLOCKS * BLOCK)  # noqa: SIM115
        self._client.get_file(self._url(steps), sink, headers=headers)
        return cast(BinaryIO, sink)

    def children(self, steps: Steps) -> dict[str, Node | None]:
        page = self._ask(self._page, steps).result()
        if page is None:
            raise NoIndexError(
                f"{'/'.join((self.name, *steps))}/: the server shows no index of this folder, or refuses to; "
                "name a list of its files, or a pattern such as shard-{00..15}.tar"
            )
        above = (self._known.get(("_page", steps[:depth])) for depth in range(len(steps)))
        branches = sum(node == FOLDER for node in page.values()) > 1
        if branches and sum(1 for other in above if other and other.result() == page) >= MAX_REPEATS:
            raise AuditError(
                f"{'/'.join((self.name, *steps))}/: it repeats the folders above it; does a link loop?"
            )
        self.expect([(*steps, name) for name, node in page.items() if node is None])
        return page

    def survey(self, steps: Steps) -> None:
        self._ask(self._page, steps)

    def expect(self, wanted: list[Steps]) -> None:
        for steps in wanted:
            self._ask(self._head, steps)

    def node(self, steps: Steps) -> Node | None:
        page = self._known.get(("_page", steps[:-1]))
        listed = page.result() if steps and page else None
        if listed and steps[-1] not in listed and ("_head", steps) not in self._known:
            return None
        if listed and steps[-1] in listed:
            # A file that the index names is not passed over just because it is not there.
            missing = Node(problem="the folder's index names it, but the file is missing")
            return listed[steps[-1]] or self._ask(self._head, steps).result() or missing
        return self._ask(self._head, steps).result()

    def named(self, steps: Steps) -> Node | None:
        node = self.node(steps)
        if node and node.problem:
            raise AuditError(f"{'/'.join((self.name, *steps))}: {node.problem}")
        return node

    def _ask(self, question: Any, steps: Steps) -> Future:
        key = (question.__name__, steps)
        if key not in self._known:
            self._known[key] = threads().submit(question, steps)
        return self._known[key]

    def _head(self, steps: Steps) -> Node | None:
        try:
            info = self.request(lambda: self._client.info(self._url(steps)))
        except FileNotFoundError:
            # Some servers know a folder only with its slash.
            return FOLDER if not suffix_of("".join(steps[-1:])) and self._page(steps) is not None else None
        except RequestError as error:
            return Node(problem=f"it could not be fetched: {error}")
        is_page = info.get("mimetype") == "text/html" and not suffix_of("".join(steps[-1:]))
        if is_page or urlsplit(info["url"]).path.endswith("/"):
            return FOLDER
        node = node_from(info)
        # A query may choose the file, as in `download?id=1`.
        return node._replace(version=key_of(node.version, self._secret.query))

    def _page(self, steps: Steps) -> dict[str, Node | None] | None:
        """What the folder's index links to: a folder, or None for what is yet to be asked about."""
        url = self._url((*steps, ""))
        try:
            page = self.request(lambda: self._client.cat_file(url))
        except FileNotFoundError:
            return None
        except RequestError as error:
            if error.may_pass:
                raise self.unlisted(steps, error) from None
            return None  # A server that makes no index pages may call them forbidden.
        links = _Links()
        links.feed(page.decode("utf-8", "surrogateescape"))
        found: dict[str, Node | None] = {}
        here = f"{self.name}{urlsplit(url).path}"
        for link in links.found:
            try:
                target = urlsplit(urljoin(here, link))
            except ValueError:
                continue
            *above, last = (unquote(step, errors="surrogateescape") for step in target.path.split("/"))
            path = (*filter(None, above), last)
            inside = target.netloc == urlsplit(here).netloc and path[: len(steps)] == steps
            name = path[len(steps)] if inside and len(path) > len(steps) else ""
            if name not in ("", ".", "..") and "/" not in name:
                found[name] = FOLDER if len(path) > len(steps) + 1 else found.get(name)
            elif suffix_of(last) in VIDEO_SUFFIXES:
                found.setdefault(last.replace("/", "%2F"), ELSEWHERE)
        return found


class _Links(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.found: list[str] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag == "a" and (link := dict(attrs).get("href")):
            self.found.append(link)
