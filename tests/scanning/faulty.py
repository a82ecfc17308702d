"""Views that go wrong inside a worker, which imports them from here."""

import os
import signal
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lineage_audit.datasets.decoding.video import VideoFile
from lineage_audit.detectors import tracks
from lineage_audit.fingerprints.extract import extract
from lineage_audit.runtime.guard import guarded


@dataclass(frozen=True)
class Faulty:
    """Decodes `path`, notes in `log` that it did, and first does what the file `fault` says, if it exists."""

    path: Path
    log: Path
    name: str = ""

    def stamp(self):
        return VideoFile(self.path).stamp()

    def digest(self):
        return VideoFile(self.path).digest()

    def frames(self, faithful=False, **options):
        with self.log.open("a") as log:
            log.write(f"{self.path.name}\n")
        fault = self.path.with_suffix(".fault")
        fault = fault.read_text() if fault.exists() else None
        if fault == "crash":
            os._exit(139)
        if fault == "killed":
            os.kill(os.getpid(), signal.SIGKILL)
        if fault == "hang":
            with guarded(stall_seconds=0.2):
                time.sleep(60)
        if fault == "memory":
            np.empty(1 << 34, np.uint8)
        if fault == "bug":
            raise KeyError("unforeseen")
        return VideoFile(self.path).frames(faithful, **options)


def tracked_slowly(path):
    """Whether a video is tracked, by a tracker that takes longer than a decoder may."""
    extract(VideoFile(path), lambda rest=False: None)
    quick = tracks.track
    tracks.track = lambda film: time.sleep(2) or quick(film)
    with guarded(stall_seconds=1) as alive:
        return extract(VideoFile(path), alive)[0].is_tracked
