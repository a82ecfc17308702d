"""Fails if accuracy on real footage falls below the project's goals."""

import pytest

from benchmarks.accuracy import tally
from lineage_audit import scan
from lineage_audit.tables import read_table


def test_real_leaks_are_traced_and_the_independent_clips_alone_pass(shared):
    real = shared / "real"
    truth = read_table(real / "truth.csv").rows
    found = {
        kind: hits / count
        for kind, (hits, count) in tally(scan(real / "train", real / "test", workers=2), truth).items()
    }
    assert found["independent"] <= 4 / 148
    for kind, goal in {"copy": 0.9, "restyled": 0.9, "other_pass": 0.75, "other_camera": 0.5}.items():
        assert found[kind] >= goal, kind

    independent = {row["test"]: real / "test" / row["test"] for row in truth if not row["source"]}
    assert scan(real / "train", independent).verdict == "clean"


def test_native_clips_are_traced_to_their_small_versions(shared):
    report = scan([shared / "real/train", shared / "real/test"], shared / "samples/native")
    assert [finding.test for finding in report.clips] == [finding.train for finding in report.clips]
    assert {finding.relationship for finding in report.clips} == {"copy"}
    assert all(f.test_span == pytest.approx(f.train_span, abs=0.3) for f in report.clips)


pytestmark = pytest.mark.xdist_group("real")


def test_a_world_model_that_replays_train_fails_the_verdict(shared):
    report = scan(shared / "cases/replays/train", shared / "cases/replays/test")
    assert len(report.flagged) >= 14 and report.verdict == "contaminated"
    # Another camera of the same episode is a true source too.
    assert all(f.test.split("_")[0] == f.train.split("_")[0] for f in report.flagged)
