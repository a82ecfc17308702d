"""The fingerprint: all that is kept of a view after decoding it once."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, wraps
from typing import TYPE_CHECKING, Any, TypeVar, TypeVarTuple

import numpy as np
from numpy.typing import NDArray

from lineage_audit.detectors.change import Floats

if TYPE_CHECKING:
    from lineage_audit.detectors.interface import Signal

T = TypeVar("T")
More = TypeVarTuple("More")
Arrays = dict[str, NDArray]

MAP_SIDE = 16
# Edge strength is stored as this times its square root, so that dark footage keeps its detail in 8 bits.
EDGE_SCALE = 12
# Long enough for slow motion to rise above compression noise, short enough to follow a punch.
STEP_SECONDS = 0.15
# Grey levels by which encoding alone moves a cell of a map.
ENCODING_NOISE = 5
# And by which a cell of a still view changes from frame to frame.
FLICKER = 2


@dataclass(eq=False)
class Fingerprint:
    """When a view was sampled, and its signals. A recording has one too, with a sample for each step."""

    shape: tuple[int, int, int]
    """Frames, height and width of the whole view, upright."""
    numbers: NDArray[np.int32]
    """(samples,) frame numbers. The first and last frames are always sampled."""
    times: NDArray[np.float64]
    """(samples,) seconds from the first frame."""
    signals: dict[str, "Signal"]
    """Those that were attempted, by name. An index may predate some."""
    arrays: dict[str, Arrays]
    """For each of them, what it holds: nothing if it had nothing to say."""
    derived: dict[tuple, Any] = field(default_factory=dict, init=False, repr=False)

    @property
    def grey(self) -> NDArray[np.uint8]:
        """(samples, 16, 16) mean brightness: upright, without bars, and squeezed to a square."""
        return self.arrays["maps"]["grey"]

    @property
    def edges(self) -> NDArray[np.uint8]:
        """(samples, 16, 16) mean edge strength, compressed as `EDGE_SCALE` says."""
        return self.arrays["maps"]["edges"]

    @cached_property
    def period(self) -> float:
        """Mean seconds between frames. A lone frame counts as a tenth of a second."""
        frames = int(self.numbers[-1] - self.numbers[0])
        return float(self.times[-1] - self.times[0]) / frames if frames else 0.1

    @cached_property
    def span(self) -> tuple[float, float]:
        return float(self.times[0]), float(self.times[-1]) + self.period

    @property
    def duration(self) -> float:
        return self.span[1] - self.span[0]

    @cached_property
    def spacing(self) -> float:
        """Mean seconds between samples."""
        gaps = len(self.times) - 1
        return float(self.times[-1] - self.times[0]) / gaps if gaps else self.period

    @cached_property
    def usual_spacing(self) -> float:
        """The same, leaving out the last sample, which may follow its neighbour closely."""
        gaps = len(self.times) - 2
        return float(self.times[-2] - self.times[0]) / gaps if gaps > 0 else self.spacing

    @cached_property
    def lag(self) -> int:
        """How many samples one step of change spans. Very short clips step by one, to have steps at all."""
        return max(1, min(round(STEP_SECONDS / self.spacing), len(self.times) // 6))

    @cached_property
    def step_times(self) -> NDArray[np.float64]:
        """(steps,) the middle of each step, in seconds."""
        return (self.times[self.lag :] + self.times[: -self.lag]) / 2

    @cached_property
    def is_still(self) -> bool:
        return int(np.ptp(self.grey, axis=0).max()) <= FLICKER

    @property
    def is_tracked(self) -> bool:
        return bool(self.arrays.get("tracks"))

    @cached_property
    def is_bare(self) -> bool:
        """Whether tracked objects on a plain ground are all that there is to see."""
        if not self.is_tracked:
            return False
        maps = self.grey[:: max(1, len(self.times) // 3)].astype(np.int16)
        return bool((np.abs(np.diff(maps, axis=2)) <= FLICKER).mean() > 0.7)

    def edge_strength(self, samples: slice | NDArray = slice(None)) -> Floats:
        return np.square(self.edges[samples] * np.float32(1 / EDGE_SCALE), dtype=np.float32)

    def steps(self, maps: Floats) -> Floats:
        """(samples, ...) maps to their (steps, ...) changes."""
        return maps[self.lag :] - maps[: -self.lag]

    def samples_at(self, times: NDArray) -> NDArray[np.intp]:
        """The nearest sample to each time."""
        return np.interp(times, self.times, np.arange(len(self.times))).round().astype(np.intp)

    def around(self, time: float, seconds: float) -> "Fingerprint":
        """The part within `seconds` of `time`, so that a long view is as quick to verify as a short one."""
        if self.times[0] >= time - seconds and self.times[-1] <= time + seconds:
            return self
        first, last = self.samples_at(np.array([time - seconds, time + seconds]))
        return self._part(first, last + 1)

    def windows(self, seconds: float) -> list["Fingerprint"]:
        """Equal parts of at most about `seconds`, each running a tenth into the next."""
        samples = len(self.times)
        count = max(1, min(int(np.ceil(self.duration / seconds)), samples // 16))
        size = samples / count
        return [self._part(int(i * size), min(samples, round((i + 1.1) * size))) for i in range(count)]

    def _part(self, start: int, stop: int) -> "Fingerprint":
        if stop - start == len(self.times):
            return self
        part = slice(start, stop)
        arrays = {
            name: held and self.signals[name].cut(held, part, len(self.times))
            for name, held in self.arrays.items()
        }
        return replace(self, numbers=self.numbers[part], times=self.times[part], arrays=arrays)

    @cached_property
    def _liveliest(self) -> tuple[int, int]:
        """The cell of the middle sample that has changed most since the first, and its level."""
        middle = len(self.grey) // 2
        cell = middle * MAP_SIDE**2 + int(np.abs(self.grey[middle].astype(np.int16) - self.grey[0]).argmax())
        return cell, self.grey.item(cell)

    def is_twin(self, other: "Fingerprint") -> bool:
        """Whether the two differ by no more than encoding would make them."""
        if "maps" in self.arrays and "maps" in other.arrays:
            # Every two candidates of a clip are asked this, and one cell tells most of them apart.
            cell, level = self._liveliest
            if cell >= other.grey.size or abs(other.grey.item(cell) - level) > ENCODING_NOISE:
                return False
        both = [name for name, held in self.arrays.items() if held and other.arrays.get(name)]
        return bool(both) and all(self.signals[n].same(self.arrays[n], other.arrays[n]) for n in both)


def remembered(derive: Callable[[Fingerprint, *More], T]) -> Callable[[Fingerprint, *More], T]:
    """Keep a function's result with the fingerprint, which is compared with many others."""

    @wraps(derive)
    def recall(fingerprint: Fingerprint, *more: *More) -> T:
        if (call := (derive, more)) not in fingerprint.derived:
            fingerprint.derived[call] = derive(fingerprint, *more)
        return fingerprint.derived[call]

    return recall
