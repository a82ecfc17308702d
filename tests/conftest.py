import os
from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(autouse=True, scope="session")
def private_cache(tmp_path_factory):
    """No test reads or fills the cache of whoever runs it."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(os.environ, "XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(autouse=True, scope="session")
def one_worker_by_default():
    """The tests keep every core busy already, and starting a worker takes longer than most of their scans."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(os.environ, "LOKY_MAX_CPU_COUNT", "1")
        yield


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("the real footage in ../shared is not here")
    return SHARED
