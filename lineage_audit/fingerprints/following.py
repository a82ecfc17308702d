"""Feeds a view's frames to the tracker, for as long as tracking it could pay."""

from collections.abc import Callable

import numpy as np

from lineage_audit.datasets import Frame
from lineage_audit.detectors import tracks
from lineage_audit.detectors.motion import quiet
from lineage_audit.detectors.tracks.record import MAX_FRAMES, PIXELS
from lineage_audit.fingerprints.scaling import grey_of, planes_of

# A view whose objects cannot be tracked through this many frames is not followed further.
TRIAL_FRAMES = 48


class Follower:
    """Tracking needs every frame, in colour, so it gives up on a view as early as it can."""

    def __init__(self, alive: Callable[..., None]) -> None:
        self.alive = alive
        self.opening: list[tuple[Frame, np.ndarray | None]] = []
        self.film: tracks.Film | None = None
        self.size = (0, 0)
        self.turns = 0
        self.wanted = True
        self.found: tracks.Tracks | None = None

    def add(self, frame: Frame, grey: np.ndarray | None) -> None:
        if not self.film:
            self.opening.append((frame, grey))
            if len(self.opening) == tracks.GATE_FRAMES:
                self._decide()
            return
        self.film.add(*planes_of(frame, *self.size))
        if self.film.count == TRIAL_FRAMES:
            self.found = self._track(self.film)
            self.wanted = self.found is not None
        elif self.film.count == MAX_FRAMES:
            self.wanted = False

    def _decide(self) -> None:
        opening, self.opening = self.opening, []
        greys = np.array([grey_of(frame) if grey is None else grey for frame, grey in opening])
        first = opening[0][0]
        height, width = first.image.height, round(first.image.width * first.pixel_aspect)
        small = max(height, width) <= quiet.LARGE
        self.wanted = (small or quiet.is_quiet(greys)) and tracks.worth_tracking(greys)
        if self.wanted:
            scale = min(1, PIXELS / max(height, width))
            self.size = (max(1, round(width * scale)), max(1, round(height * scale)))
            self.film, self.turns = tracks.Film(*self.size[::-1], MAX_FRAMES), first.quarter_turns
            for frame, _ in opening:
                self.film.add(*planes_of(frame, *self.size))

    def _track(self, film: "tracks.Film") -> tracks.Tracks | None:
        # The first use of the tracker compiles it, which must not pass for a stalled decoder.
        self.alive(rest=True)
        return tracks.track(film)

    def finish(self) -> dict[str, np.ndarray]:
        found = self.found
        if self.film and self.film.count != TRIAL_FRAMES:
            found = self._track(self.film) or found
        if not found:
            return {}
        centres = found.centres
        for _ in range(self.turns):
            centres = centres[..., ::-1] * np.array([1, -1], centres.dtype)
        return {"centres": centres, "radii": found.radii, "errors": found.errors}
