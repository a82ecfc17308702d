"""Matching algorithms: arrays in, scores out. Nothing here reads a file or prints."""
