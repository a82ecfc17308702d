"""A run's cache and its worker loop."""

import os
import sqlite3
import time
import zlib

import pytest

from lineage_audit import AuditError
from lineage_audit.runtime import cache
from lineage_audit.runtime.session import HAND_IN_SECONDS, run_job


def put(folder, **values):
    run_job(lambda session: session.cache.put(values.items()), cache=folder)


@pytest.mark.parametrize("error", [sqlite3.DatabaseError("malformed"), zlib.error("of another file")])
def test_an_error_from_elsewhere_leaves_a_sound_cache_alone(tmp_path, error):
    def job(session):
        raise error

    put(tmp_path, theirs=zlib.compress(b"1"))
    with pytest.raises(type(error)):
        run_job(job, cache=tmp_path)
    assert run_job(lambda session: session.cache.get_json("theirs"), cache=tmp_path) == 1


def test_a_damaged_value_costs_only_itself(tmp_path):
    put(tmp_path, sound=zlib.compress(b"1"), damaged=b"x")
    assert run_job(lambda s: [s.cache.get_json(key) for key in ("damaged", "sound")], cache=tmp_path) == [
        None,
        1,
    ]


def test_a_cache_that_cannot_be_written_or_locked_is_named_before_any_work(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    with pytest.raises(AuditError, match=r"cannot write to .*Not a directory.*--cache"):
        run_job(pytest.fail, cache=tmp_path / "file/cache")

    def refuse(*_, **__):
        """As SQLite reports ENOLCK."""
        error = sqlite3.OperationalError("database is locked")
        error.sqlite_errorcode, error.sqlite_errorname = sqlite3.SQLITE_BUSY, "SQLITE_BUSY"
        raise error

    monkeypatch.setattr(cache.sqlite3, "connect", refuse)
    with pytest.raises(AuditError, match="without file locks"):
        run_job(pytest.fail, cache=tmp_path)


def squares(batch):
    for number in batch:
        if number == 9:
            os._exit(1)
        if number == 1:
            time.sleep(2 * HAND_IN_SECONDS)
        yield number**2


def test_batches_are_handed_in_by_parts_and_a_crash_costs_one_item(tmp_path):
    batches = run_job(lambda s: list(s.batches("", squares, range(16), most=4)), cache=tmp_path, workers=1)
    assert not any((1, 1) in batch and (2, 4) in batch for batch in batches)
    assert sorted(pair for batch in batches for pair in batch) == [
        (n, None if n == 9 else n**2) for n in range(16)
    ]
