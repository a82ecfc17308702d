"""A quick scan, and the key frames that it reads."""

import av
import numpy as np
import pytest

from benchmarks.footage import footage
from lineage_audit import AuditError, Report, index, scan, split
from lineage_audit.datasets import open_dataset
from lineage_audit.datasets.decoding.skimming import Skimmed
from lineage_audit.datasets.decoding.video import VideoFile
from lineage_audit.detectors.signals.frames import FRAMES
from lineage_audit.detectors.signals.maps import MAPS
from lineage_audit.fingerprints.extract import extract
from lineage_audit.fingerprints.packing import pack, unpack
from tests.scanning.clips import save

RATE = 10


def film(path, frames, every, codec="libx264", **options):
    """With a key frame every so many frames."""
    path.parent.mkdir(exist_ok=True)
    with av.open(path, "w") as container:
        options |= {"g": str(every), "sc_threshold": "0" if codec == "libx264" else "1000000000"}
        stream = container.add_stream(codec, RATE, options, height=frames.shape[1], width=frames.shape[2])
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "rgb24")))
        container.mux(stream.encode())
    return path


def ramp(count):
    """Each frame's brightness tells its number."""
    return np.broadcast_to(
        (20 + 2 * np.arange(count, dtype=np.uint8))[:, None, None, None], (count, 32, 32, 3)
    ).copy()


@pytest.mark.parametrize(
    ("name", "every", "options", "most"),
    [
        ("a.mp4", 20, {}, 6),
        ("a.mkv", 20, {"x264-params": "open-gop=1"}, 6),
        ("a.mp4", 1, {}, 13),
        ("a.mp4", 250, {}, 6),
        ("a.avi", 20, {"codec": "mpeg4", "b": "500000"}, 6),
        ("a.ts", 20, {}, 13),
    ],
)
def test_skimmed_frames_are_few_true_and_never_further_apart_than_the_gap(
    tmp_path, name, every, options, most
):
    view = VideoFile(film(tmp_path / name, ramp(100), every, **options))
    *frames, end = Skimmed(view, 3).frames()
    times = [frame.time for frame in (*frames, end)]
    assert (times[0], times[-1]) == pytest.approx((0, 9.9), abs=0.01)
    assert len(times) <= most and np.diff(times).max() <= 3.01
    shown = [(frame.image.to_ndarray(format="rgb24").mean() - 20) / 2 / RATE for frame in frames]
    assert shown == pytest.approx(times[:-1], abs=0.15)
    assert sum(1 + frame.left_out for frame in (*frames, end)) == 100


def test_arrays_are_skimmed_too():
    (clip,) = open_dataset({"a": ramp(60)}).clips
    assert 3 <= len(list(Skimmed(clip.views[0], 3).frames())) <= 8


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    root = tmp_path_factory.mktemp("quick")
    long = np.concatenate([footage(event, scene=event % 2, frames=50) for event in range(4)])
    film(root / "train/long.mp4", long, 20)
    save(root / "leaked/copy.mp4", long[105:135], RATE, crf=28)
    save(root / "leaked/cropped.mp4", long[165:195, 6:-6, 8:-8][:, :, ::-1], RATE)
    for folder in ("leaked", "fresh"):
        save(root / f"{folder}/new.mp4", footage(9, scene=0, frames=30), RATE)
    save(root / "fresh/short.mp4", footage(10, frames=12), RATE)
    save(root / "fresh/other.mp4", footage(11, frames=30), RATE)
    return root


def test_copies_are_found_and_verified_from_key_frames(corpus):
    report = scan(corpus / "train", corpus / "leaked", quick=True, workers=1)
    found = {f.test: (f.relationship, f.verified, round(f.train_span[0] * 2) / 2) for f in report.flagged}
    assert found == {"copy.mp4": ("copy", True, 10.5), "cropped.mp4": ("copy", True, 16.5)}
    assert (report.verdict, report.exit_status) == ("contaminated", 1)


def test_a_title_that_holds_the_key_frame_is_no_copy(tmp_path):
    title = footage(50, pan=True, frames=30)
    film(tmp_path / "train/a.mp4", np.concatenate([title, footage(1, frames=60)]), 40)
    save(tmp_path / "test/b.mp4", np.concatenate([title, footage(2, frames=60)]), RATE)
    assert scan(tmp_path / "train", tmp_path / "test", quick=True, workers=1).verdict == "screened"


def test_a_quick_scan_leaves_the_maps_in_the_cache_as_a_full_one_would(tmp_path):
    view = VideoFile(save(tmp_path / "a.mp4", footage(0, pan=True, frames=40)))
    full, both = (extract(view, lambda **_: None, signals)[0] for signals in ([MAPS], [MAPS, FRAMES]))
    np.testing.assert_array_equal(unpack(pack(full)).grey, unpack(pack(both)).grey)


def test_finding_nothing_is_screened_and_says_what_was_left(corpus, tmp_path):
    scan(corpus / "train", corpus / "fresh", quick=True, out=tmp_path, workers=1)
    report, summary = Report.load(tmp_path), (tmp_path / "summary.md").read_text()
    assert (report.verdict, report.exit_status) == ("screened", 0)
    assert all(
        words in summary for words in ("screened", "up to 2 s apart", "1 test clip could", "rerenders")
    )


def test_a_quick_index_only_ever_screens(corpus, tmp_path):
    file = index(corpus / "train", tmp_path / "train.lineage", quick=True, workers=1).path
    assert scan(file, corpus / "fresh", workers=1).verdict == "screened"
    assert "copy.mp4" in [finding.test for finding in scan(file, corpus / "leaked", workers=1).flagged]
    assert (
        scan(index(file, tmp_path / "again.lineage").path, corpus / "fresh", workers=1).verdict == "screened"
    )
    for refused in (lambda: scan(file), lambda: scan(corpus / "fresh", file), lambda: split(file)):
        with pytest.raises(AuditError, match="key frames"):
            refused()


def test_a_cut_off_file_is_unchecked_in_a_quick_scan_too(corpus, tmp_path):
    whole = film(tmp_path / "train/cut.mkv", footage(0, frames=100), 20).read_bytes()
    (tmp_path / "train/cut.mkv").write_bytes(whole[: len(whole) // 2])
    assert scan(tmp_path / "train", corpus / "fresh", quick=True, workers=1).verdict == "incomplete"
