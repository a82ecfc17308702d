"""What earlier versions stored must go on working."""

import itertools
import json
import zlib
from pathlib import Path

import numpy as np
import pytest

from lineage_audit import index, scan
from lineage_audit.calibration.model import Calibration
from lineage_audit.detectors.registry import DETECTORS
from lineage_audit.fingerprints.index_store import checked, reading_index
from tests.released.making import leaks

INDEX = Path(__file__).with_name("index-1.lineage")
DIGEST = "2d3819cb959c2c312f5c48e5a61d20ed"
# By detector, version and kind of key, a number drawn from the keys of that index's fingerprints.
KEYS = {
    "exact 1 ends": 0.775,
    "frame 2 pictures": -0.522,
    "frame 2 departures": -2.871,
    "frame.parts 1 in_test": 0.349,
    "frame.parts 1 in_train": 8.1,
    "temporal 1 moments": 1.862,
    "motion.field 3 whole": 0.635,
    "motion.field 3 24 ticks": -3.239,
    "motion.field 3 moments": -0.347,
    "motion.rhythm 3 whole": -0.567,
    "motion.rhythm 3 20 ticks": -4.053,
    "motion.rhythm 3 32 ticks": 0.29,
    "motion.rhythm 3 32 ticks of a brief view": 0.29,
    "motion.tracks 1 places": -1.137,
    "motion.tracks 1 timed": -0.995,
    "motion.tracks 1 impacts": 1.481,
    "motion.tracks 1 untimed": 1.157,
}


def test_an_index_of_format_1_opens_whole_and_can_be_rewritten(tmp_path):
    test = leaks(tmp_path / "test")
    assert index(INDEX, tmp_path / "new.lineage", workers=1).digest == DIGEST
    for file in (INDEX, tmp_path / "new.lineage"):
        report = scan(file, test, cache=tmp_path / file.stem, workers=1)
        assert {f.test: f.train for f in report.flagged} == {
            "copy.mp4": "filmed1.mp4",
            "rerender.mp4": "simulated1.mp4",
        }
        assert [item.clip for item in report.unchecked] == ["broken.mp4"]
        assert report.datasets[0].digest == DIGEST
        assert report.scenes is None and any("scene check was not run" in note for note in report.notes)


def test_a_calibration_of_schema_1_opens_and_claims_no_guarantee(tmp_path):
    development = {"train_clips": 4, "detectors": ["exact", "frame"], "null": [{"frame": 0.5}] * 300}
    development |= {"families": ["f1"], "contents": ["ab"], "version": "0.2.0"}
    old = {"schema": 1, "scales": {"frame": 0.15}, "basis": "old clips"}
    test = leaks(tmp_path / "test")
    for content, words in ((old, "earlier model"), (old | {"development": development}, "0.2.0 made it")):
        (file := tmp_path / "calibration.json").write_text(json.dumps(content))
        report = scan(INDEX, test, calibration=file, cache=tmp_path / "cache", workers=1)
        assert len(report.flagged) == 2
        assert report.calibration["rests_on"].startswith("The rate is an estimate")
        assert words in report.calibration["rests_on"]
    assert Calibration.load(file).development.families == ["f1"]


def drawn_from_keys():
    with reading_index(INDEX) as store:
        rows = json.loads(zlib.decompress(store.get("part 0")))
        views = [checked(store.get(key)) for _, camera, key in rows if camera is not None]
    drawn = {}
    for view, (name, detector) in itertools.product(views, DETECTORS.items()):
        for kind, keys in detector.keys(view).items():
            number = keys.vectors.ravel() @ np.sin(np.arange(keys.vectors.size) ** 2.0)
            label = f"{name} {detector.version} {kind}"
            drawn[label] = drawn.get(label, 0) + float(number)
    return drawn


def test_search_keys_change_only_with_their_version():
    """Otherwise an index's stored keys would be searched with queries that no longer fit them."""
    assert drawn_from_keys() == pytest.approx(KEYS, abs=0.02)
