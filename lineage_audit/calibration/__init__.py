"""Turns how far a match stands out into a p-value, and p-values into a verdict."""
