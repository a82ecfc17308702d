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
from lineage_audit.previews.needs import by_need
from lineage_audit.report.page.rows import rows_of
from tests.report.making import link, report_of
from tests.scanning.clips import save


def strips(out):
    """Of the first finding's test and train clips."""
    data = json.loads(re.search(r'data-rows="\w+">(.*?)</script>', (out / "report.html").read_text())[1])
    return [data["strips"][data["panes"][pane]["strip"]] for pane in data["pairs"]["0/0"]]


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
    for _ in ("cold", "cached"):
        scan(root / "train", root / "test", out=tmp_path / "out", workers=1)
        test, train = strips(tmp_path / "out")
        assert shows(test, part)
        assert shows(train, whole)
        assert 11.9 < train["times"][0] < train["times"][-1] < 14.1
        assert np.subtract(train["times"], test["times"]) == pytest.approx(12, abs=0.15)


def test_the_doubtful_on_both_sides_of_the_threshold_get_their_pictures_first():
    links = {f"copy{n}": [link("a", 0, "copy")] for n in range(500)}
    links |= {f"p{p}": [link("b", p)] for p in (0.001, 0.009, 0.02, 0.09, 0.4)}
    rows = rows_of(report_of(links))
    first = [rows[row].finding.test for row, _ in by_need(rows)[:8]]
    assert [name for name in first if name[0] == "p"] == ["p0.009", "p0.02", "p0.001", "p0.09", "p0.4"]


@pytest.mark.parametrize(("bound", "form"), [("MOVING_BYTES", "stills"), ("COLOUR_BYTES", "sketch")])
def test_past_a_bound_cheaper_pictures_stand_in(excerpt, tmp_path, monkeypatch, bound, form):
    monkeypatch.setattr(gathering, bound, -1)
    scan(excerpt[0] / "train", excerpt[0] / "test", out=tmp_path, workers=1)
    assert [strip[form] for strip in strips(tmp_path)] == [True, True]


@pytest.mark.parametrize("stored", ["video", "palette"])
def test_large_frames_are_shown_from_their_first_decoding(stored, tmp_path, monkeypatch):
    monkeypatch.setattr(gathering, "FINE_PAIRS", 0)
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
