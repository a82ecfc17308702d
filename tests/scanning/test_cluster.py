"""A real Dask scheduler and workers, bound to loopback."""

import os
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from benchmarks.footage import footage
from benchmarks.serving import serving
from lineage_audit import AuditError, index, scan
from lineage_audit.runtime import cluster
from tests.scanning.clips import save, small_split
from tests.scanning.test_faults import stored

distributed = pytest.importorskip("distributed", reason="needs the cluster extra")
pytestmark = pytest.mark.xdist_group("cluster")
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    """The scheduler's address, and its two workers."""
    folder, port = tmp_path_factory.mktemp("dask"), free_port()
    address = f"tcp://127.0.0.1:{port}"
    commands = [["scheduler", "--port", str(port)], *[["worker", address, "--nthreads", "1"]] * 2]
    processes = [
        subprocess.Popen(
            [sys.executable, "-m", "dask", *command, *LOOPBACK],
            cwd=folder,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        for command in commands
    ]
    try:
        with distributed.Client(address, timeout=90) as client:
            client.wait_for_workers(2, 90)
        yield address, processes[1:]
    finally:
        for process in processes:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()


def test_the_report_is_the_local_one_although_a_worker_is_killed(tmp_path, dask):
    address, workers = dask
    train, test = small_split(tmp_path, train=24)
    save(test / "leak.mp4", footage(1, scene=9, frames=24))
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(scan, train, test, cache=tmp_path / "shared", scheduler=address)
        while not stored(tmp_path / "shared") and not running.done():
            time.sleep(0.01)
        assert not running.done()
        os.killpg(workers[0].pid, signal.SIGKILL)
        report = running.result(120)
    assert [finding.test for finding in report.flagged] == ["leak.mp4"]
    assert report.to_json() == scan(train, test, cache=tmp_path / "local").to_json()


def test_a_path_that_workers_cannot_see_is_named(tmp_path, dask):
    _, test = small_split(tmp_path, 1, 1)
    # An open folder's descriptor has a path in this process alone.
    descriptor = os.dup2(os.open(tmp_path, os.O_RDONLY), 700)
    try:
        with pytest.raises(AuditError, match="cannot see /dev/fd/700/train"):
            scan("/dev/fd/700/train", test, cache=tmp_path / "cache", scheduler=dask[0])
    finally:
        os.close(descriptor)


def test_an_absent_scheduler_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.5)
    with pytest.raises(AuditError, match="no Dask scheduler answers"):
        scan(*small_split(tmp_path, 1, 1), scheduler=f"tcp://127.0.0.1:{free_port()}")


def test_a_quick_scan_and_a_quick_index_run_on_the_cluster_from_an_address(tmp_path, dask):
    small_split(tmp_path / "site", 2, 1)
    save(tmp_path / "site/test/leak.mp4", footage(0, frames=24), crf=27)
    options = {"quick": True, "cache": tmp_path / "cache", "scheduler": dask[0]}
    with serving(tmp_path / "site") as server:
        report = scan(f"{server.url}/train", f"{server.url}/test", **options)
        file = index(f"{server.url}/train", tmp_path / "train.lineage", **options).path
    assert [(finding.test, finding.verified) for finding in report.flagged] == [("leak.mp4", True)]
    assert [f.test for f in scan(file, tmp_path / "site/test", **options).flagged] == ["leak.mp4"]


def test_workers_that_share_only_the_address_decode(tmp_path, dask, caplog):
    small_split(tmp_path / "site", 2, 1)
    save(tmp_path / "site/test/leak.mp4", footage(0, frames=24))
    with serving(tmp_path / "site") as server, pytest.MonkeyPatch.context() as patch:
        patch.setattr(cluster.ClusterWorkers, "sees", lambda self, path: False)
        report = scan(server.url, detectors="exact", cache=tmp_path / "cache", scheduler=dask[0], workers=1)
    assert ([finding.test for finding in report.flagged], report.unchecked) == (["leak.mp4"], [])
    assert "cannot see the cache" in caplog.text
