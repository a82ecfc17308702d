"""A scan's result, and the forms it is shown in."""

from lineage_audit.report.findings import Finding, Link, Unchecked
from lineage_audit.report.gate import Gate
from lineage_audit.report.model import EXIT_STATUS, Report, Side

__all__ = ["EXIT_STATUS", "Finding", "Gate", "Link", "Report", "Side", "Unchecked"]
