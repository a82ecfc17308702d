"""Find test videos that show an event which is already in the training set.

report = lineage_audit.scan("data/train", "data/test")
for finding in report.flagged:
    print(finding.test, finding.relationship, finding.train)
"""

import importlib
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lineage_audit.errors import AuditError
from lineage_audit.version import __version__

# In a clone, `detectors` here is a link to the top-level folder. Git for Windows makes it a text file.
if Path(__file__).with_name("detectors").is_file():
    __path__.append(str(Path(__file__).parents[1]))

if TYPE_CHECKING:
    from lineage_audit.audit import scan
    from lineage_audit.datasets import ReadOptions
    from lineage_audit.indexing import index
    from lineage_audit.report import Finding, Gate, Report
    from lineage_audit.splitting import Split, split

# Loaded on first use, so that the command line starts without numpy.
_MODULES = {
    "Finding": "report",
    "Gate": "report",
    "ReadOptions": "datasets",
    "Report": "report",
    "Split": "splitting",
    "index": "indexing",
    "scan": "audit",
    "split": "splitting",
}

__all__ = [
    "AuditError",
    "Finding",
    "Gate",
    "ReadOptions",
    "Report",
    "Split",
    "__version__",
    "index",
    "scan",
    "split",
]


def __dir__() -> list[str]:
    return __all__


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
