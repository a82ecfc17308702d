"""The fast ways of laying two views against each other in time, against slow and plain ones."""

from itertools import combinations
from types import SimpleNamespace

import numpy as np
import pytest

from benchmarks.footage import footage
from lineage_audit.detectors.motion import overlaps, paths
from lineage_audit.detectors.motion.signature import signature
from tests.detectors.test_properties import fingerprint_of


@pytest.mark.parametrize("seed", range(8))
def test_the_skipping_path_is_the_best_of_all(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    products, busyness = rng.normal(size=(5, 11)).astype(np.float32), rng.random(11, np.float32)
    monkeypatch.setattr(paths, "_busyness", lambda view: view.busyness)
    cost = paths.SKIP_COST * products.max(axis=1).mean()

    def worth(theirs):
        skipped = np.setdiff1d(np.arange(theirs[0], theirs[-1]), theirs)
        return products[range(5), theirs].sum() - cost * (
            busyness[skipped].sum() + (np.diff(theirs) > 1).sum()
        )

    best, longer = max(combinations(range(11), 5), key=worth), SimpleNamespace(busyness=busyness)
    assert tuple(paths.skipping_path(products, None, longer).theirs) == best
    assert tuple(paths.skipping_path(products.T, longer, None).ours) == best


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize(("frames", "start", "stop"), [(48, 11, 40), (320, 37, 300)])
def test_a_cut_is_laid_where_it_was_made_however_long_it_is(frames, start, stop, mirrored):
    whole = footage(3, frames=frames, size=(48, 64))
    cut = fingerprint_of(whole[start:stop, :, :: -1 if mirrored else 1])
    mirror, path = paths.steady_path(cut, fingerprint_of(whole), mirrored=0.95)
    assert mirror == mirrored
    assert path.ours.tolist() == list(range(len(cut.step_times)))
    assert set(path.theirs - path.ours) == {start}


def test_a_candidates_overlap_does_not_depend_on_the_others():
    whole = footage(4, frames=90, size=(48, 64))
    others = [footage(event, frames=frames, size=(48, 64)) for event, frames in ((5, 20), (6, 5), (7, 130))]
    test, trains = fingerprint_of(whole[25:75]), list(map(fingerprint_of, [*others[:2], whole, others[2]]))
    together = overlaps.best_overlaps(test, trains)
    assert together[1] is None
    assert together[2].there[0] * len(signature(trains[2])) == pytest.approx(25, abs=1)
    assert together[2].score > 2 * max(together[0].score, together[3].score)
    for train, found in zip(trains, together, strict=True):
        (alone,) = overlaps.best_overlaps(test, [train])
        assert (found and (*found[:3], *found.here)) == (alone and pytest.approx((*alone[:3], *alone.here)))
        if found:
            a, b = found.ours.ravel(), found.theirs.ravel()
            assert found.agreement == pytest.approx(a @ b / np.sqrt((a @ a) * (b @ b)), abs=1e-3)
