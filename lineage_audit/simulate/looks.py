"""Looks: everything about a clip's pixels that is not the event."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

import numpy as np

from lineage_audit.errors import AuditError
from lineage_audit.simulate.camera import Camera

FRAME_RATE = 16
Colour = tuple[int, ...]
SHAPES = ("disc", "square", "hexagon", "star", "ring")
PATTERNS = ("plain", "stripes", "checks", "spots")
PALETTE = ((220, 40, 40), (40, 70, 220), (30, 150, 60), (235, 150, 20), (150, 50, 180), (20, 160, 170))

# RGB distance from the background below which an object would be hard to see. Brightness may be equal.
MIN_CONTRAST = 110


@dataclass(frozen=True)
class Look:
    """The default is the plain look: red, blue, green… discs on white. Objects cycle through each tuple."""

    colours: tuple[Colour, ...] = PALETTE
    shapes: tuple[str, ...] = ("disc",)
    """Each has about its disc's area. Balls are always round."""
    patterns: tuple[str, ...] = ("plain",)
    background: Colour = (255, 255, 255)
    texture: float = 0.0
    """The standard deviation of the background's mottling, in grey levels."""
    image: str | None = None
    """A picture file to use as the background."""
    camera: Camera = field(default_factory=Camera)
    occluder: tuple[float, float] | None = None
    """The left and right edge of an upright bar before the camera, as shares of the picture's width."""
    noise: float = 0.0
    """The standard deviation of sensor noise, in grey levels."""
    crf: int = 18
    """The H.264 quality to encode with."""
    render_pass: Literal["colour", "depth", "segmentation"] = "colour"
    texture_seed: int = 0
    noise_seed: int = 0
    window: tuple[float, float] = (0.0, 1.0)
    """Where the clip starts and stops, as shares of the event."""
    rate: int = FRAME_RATE
    """Frames a second. Below the event's own rate, frames are dropped."""

    def shown(self, frames: int) -> np.ndarray:
        """Which of an event's frames its clip has."""
        start, stop = (round(share * frames) for share in self.window)
        return np.arange(start, stop, FRAME_RATE / self.rate).astype(int)


PLAIN = Look()
Change = Callable[[Look, np.random.Generator], Look]


def _recolour(look: Look, rng: np.random.Generator) -> Look:
    background = rng.integers(0, 256, 3)
    colours: list[Colour] = []
    while len(colours) < len(PALETTE):
        colour = rng.integers(0, 256, 3)
        if np.linalg.norm(colour - background) >= MIN_CONTRAST:
            colours.append(tuple(colour.tolist()))
    return replace(look, colours=tuple(colours), background=tuple(background.tolist()))


def _texture_background(look: Look, rng: np.random.Generator) -> Look:
    # Mottling needs room on both sides of the mean.
    background = tuple(min(max(level, 60), 195) for level in look.background)
    return replace(
        look, background=background, texture=rng.uniform(15, 40), texture_seed=int(rng.integers(2**32))
    )


def _occlude(look: Look, rng: np.random.Generator) -> Look:
    left = rng.uniform(0.2, 0.7)
    return replace(look, occluder=(left, left + rng.uniform(0.05, 0.12)))


def _cut(look: Look, rng: np.random.Generator) -> Look:
    length = rng.uniform(0.6, 0.7)
    start = rng.uniform(0, 1 - length)
    return replace(look, window=(start, start + length))


def _picks(rng: np.random.Generator, choices: Sequence[str]) -> tuple[str, ...]:
    return tuple(rng.choice(choices, len(PALETTE)).tolist())


def _polar(rng: np.random.Generator, shortest: float, longest: float) -> tuple[float, float]:
    length, angle = rng.uniform(shortest, longest), rng.uniform(0, 2 * np.pi)
    return float(length * np.cos(angle)), float(length * np.sin(angle))


def _move(draw: Callable[[np.random.Generator], dict]) -> Change:
    return lambda look, rng: replace(look, camera=replace(look.camera, **draw(rng)))


def _viewpoint(rng: np.random.Generator) -> dict[str, float]:
    return {
        "azimuth": PLAIN.camera.azimuth + float(rng.choice([-1, 1])) * rng.uniform(0.4, np.pi),
        "elevation": rng.uniform(0.2, 0.9),
        "distance": rng.uniform(1.9, 2.5),
    }


CHANGES: dict[str, Change] = {
    "recompressed": lambda look, rng: replace(look, crf=int(rng.integers(28, 36))),
    "recoloured": _recolour,
    "reshaped": lambda look, rng: replace(look, shapes=_picks(rng, SHAPES[1:])),
    "patterned": lambda look, rng: replace(look, patterns=_picks(rng, PATTERNS[1:])),
    "background": _texture_background,
    "shifted": _move(lambda rng: {"shift": _polar(rng, 0.03, 0.12)}),
    "zoomed": _move(lambda rng: {"zoom": rng.uniform(0.7, 0.95) ** float(rng.choice([1, -0.5]))}),
    "rotated": _move(lambda rng: {"roll": rng.uniform(-np.pi, np.pi)}),
    "mirrored": _move(lambda rng: {"mirror": True}),
    "tilted": _move(lambda rng: {"tilt": _polar(rng, 0.2, 0.5)}),
    "viewpoint": _move(_viewpoint),
    "occluded": _occlude,
    "noisy": lambda look, rng: replace(look, noise=rng.uniform(3, 10)),
    "depth": lambda look, rng: replace(look, render_pass="depth"),
    "segmentation": lambda look, rng: replace(look, render_pass="segmentation"),
    "cut": _cut,
    "resampled": lambda look, rng: replace(look, rate=int(rng.choice([8, 12]))),
}
_TIMINGS = ("cut", "resampled")
_PASSES = ("depth", "segmentation")
_MIXES = {
    "plain": (),
    "rotated_zoomed": ("rotated", "zoomed"),
    "all": tuple(name for name in CHANGES if name not in (*_PASSES, *_TIMINGS)),
}
KINDS = (*CHANGES, "rotated_zoomed", "all")
"""Every kind of rerender."""


def kinds_for(is_3d: bool) -> tuple[str, ...]:
    """The kinds of rerender that change something in a flat, or a 3-D, world."""
    idle = ("reshaped",) if is_3d else ("viewpoint", *_PASSES)
    return tuple(kind for kind in KINDS if kind not in idle)


def draw_look(
    rng: np.random.Generator, kind: str = "all", base: Look = PLAIN, backgrounds: Sequence[Path] = ()
) -> Look:
    """Change `base` in the way that `kind` names: "plain", one of `KINDS`, or several joined by "+".

    With `backgrounds`, a changed background is one of those picture files.
    """
    look = replace(base, noise_seed=int(rng.integers(2**32)))
    for part in kind.split("+"):
        if part not in CHANGES and part not in _MIXES:
            raise AuditError(f"no look is called {part!r}; choose from {', '.join(KINDS)}")
        for name in _MIXES.get(part, (part,)):
            # If every "all" clip were mirrored, a detector could count on it.
            if part == "all" and name == "mirrored" and rng.random() < 0.5:
                continue
            look = CHANGES[name](look, rng)
            if name == "background" and backgrounds:
                look = replace(look, image=str(backgrounds[int(rng.integers(len(backgrounds)))]))
    return look
