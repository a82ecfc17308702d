"""LeRobot v2 (a file for each episode and camera) and v3 (many episodes to a file)."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from lineage_audit.datasets import limits
from lineage_audit.datasets.clip import Clip, Dataset, View
from lineage_audit.datasets.decoding.decoder import Span
from lineage_audit.datasets.decoding.stored import reading
from lineage_audit.datasets.decoding.video import VideoFile, VideoSpan
from lineage_audit.datasets.names import counted
from lineage_audit.datasets.options import place_of
from lineage_audit.datasets.parquet import (
    EpisodeColumn,
    EpisodePictures,
    column_names,
    episodes_in,
    read_records,
)
from lineage_audit.datasets.source import Source, indices_to_keep
from lineage_audit.errors import AuditError, UnreadableClipError
from lineage_audit.tables import read_json, read_table

STATES, ACTIONS = ("observation.state", "state"), ("action", "actions")
PLACEHOLDER = re.compile(r"\{(\w+)(?::0?(\d)d)?\}")
"""Templates are filled by hand: `str.format` would let a file reach attributes, or pad to gigabytes."""
USUAL_V2 = "chunk-{episode_chunk:03d}/%sepisode_{episode_index:06d}"
USUAL_V3 = "%schunk-{chunk_index:03d}/file-{file_index:03d}"
DEFAULT_CHUNK = 1000

Episode = dict[str, Any]


def read(source: Source) -> Dataset | None:
    path = source.path / "meta" / "info.json"
    if not path.is_file():
        return None
    info = read_json(path)
    if not isinstance(info, dict) or "codebase_version" not in info:
        return None
    try:
        with reading():
            return _Reader(source, info).read()
    except UnreadableClipError as error:
        raise AuditError(f"{path.parent}: the LeRobot metadata cannot be read: {error}") from error


class _Reader:
    def __init__(self, source: Source, info: dict[str, Any]) -> None:
        self.source, self.info, self.part = source, info, source.part()
        version = str(info["codebase_version"])
        if not version.lstrip("v").startswith(("2", "3")):
            raise AuditError(f"{source.path}: LeRobot {version} is not supported; convert it to v2 or v3")
        self.shared_files = version.lstrip("v").startswith("3")
        self.frame_rate = float(info["fps"])
        if not 0 < self.frame_rate < float("inf"):
            raise UnreadableClipError(f"fps is {self.frame_rate}")
        self.features = {key: feature.get("dtype") for key, feature in info["features"].items()}

    def id_of(self, index: int) -> str:
        return self.source.id_of(f"episode_{index:06d}")

    def note(self, text: str) -> None:
        self.part.notes.append(f"{self.source.id_of('meta/info.json')}: {text}")

    def read(self) -> Dataset:
        episodes = {int(episode["episode_index"]): episode for episode in self.episodes()}
        rows = list(episodes.values())
        files = {key: self.files(rows, key) for key, kind in self.features.items() if kind == "video"}
        for key in [key for key, paths in files.items() if not paths]:
            self.note(f"the camera {key} is declared, but has no files")
        listed = {path for paths in files.values() for path in paths}
        for path in sorted(set(self.source.path.glob("videos/**/[!.]*.mp4")) - listed):
            id_ = self.source.id_of(path.relative_to(self.source.path).as_posix())
            self.part.unreadable[id_] = (
                "the LeRobot metadata does not list it; if it is unused, pass --ignore"
            )
        tables = self.tables(rows)
        owned = [*(self.source.path / name for name in ("meta", "data", "videos")), *listed, *tables]
        self.part.covered.update(map(place_of, owned))
        if not tables and any(key in self.features for key in STATES + ACTIONS):
            self.note("the tables in data/ are declared but missing, so states and actions are not compared")
        for at, (index, episode) in enumerate(episodes.items()):
            videos = {key: paths[at] for key, paths in files.items() if paths}
            self.add_episode(index, episode, videos, tables[at] if tables else None)
        # A subset keeps its episodes' old numbers, so only a shortfall in their count shows a loss.
        if (lost := int(self.info.get("total_episodes", 0)) - len(episodes)) > 0:
            cause = f"info.json declares {counted(lost, 'episode')} more than are listed"
            self.part.unreadable[self.source.id_of("meta/episodes")] = cause
        for split, bounds in (self.info.get("splits") or {}).items():
            if not (match := re.fullmatch(r"\s*(\d*)\s*:\s*(\d*)\s*", str(bounds))):
                raise UnreadableClipError(f"the split {split} should read like 0:100, but is {bounds}")
            start, stop = int(match[1] or 0), int(match[2] or max(episodes, default=0) + 1)
            self.part.splits[split] = {self.id_of(index) for index in episodes if start <= index < stop}
        self.part.keep_lists[self.source.id_of("episodes.json")] = indices_to_keep(
            sorted(episodes), self.id_of
        )
        return self.part

    def episodes(self) -> Iterator[Episode]:
        meta = self.source.path / "meta"
        if self.shared_files:
            for path in sorted(meta.glob("episodes/*/[!.]*.parquet")):
                try:
                    wanted = [name for name in column_names(path) if not name.startswith("stats")]
                    yield from read_records(path, wanted)
                except UnreadableClipError as error:
                    self.part.unreadable[self.source.id_of(path.relative_to(meta.parent).as_posix())] = str(
                        error
                    )
        elif (meta / "episodes.jsonl").exists():
            for row in read_table(meta / "episodes.jsonl", ["episode_index"]).rows:
                tasks = json.loads(row["tasks"]) if row["tasks"].startswith('["') else None
                yield {"episode_index": int(row.number("episode_index")), "tasks": tasks}
        else:
            total = int(self.info["total_episodes"])
            limits.check_amount(total, limits.MAX_CLIPS // 10, "episodes")
            yield from ({"episode_index": index} for index in range(total))

    def tables(self, episodes: list[Episode]) -> list[Path]:
        """Each episode's table. `data/file_index` may be stale, and LeRobot goes by what the tables hold."""
        declared = self.files(episodes, None)
        holder: dict[int, Path] = {}
        for path in sorted(self.source.path.glob("data/*/[!.]*.parquet")) if self.shared_files else ():
            with suppress(UnreadableClipError):  # The episodes that are declared to be in it give the cause.
                holder |= dict.fromkeys(episodes_in(path), path)
        if not holder:
            return declared
        fallbacks = declared or [next(iter(holder.values()))] * len(episodes)
        return [
            holder.get(int(e["episode_index"]), path) for e, path in zip(episodes, fallbacks, strict=True)
        ]

    def files(self, episodes: list[Episode], camera: str | None) -> list[Path]:
        """Each episode's video from this camera, or its table. Empty if none of them exists."""
        field, folder, suffix = (
            ("video_path", "videos", "mp4") if camera else ("data_path", "data", "parquet")
        )
        usual = (USUAL_V3 if self.shared_files else USUAL_V2) % ("{video_key}/" if camera else "")
        choices = []
        for template in dict.fromkeys([self.info.get(field), f"{folder}/{usual}.{suffix}"]):
            paths = [self.fill(template, episode, camera) for episode in episodes] if template else []
            if paths and None not in paths:
                exists = {path: (self.source.path / path).exists() for path in set(paths) if path}
                choices.append((sum(exists[path] for path in paths if path), template, paths))
                if all(exists.values()):
                    break
        found, template, paths = max(choices, key=lambda choice: choice[0], default=(0, "", []))
        if found and template != self.info.get(field):
            self.note(f"{field} does not lead to all of the files, so they are read from {template}")
        return [self.source.path / str(path) for path in paths] if found else []

    def fill(self, template: str, episode: Episode, camera: str | None) -> str | None:
        """The path from the dataset's root, or None if the template is faulty or leads out of it."""
        index, prefix = int(episode["episode_index"]), f"videos/{camera}" if camera else "data"
        values = {
            "video_key": camera,
            "episode_index": index,
            "episode_chunk": index // int(self.info.get("chunks_size") or DEFAULT_CHUNK),
            **{name: episode.get(f"{prefix}/{name}") for name in ("chunk_index", "file_index")},
        }
        if any(values.get(match[1]) is None for match in PLACEHOLDER.finditer(template)):
            return None
        path = PLACEHOLDER.sub(lambda match: str(values[match[1]]).zfill(int(match[2] or 0)), template)
        return None if Path(path).anchor or ".." in Path(path).parts else path

    def add_episode(self, index: int, episode: Episode, videos: dict[str, Path], table: Path | None) -> None:
        views: list[View] = []
        for key, path in videos.items():
            if self.shared_files:
                # Writers disagree on whether `to_timestamp` is included, and round both ends.
                start = float(episode[f"videos/{key}/from_timestamp"]) - 0.5 / self.frame_rate
                views.append(VideoSpan(path, Span(start, length=int(episode["length"])), key))
            else:
                views.append(VideoFile(path, key))
        loaders: list[Any] = [None, None]
        if table:
            keys = [key for key, kind in self.features.items() if kind == "image"]
            views += [EpisodePictures(EpisodeColumn(table, key, index), self.frame_rate, key) for key in keys]
            for at, names in enumerate((STATES + ACTIONS, ACTIONS)):
                if name := next((name for name in names if name in self.features), None):
                    loaders[at] = EpisodeColumn(table, name, index).states
        tasks = episode.get("tasks")
        label = str(tasks[0]) if isinstance(tasks, list) and tasks else None
        if views or (loaders[0] and "video" not in self.features.values()):
            self.part.clips.append(
                Clip(
                    self.id_of(index), tuple(views), label, *loaders, is_task=True, step_rate=self.frame_rate
                )
            )
        else:
            self.part.unreadable[self.id_of(index)] = "none of the episode's cameras has a file"
