"""What the page costs: python -m benchmarks.page TRAIN TEST

Prints the CPU time of scans with and without it, and how long a page of 10,000 findings takes to open.
"""

import os
import shutil
import sys
import tempfile
import time
from pathlib import Path

from lineage_audit import Report, scan
from lineage_audit.previews.gathering import PICTURE_BYTES
from lineage_audit.report import Finding, Link, Side, page

FINDINGS = 10_000


def cpu_seconds(train: str, test: str, cache: Path, out: Path | None) -> float:
    before = sum(os.times()[:4])
    scan(train, test, cache=cache, out=out, workers=1)
    return sum(os.times()[:4]) - before


def large_page(folder: Path) -> str:
    """With as many bytes of pictures as a page may hold."""
    clips = []
    for n in range(FINDINGS):
        link = Link(f"source/{n}.mp4", "train", "copy", "temporal", "temporal", n / 1e6, 1, (0, 2), (1, 3))
        clips.append(Finding.of(f"class{n % 100}/{n}.mp4", "test", [link], 0.01))
    sides = [Side(split, split, FINDINGS, "", split == "test") for split in ("train", "test")]
    report = Report(0.01, clips, [], sides, [], {}, {"rests_on": ""}, {})
    previews = page.Previews(strips=[{"image": "A" * 20_000}] * (PICTURE_BYTES // 20_000))
    return page.render(report, previews, folder)


def open_seconds(path: Path) -> tuple[float, float]:
    """The page thread's CPU time until the findings are listed, and for one change of rate."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver:
        tab = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page(offline=True)
        tools = tab.context.new_cdp_session(tab)
        tools.send("Performance.enable", {"timeDomain": "threadTicks"})

        def spent() -> float:
            metrics = tools.send("Performance.getMetrics")["metrics"]
            return next(metric["value"] for metric in metrics if metric["name"] == "TaskDuration")

        tab.goto(path.as_uri(), timeout=0)
        opened = spent()
        tab.locator("#rate").fill("5")
        return opened, spent() - opened


def main(train: str, test: str) -> None:
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        bare = cpu_seconds(train, test, scratch / "bare", None)
        cold, warm = (cpu_seconds(train, test, scratch / "cache", scratch / "out") for _ in range(2))
        size = (scratch / "out/report.html").stat().st_size / 1e6
        print(f"scan {bare:.1f} s; with its files {cold / bare:.2f}; again {warm / cold:.2f}; {size:.1f} MB")
        start = time.process_time()
        size = (scratch / "large.html").write_text(large_page(scratch), encoding="utf-8") / 1e6
        print(f"{FINDINGS:,} findings, {size:.0f} MB: written in {time.process_time() - start:.1f} s")
        print("opens in {:.2f} s; a new rate takes {:.2f} s".format(*open_seconds(scratch / "large.html")))


if __name__ == "__main__":
    main(*sys.argv[1:])
