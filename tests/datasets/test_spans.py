"""A span of any view is the same frames, at the same times, as in the whole."""

import av
import numpy as np
import pytest

from lineage_audit.datasets import open_dataset
from lineage_audit.datasets.decoding import decoder
from lineage_audit.datasets.decoding.decoder import Span
from lineage_audit.datasets.decoding.video import VideoFile, VideoSpan
from tests.datasets.making import footage, picture, restamped, upright, write, write_video

KINDS = {
    "mp4": {},
    "open.mp4": {"x264-params": "open-gop=1:b-adapt=0:scenecut=0"},
    "mkv": {},
    "webm": {"codec": "libvpx"},
    "avi": {"codec": "mpeg4"},
    "open.avi": {"codec": "mpeg4", "bf": "2"},
    "h264.avi": {},
    "ts": {},
    "flv": {},
    "wmv": {"codec": "wmv2"},
    "vob": {"codec": "mpeg2video", "bf": "2"},
    "h264": {},
}


def assert_spans_agree(view):
    whole = list(view.frames(faithful=True))
    last = len(whole) - 1
    for first, final in [(last * 3 // 4, last), (0, 3), (last // 2, last // 2), (last - 9, last - 2), (1, 1)]:
        part = list(view.frames(faithful=True, span=(whole[first].time, whole[final].time)))
        assert [frame.time for frame in part] == [frame.time for frame in whole[first : final + 1]]
        assert np.array_equal(upright(part), upright(whole[first : final + 1]))
    assert not list(view.frames(span=(whole[-1].time + 0.01, whole[-1].time + 5)))


@pytest.fixture
def decoded(monkeypatch):
    """Every image that a decoder gives."""
    images, original = [], decoder.Decoder._images

    def counted(self, packets):
        for image in original(self, packets):
            images.append(image.pts)
            yield image

    monkeypatch.setattr(decoder.Decoder, "_images", counted)
    return images


@pytest.mark.parametrize("kind", KINDS)
def test_a_span_of_a_video_costs_a_span(tmp_path, kind, decoded):
    frames = footage(length=300, size=(16, 32))
    view = VideoFile(write_video(tmp_path / f"a.{kind}", frames, g="12", **KINDS[kind]))
    assert len(list(view.frames(span=(25, 26)))) == 11
    assert len(decoded) < 100
    assert_spans_agree(view)


def test_uneven_stray_and_restarted_clocks(tmp_path):
    times = np.cumsum(np.random.default_rng(0).choice([20, 40, 100, 700], 80)) + 5000
    assert_spans_agree(VideoFile(write_video(tmp_path / "a.mp4", footage(length=80), times=times, g="9")))
    plain = write_video(tmp_path / "plain.mkv", footage(length=80), g="9", bf="0")
    assert_spans_agree(VideoFile(restamped(plain, tmp_path / "stray.mkv", {20: 3_600_000})))
    halves = [write_video(tmp_path / f"{seed}.ts", footage(seed, 40), g="9").read_bytes() for seed in (0, 1)]
    assert_spans_agree(VideoFile(write(tmp_path / "joined.ts", b"".join(halves))))


@pytest.mark.parametrize("span", [Span(2, 7), Span(1.95, length=50)])
@pytest.mark.parametrize("times", [None, [100 * at + at**2 // 9 for at in range(100)]])
def test_a_span_of_a_range_stays_inside_the_range(tmp_path, span, times):
    path = write_video(tmp_path / "a.mp4", footage(length=100), times=times, g="9")
    assert_spans_agree(VideoSpan(path, span))


def test_arrays_and_pictures(tmp_path):
    depth = footage(length=20)[..., 0] + np.arange(20, dtype=np.uint16)[:, None, None] * 50
    assert_spans_agree(open_dataset([depth]).clips[0].views[0])
    for number, frame in enumerate(depth):
        write(tmp_path / f"a/{number}.png", picture(frame))
    assert_spans_agree(open_dataset(tmp_path).clips[0].views[0])


def test_ranges_of_one_file_do_not_each_open_it(tmp_path, monkeypatch):
    path = write_video(tmp_path / "a.mp4", footage(length=200, size=(16, 32)), g="5")
    opened, original = [], av.open
    monkeypatch.setattr(av, "open", lambda *given, **named: opened.append(1) or original(*given, **named))
    episodes = [VideoSpan(path, Span(start - 0.05, length=20)) for start in range(2, 20, 2)]
    assert [len(list(episode.frames())) for episode in episodes] == [20] * 9
    assert len(opened) == 1
    # Two that are read side by side must not share a decoder.
    pairs = list(zip(episodes[0].frames(), episodes[5].frames(), strict=True))
    assert np.array_equal(upright(pair[1] for pair in pairs), upright(episodes[5].frames()))
