"""Finds the same frames whatever their timing: in any order, at any rate, and in a part of the picture."""
