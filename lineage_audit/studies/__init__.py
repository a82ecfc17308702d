"""Experiments on what a leak does to a model's score.

Each study has a `run(..., out)` that saves its settings and rules, then its results and figures, and returns
an `Outcome`. Only `network` and `training` import torch, and only the neural studies import those.
"""
