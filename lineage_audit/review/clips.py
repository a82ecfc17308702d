"""The clips that a report names, and no others, decoded on request."""

import threading
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from lineage_audit.datasets import Clip, Dataset, View
from lineage_audit.datasets.decoding.skimming import skimmed
from lineage_audit.errors import UnreadableClipError
from lineage_audit.fingerprints.catalogue import CRASHED, content_key
from lineage_audit.previews import filming
from lineage_audit.report.digests import digest_of
from lineage_audit.report.page.rows import Row
from lineage_audit.runtime.workers import Workers

# As the page's script has it.
CHUNK_SECONDS = 2
# One for each clip of a pair.
DECODERS = 2


class Clips:
    """Its methods take a row of the page, one of its links, and 0 for the test clip or 1 for the train clip.

    They raise `IndexError` if the page has no such thing, and `UnreadableClipError` with the cause.
    """

    def __init__(self, rows: Sequence[Row], sides: Mapping[str, object], gap: float = 0) -> None:
        """`sides` holds, by split, each dataset or whatever stood in for it. `gap` is a quick scan's."""
        self._gap = gap
        named = {view[:2] for row in rows for link in row.links for view in row.views_of(link)}
        datasets = {split: side for split, side in sides.items() if isinstance(side, Dataset)}
        self._rows, self._splits = rows, set(datasets)
        self._clips = {
            (split, clip.id): clip
            for split, dataset in datasets.items()
            for clip in dataset.clips
            if (split, clip.id) in named
        }
        self._digests: dict[tuple[str, ...], set[str]] = {}
        # A worker ends with the thread that started it, so requests cannot start their own.
        self._threads = ThreadPoolExecutor(DECODERS)
        self._this_thread = threading.local()

    def close(self) -> None:
        self._threads.shutdown(cancel_futures=True)

    def still(self, row: int, link: int, side: int) -> Any:
        return self.strip(row, link, side, frames=1)

    def strip(self, row: int, link: int, side: int, frames: int = filming.MOST_FRAMES) -> Any:
        _, view = self._find(row, link, side)
        times = filming.moments(self._rows[row].links[link], side, filming.FINE_SECONDS, frames)
        return self._apart(partial(filming.film, view, times, filming.FINE_PIXELS))

    def frames(self, row: int, link: int, side: int, chunk: int) -> Any:
        clip, view = self._find(row, link, side)
        span = chunk * CHUNK_SECONDS, (chunk + 1) * CHUNK_SECONDS
        found = self._apart(partial(filming.in_full, view, span))
        if not found["times"]:
            raise UnreadableClipError("the clip now ends before this match")
        if (stamps := tuple(each.stamp() for each in clip.views)) not in self._digests:
            self._digests[stamps] = self._apart(partial(_digests, clip, self._gap))
        scanned = (self._rows[row].finding.digest, self._rows[row].links[link].train_digest)[side]
        return found | {"changed": scanned not in ("", *self._digests[stamps])}

    def _find(self, row: int, link: int, side: int) -> tuple[Clip, View]:
        split, name, camera = self._rows[row].views_of(self._rows[row].links[link])[side]
        if split not in self._splits:
            raise UnreadableClipError("its video is not at hand")
        clip = self._clips.get((split, name))
        if clip and (view := next((view for view in clip.views if view.name == camera), None)):
            return clip, view
        raise UnreadableClipError("it is no longer in the dataset")

    def _apart(self, work: Callable[[], Any]) -> Any:
        """In another process, since a decoder may crash."""

        def in_thread() -> Any:
            workers = vars(self._this_thread).setdefault("workers", Workers(1))
            ((_, result),) = workers.run(_call, deque([work]))
            return result

        if (result := self._threads.submit(in_thread).result()) is None:
            raise UnreadableClipError(CRASHED)
        return result


def _call(work: Callable[[], Any]) -> Any:
    return work()


def _digests(clip: Clip, gap: float) -> set[str]:
    """As it is when read in full, and when only its key frames are."""
    views = sorted(clip.views, key=lambda view: view.name)
    return {digest_of([content_key(skimmed(view, each)) for view in views]) for each in {0, gap}}
