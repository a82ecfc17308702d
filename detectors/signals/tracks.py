"""The paths of compact objects before a still camera, for the views that have any."""

from collections.abc import Callable

import numpy as np

from lineage_audit.detectors import tracks
from lineage_audit.detectors.fingerprint import Arrays
from lineage_audit.detectors.interface import Picture, Reader, Signal
from lineage_audit.detectors.tracks.record import MAX_FRAMES, MAX_OBJECTS, PIXELS

# A view whose objects cannot be tracked through this many frames is not followed further.
TRIAL_FRAMES = 48


class Tracked(Signal):
    name = "tracks"

    def reader(self, rest: Callable[[], None]) -> Reader:
        return _Follower(rest)

    def cut(self, arrays: Arrays, part: slice, samples: int) -> Arrays:
        return arrays if part.start == 0 else {}

    def same(self, a: Arrays, b: Arrays) -> bool:
        """Tracks come from the same frames as the maps, which tell."""
        return True

    def is_sound(self, arrays: Arrays, samples: int) -> bool:
        frames, objects = shape = arrays["radii"].shape
        whole = len(arrays) == 3 and (arrays["errors"].shape, arrays["centres"].shape) == (shape, (*shape, 2))
        return whole and 0 < frames <= MAX_FRAMES and 0 < objects <= MAX_OBJECTS


TRACKS = Tracked()


class _Follower(Reader):
    """Tracking needs every frame, in colour, so it gives up on a view as early as it can."""

    def __init__(self, rest: Callable[[], None]) -> None:
        self.rest = rest
        self.opening: list[Picture] = []
        self.film: tracks.Film | None = None
        self.size = (0, 0)
        self.turns = 0
        self.every_frame = True
        self.found: tracks.Tracks | None = None

    def add(self, picture: Picture) -> None:
        if not self.every_frame:
            return
        if not self.film:
            self.opening.append(picture)
            if len(self.opening) == tracks.GATE_FRAMES:
                self._decide()
            return
        self.film.add(*picture.planes(*self.size))
        if self.film.count == TRIAL_FRAMES:
            self.found = self._track(self.film)
            self.every_frame = self.found is not None
        elif self.film.count == MAX_FRAMES:
            self.every_frame = False

    def _decide(self) -> None:
        # Only workers need OpenCV.
        from lineage_audit.detectors.signals import quiet

        opening, self.opening = self.opening, []
        greys = np.array([picture.grey for picture in opening])
        width, height = opening[0].size
        small = max(height, width) <= quiet.LARGE
        self.every_frame = (small or quiet.is_quiet(greys)) and tracks.worth_tracking(greys)
        if self.every_frame:
            scale = min(1, PIXELS / max(height, width))
            self.size = (max(1, round(width * scale)), max(1, round(height * scale)))
            self.film, self.turns = tracks.Film(*self.size[::-1], MAX_FRAMES), opening[0].quarter_turns
            for picture in opening:
                self.film.add(*picture.planes(*self.size))

    def _track(self, film: "tracks.Film") -> tracks.Tracks | None:
        # The first use of the tracker compiles it.
        self.rest()
        return tracks.track(film)

    def finish(self) -> Arrays:
        found = self.found
        if self.film and self.film.count != TRIAL_FRAMES:
            found = self._track(self.film) or found
        if not found:
            return {}
        centres = found.centres
        for _ in range(self.turns):
            centres = centres[..., ::-1] * np.array([1, -1], centres.dtype)
        return {"centres": centres, "radii": found.radii, "errors": found.errors}
