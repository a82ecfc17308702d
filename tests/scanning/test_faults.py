"""The cache, and what survives crashes, kills and full disks."""

import os
import resource
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from functools import partial

import numpy as np
import psutil
import pytest

from benchmarks.footage import footage
from lineage_audit import AuditError, Report, scan
from lineage_audit.datasets import Clip, Dataset
from lineage_audit.fingerprints.catalogue import fingerprint
from lineage_audit.runtime.session import run_job
from tests.scanning.clips import save, small_split
from tests.scanning.faulty import Faulty


@pytest.fixture
def leaky(tmp_path):
    train, test = small_split(tmp_path)
    save(test / "leak.mp4", footage(1, frames=24), crf=27)
    return train, test


def read(folder, cache):
    """The catalogue of a folder, and the names of the files that were decoded for it."""
    log = folder.parent / "log"
    log.write_text("")
    clips = [Clip(path.name, (Faulty(path, log),)) for path in sorted(folder.glob("*.mp4"))]
    dataset = Dataset(str(folder), (folder,), clips)
    catalogue = run_job(lambda session: fingerprint(dataset, "train", session), cache=cache, workers=2)
    return catalogue, set(log.read_text().split())


def command(train, test, tmp_path, **options):
    arguments = ["scan", train, test, "--cache", tmp_path / "cache", "--out", tmp_path / "out", "--workers=2"]
    return subprocess.Popen(
        [sys.executable, "-m", "lineage_audit", *arguments], stdout=subprocess.DEVNULL, text=True, **options
    )


def test_only_new_content_is_decoded(tmp_path):
    train, _ = small_split(tmp_path, test=0)
    assert read(train, tmp_path / "cache")[1] == {"0.mp4", "1.mp4", "2.mp4"}
    (train / "0.mp4").rename(train / "renamed.mp4")
    save(train / "1.mp4", footage(9, frames=24))
    assert read(train, tmp_path / "cache")[1] == {"1.mp4"}


def test_a_failing_decoder_costs_one_clip_and_is_tried_again(tmp_path):
    train, _ = small_split(tmp_path, train=12, test=0)
    faults = {"3": "crash", "7": "hang", "11": "memory"}
    for name, fault in faults.items():
        (train / f"{name}.fault").write_text(fault)
    catalogue, _ = read(train, tmp_path / "cache")
    causes = {"3.mp4": "crashed", "7.mp4": "no frame for", "11.mp4": "memory"}
    assert catalogue.unchecked.keys() == causes.keys()
    assert all(cause in catalogue.unchecked[clip] for clip, cause in causes.items())
    assert len(catalogue.entries) == 9

    for name in faults:
        (train / f"{name}.fault").unlink()
    catalogue, decoded = read(train, tmp_path / "cache")
    assert (decoded, catalogue.unchecked) == (causes.keys(), {})


@pytest.mark.parametrize(
    ("fault", "error", "words"),
    [("bug", KeyError, "unforeseen"), ("killed", AuditError, "not enough memory")],
)
def test_a_bug_or_a_lack_of_memory_is_not_blamed_on_the_clip(tmp_path, fault, error, words):
    train, _ = small_split(tmp_path, train=1, test=0)
    (train / "0.fault").write_text(fault)
    with pytest.raises(error, match=words):
        read(train, tmp_path / "cache")


def test_swapped_files_give_what_no_cache_gives(tmp_path, leaky):
    train, test = leaky
    scan(train, test, cache=tmp_path / "cache")
    stat = (train / "1.mp4").stat()
    first, second = (train / "1.mp4").read_bytes(), (train / "2.mp4").read_bytes()
    for name, content in (("1.mp4", second), ("2.mp4", first)):
        (train / name).write_bytes(content)
        os.utime(train / name, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    cached = scan(train, test, cache=tmp_path / "cache", workers=2)
    assert [finding.train for finding in cached.flagged] == ["2.mp4"]
    assert cached.clips == scan(train, test, cache=tmp_path / "fresh", workers=1).clips


@pytest.mark.parametrize("damage", ["header", "cut", "values"])
def test_a_damaged_cache_is_rebuilt(tmp_path, leaky, damage):
    before = scan(*leaky, cache=tmp_path / "cache")
    (file,) = (tmp_path / "cache").glob("*.sqlite")
    if damage == "values":
        with closing(sqlite3.connect(file)) as cache, cache:
            cache.execute("UPDATE items SET value = substr(value, 1, 40) WHERE length(value) > 300")
    else:
        content = file.read_bytes()
        file.write_bytes(content[: len(content) // 2] if damage == "cut" else bytes(50) + content[50:])
    assert scan(*leaky, cache=tmp_path / "cache").clips == before.clips


def test_two_scans_share_a_cache(tmp_path, leaky):
    scans = [command(*leaky, tmp_path, stderr=subprocess.DEVNULL) for _ in range(2)]
    assert [process.wait(120) for process in scans] == [1, 1]
    assert [finding.test for finding in Report.load(tmp_path / "out").flagged] == ["leak.mp4"]


def stored(cache):
    try:
        with closing(sqlite3.connect(f"file:{next(cache.glob('*.sqlite'))}?mode=rw", uri=True)) as store:
            return store.execute("SELECT count(*) FROM items").fetchone()[0]
    except (StopIteration, sqlite3.Error):
        return 0


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_scan_keeps_its_fingerprints_and_resumes(tmp_path, leaky, stop):
    train, test = leaky
    noise = save(
        tmp_path / "noise.mp4", np.random.default_rng(0).integers(0, 255, (24, 96, 128, 3), np.uint8)
    )
    for number in range(40):
        (train / f"z{number}.mp4").write_bytes(
            noise.read_bytes() + bytes([0, 0, 0, 9]) + b"free" + bytes([number])
        )
    # A shell that runs the tests in the background would have the scan ignore Ctrl-C.
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    process = command(train, test, tmp_path, stderr=subprocess.PIPE, start_new_session=True, preexec_fn=heed)
    while not (kept := stored(tmp_path / "cache")) and process.poll() is None:
        time.sleep(0.01)
    os.killpg(process.pid, stop)
    assert "Traceback" not in process.communicate(timeout=60)[1]
    assert process.returncode in (130, -signal.SIGKILL)
    assert not (tmp_path / "out/report.json").exists()
    assert stored(tmp_path / "cache") >= kept > 0
    assert (
        scan(train, test, cache=tmp_path / "cache").clips == scan(train, test, cache=tmp_path / "fresh").clips
    )


@pytest.mark.skipif(sys.platform != "linux", reason="only there do workers end with the command")
@pytest.mark.parametrize("victim", ["worker", "command"])
def test_killing_a_worker_loses_nothing_and_killing_the_command_ends_its_workers(tmp_path, leaky, victim):
    process = psutil.Process((started := command(*leaky, tmp_path)).pid)
    while not (workers := [p for p in process.children() if "LokyProcess" in " ".join(p.cmdline())]):
        time.sleep(0.002)
    (workers[0] if victim == "worker" else process).kill()
    assert started.wait(120) == (1 if victim == "worker" else -signal.SIGKILL)
    if victim == "worker":
        report = Report.load(tmp_path / "out")
        assert ([finding.test for finding in report.flagged], report.unchecked) == (["leak.mp4"], [])
    for worker in psutil.wait_procs(workers, timeout=20)[1]:
        assert worker.status() == psutil.STATUS_ZOMBIE


def test_a_scan_that_tracks_nothing_never_loads_numba(tmp_path):
    sides = [save(tmp_path / f"{n}/a.mp4", footage(n, frames=24, pan=True)).parent for n in (1, 2)]
    process = command(
        *sides, tmp_path, stderr=subprocess.PIPE, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    )
    imports = process.communicate(timeout=120)[1]
    assert "faiss" in imports and "numba" not in imports


def test_a_full_disk_is_an_error_and_the_next_scan_recovers(tmp_path, leaky):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (24_000, 24_000))

    process = command(*leaky, tmp_path, stderr=subprocess.PIPE, preexec_fn=limit_files)
    assert "free some space" in process.communicate(timeout=120)[1]
    assert process.returncode == 2
    assert not (tmp_path / "out/report.json").exists()
    assert [finding.test for finding in scan(*leaky, cache=tmp_path / "cache").flagged] == ["leak.mp4"]


def test_a_scan_leaves_its_datasets_as_they_were(tmp_path, leaky):
    def state():
        return {path: path.stat().st_mtime_ns for side in leaky for path in (side, *side.rglob("*"))}

    before = state()
    assert scan(*leaky, out=tmp_path / "out").verdict == "contaminated"
    assert state() == before


def test_a_script_needs_no_main_guard(tmp_path, leaky):
    script = tmp_path / "script.py"
    script.write_text(
        "import lineage_audit\nprint(lineage_audit.scan('train', 'test', cache='cache').verdict)\n"
    )
    assert subprocess.check_output([sys.executable, script], cwd=tmp_path, text=True) == "contaminated\n"
