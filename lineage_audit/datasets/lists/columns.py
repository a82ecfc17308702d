"""Names the records of an annotation file and the columns of their clips. Benchmarks are presets of this."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from lineage_audit.errors import AuditError

NO_PRESET = "none"
PATHS = "path|video_path|file_path|filepath|clip_path|file_name|filename|video_file"
USUAL = {
    "records": "",
    "path": f"{PATHS}|file|video|clip|frame_dir|youtube_id|video_name|video_id|videoid|clip_id|id",
    "cut": "",
    "start": "start|start_time|time_start|start_sec|start_seconds|start_s|start_(s)",
    "end": "end|end_time|time_end|end_sec|end_seconds|end_s|end_(s)|stop",
    "start_frame": "start_frame",
    "end_frame": "end_frame|stop_frame",
    "label": "template|label|class|category",  # Something-Something's class is its template.
    "group": "",
    "split": "split|subset",
}
"""For each role, the columns that have it unless the user or a preset names another."""


class Preset(NamedTuple):
    columns: str
    """As `--columns` takes them."""
    signs: tuple[str, ...]
    """Patterns that are all found in such a file, and by which it is recognised."""


PRESETS = {
    "activitynet": Preset(
        "records=database,path=v_{key}|{key},label=annotations.0.label", (r'"database"\s*:\s*\{',)
    ),
    "charades-sta": Preset("path=1,start=2,end=3", (r"\A\s*\S+ [\d.]+ [\d.]+##",)),
    "epic-kitchens": Preset(
        "path={participant_id}/videos/{video_id}|{participant_id}/rgb_frames/{video_id}"
        "|{participant_id}/{video_id}|{video_id},start=start_timestamp,end=stop_timestamp,label=verb",
        (r"\A.*\bvideo_id\b", r"\A.*\bstart_timestamp\b", r"\A.*\bstop_timestamp\b"),
    ),
    "kinetics": Preset(
        "cut={youtube_id}_{time_start:06d}_{time_end:06d},path=youtube_id,group=youtube_id",
        (r"\byoutube_id\b", r"\btime_start\b", r"\btime_end\b"),
    ),
    # Its times are those of the source, and its files are already cut.
    "msr-vtt": Preset(
        "records=videos|,path=video_id,start=,end=", (r"\bstart time\b", r"\burl\b", r"\bvideo\d+\b")
    ),
    "video-mme": Preset("path=videoID,label=sub_category", (r"\bvideoID\b", r"\bquestion_id\b")),
    "split-lists": Preset("records=*,split=key", (r'\A\s*\{\s*"(train|val|test)\w*"\s*:\s*\[',)),
}


def parse_columns(columns: str | Mapping[str, object]) -> dict[str, str]:
    """From `path=video,start=2`, or a mapping that says the same."""
    if isinstance(columns, str):
        pairs = [pair.partition("=") for pair in columns.split(",") if pair.strip()]
        if wrong := [role for role, sign, _ in pairs if not sign]:
            raise AuditError(f"--columns takes pairs such as path=video_id,start=begin, not {wrong[0]}")
        columns = {role: name for role, _, name in pairs}
    named = {
        role.strip().lower().replace("-", "_"): str(name or "").strip() for role, name in columns.items()
    }
    if unknown := named.keys() - USUAL.keys():
        raise AuditError(f"--columns has no role {min(unknown)}; choose from {', '.join(USUAL)}")
    return named


def columns_of(preset: str) -> dict[str, str]:
    """A column of paths that a user has added to a benchmark's file comes before what its ids imply."""
    named = parse_columns(PRESETS[preset].columns) if preset != NO_PRESET else {}
    if "path" in named and not named["path"].isdecimal():
        named["path"] = f"{PATHS}|{named['path']}"
    return named


def recognise(text: str) -> str | None:
    """The preset that an annotation file's text shows it to be of."""
    text = text.removeprefix("\ufeff")
    return next((name for name, p in PRESETS.items() if all(re.search(s, text) for s in p.signs)), None)
