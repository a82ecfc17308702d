"""A file is called damaged only if it is."""

import subprocess
import sys

import numpy as np
import pytest

from lineage_audit.datasets import open_dataset
from tests.datasets.making import footage, picture, write, write_video

SHORT_OF_MEMORY = """
import resource, sys
from lineage_audit.datasets import open_dataset
view = open_dataset(sys.argv[1]).clips[0].views[0]
for megabytes in (0.25, 8, 66, 900):
    with open("/proc/self/status") as status:
        used = 1024 * int(status.read().split("VmData:")[1].split()[0])
    resource.setrlimit(resource.RLIMIT_DATA, (used + int(megabytes * 2**20), resource.RLIM_INFINITY))
    try:
        outcome = sum(1 for _ in view.frames())
    except MemoryError:
        outcome = "memory"
    resource.setrlimit(resource.RLIMIT_DATA, (resource.RLIM_INFINITY,) * 2)
    print(outcome)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the limit on memory is Linux's")
def test_low_memory_is_not_damage(tmp_path):
    write_video(tmp_path / "a.mp4", np.zeros((3, 4096, 4096, 3), np.uint8), preset="ultrafast")
    outcomes = subprocess.check_output([sys.executable, "-c", SHORT_OF_MEMORY, tmp_path], text=True)
    assert outcomes.split() == ["memory"] * 3 + ["3"]


@pytest.mark.parametrize(
    ("kind", "place"),
    [
        ("video", "av.open"),
        ("video", "lineage_audit.datasets.decoding.pixels.Look.mend"),
        ("video", "lineage_audit.datasets.decoding.decoder.find_fault"),
        ("pictures", "lineage_audit.datasets.decoding.pixels.Look.mend"),
        ("array", "lineage_audit.datasets.decoding.pixels.to_image"),
    ],
)
def test_a_bug_is_not_damage(tmp_path, monkeypatch, kind, place):
    def buggy(*given, **named):
        raise TypeError("a bug")

    if kind == "video":
        write_video(tmp_path / "a.mp4")
    for number in range(4 * (kind == "pictures")):
        write(tmp_path / f"a/{number}.png", picture(footage()[number]))
    view = open_dataset([footage()] if kind == "array" else tmp_path).clips[0].views[0]
    monkeypatch.setattr(place, buggy)
    with pytest.raises(TypeError, match="a bug"):
        list(view.frames())
