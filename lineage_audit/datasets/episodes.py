"""Tells whether sibling files, such as `EPISODE/0.mp4` and `EPISODE/1.mp4`, are one episode's cameras."""

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

# Cameras start and stop within a frame or two of each other, in seconds.
SAME_LENGTH = 0.15
# A few episodes may have a camera that stopped early.
MOST_FOLDERS = 0.8
# No rig in the public robot datasets has more. A folder of more clips of one fixed length is a class.
MOST_CAMERAS = 8


class Siblings(NamedTuple):
    episodes: dict[str, str]
    """Each clip's folder, if the folders are episodes or may be."""
    certain: bool = False
    """The lengths agree within folders and differ between them, which classes' clips would not do."""
    likely: bool = False

    @property
    def note(self) -> str:
        return (
            f"the files in each folder, such as {min(self.episodes.values())}/, have the same names and "
            "length, so they are taken for one episode's cameras (--group none parts them)"
        )


def siblings(ids: Iterable[str], lengths: Callable[[list[str]], Mapping[str, float]]) -> Siblings:
    """`lengths` gives the seconds of clips, and is called only if their names leave the question open."""
    folders: dict[str, list[str]] = {}
    for id_ in ids:
        folders.setdefault(id_.rpartition("/")[0], []).append(id_)
    named: dict[frozenset[str], list[str]] = {}
    for folder, clips in folders.items():
        named.setdefault(frozenset(clip.rpartition("/")[2] for clip in clips), []).append(folder)
    names = max(named, key=lambda each: len(named[each]), default=frozenset())
    if len(names) < 2 or len(named[names]) < max(2, len(folders) / 2):
        return Siblings({})

    episodes = {clip: folder for folder, clips in folders.items() if folder for clip in clips}
    seconds = lengths([clip for folder in named[names] for clip in folders[folder]])
    each = [[seconds[clip] for clip in folders[folder]] for folder in named[names]]
    agreeing = [max(times) for times in each if max(times) - min(times) <= SAME_LENGTH]
    if len(agreeing) < len(each) / 2:
        return Siblings({})
    whole = len(agreeing) >= MOST_FOLDERS * len(folders)
    if max(agreeing) - min(agreeing) > SAME_LENGTH:
        return Siblings(episodes, certain=whole, likely=whole)
    # Every clip is as long as every other, so only the counts are left to go by.
    if len(names) > MOST_CAMERAS:
        return Siblings({})
    return Siblings(episodes, likely=whole and len(folders) > len(names))
