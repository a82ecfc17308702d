"""Compares what moves and when, whatever it looks like."""
