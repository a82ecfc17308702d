"""Times whole commands, and the plain decoding that they are compared with."""

import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

PLAIN_DECODING = """
import sys, time, av
start = time.process_time()
for name in sys.stdin.read().splitlines():
    with av.open(name) as container:
        container.streams.video[0].codec_context.thread_count = 1
        for frame in container.decode(video=0):
            pass
print(time.process_time() - start)
"""
SAMPLED_FILES = 4000


class Took(NamedTuple):
    cpu: float
    wall: float
    memory: int
    """The most MiB that all its processes held together."""
    own_cpu: float
    """Of the first process alone, which is all that more workers cannot share."""

    def __str__(self) -> str:
        return f"{self.cpu:.1f} s of CPU, {self.wall:.1f} s of wall time, {self.memory:,} MiB"


def timed(*arguments: object) -> Took:
    """A lineage-audit command, with all its workers."""
    return timed_python("-m", "lineage_audit", *arguments)


def timed_python(*arguments: object) -> Took:
    before, start, memory = resource.getrusage(resource.RUSAGE_CHILDREN), time.monotonic(), 0
    own = 0.0
    with tempfile.TemporaryFile("w+") as errors:
        process = psutil.Popen(
            [sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=errors
        )
        while process.returncode is None:
            with suppress(psutil.Error):
                memory = max(
                    memory, sum(each.memory_info().rss for each in [process, *process.children(True)])
                )
                own = sum(process.cpu_times()[:2])
                process.wait(0.1)
        errors.seek(0)
        if "Traceback" in (said := errors.read()) or process.returncode == 2:
            raise SystemExit(said)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return Took(cpu, time.monotonic() - start, memory >> 20, own)


def plain_decoding(files: Sequence[Path]) -> float:
    """CPU seconds on one thread. Of very many files, an even sample is timed."""
    sample = files[:: 1 + len(files) // SAMPLED_FILES]
    names = "\n".join(map(str, sample))
    seconds = float(subprocess.check_output([sys.executable, "-c", PLAIN_DECODING], input=names, text=True))
    return seconds * len(files) / len(sample)


def compile_tracker() -> None:
    """The first scan after installing does this, and no later one."""
    with tempfile.TemporaryDirectory() as scratch:
        split = Path(scratch, "split")
        options = "--world collision --train 30 --independent 5 --rerenders 1 --exact 1 --nearby 1"
        timed("simulate", split, *options.split(), "--no-development")
        timed(
            "scan",
            split / "train",
            split / "test",
            "--cache",
            Path(scratch, "cache"),
            "--out",
            Path(scratch, "out"),
        )
