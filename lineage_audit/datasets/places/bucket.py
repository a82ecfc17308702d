"""A bucket of an object store, or a repository of the Hugging Face Hub."""

from __future__ import annotations

import io
import threading
from functools import cache
from typing import Any, BinaryIO

import fsspec

from lineage_audit.datasets.places.path import FOLDER, Node, Steps
from lineage_audit.datasets.places.remote import Remote, RequestError, node_from
from lineage_audit.errors import AuditError

EXTRAS = {"s3": "s3", "gs": "gcs", "gcs": "gcs", "hf": "hf"}
"""By protocol, the extra that installs its client. The clients find their own credentials."""
NO_CREDENTIALS = "no credentials were found; for a public bucket, set FSSPEC_S3_ANON=true"
# The errors of a program, as against those of a request. The clients' own have no common base.
BUGS = (TypeError, AttributeError, NameError, ImportError, MemoryError, AssertionError, AuditError)

_ONE_AT_A_TIME = threading.Lock()


@cache
def _client_of(protocol: str) -> Any:
    """One for all threads, which fsspec would otherwise give one each."""
    try:
        return fsspec.filesystem(protocol, use_listings_cache=False)
    except ImportError as error:
        raise AuditError(
            f"{protocol}:// needs a client; install lineage-audit's `{EXTRAS[protocol]}` extra"
        ) from error


class Bucket(Remote):
    def __init__(self, protocol: str, root: str) -> None:
        super().__init__(f"{protocol}://{root}")
        self._protocol, self._root = protocol, root
        self._client.invalidate_cache()  # The Hub's client keeps its listings whatever it is told.

    @property
    def _client(self) -> Any:
        return _client_of(self._protocol)

    def _key(self, steps: Steps) -> str:
        return "/".join((self._root, *steps))

    def explain(self, error: Exception) -> Exception:
        kind = type(error).__name__
        if isinstance(error, (FileNotFoundError, *BUGS)):
            return error
        if kind == "NoCredentialsError":
            return RequestError(NO_CREDENTIALS, may_pass=False)
        if isinstance(error, PermissionError):
            return RequestError("access was refused; check your credentials", may_pass=False)
        # A client's own words may quote a key or a signed address.
        return RequestError(f"the store failed with {type(error.__cause__ or error).__name__}")

    def fetch(self, steps: Steps, start: int, stop: int, size: int) -> BinaryIO:
        options = {}
        if self._protocol == "hf":
            # Its client lists a file's folder before it reads, and then reads megabytes ahead.
            options["cache_type"] = "none"
            with _ONE_AT_A_TIME:
                self._client.info(self._key(steps))
        return io.BytesIO(self._client.cat_file(self._key(steps), start=start, end=stop, **options))

    def children(self, steps: Steps) -> dict[str, Node]:
        if steps not in self._known:
            self._known[steps] = {} if self._is_surveyed(steps) else self._list(steps, deep=False)[steps]
        return self._known[steps]

    def survey(self, steps: Steps) -> None:
        """A flat listing gives a thousand files a request, however many folders they are in."""
        if not self._is_surveyed(steps):
            self._known |= self._list(steps, deep=True)
            self._known["surveyed", steps] = True

    def _is_surveyed(self, steps: Steps) -> bool:
        return any(("surveyed", steps[:depth]) in self._known for depth in range(len(steps) + 1))

    def _list(self, steps: Steps, deep: bool) -> dict[Steps, dict[str, Node]]:
        key, client = self._key(steps), self._client

        def send() -> list[dict[str, Any]]:
            return list(client.find(key, detail=True).values()) if deep else client.ls(key, detail=True)

        folders: dict[Steps, dict[str, Node]] = {steps: {}}
        try:
            found = self.request(send)
        except FileNotFoundError:
            return folders
        except RequestError as error:
            raise self.unlisted(steps, error) from None
        for info in found:
            # The Hub's client respells the repository's revision, so the root is told by its length.
            within = tuple(info["name"].split("/")[self._root.count("/") + 1 :])
            if within[-1:] == ("",) or within == steps:  # Consoles mark an empty folder so.
                continue
            _file(folders, within, len(steps), node_from(info))
        return folders

    def node(self, steps: Steps) -> Node | None:
        return self.children(steps[:-1]).get(steps[-1]) if steps else self.named(steps)

    def named(self, steps: Steps) -> Node | None:
        """The user may not be allowed to list the folder that it is in."""
        try:
            return node_from(self.request(lambda: self._client.info(self._key(steps))))
        except FileNotFoundError:
            return None
        except RequestError as error:
            raise self.unlisted(steps, error) from None


def _file(folders: dict[Steps, dict[str, Node]], key: Steps, known: int, node: Node) -> None:
    """Put an object among the folders, below the first steps of its key, which are `known`."""
    for depth in range(known, len(key)):
        siblings, step = folders.setdefault(key[:depth], {}), key[depth]
        here = node if depth == len(key) - 1 else FOLDER
        there = siblings.get(step, here)
        # A key is any text, so it may hold `//`, or name a folder too, as empty markers do.
        if step in ("", ".", "..") or (there.is_dir != here.is_dir and there.size + here.size):
            siblings[f"{step} (odd key)"] = Node(problem=f"no path leads to {'/'.join(key)}; rename it")
            return
        siblings[step] = there if there.is_dir else here
