"""One scan of many kinds of test clip, each of which is then checked."""

import shutil
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

from benchmarks import edits
from benchmarks.footage import RATE, footage, texture
from lineage_audit import scan
from tests.datasets.making import write_video
from tests.scanning.clips import by_clip, save

SCENE = 900
EDITS = [edit.__name__ for edit in edits.EDITS]
TITLE = footage(500, frames=30, pan=True)
CODECS = {
    "hevc.mkv": "libx265",
    "vp9.webm": "libvpx-vp9",
    "av1.mp4": "libsvtav1",
    "mpeg4.avi": "mpeg4",
    "gif.gif": "gif",
}


AWKWARD = ["tagged", "wide-pixels", "growing", "a: [1] 映像 \udcff"]


def widen(stream):
    stream.codec_context.sample_aspect_ratio = Fraction(2)


def source(event):
    return footage(event, frames=72, pan=event % 2)


def dressed(frames, how):
    """What unrelated clips often share."""
    if how == "black-start":
        return np.concatenate([frames[:20] * 0, frames])
    if how == "dark":
        return frames // 32
    if how == "intro":
        return np.concatenate([TITLE, frames])
    if how == "outro":
        return np.concatenate([frames, TITLE[::-1]])
    if how == "intro-and-outro":
        return np.concatenate([TITLE[:, ::-1], frames, TITLE[::-1, ::-1]])
    return getattr(edits, how)(edits.Video(frames, RATE), np.random.default_rng(1)).frames


SHARED_DRESS = ["black-start", "dark", "intro", "outro", "intro-and-outro", "bars", "logo"]


def barely_moving(event):
    frames = np.repeat(texture(np.random.default_rng(7), 96, 128)[None], 36, axis=0)
    for time, frame in enumerate(frames):
        cv2.circle(frame, (30 + 50 * event + time // 9, 40), 3, (250, 250, 250), -1)
    return frames


def remux(source, target):
    with av.open(str(source)) as old, av.open(str(target), "w") as new:
        stream = new.add_stream_from_template(old.streams.video[0])
        for packet in old.demux():
            if packet.size:
                packet.stream = stream
                new.mux(packet)


def write_train(train):
    for event in range(len(EDITS) + 3):
        save(train / f"{event}.mp4", source(event))
    for event in range(20, 26):
        save(train / f"{event}.mp4", footage(event, SCENE))
    for event, how in enumerate(SHARED_DRESS, 30):
        save(train / f"{how}.mp4", dressed(footage(event), how))
    save(train / "still.mp4", footage(40, frames=1).repeat(12, axis=0))
    save(train / "two-frames.mp4", footage(41)[[0, 9]])
    save(train / "barely-moving.mp4", barely_moving(0))
    save(train / "rollout.mp4", footage(42, frames=72))


def write_copies(train, test):
    for event, edit in enumerate(edits.EDITS):
        edits.write(
            edit(edits.Video(source(event), RATE), np.random.default_rng(event)), test / f"{EDITS[event]}.mp4"
        )
    shutil.copy(train / "0.mp4", test / "same-bytes.mp4")
    remux(train / "1.mp4", test / "remuxed.mkv")
    with av.open(str(train / "2.mp4")) as container:
        np.save(test / "as-array.npy", [frame.to_ndarray(format="rgb24") for frame in container.decode()])
    save(test / "re-encoded.mp4", source(0), crf=18)
    save(test / "middle.mp4", source(2)[25:61])
    save(test / "two-sources.mp4", np.concatenate([source(4)[:48], source(5)[24:]]))
    shots = [footage(event, pan=True) for event in range(150, 154)]
    save(test / "glimpse.mp4", np.concatenate([*shots[:2], source(7)[30:54, :, ::-1], *shots[2:]]))
    save(test / "after-the-shared-intro.mp4", dressed(footage(32), "intro"), crf=28)
    save(test / "still.mp4", footage(40, frames=1).repeat(20, axis=0), crf=20)
    save(test / "two-frames.mp4", footage(41)[[0, 9]], crf=20)
    for name, codec in CODECS.items():
        write_video(test / name, source(14)[::2], codec)
    write_video(test / "ten-bit.mp4", source(14)[::2], pixels="yuv420p10le")
    turned = np.ascontiguousarray(np.rot90(source(14), -1, (1, 2)))
    write_video(test / "tagged.mp4", turned, prepare=lambda stream: stream.set_display_rotation(90))
    write_video(test / "wide-pixels.mp4", source(14)[:, :, ::2].copy(), prepare=widen)
    halves = source(14)[:36], source(14)[36:].repeat(2, axis=1).repeat(2, axis=2)
    parts = [write_video(test.parent / f"{n}.ts", half).read_bytes() for n, half in enumerate(halves)]
    (test / "growing.ts").write_bytes(b"".join(parts))
    save(test / "a: [1] 映像 \udcff.MP4", source(14), crf=26)
    kept = np.sort(np.random.default_rng(0).choice(72, 45, replace=False))
    write_video(test / "uneven-and-late.mkv", source(14)[kept], times=(5000 + kept * 1000 // RATE).tolist())


@pytest.fixture(scope="module")
def split(tmp_path_factory):
    root = tmp_path_factory.mktemp("leaks")
    train, test = root / "train", root / "test"
    test.mkdir()
    write_train(train)
    write_copies(train, test)
    save(test / "restyled.mp4", footage(6, scene=901, frames=72))
    save(test / "restyled-at-another-rate.mp4", footage(8, scene=902, frames=72), rate=30)
    save(test / "restyled-part.mp4", footage(10, scene=903, frames=72)[19:])
    outlines = np.stack([cv2.Canny(frame, 150, 300) for frame in source(12)])
    save(test / "edges.mp4", outlines[..., None].repeat(3, axis=3))
    for event in range(120, 124):
        save(test / f"scene-{event}.mp4", footage(event, SCENE))
    for event, how in enumerate(SHARED_DRESS, 130):
        save(test / f"other-{how}.mp4", dressed(footage(event), how))
    save(test / "other-barely-moving.mp4", barely_moving(1))
    save(test / "other-still.mp4", footage(140, frames=1).repeat(12, axis=0))
    save(test / "other-one-frame.mp4", footage(141, frames=1))
    save(test / "other-tiny.mp4", footage(142)[:, :2, :2])
    save(test / "parting.mp4", footage(42, frames=72, parts_at=36))
    return train, test


@pytest.fixture(scope="module")
def found(split):
    report = scan(*split)
    assert not report.unchecked
    return by_clip(report)


def traced(finding):
    return finding.flagged, finding.relationship, finding.train


pytestmark = pytest.mark.xdist_group("leaks")


@pytest.mark.parametrize("edit", EDITS)
def test_an_edited_copy_is_traced(found, edit):
    # Turning the hues of so saturated a picture repaints its brightness as well.
    kinds = ("copy", "rerender") if edit == "colour" else ("copy",)
    assert traced(found[edit]) in [(True, kind, f"{EDITS.index(edit)}.mp4") for kind in kinds]


@pytest.mark.parametrize(
    "clip", ["hevc", "vp9", "av1", "mpeg4", "gif", "ten-bit", "uneven-and-late", *AWKWARD]
)
def test_a_copy_in_another_format_is_traced_end_to_end(found, clip):
    assert traced(found[clip]) == (True, "copy", "14.mp4")
    assert found[clip].train_span == pytest.approx((0, 3), abs=0.3)


@pytest.mark.parametrize(("clip", "train"), [("same-bytes", 0), ("remuxed", 1), ("as-array", 2)])
def test_the_same_pixels_are_exact(found, clip, train):
    assert traced(found[clip]) == (True, "exact", f"{train}.mp4")
    assert found[clip].p_value == 0


def test_a_careful_encoding_is_a_verified_copy_and_not_exact(found):
    assert traced(found["re-encoded"]) == (True, "copy", "0.mp4")
    assert found["re-encoded"].verified


def test_spans_give_the_overlap_in_both_clips(found):
    assert found["middle"].test_span == pytest.approx((0, 1.5), abs=0.1)
    assert found["middle"].train_span == pytest.approx((25 / RATE, 61 / RATE), abs=0.1)
    assert found["restyled-part"].train_span == pytest.approx((19 / RATE, 3), abs=0.1)


def test_a_compilation_lists_each_source(found):
    spans = {link.train: link.test_span for link in found["two-sources"].matches}
    assert spans == {"4.mp4": pytest.approx((0, 2), abs=0.2), "5.mp4": pytest.approx((2, 4), abs=0.2)}


@pytest.mark.parametrize(
    ("clip", "train"),
    [("still", "still"), ("two-frames", "two-frames"), ("after-the-shared-intro", "intro"), ("glimpse", "7")],
)
def test_awkward_copies_are_traced(found, clip, train):
    assert traced(found[clip]) == (True, "copy", f"{train}.mp4")


@pytest.mark.parametrize(
    ("clip", "train"),
    [("restyled", 6), ("restyled-at-another-rate", 8), ("restyled-part", 10), ("edges", 12)],
)
def test_the_same_motion_in_other_pixels_is_a_rerender(found, clip, train):
    assert traced(found[clip]) == (True, "rerender", f"{train}.mp4")


@pytest.mark.parametrize("event", range(120, 124))
def test_another_event_before_the_same_camera_is_kept(found, event):
    assert (found[f"scene-{event}"].flagged, found[f"scene-{event}"].relationship) == (False, "same-scene")


@pytest.mark.parametrize("how", [*SHARED_DRESS, "barely-moving", "still", "one-frame", "tiny"])
def test_what_unrelated_clips_share_is_no_evidence(found, how):
    assert not found[f"other-{how}"].flagged


def test_runs_that_agree_and_then_part_are_nearby(found):
    assert traced(found["parting"]) == (False, "nearby", "rollout.mp4")


@pytest.mark.parametrize(
    ("detector", "finds", "misses"),
    [
        ("exact", "remuxed", "re-encoded"),
        ("frame", "re-encoded", "restyled"),
        ("temporal", "mirror", "edges"),
        ("motion", "restyled", "still"),
    ],
)
def test_each_detector_works_alone(split, found, detector, finds, misses):
    alone = by_clip(scan(*split, detectors=[detector]))
    assert (alone[finds].flagged, alone[finds].detector) == (True, detector)
    assert alone[finds].train == found[finds].train
    assert not alone[misses].flagged
