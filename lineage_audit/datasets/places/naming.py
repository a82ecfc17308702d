"""Turns what a user writes into a path: on disk, at an address, or inside a zip."""

from __future__ import annotations

import os
from itertools import islice
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from lineage_audit.datasets.places import ahead
from lineage_audit.datasets.places.addresses import CREDENTIALS, WEB, is_address, shown
from lineage_audit.datasets.places.archives import zip_root
from lineage_audit.datasets.places.path import VirtualPath, is_file
from lineage_audit.errors import AuditError, UnreadableClipError

# How many steps of an address name its bucket. The Hub's is `datasets/OWNER/NAME`.
BUCKET_STEPS = {"s3": 1, "gs": 1, "gcs": 1, "hf": 3}
# The largest public WebDatasets have a few hundred thousand shards.
MAX_SHARDS = 1_000_000


def path_of(name: str | os.PathLike[str], ask: bool = True) -> Path:
    """A zip is the folder inside it. With `ask`, an address that cannot be reached raises `AuditError`."""
    if isinstance(name, VirtualPath):
        path: Path = name
    elif is_address(name):
        found = _at_address(str(name), {})
        path = VirtualPath(found.volume, found.steps, found.volume.named(found.steps) if ask else None)
    else:
        path = Path(name)
    return through_zips(path)


def through_zips(path: Path) -> Path:
    if not any(step.lower().endswith(".zip") for step in path.parts):
        return path
    inner = path
    if path.parent != path and (parent := through_zips(path.parent)) != path.parent:
        inner = parent / path.name
    if not (inner.suffix.lower() == ".zip" and is_file(inner)):
        return inner
    try:
        return zip_root(inner)
    except UnreadableClipError as error:
        raise AuditError(f"{inner}: {error}") from None


def _at_address(name: str, volumes: dict[Any, Any]) -> VirtualPath:
    """Addresses that are given the same `volumes` share their listings."""
    protocol, _, rest = name.partition("://")
    protocol = protocol.lower()
    if protocol in WEB:
        from lineage_audit.datasets.places.site import Site

        try:
            address = urlsplit(name)
            valid = address.hostname and address.port != 0
        except ValueError:
            valid = False
        if not valid:
            raise AuditError(f"an address that starts with {protocol}:// has no valid host and port")
        key: Any = address._replace(path="")
        volume = volumes[key] = volumes.get(key) or Site(address)
        return VirtualPath(volume) / unquote(address.path, errors="surrogateescape")
    if protocol not in BUCKET_STEPS:
        raise AuditError(f"{protocol}:// is not read; use a local path, or s3://, gs://, hf:// or https://")
    if CREDENTIALS.search(name):
        raise AuditError(f"{shown(name)}: give the credentials through the environment, not in the address")
    from lineage_audit.datasets.places.bucket import Bucket

    steps, count = [step for step in rest.split("/") if step], BUCKET_STEPS[protocol]
    if len(steps) < count or (protocol == "hf" and steps[0] != "datasets"):
        example = "hf://datasets/OWNER/NAME" if protocol == "hf" else f"{protocol}://BUCKET"
        raise AuditError(f"{name}: an address should start as {example} does")
    key = (protocol, "/".join(steps[:count]))
    volume = volumes[key] = volumes.get(key) or Bucket(*key)
    return VirtualPath(volume) / "/".join(steps[count:])


def expanded(pattern: str) -> list[Path]:
    """The paths that `shard-{000..123}.tar` or `{a,b}/x.tar` stands for, as WebDataset reads them."""
    from braceexpand import braceexpand

    try:
        names = list(islice(braceexpand(pattern, escape=False), MAX_SHARDS + 1))
    except ValueError:  # The braces do not pair up.
        return []
    if len(names) > MAX_SHARDS:
        raise AuditError(f"{shown(pattern)}: more than {MAX_SHARDS:,} shards")
    if names == [pattern]:
        return []
    volumes: dict[Any, Any] = {}
    paths = [_at_address(name, volumes) if is_address(name) else Path(name) for name in dict.fromkeys(names)]
    ahead.expect(paths)
    return paths
