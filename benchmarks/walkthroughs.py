"""Makes the walk-throughs' datasets, runs their commands and puts the output into their pages.

python -m benchmarks.walkthroughs [FOLDER]     # With a folder, the datasets stay there to be tried.
"""

import json
import os
import re
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import numpy as np

from benchmarks import edits
from benchmarks.footage import RATE, footage

PAGES = Path(__file__).parents[1] / "docs/walkthroughs"
CONSOLE = re.compile(r"(?<=```console\n).*?(?=```)", re.DOTALL)
CAMERA = "observation.images.top"


def save(path: Path, frames: np.ndarray, crf: int = 23) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    edits.write(edits.Video(frames, RATE, crf), path)
    return path


def robot(root: Path) -> None:
    """LeRobot episodes before one camera. One test episode is trimmed from train, and one restyled."""
    takes = [footage(event, scene=0, frames=96) for event in range(40)]
    takes[33], takes[37] = takes[5][20:], footage(11, scene=1, frames=96)
    info = {
        "codebase_version": "v2.1",
        "fps": RATE,
        "chunks_size": 1000,
        "splits": {"train": "0:30", "test": "30:40"},
        "features": {CAMERA: {"dtype": "video"}},
        "video_path": "videos/chunk-{episode_chunk:03d}/{video_key}/episode_{episode_index:06d}.mp4",
    }
    episodes = [
        {"episode_index": at, "length": len(take), "tasks": ["pick"]} for at, take in enumerate(takes)
    ]
    (meta := root / "pick_cube/meta").mkdir(parents=True)
    (meta / "info.json").write_text(json.dumps(info))
    (meta / "episodes.jsonl").write_text("".join(json.dumps(episode) + "\n" for episode in episodes))
    for at, take in enumerate(takes):
        save(root / f"pick_cube/videos/chunk-000/{CAMERA}/episode_{at:06d}.mp4", take)


def pretraining(root: Path) -> None:
    """A WebDataset, and a benchmark in which three clips were cut from it."""
    videos = [footage(100 + event, frames=6 * RATE) for event in range(40)]
    (root / "corpus").mkdir(parents=True)
    for shard in range(2):
        with tarfile.open(root / f"corpus/shard-{shard}.tar", "w") as tar:
            for at in range(20 * shard, 20 * shard + 20):
                tar.add(save(root / "member.mp4", videos[at]), f"{at:04d}.mp4")
    (root / "member.mp4").unlink()
    clips = [footage(200 + event, frames=2 * RATE) for event in range(30)]
    clips[4] = videos[7][3 * RATE : 5 * RATE]
    clips[12] = videos[21][RATE : 3 * RATE, :, ::-1]
    clips[25] = videos[33][: 4 * RATE : 2, :, 16:112]
    for at, clip in enumerate(clips):
        save(root / f"benchmark/{('push', 'roll', 'slide')[at // 10]}/{at:02d}.mp4", clip, crf=27)


def gate(root: Path) -> None:
    """A split with one leak and one file that is cut off."""
    for event in range(50):
        save(root / f"data/{'train' if event < 30 else 'test'}/{event:02d}.mp4", footage(300 + event))
    save(root / "data/test/41.mp4", footage(309), crf=28)
    broken = root / "data/test/47.mp4"
    broken.write_bytes(broken.read_bytes()[:5000])
    save(root / "incoming/50.mp4", footage(317)[8:], crf=26)


def output_of(command: str, folder: Path) -> str:
    """Without the progress bars."""
    script = f'lineage-audit() {{ "{sys.executable}" -m lineage_audit "$@" 2>/dev/null; }}\n{command}'
    environment = os.environ | {"XDG_CACHE_HOME": str(folder / "cache"), "COLUMNS": "100"}
    text = subprocess.run(["bash", "-c", script], cwd=folder, env=environment, stdout=subprocess.PIPE).stdout
    return "".join(f"{line.rstrip()}\n" for line in text.decode().splitlines())


def refresh(page: Path, folder: Path) -> None:
    def run(block: re.Match) -> str:
        commands = [line[2:] for line in block[0].splitlines() if line.startswith("$ ")]
        return "".join(f"$ {command}\n{output_of(command, folder)}" for command in commands)

    page.write_text(CONSOLE.sub(run, page.read_text(encoding="utf-8")), encoding="utf-8")


def main(folder: Path) -> None:
    for make in (robot, pretraining, gate):
        make(root := folder.resolve() / make.__name__)
        refresh(PAGES / f"{make.__name__}.md", root)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if sys.argv[1:] else scratch))
