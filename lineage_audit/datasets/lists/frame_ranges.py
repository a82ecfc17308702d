"""Tells what the numbers after each name in a list of frame folders mean.

`dir 101 200 7` is frames 101 to 200 to some loaders. To mmaction2 it is 200 frames after an offset of 101,
or 101 frames with the labels 200 and 7.
"""

from collections.abc import Sequence

from lineage_audit.datasets.lists.entries import Entry
from lineage_audit.datasets.options import LIST_FORMS

MEANINGS = {
    "first-last": "first frame, last frame and label",
    "offset-count": "offset, count of frames and label",
    "count": "count of frames and labels",
}


def frames_in(form: str, numbers: Sequence[int], held: range) -> range:
    """The numbers of the frames that an entry names, in a folder that holds `held`."""
    if form == "count" or len(numbers) < 2:
        return held
    first, second = numbers[:2]
    if form == "first-last":
        return range(first, second + 1)
    return range(held.start + first, held.start + first + second)


def settle_form(entries: Sequence[tuple[Entry, range]]) -> str:
    """The one form that fits every entry's folder. `entries` come with the frame numbers that it holds."""
    fitting = [
        form for form in LIST_FORMS if all(_fits(form, entry.numbers, held) for entry, held in entries)
    ]
    for entry, held in entries:
        if len({frames_in(form, entry.numbers, held) for form in fitting or LIST_FORMS}) > 1:
            choices = " or ".join(f"{MEANINGS[form]} (--list-form {form})" for form in fitting or LIST_FORMS)
            doubt = "the folders do not settle which" if fitting else "none of them fits every folder"
            raise entry.row.error(f"the numbers may be {choices}, and {doubt}; say which")
    return (fitting or LIST_FORMS)[0]


def _fits(form: str, numbers: Sequence[int], held: range) -> bool:
    if form == "count":  # Where there is optical flow too, the count is of that, which has a frame less.
        return not numbers or 0 <= len(held) - numbers[0] <= 1
    frames = frames_in(form, numbers, held)
    return len(numbers) > 1 and bool(frames) and frames[0] in held and frames[-1] in held
