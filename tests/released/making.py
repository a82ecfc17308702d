"""The videos behind `index-1.lineage`, which version 0.1.0 made from `train`, and leaks of them."""

import numpy as np

from benchmarks.footage import footage
from lineage_audit.simulate import PLAIN, Billiards, draw_look, encode, render
from tests.scanning.clips import save


def train(folder):
    for event in range(2):
        save(folder / f"filmed{event}.mp4", footage(event, frames=72))
        encode(
            render(Billiards().draw(np.random.default_rng(event)), PLAIN), folder / f"simulated{event}.mp4"
        )
    (folder / "broken.mp4").write_text("not a video")


def leaks(folder):
    save(folder / "copy.mp4", footage(1, frames=72)[5:], crf=28)
    look = draw_look(np.random.default_rng(0), "rotated_zoomed")
    encode(render(Billiards().draw(np.random.default_rng(1)), look), folder / "rerender.mp4")
    return folder
