"""Find test videos that show an event which is already in the training set.

report = lineage_audit.scan("data/train", "data/test")
for finding in report.flagged:
    print(finding.test, finding.relationship, finding.train)
"""

import importlib
from typing import TYPE_CHECKING, Any

from lineage_audit.errors import AuditError
from lineage_audit.version import __version__

if TYPE_CHECKING:
    from lineage_audit.datasets import ReadOptions
    from lineage_audit.report import Finding, Report
    from lineage_audit.scanning.run import scan

# Loaded on first use, so that the command line starts without numpy.
_MODULES = {"Finding": "report", "ReadOptions": "datasets", "Report": "report", "scan": "scanning.run"}

__all__ = ["AuditError", "Finding", "ReadOptions", "Report", "__version__", "scan"]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
