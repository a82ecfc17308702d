"""Looks up what a dataset may have recorded about itself, and may as well have left out."""

import json
from pathlib import Path
from typing import Any

from lineage_audit.errors import AuditError
from lineage_audit.tables import read_json


def settings_in(path: Path) -> dict[str, Any]:
    """A JSON file's object. Empty if there is no such file, or it holds anything else."""
    try:
        document = read_json(path)
    except AuditError:
        return {}
    return document if isinstance(document, dict) else {}


def value_at(settings: Any, where: str) -> Any:
    """Follow keys such as `env_args/env_name`, through JSON that is itself stored as text. None if absent."""
    try:
        for key in where.split("/"):
            settings = (json.loads(settings) if isinstance(settings, str | bytes) else settings)[key]
    except (KeyError, TypeError, ValueError, IndexError, RecursionError):
        return None
    return settings


def number_at(settings: Any, where: str) -> float | None:
    try:
        return float(value_at(settings, where))
    except (TypeError, ValueError):
        return None


def text_at(settings: Any, where: str) -> str | None:
    value = value_at(settings, where)
    return value if isinstance(value, str) and value else None
