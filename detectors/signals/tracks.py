"""The paths of compact objects before a still camera, for the views that have any."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from lineage_audit.detectors import tracks
from lineage_audit.detectors.fingerprint import Arrays
from lineage_audit.detectors.interface import Picture, Reader, Signal
from lineage_audit.detectors.tracks.record import MAX_FRAMES, MAX_OBJECTS, PIXELS

PARTS = ("centres", "radii", "errors")
# A stretch whose objects cannot be tracked through this many frames is not followed further.
TRIAL_FRAMES = 48
# A stretch begins up to this many frames before anything is seen to move, since slow things take a while.
LEAD_IN = 24
# Grey levels: the range of a blank picture, and the faintest change that a slow, dim object makes.
BLANK, FAINT = 4, 5
# Noise may pass for motion, and a fade or a cut for a moving camera. So a view is given up only after this
# many refusals in a row, or after one if the change was neither faint nor the first after a blank.
REFUSALS, STRONG = 4, 24


class Tracked(Signal):
    """Each of `PARTS` has a row for every frame up to the last that was tracked."""

    name = "tracks"
    version = 2

    def reader(self, rest: Callable[[], None]) -> Reader:
        return _Follower(rest)

    def cut(self, arrays: Arrays, part: slice, samples: int) -> Arrays:
        """Rows go by frame number, which a part keeps."""
        return arrays

    def same(self, a: Arrays, b: Arrays) -> bool:
        """Tracks come from the same frames as the maps, which tell."""
        return True

    def is_sound(self, arrays: Arrays, samples: int) -> bool:
        frames, objects = shape = arrays["radii"].shape
        whole = (arrays["errors"].shape, arrays["centres"].shape) == (shape, (*shape, 2))
        bounds = stretches(arrays)
        if not (whole and bounds.dtype.kind == "i" and bounds.shape[1:] == (2,)):
            return False
        lengths, edges = bounds[:, 1] - bounds[:, 0], np.diff([0, *bounds.ravel(), frames])
        return bool(
            0 < objects <= MAX_OBJECTS
            and 0 < lengths.min() <= lengths.max() <= MAX_FRAMES
            and edges.min() >= 0
        )


TRACKS = Tracked()


def stretches(arrays: Arrays) -> NDArray:
    """(stretch, 2) the frames at which each starts and stops. Each numbers its objects anew."""
    return arrays.get("stretches", np.array([[0, len(arrays["radii"])]]))


class _Follower(Reader):
    """Waits for something to move, tracks a stretch, and waits again.

    Tracking needs every frame, in colour, so it gives up on a view as early as it can.
    """

    def __init__(self, rest: Callable[[], None]) -> None:
        self.rest = rest
        self.every_frame = True
        self.count = self.refusals = self.turns = 0
        self.after_blank = False
        self.size = (0, 0)
        self.waiting: list[Picture] = []
        self.at_rest: Picture | None = None
        self.film: tracks.Film | None = None
        self.on_trial: tracks.Tracks | None = None
        self.found: list[tuple[int, tracks.Tracks]] = []
        """Each with its first frame."""

    def add(self, picture: Picture) -> None:
        if not self.every_frame:
            return
        self.count += 1
        if self.film:
            self._film(self.film, picture)
        elif np.ptp(picture.grey) <= BLANK and np.ptp(self._tints(picture), axis=(1, 2)).max() <= BLANK:
            self.waiting, self.at_rest, self.after_blank = [], None, True
        else:
            self.at_rest = self.at_rest or picture
            self.waiting.append(picture)
            if len(self.waiting) % tracks.GATE_FRAMES == 0:
                self._decide(self.at_rest)

    def _tints(self, picture: Picture) -> NDArray:
        """(2, side, side) chroma. Drawn objects may differ from their ground only in hue."""
        _, *planes, halved = picture.planes(32, 32)
        return np.array([plane[: 32 >> halved, : 32 >> halved] for plane in planes], np.int16)

    def _decide(self, at_rest: Picture) -> None:
        # Only workers need OpenCV.
        from lineage_audit.detectors.signals import quiet

        latest = self.waiting[-tracks.GATE_FRAMES :]
        greys = np.array([picture.grey for picture in (at_rest, *latest[1:])])
        change = quiet.strongest(np.ptp(greys, axis=0))
        if change < FAINT and np.abs(self._tints(latest[-1]) - self._tints(at_rest)).max() < FAINT:
            del self.waiting[:-LEAD_IN]
            return
        waiting, self.waiting, self.at_rest = self.waiting, [], None
        width, height = at_rest.size
        if (max(height, width) <= quiet.LARGE or quiet.is_quiet(greys)) and tracks.worth_tracking(greys):
            scale = min(1, PIXELS / max(height, width))
            self.size = (max(1, round(width * scale)), max(1, round(height * scale)))
            self.film, self.turns = tracks.Film(*self.size[::-1], MAX_FRAMES), at_rest.quarter_turns
            self.rest()  # The first use of a film compiles it.
            for picture in waiting:
                self.film.add(*picture.planes(*self.size))
        else:
            self._refuse(doubtful=self.after_blank or (change < STRONG and len(waiting) > tracks.GATE_FRAMES))
        self.after_blank = self.after_blank and not self.film

    def _refuse(self, doubtful: bool) -> None:
        self.refusals += 1
        self.every_frame = (doubtful or bool(self.found)) and self.refusals < REFUSALS

    def _film(self, film: "tracks.Film", picture: Picture) -> None:
        film.add(*picture.planes(*self.size))
        if film.count == TRIAL_FRAMES:
            self.on_trial = self._track(film)
        if film.count == MAX_FRAMES or (film.count == TRIAL_FRAMES and not self.on_trial):
            self._close(film)

    def _track(self, film: "tracks.Film") -> tracks.Tracks | None:
        # The first use of the tracker compiles it.
        self.rest()
        return tracks.track(film)

    def _close(self, film: "tracks.Film") -> None:
        if found := (film.count != TRIAL_FRAMES and self._track(film)) or self.on_trial:
            self.found.append((self.count - film.count, found))
            self.refusals = 0
        else:
            self._refuse(doubtful=False)
        self.film = self.on_trial = None

    def finish(self) -> Arrays:
        if self.film:
            self._close(self.film)
        if not self.found:
            return {}
        bounds = np.array([(first, first + len(each.radii)) for first, each in self.found], np.int32)
        shape = bounds.max(), max(each.radii.shape[1] for _, each in self.found)
        arrays = {name: np.full(shape + (2,) * (name == "centres"), np.nan, np.float16) for name in PARTS}
        for (first, stop), (_, each) in zip(bounds, self.found, strict=True):
            for name in PARTS:
                arrays[name][first:stop, : each.radii.shape[1]] = getattr(each, name)
        for _ in range(self.turns):
            arrays["centres"] = arrays["centres"][..., ::-1] * np.array([1, -1], np.float16)
        return arrays if bounds[-1, 0] == 0 else arrays | {"stretches": bounds}
