"""Tells an address from a local path, and shows it without its credentials."""

import re

ADDRESS = re.compile(r"([a-z][a-z0-9+]+)://", re.IGNORECASE)
CREDENTIALS = re.compile(r"(?<=://)[^/]*@")
WEB = ("http", "https")


def is_address(name: object) -> bool:
    return isinstance(name, str) and bool(ADDRESS.match(name))


def shown(name: object) -> str:
    """As the user wrote it, without what may be credentials."""
    if not is_address(name):
        return str(name)
    bare = CREDENTIALS.sub("", str(name), count=1)
    return bare.partition("?")[0] if bare.lower().startswith(WEB) else bare
