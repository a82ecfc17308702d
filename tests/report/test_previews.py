import base64
import io
import json
import re

import av
import numpy as np
import pytest
from PIL import Image

from benchmarks.footage import RATE, footage
from lineage_audit import scan
from lineage_audit.previews import gathering
from tests.scanning.clips import save


def strips(out):
    """Of the first finding's test and train clips."""
    data = json.loads(re.search(r'application/json">(.*?)</script>', (out / "report.html").read_text())[1])
    return [data["strips"][data["panes"][pane]["strip"]] for pane in data["rows"][0][8]]


def shows(strip, frames):
    """Whether each picture is nearer the frame of its time than those a few frames away."""
    image = np.asarray(Image.open(io.BytesIO(base64.b64decode(strip["image"]))), float)
    for picture, time in zip(np.split(image, len(strip["times"])), strip["times"], strict=True):
        near = [np.clip(round(time * RATE) + step, 0, len(frames) - 1) for step in (0, -3, 3)]
        small = (np.asarray(Image.fromarray(frames[at]).resize(picture.shape[1::-1])) for at in near)
        if np.argmin([np.abs(picture - frame).mean() for frame in small]):
            return False
    return len(strip["times"]) >= 6


@pytest.fixture(scope="module")
def excerpt(tmp_path_factory):
    root = tmp_path_factory.mktemp("excerpt")
    whole = footage(1, frames=20 * RATE)
    part = whole[12 * RATE : 14 * RATE]
    save(root / "train/long.mp4", whole)
    save(root / "test/part.mp4", part)
    return root, whole, part


def test_both_clips_are_shown_where_they_match_whatever_the_cache_holds(excerpt, tmp_path):
    root, whole, part = excerpt
    scan(root / "train", root / "test", cache=tmp_path / "bare", workers=1)
    for cache in ("cold", "cold", "bare"):
        scan(root / "train", root / "test", cache=tmp_path / cache, out=tmp_path / "out", workers=1)
        test, train = strips(tmp_path / "out")
        assert shows(test, part)
        assert shows(train, whole)
        assert 11.9 < train["times"][0] < train["times"][-1] < 14.1


def test_past_the_bound_the_fingerprint_stands_in(excerpt, tmp_path, monkeypatch):
    monkeypatch.setattr(gathering, "COLOUR_FINDINGS", 0)
    scan(excerpt[0] / "train", excerpt[0] / "test", out=tmp_path, workers=1)
    assert [strip["sketch"] for strip in strips(tmp_path)] == [True, True]


@pytest.mark.parametrize("stored", ["video", "palette"])
def test_large_frames_are_shown(stored, tmp_path):
    frames = footage(2, frames=2 * RATE, size=(360, 640))
    for side in ("train", "test"):
        if stored == "video":
            save(tmp_path / side / "clip.mp4", frames)
        else:
            (tmp_path / side).mkdir()
            with av.open(str(tmp_path / side / "clip.mov"), "w") as file:
                stream = file.add_stream("png", RATE, width=640, height=360, pix_fmt="pal8")
                greys = np.column_stack([np.full(256, 255), *3 * [np.arange(256)]]).astype(np.uint8)
                for frame in frames:
                    image = av.VideoFrame.from_ndarray((frame[..., 1].copy(), greys), "pal8")
                    file.mux(stream.encode(image))
    report = scan(tmp_path / "train", tmp_path / "test", out=tmp_path / "out", workers=1)
    assert not report.unchecked
    shown = frames if stored == "video" else frames[..., [1, 1, 1]]
    assert all(shows(strip, shown) for strip in strips(tmp_path / "out"))
