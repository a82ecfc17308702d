import os
import time

from click.testing import CliRunner

from benchmarks.footage import footage
from lineage_audit import scan
from lineage_audit.cli import main
from lineage_audit.fingerprints import catalogue
from lineage_audit.runtime import usage
from tests.scanning.clips import save, small_split


def test_pruning_keeps_what_recent_runs_used_and_nothing_of_the_users_goes(tmp_path, monkeypatch):
    (cache := tmp_path / "cache").mkdir()
    for name in ("fingerprints-v1.sqlite", "fingerprints-v99.sqlite", "notes.txt"):
        (cache / name).write_text("kept by someone")
    killed, running = (cache / f"{usage.SCRATCH}{name}" for name in "ab")
    for folder in (killed, running):
        folder.mkdir()
        (folder / "0-0").write_text("keys")
    os.utime(killed, (0, 0))
    train, test = small_split(tmp_path, train=2, test=1)
    old = save(tmp_path / "old/a.mp4", footage(50, frames=96)).parent
    now = time.time
    with monkeypatch.context() as patch:
        patch.setattr(usage.time, "time", lambda: now() - 40 * usage.DAY)
        scan(old, test, cache=cache, workers=1)
    before = scan(train, test, cache=cache, workers=1)

    def run(*options):
        done = CliRunner().invoke(main, ["cache", "--cache", str(cache), *options])
        assert done.exit_code == 0
        return done.stdout

    assert str(old) in run() and str(train) in run()
    size = (file := usage.cache_file(cache)).stat().st_size
    said = run("--prune", "30")
    assert str(old) not in said and str(train) in said and file.stat().st_size < size
    kept = {file.name, running.name, "fingerprints-v99.sqlite", "notes.txt"}
    assert {path.name for path in cache.iterdir()} == kept
    with monkeypatch.context() as patch:
        patch.setattr(catalogue, "_read_batch", lambda *_: 1 / 0)
        assert scan(train, test, cache=cache, workers=1).clips == before.clips
    assert str(train) not in run("--prune", "0")
