import shutil
import sqlite3
import zlib
from contextlib import closing

from benchmarks.footage import footage
from benchmarks.serving import serving
from lineage_audit import index, scan
from tests.datasets.making import write_tar
from tests.scanning.clips import save

SECRET = "dummy-secret"


def all_bytes(folder):
    """Of every file, and of every value in a database."""
    for path in (path for path in folder.rglob("*") if path.is_file()):
        yield path.read_bytes() + str(path).encode()
        if path.suffix in (".sqlite", ".lineage"):
            with closing(sqlite3.connect(path)) as database:
                for (value,) in database.execute("SELECT value FROM items").fetchall():
                    yield zlib.decompress(value) if value.startswith(b"x") else value


def test_a_remote_scan_fetches_once_and_keeps_no_credentials(tmp_path):
    site, kept = tmp_path / "site", tmp_path / "kept"
    leaked = save(site / "test/leak.mp4", footage(1, frames=12)).read_bytes()
    save(site / "test/fails.mp4", footage(2, frames=12))
    write_tar(site / "train.tar", [("source.mp4", leaked)])
    how = {"cache": kept / "cache", "workers": 1}
    with serving(site) as server:
        server.password = f"user:{SECRET}"
        base = server.url.replace("//", f"//{server.password}@")
        train, test = f"{base}/train.tar?token={SECRET}", f"{base}/test/"
        server.forbidden = {"test/fails.mp4"}

        report = scan(train, test, detectors="exact", out=kept / "report", **how)
        assert [(found.test, found.train) for found in report.flagged] == [("leak.mp4", "train.tar/source")]
        assert [(clip.clip, "status 403" in clip.reason) for clip in report.unchecked] == [
            ("fails.mp4", True)
        ]
        assert server.sent == {name: (site / name).stat().st_size for name in ("train.tar", "test/leak.mp4")}

        shutil.copy(index(train, kept / "train.lineage", **how).path, site)
        assert len(scan(f"{base}/train.lineage", test, detectors="exact", **how).flagged) == 1
    assert not any(SECRET.encode() in content for content in all_bytes(kept))
