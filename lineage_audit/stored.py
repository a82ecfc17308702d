"""Reads the JSON files that a release stored, into typed records."""

import json
from pathlib import Path
from typing import TypeVar

import msgspec

from lineage_audit.errors import AuditError

T = TypeVar("T")


class _Versioned(msgspec.Struct):
    schema: int


def load(path: Path, kind: type[T], what: str, schema: int) -> T:
    """`what` names the format, and `schema` is its latest version. Fields that `kind` lacks are ignored."""
    try:
        # msgspec's own parser refuses the lone surrogates that stand for a file name's undecodable bytes.
        data = json.loads(path.read_bytes())
        if (found := msgspec.convert(data, _Versioned).schema) > schema:
            raise AuditError(f"{path}: its schema {found} needs a newer lineage-audit")
        return msgspec.convert(data, kind)
    except OSError as error:
        raise AuditError(f"{path}: {error.strerror}") from error
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise AuditError(f"{path}: not {what} ({error})") from error
