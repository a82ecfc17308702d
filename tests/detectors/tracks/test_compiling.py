"""Workers share the compiling of the tracker."""

import threading

import numba
import numpy as np

from lineage_audit.detectors import compiled, compiling, tracks
from lineage_audit.simulate import Billiards, render


def test_what_is_compiled_ahead_is_what_a_scan_calls():
    followed = tracks.track(render(Billiards().draw(np.random.default_rng(0))))
    tracks.keys(followed, query=True)
    tracks.compare(followed, [followed])
    tracks.compare(followed, [followed, followed])
    # Those that only compiled code calls are not loaded by themselves.
    called = [
        (shared.dispatcher, examples)
        for shared, examples in compiled._declared
        if shared.dispatcher.signatures
    ]
    assert len(called) >= 15
    for function, examples in called:
        assert function.signatures == [tuple(map(numba.typeof, examples))], function


def double(number):
    return 2 * number


def total(numbers):
    return numbers[0] + numbers[1]


def test_a_worker_that_must_wait_compiles_something_else(tmp_path, monkeypatch):
    tracks.load_all()
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(compiled, "_declared", [])
    wanted = compiled._Shared(double)
    compiled.compiled_for(compiled.array("f4", 1))(total)
    ((other, _),) = compiled._declared
    results = []
    with compiling.locked(wanted.lock):
        (worker := threading.Thread(target=lambda: results.append(wanted.dispatcher(4)))).start()
        for _ in range(600):
            worker.join(0.1)
            if other.is_stored():
                break
        assert other.is_stored() and not wanted.is_stored()
    worker.join()
    assert results == [8] and wanted.is_stored()


def test_a_scan_can_tell_that_something_is_being_compiled(tmp_path, monkeypatch):
    monkeypatch.setattr(compiling, "_SIGN", tmp_path / "sign")
    compiling._SIGN.touch()
    with compiling.under_way(), compiling.under_way():
        assert compiling.is_under_way()
    assert not compiling.is_under_way()
