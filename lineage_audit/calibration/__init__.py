"""Every step from a match's strength to a p-value and a verdict. docs/statistics.md has the formulas."""
