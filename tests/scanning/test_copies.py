"""One scan of copies as data pipelines make them, and of clips that only seem to be copies."""

import cv2
import numpy as np
import pytest

from benchmarks.footage import RATE, footage, texture
from lineage_audit import Report, scan
from lineage_audit.datasets.decoding.video import VideoFile
from lineage_audit.detectors.alignment import Alignment, Piece
from lineage_audit.detectors.close.shots import Shot
from lineage_audit.detectors.close.verdict import look
from tests.scanning.clips import by_clip, save

pytestmark = pytest.mark.xdist_group("copies")
SIZE = (90, 160)
SCENE = 900


def source(event, frames=48):
    return footage(event, SCENE, frames, size=SIZE)


def resized(frames, width, height):
    return np.stack([cv2.resize(frame, (width, height), interpolation=cv2.INTER_AREA) for frame in frames])


def inset(frames):
    host = footage(300, pan=True, size=(180, 320)) // 2
    host[:, 20:110, 140:300] = frames
    return host


def padded(frames):
    padding = np.stack([cv2.GaussianBlur(frame, (0, 0), 9) for frame in resized(frames, 160, 284)])
    padding[:, 97:187] = frames
    return padding


def with_ticker(frames):
    frames = frames // 4
    for time, frame in enumerate(frames):
        cv2.putText(frame, "NEWS AT TEN " * 3, (-3 * time, 86), cv2.FONT_HERSHEY_SIMPLEX, 0.6, (255,) * 3, 2)
    return frames


def with_speck(start):
    frames = np.repeat(texture(np.random.default_rng(5), 240, 320)[None] // 2, 12, axis=0)
    for time, frame in enumerate(frames):
        cv2.circle(frame, (start + 4 * time, start), 1, (255,) * 3, -1)
    return frames


COPIES = {
    "sparse": lambda frames: frames[::6],
    "backwards": lambda frames: frames[::-1],
    "gaps": lambda frames: frames[np.r_[:12, 22:30, 38:48]],
    "vertical": lambda frames: resized(frames[:, :, 30:80], 90, 160),
    "turned": lambda frames: np.rot90(frames[:, :, ::-1], -1, (1, 2)),
    "inset": inset,
    "tile": lambda frames: np.concatenate([footage(301, pan=True, size=SIZE), frames], axis=2),
    "padded": padded,
    "small": lambda frames: resized(frames, 64, 64),
    "excerpt": lambda frames: np.concatenate([source(200), frames[10:46], source(201)]),
}


@pytest.fixture(scope="module")
def split(tmp_path_factory):
    root = tmp_path_factory.mktemp("copies")
    train, test = root / "train", root / "test"
    for event, (name, convert) in enumerate(COPIES.items()):
        save(train / f"{name}.mp4", source(event))
        save(test / f"{name}.mp4", convert(source(event)), crf=28)
    save(train / "stills-of-a-video.mp4", source(20, frames=96)[::12], rate=2)
    save(test / "video-of-stills.mp4", source(20, frames=96))
    save(train / "ticker.mp4", with_ticker(footage(30, size=SIZE)))
    save(test / "ticker.mp4", with_ticker(footage(130, size=SIZE)))
    save(train / "speck.mp4", with_speck(60))
    save(test / "speck.mp4", with_speck(150))
    save(test / "retake.mp4", source(140))
    save(test / "blank.mp4", np.full((24, *SIZE, 3), 90, np.uint8))
    save(test / "short.mp4", footage(141, frames=2))
    return root


@pytest.fixture(scope="module")
def report(split):
    return scan(split / "train", split / "test", cache=split / "cache", workers=1)


@pytest.fixture(scope="module")
def found(report):
    return by_clip(report)


@pytest.mark.parametrize("name", COPIES)
def test_a_converted_clip_is_a_verified_copy_of_its_source_alone(found, name):
    assert [(m.train, m.relationship, m.verified) for m in found[name].matches] == [
        (f"{name}.mp4", "copy", True)
    ]


def test_no_frame_rate_is_assumed(found):
    assert found["sparse"].train_span == pytest.approx((0, 43 / RATE), abs=0.05)
    assert found["sparse"].alignment.speed == pytest.approx(6, abs=0.1)
    assert found["video-of-stills"].train == "stills-of-a-video.mp4"
    assert found["video-of-stills"].test_span == pytest.approx((0, 85 / RATE), abs=0.05)


def test_spans_come_in_pieces_where_frames_were_removed(found):
    pieces = [(*piece.test_span, *piece.train_span) for piece in found["gaps"].alignment.pieces]
    frames = [(0, 12, 0, 12), (12, 20, 22, 30), (20, 30, 38, 48)]
    assert np.multiply(pieces, RATE) == pytest.approx(np.array(frames), abs=0.5)


def test_an_excerpt_among_other_takes_has_its_own_spans(found):
    spans = (*found["excerpt"].test_span, *found["excerpt"].train_span)
    assert np.multiply(spans, RATE) == pytest.approx([48, 84, 10, 46], abs=1.5)


def test_the_alignment_says_how_the_copy_was_changed(found):
    assert [found[name].alignment.backwards for name in ("backwards", "small")] == [True, False]
    assert (found["turned"].alignment.mirrored, found["turned"].alignment.turn) == (True, 90)
    assert found["vertical"].alignment.train_box == pytest.approx((30 / 160, 0, 80 / 160, 1), abs=0.01)
    assert found["inset"].alignment.test_box == pytest.approx(
        (140 / 320, 20 / 180, 300 / 320, 110 / 180), abs=0.01
    )


@pytest.mark.parametrize("name", ["ticker", "speck", "retake"])
def test_a_shared_overlay_or_scene_is_not_the_event(found, name):
    assert not found[name].flagged


def test_clips_that_cannot_be_judged_are_named(report):
    assert [(item.clip, item.reason[:9]) for item in report.unjudged] == [
        ("blank.mp4", "too blank"),
        ("short.mp4", "too short"),
    ]
    assert all(any(item.clip in note for note in report.notes) for item in report.unjudged)


def test_alignments_survive_the_stored_report(report, tmp_path):
    (tmp_path / "report.json").write_text(report.to_json())
    stored = Report.load(tmp_path)
    assert (stored.clips, stored.unjudged) == (report.clips, report.unjudged)


def test_a_second_scan_decodes_nothing(split, report, monkeypatch):
    monkeypatch.setattr(VideoFile, "__reduce_ex__", lambda *_: pytest.fail("a view was sent to a worker"))
    assert scan(split / "train", split / "test", cache=split / "cache", workers=1).clips == report.clips


def test_every_one_of_a_crowd_of_augmentations_is_listed(tmp_path):
    rng, frames = np.random.default_rng(0), footage(5, frames=16)
    for number in range(26):
        height, width = (np.array(frames.shape[1:3]) * rng.uniform(0.75, 1)).astype(int)
        top, left = rng.integers(np.subtract(frames.shape[1:3], (height, width)) + 1)
        cropped = frames[:, top : top + height, left : left + width, :][:, :, :: rng.choice([1, -1])]
        side = "train" if number else "test"
        save(
            tmp_path / f"{side}/{number}.mp4", (cropped * rng.uniform(0.7, 1.2)).clip(0, 255).astype(np.uint8)
        )
    (finding,) = scan(tmp_path / "train", tmp_path / "test", detectors="temporal", workers=1).clips
    assert sum(link.verified for link in finding.matches) == 25


def scripted(take):
    """A bar that follows one path to one place, each time from another start and at a pace of its own."""
    rng, looks = np.random.default_rng([3, take]), np.random.default_rng(3)
    ground, block = texture(looks, *SIZE), 255 - texture(looks, 56, 14) // 2
    pace, strays, frames = rng.uniform(0.6, 1.4, 6).repeat(10).cumsum(), rng.normal(0, 2.5, 2), []
    for along in pace / pace[-1]:
        x, y = strays * (1 - along) + (10 + 110 * along, 17 + 14 * np.sin(7 * along))
        onto = {"dst": ground.copy(), "borderMode": cv2.BORDER_TRANSPARENT}
        frames.append(cv2.warpAffine(block, np.array([[1, 0, x], [0, 1, y]]), SIZE[::-1], **onto))
    return np.array(frames)


def test_takes_of_one_scripted_path_are_never_verified_and_a_copy_of_one_is(tmp_path):
    for take in range(14):
        save(tmp_path / f"{'train' if take < 10 else 'test'}/{take}.mp4", scripted(take))
    save(tmp_path / "test/copy.mp4", scripted(0)[np.r_[:20, 26:40, 45:60]], crf=28)
    report = scan(tmp_path / "train", tmp_path / "test", detectors="frame", workers=1)
    assert [(f.test, [link.train for link in f.matches], f.verified) for f in report.flagged] == [
        ("copy.mp4", ["0.mp4"], True)
    ]


@pytest.mark.parametrize(
    ("case", "copies"),
    [("stills", 5), ("retakes", 0), ("shared-title", 0)],
)
def test_real_cases(shared, case, copies):
    report = scan(shared / "cases" / case / "train", shared / "cases" / case / "test", workers=1)
    assert [finding.relationship for finding in report.flagged] == ["copy"] * copies


def test_a_brief_stretch_of_a_repeat_is_not_verified_for_being_straight():
    frames, times = scripted(0)[..., 1].astype(float), np.arange(20) / RATE
    between = (0.7 * frames[20:40] + 0.3 * frames[21:41], frames[20:40])
    hint = Alignment((Piece((0, times[-1]), (0, times[-1])),))
    for seconds, verified in ((20 / RATE, True), (5, False)):
        test, train = (Shot(side.astype(np.uint8), times, (0, seconds)) for side in between)
        assert (look(test, train, hint).outcome == "copy") == verified
