from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest

from lineage_audit.datasets import limits
from lineage_audit.datasets.decoding.decoder import Span
from lineage_audit.datasets.decoding.video import VideoFile, VideoSpan, count_tracks, further_tracks
from tests.datasets.making import (
    footage,
    picture,
    read,
    restamped,
    shows,
    upright,
    write,
    write_tracks,
    write_video,
)

SHARED = Path(__file__).parents[3] / "shared"
FASTSTART = {"movflags": "faststart"}
KINDS = {
    "mp4": {"muxer": FASTSTART},
    "fragmented.mp4": {"muxer": {"movflags": "frag_keyframe+empty_moov"}, "g": "5"},
    "mkv": {},
    "live.mkv": {"muxer": {"live": "1"}},
    "webm": {},
    "avi": {"codec": "mpeg4"},
    "h264.avi": {},
    "ts": {},
    "m2ts": {},
    "flv": {},
    "ivf": {},
    "gif": {},
}
RARE_KINDS = {
    "ogv": {"codec": "libvpx"},
    "wmv": {"codec": "wmv2"},
    "vob": {"codec": "mpeg2video"},
    "mxf": {"codec": "mpeg2video"},
    "rm": {"codec": "rv20"},
    "nut": {"codec": "mpeg4"},
    "y4m": {"codec": "rawvideo"},
    "apng": {"codec": "apng", "pixels": "rgb24"},
    "mjpeg": {"codec": "mjpeg", "pixels": "yuvj420p"},
    "mjpeg.avi": {"codec": "mjpeg", "pixels": "yuvj420p"},
    "flv": {"preset": "ultrafast"},
}
# These have no container, so a cut cannot always be told from an early end.
BARE_KINDS = {"h264": {"preset": "ultrafast"}, "m2v": {"codec": "mpeg2video"}}


def noisy(length=30):
    """Footage whose every frame costs bytes, so that a cut lands in the video."""
    return footage(length=length) ^ np.random.default_rng(0).integers(0, 64, (length, 48, 64, 3), np.uint8)


def times(view):
    return pytest.approx([frame.time for frame in read(view)[0]], abs=2e-3)


@pytest.mark.parametrize("kind", [*KINDS, "h264", "y4m"])
def test_a_healthy_file_gives_every_frame_on_time(tmp_path, kind):
    settings = {"codec": "rawvideo"} if kind == "y4m" else KINDS.get(kind, {})
    view = VideoFile(write_video(tmp_path / f"a.{kind}", noisy(), **settings))
    assert read(view)[1] is None
    assert times(view) == list(np.arange(30) / 10)


@pytest.mark.parametrize("kind", KINDS)
def test_a_cut_off_file_gives_what_it_holds_and_then_says_so(tmp_path, kind):
    content = write_video(tmp_path / f"a.{kind}", noisy(), **KINDS[kind]).read_bytes()
    for share in (0.63, 0.7, 0.77):
        frames, cause = read(
            VideoFile(write(tmp_path / f"cut.{kind}", content[: int(len(content) * share) | 1]))
        )
        assert 0 < len(frames) < 30
        assert "cut off" in cause or f"ends after {len(frames)} of 30 frames" in cause


@pytest.mark.parametrize("kind", ["mp4", "mkv", "webm", "avi", "ts", "flv"])
def test_a_hole_is_reported_and_frames_around_it_are_kept(tmp_path, kind):
    path = write_video(tmp_path / f"a.{kind}", noisy(60), **{**KINDS[kind], "g": "10"})
    content = bytearray(path.read_bytes())
    start, length = len(content) // 2, len(content) // 10
    content[start : start + length] = bytes(length)
    frames, cause = read(VideoFile(write(path, bytes(content))))
    assert len(frames) > 20
    assert cause is not None


@pytest.mark.parametrize("kind", RARE_KINDS | BARE_KINDS)
def test_half_a_file_never_passes_for_the_whole(tmp_path, kind):
    frames = np.random.default_rng(0).integers(0, 256, (40, 48, 64, 3), np.uint8)
    path = write_video(tmp_path / f"a.{kind}", frames, **(RARE_KINDS | BARE_KINDS)[kind])
    whole, cause = read(VideoFile(path))
    assert (len(whole), cause) == (40, None)
    content = path.read_bytes()
    for kept in (len(content) // 2, len(content) * 2 // 3):
        assert read(VideoFile(write(path, content[:kept].ljust(len(content), b"\0"))))[1]
        assert read(VideoFile(write(path, content[:kept])))[1] or kind in BARE_KINDS


def test_a_size_that_no_file_can_have_is_damage_and_harms_no_other_file(tmp_path):
    healthy = write_video(tmp_path / "a.wmv", codec="wmv2")
    for size in (b"\xff" * 8, b"\xff" * 7 + b"\x0f"):
        content = healthy.read_bytes()
        assert read(VideoFile(write(tmp_path / "b.wmv", content[:16] + size + content[24:])))[1]
        assert read(VideoFile(healthy))[1] is None


def test_an_ogg_file_that_is_cut_between_pages_or_changed_inside_one(tmp_path):
    content = write_video(tmp_path / "a.ogv", noisy(), "libvpx").read_bytes()
    last = content.rindex(b"OggS")
    assert "cut off" in read(VideoFile(write(tmp_path / "a.ogv", content[:last])))[1]
    changed = content[: last - 9] + bytes(9) + content[last:]
    assert "damaged" in read(VideoFile(write(tmp_path / "a.ogv", changed)))[1]


@pytest.mark.parametrize("kind", ["mp4", "mkv", "avi", "gif"])
def test_bytes_after_the_end_are_no_fault(tmp_path, kind):
    path = write_video(tmp_path / f"a.{kind}", **KINDS[kind])
    frames, cause = read(VideoFile(write(path, path.read_bytes() + b"camera maker's notes")))
    assert (len(frames), cause) == (12, None)


def test_an_edit_list_hides_frames_without_a_false_alarm(tmp_path):
    path = write_video(tmp_path / "a.mp4", times=range(-300, 900, 100))
    assert shows(VideoFile(path), footage()[3:])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "the file is empty"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\n", "Git LFS pointer"),
        (b"<html>404</html>", "not a video"),
        (b"ffconcat version 1.0\nfile real.mp4\n", "playlist"),
        (b"#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:1,\nreal.mp4\n#EXT-X-ENDLIST\n", "playlist"),
    ],
)
def test_what_is_no_video_is_named(tmp_path, monkeypatch, content, cause):
    monkeypatch.chdir(write_video(tmp_path / "real.mp4").parent)
    frames, found = read(VideoFile(write(tmp_path / "a.mp4", content)))
    assert not frames
    assert cause in found


def test_a_playlist_that_is_not_recognised_is_still_not_followed(tmp_path, monkeypatch):
    monkeypatch.setattr("lineage_audit.datasets.decoding.container.PLAYLISTS", ())
    monkeypatch.chdir(write_video(tmp_path / "real.mp4").parent)
    assert read(VideoFile(write(tmp_path / "a.mp4", "ffconcat version 1.0\nfile real.mp4\n")))[0] == []


def test_an_mp4_without_its_index_is_cut_off(tmp_path):
    path = write_video(tmp_path / "a.mp4", noisy())
    assert "cut off" in read(VideoFile(write(path, path.read_bytes()[:2000])))[1]


def test_a_header_that_asks_for_gigabytes_is_damage(tmp_path):
    content = bytearray(write_video(tmp_path / "a.mp4").read_bytes())
    count = content.index(b"stsc") + 8
    content[count : count + 4] = b"\x7f\xff\xff\xff"
    assert "damaged" in read(VideoFile(write(tmp_path / "a.mp4", bytes(content))))[1]


def with_sound(path, video):
    with av.open(str(path), "w") as container:
        sound = container.add_stream("aac", rate=8000, layout="mono")
        if video:
            source = av.open(str(video))
            stream = container.add_stream_from_template(source.streams.video[0])
            for packet in (packet for packet in source.demux() if packet.size):
                packet.stream = stream
                container.mux(packet)
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 40_000), np.float32), "fltp", "mono")
        silence.sample_rate = 8000
        container.mux(sound.encode(silence) + sound.encode())
    return VideoFile(path)


@pytest.mark.parametrize("kind", ["mp4", "mkv", "ts"])
def test_sound_alone_is_named_and_longer_sound_is_no_fault(tmp_path, kind):
    assert read(with_sound(tmp_path / f"a.{kind}", None))[1] == "the file has sound but no video"
    assert shows(with_sound(tmp_path / f"b.{kind}", write_video(tmp_path / "v.mp4")), footage())


@pytest.mark.parametrize(("kind", "marked"), [("mp4", True), ("mp4", False), ("mkv", False)])
def test_a_cover_picture_is_not_the_video(tmp_path, kind, marked):
    with av.open(str(tmp_path / f"a.{kind}"), "w") as container:
        cover, video = container.add_stream("mjpeg", rate=10), container.add_stream("libx264", rate=10)
        still, moving = cover.codec_context, video.codec_context
        still.width, still.height, still.pix_fmt, moving.width, moving.height = 96, 96, "yuvj420p", 64, 48
        if marked:
            cover.disposition = av.stream.Disposition.attached_pic.value
        for stream, frames in [(cover, footage(5, 1, (96, 96))), (video, footage())]:
            for frame in frames:
                container.mux(stream.encode(av.VideoFrame.from_ndarray(frame)))
            container.mux(stream.encode())
    assert shows(VideoFile(tmp_path / f"a.{kind}"), footage())
    assert count_tracks(VideoFile(tmp_path / f"a.{kind}")) == 1


@pytest.mark.parametrize(
    ("kind", "codec"), [("mp4", "libx264"), ("mkv", "mjpeg"), ("avi", "mpeg4"), ("ts", "libx264")]
)
def test_each_video_track_is_a_view(tmp_path, kind, codec):
    tracks = [footage(1), footage(2, size=(96, 128)), footage(3)]
    path = write_tracks(tmp_path / f"a.{kind}", tracks, codec)
    for first, part in [(VideoFile(path), slice(None)), (VideoSpan(path, Span(0.3, 0.8)), slice(3, 8))]:
        views = [first, *further_tracks(first, count_tracks(first))]
        assert [view.name for view in views] == ["", "track 2", "track 3"]
        assert all(shows(view, frames[part]) for view, frames in zip(views, tracks, strict=True))
        assert len({view.digest() for view in views}) == len({view.stamp() for view in views}) == 3
        assert count_tracks(views[1]) == 1


@pytest.mark.parametrize("stamps", [{5: 3_600_000}, {0: 3_600_000}, {9: 20, 10: 21}, {7: 600}, {4: 900}])
def test_a_stray_time_stamp_moves_no_other_frame(tmp_path, stamps):
    plain = write_video(tmp_path / "plain.mkv", footage(length=30), bf="0")
    frames, cause = read(VideoFile(restamped(plain, tmp_path / "a.mkv", stamps)))
    found = np.array([frame.time for frame in frames])
    assert cause is None
    assert np.diff(found).min() > 0
    assert found == pytest.approx(np.arange(30) / 10, abs=0.101)
    assert found[-1] == pytest.approx(2.9)


@pytest.mark.parametrize("period", [40, 1000])
def test_frames_stamped_in_the_order_of_storage_get_the_times_of_showing(tmp_path, period):
    plain = write_video(tmp_path / "plain.mkv", footage(length=30), times=range(0, 30 * period, period))
    view = VideoFile(restamped(plain, tmp_path / "a.mkv", {at: at * period for at in range(30)}))
    assert shows(view, footage(length=30))
    assert times(view) == list(np.arange(30) * period / 1000)


def test_a_broadcast_clock_that_leaps_ahead_adds_no_time(tmp_path):
    stamps = [*range(0, 600, 100), *range(3_600_000, 3_600_600, 100)]
    assert times(VideoFile(write_video(tmp_path / "a.ts", times=stamps, bf="0"))) == list(np.arange(12) / 10)


@pytest.mark.parametrize("tags", ["colormatrix=YCgCo", "colormatrix=bt2020c", "transfer=log100"])
def test_rare_colour_spaces_can_be_scaled(tmp_path, tags):
    assert shows(VideoFile(write_video(tmp_path / "a.mp4", **{"x264-params": tags})), footage())


def test_tags_that_are_not_utf_8_are_no_fault(tmp_path):
    path = write_video(tmp_path / "a.avi", codec="mpeg4")
    assert shows(VideoFile(write(path, path.read_bytes().replace(b"Lavf", b"\xe9\xff\xfe\xe9"))), footage())


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("turns", [0, 1, 2, 3])
def test_a_rotation_tag_gives_the_pixels_that_a_player_shows(tmp_path, turns, mirrored):
    content = bytearray(write_video(tmp_path / "a.mp4", **{"x264-params": "colormatrix=YCgCo"}).read_bytes())
    cosine, sine = [(1, 0), (0, 1), (-1, 0), (0, -1)][turns]
    matrix = np.array([[cosine, -sine, 0], [sine, cosine, 0]]) * [-1 if mirrored else 1, 1, 1]
    start = content.index(b"tkhd") + 44
    content[start : start + 24] = (matrix << 16).astype(">i4").tobytes()
    path = write(tmp_path / "a.mp4", bytes(content))
    expected = np.rot90(footage(), turns, (1, 2))
    assert shows(VideoFile(path), expected[:, :, ::-1] if mirrored else expected)


def test_wide_pixels_are_reported(tmp_path):
    def widen(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(2)

    assert read(VideoFile(write_video(tmp_path / "a.mp4", prepare=widen)))[0][0].pixel_aspect == 2


@pytest.mark.parametrize("kind", ["mp4", "mkv", "ts"])
def test_uneven_times_count_from_a_late_first_frame(tmp_path, kind):
    stamps = np.cumsum([7000, 40, 40, 500, 33, 100, 100, 900, 20, 40, 40, 40])
    view = VideoFile(write_video(tmp_path / f"a.{kind}", times=stamps.tolist()))
    assert shows(view, footage())
    assert times(view) == list((stamps - 7000) / 1000)


def test_a_size_change_and_a_restarted_clock_lose_nothing(tmp_path):
    small, large = write_video(tmp_path / "a.ts"), write_video(tmp_path / "b.ts", footage(size=(96, 128)))
    view = VideoFile(write(tmp_path / "both.ts", small.read_bytes() + large.read_bytes()))
    frames, cause = read(view)
    assert ([frame.image.width for frame in frames], cause) == ([64] * 12 + [128] * 12, None)
    assert times(view) == list(np.arange(24) / 10)


def test_ten_bit_video(tmp_path):
    assert shows(VideoFile(write_video(tmp_path / "a.mp4", pixels="yuv420p10le")), footage())


def test_sixteen_bit_depth_video_keeps_its_contrast(tmp_path):
    depth = 1000 + footage()[..., 0].astype(np.uint16)
    frames, _ = read(VideoFile(write_video(tmp_path / "a.mkv", depth, "ffv1", pixels="gray16le")))
    assert np.ptp(upright(frames)) > 200


@pytest.mark.parametrize(("length", "size"), [(1, (48, 64)), (2, (48, 64)), (3, (17, 33)), (3, (1, 1))])
def test_short_odd_and_tiny_clips(tmp_path, length, size):
    frames, cause = read(
        VideoFile(write_video(tmp_path / "a.mp4", footage(0, length, size), pixels="yuv444p"))
    )
    assert (upright(frames).shape, cause) == ((length, *size, 3), None)


def test_a_picture_named_as_a_video_is_one_frame(tmp_path):
    assert shows(VideoFile(write(tmp_path / "a.mp4", picture(footage()[0], "JPEG"))), footage()[:1])


def test_oversized_and_overlong_clips_are_refused_before_decoding(tmp_path, monkeypatch):
    two_days = write_video(tmp_path / "a.mkv", footage(length=2), times=[0, 172_800_000])
    assert read(VideoFile(two_days)) == ([], "the clip is over the limit of 24 hours or 5,184,000 frames")
    monkeypatch.setattr(limits, "MAX_PIXELS", 1000)
    frames, cause = read(VideoFile(write_video(tmp_path / "a.mp4")))
    assert (frames, cause) == ([], "frames of 64×48 are over the limit of 1,000 pixels")


@pytest.mark.parametrize("kind", ["mp4", "mkv", "webm", "avi", "h264.avi", "ts", "h264", "gif"])
def test_a_span_is_exactly_those_frames_of_the_whole(tmp_path, kind):
    path = write_video(tmp_path / f"a.{kind}", footage(length=60), **{**KINDS.get(kind, {}), "g": "7"})
    whole = upright(read(VideoFile(path))[0])
    for first, last in [(0, 5), (7, 14), (13, 30), (41, 60), (59, 70)]:
        frames, cause = read(VideoSpan(path, Span(first / 10, last / 10)))
        assert cause is None
        assert np.array_equal(upright(frames), whole[first:last])
        assert frames[0].time == 0


def test_a_span_beyond_the_video_is_reported(tmp_path):
    path = write_video(tmp_path / "a.mp4")
    assert "ends before the clip starts" in read(VideoSpan(path, Span(5, 6)))[1]
    assert "ends after 2 of the clip's 5 frames" in read(VideoSpan(path, Span(1, length=5)))[1]
    assert VideoSpan(path, Span(0, 1)).digest() != VideoSpan(path, Span(0, 0.5)).digest()


@pytest.mark.skipif(not SHARED.exists(), reason="the shared samples are absent")
@pytest.mark.parametrize(
    "name", ["av1_video.mkv", "cursed-vfr.mp4", "edts.mp4", "frames.webm", "h265_10bits.mp4"]
)
def test_real_awkward_files_decode_whole(name):
    path = SHARED / "samples" / "videos" / name
    with av.open(path) as container:
        expected = [image.time for image in container.decode(video=0)]
    found = [frame.time for frame in VideoFile(path).frames()]
    assert found == pytest.approx([time - expected[0] for time in expected])


@pytest.mark.parametrize(("name", "codec"), [("a.mp4", "libx264"), ("a.mkv", "libx265")])
def test_a_slower_pace_leaves_out_frames_but_none_that_it_asked_for(tmp_path, name, codec):
    view = VideoFile(write_video(tmp_path / name, footage(length=50), codec))
    every = [frame.image.to_ndarray() for frame in view.frames()]
    kept, number = {}, -1
    for frame in view.frames():
        frame.pace.seconds = 0.25
        number += 1 + frame.left_out
        kept[number] = frame.image.to_ndarray()
    assert {*range(0, 50, 3), 49} <= kept.keys() < set(range(50))
    assert all(np.array_equal(picture, every[number]) for number, picture in kept.items())
