"""Confirms that two views hold the same pixels, by decoding both faithfully."""

import hashlib
from collections.abc import Iterable, Mapping
from functools import partial
from itertools import islice

import numpy as np

from lineage_audit.datasets import View
from lineage_audit.datasets.decoding.pyav import ONE_THREAD
from lineage_audit.errors import UnreadableClipError
from lineage_audit.runtime.guard import guarded
from lineage_audit.runtime.session import Session
from lineage_audit.runtime.store import key_of

Pair = tuple[str, str]


def same_pixels(pairs: Iterable[Pair], views: Mapping[str, View], session: Session) -> set[Pair]:
    """Of pairs of keys, those whose frames are all equal. Most that are not differ in their first."""
    left = {pair for pair in pairs if all(key in views for key in pair)}
    for frames in (1, None):
        digests = _digests({key: views[key] for pair in left for key in pair}, frames, session)
        left = {(a, b) for a, b in left if set(digests.get(a, ())) & set(digests.get(b, ()))}
    return left


def _digests(views: Mapping[str, View], frames: int | None, session: Session) -> dict[str, list[str]]:
    cache_keys = {key: key_of("pixels", key, str(frames)) for key in views}
    known = {key: found for key in views if (found := session.cache.get_json(cache_keys[key]))}
    tasks = [(key, view) for key, view in views.items() if key not in known]
    done = session.each("Comparing pixels", partial(_digest, frames), tasks)
    fresh = {key: digests for (key, _), digests in done if digests}
    session.cache.put_json((cache_keys[key], digests) for key, digests in fresh.items())
    return known | fresh


def _digest(frames: int | None, task: tuple[str, View]) -> list[str]:
    """Of the pixels as stored, which colour tags cannot alter, and as RGB, as arrays hold them."""
    stored, rgb = hashlib.sha256(b"stored"), hashlib.sha256(b"rgb")
    try:
        with guarded() as alive:
            for frame in islice(task[1].frames(faithful=True), frames):
                alive()
                image = frame.image
                pixels = np.rot90(image.to_ndarray(format="rgb24", **ONE_THREAD), frame.quarter_turns)
                rgb.update(np.ascontiguousarray(pixels).data)
                if not image.format.name.startswith("yuv"):
                    stored = rgb
                    continue
                size = -(-image.format.components[0].bits // 8)
                for plane in image.planes:
                    rows = np.frombuffer(memoryview(plane), np.uint8)[: plane.height * plane.line_size]
                    stored.update(rows.reshape(plane.height, -1)[:, : plane.width * size].tobytes())
    except UnreadableClipError:
        return []
    return [stored.hexdigest(), rgb.hexdigest()]
