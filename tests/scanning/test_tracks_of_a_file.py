from benchmarks.footage import footage
from lineage_audit import scan
from tests.datasets.making import write_tracks


def test_a_leak_in_a_second_video_track_is_found_cold_and_from_the_cache(tmp_path):
    leaked, other = footage(1, frames=24), footage(2, frames=24)
    write_tracks(tmp_path / "train/source.mkv", [leaked])
    write_tracks(tmp_path / "test/both.mkv", [other, leaked])
    for _ in ("cold", "warm"):
        report = scan(
            tmp_path / "train",
            tmp_path / "test",
            detectors="exact,frame",
            workers=1,
            cache=tmp_path / "cache",
        )
        assert [(finding.test, finding.train) for finding in report.flagged] == [("both.mkv", "source.mkv")]
