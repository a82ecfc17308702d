"""A detector with a signal of its own, written in this one module, as a user would."""

import numpy as np

from benchmarks.footage import footage
from lineage_audit import index, scan
from lineage_audit.detectors.change import unit
from lineage_audit.detectors.interface import Detector, Keys, Lookup, Match, Reader, Signal
from lineage_audit.fingerprints.packing import unpack
from lineage_audit.runtime.store import Store
from lineage_audit.simulate import PLAIN, Billiards, encode, render
from tests.scanning.clips import save


class Flicker(Signal):
    name = "flicker"

    def reader(self, rest):
        return Levels()


class Levels(Reader):
    def __init__(self):
        self.levels = []

    def add(self, picture):
        self.levels.append(picture.grey.mean())

    def finish(self):
        return {"levels": np.array(self.levels, np.float32)}


def pattern(view):
    return unit(view.arrays["flicker"]["levels"][None])


class SameFlicker(Detector):
    name = "flicker"
    caption = "the same flicker"
    signals = (Flicker(),)
    lookups = {"whole": Lookup(8)}  # noqa: RUF012

    def keys(self, train):
        return {"whole": Keys.whole(pattern(train), train)}

    def compare(self, test, candidates):
        trains = [candidate.fingerprint for candidate in candidates]
        agreements = [float(np.vdot(pattern(test), pattern(train))) for train in trains]
        return [
            Match("rerender", 1 / (1.01 - agreement), 1, agreement, test.span, train.span)
            for train, agreement in zip(trains, agreements, strict=True)
        ]


def lit(event, lamp):
    return (footage(event, frames=24) * np.random.default_rng(lamp).uniform(0.3, 1, (24, 1, 1, 1))).astype(
        "u1"
    )


def test_a_detector_with_its_own_signal_scans_and_an_index_without_it_says_so(tmp_path):
    for number in range(4):
        save(tmp_path / f"train/{number}.mp4", lit(number, lamp=number))
    save(tmp_path / "test/leak.mp4", lit(10, lamp=2))
    save(tmp_path / "test/new.mp4", lit(11, lamp=11))
    options = {"cache": tmp_path / "cache", "workers": 1}
    # This fills the cache with fingerprints that lack the signal.
    index(tmp_path / "train", tmp_path / "train.lineage", **options)

    report = scan(tmp_path / "train", tmp_path / "test", detectors=[SameFlicker()], **options)
    assert [(f.test, f.train, f.detector) for f in report.flagged] == [("leak.mp4", "2.mp4", "flicker")]
    assert report.settings["evidence"]["flicker"]["caption"] == "the same flicker"

    report = scan(
        tmp_path / "train.lineage", tmp_path / "test", detectors=["exact", SameFlicker()], **options
    )
    assert not report.flagged
    assert any("were not run: flicker" in note for note in report.notes)


def test_only_the_chosen_detectors_signals_are_extracted(tmp_path):
    (tmp_path / "clips").mkdir()
    for seed in range(2):
        encode(render(Billiards().draw(np.random.default_rng(seed)), PLAIN), tmp_path / f"clips/{seed}.mp4")

    def cached(detectors):
        scan(tmp_path / "clips", detectors=detectors, cache=tmp_path / "cache", workers=1)
        with Store.open(next((tmp_path / "cache").glob("*.sqlite"))) as store:
            keys = store._connection.execute(
                "SELECT substr(key, 12) FROM items WHERE key LIKE 'signals of %'"
            )
            return [unpack(store.get(key)).is_tracked for (key,) in keys.fetchall()]

    assert cached("exact") == [False, False]
    assert cached("motion") == cached("exact") == [True, True]
