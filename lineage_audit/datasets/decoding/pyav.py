"""What differs between the releases of PyAV that are supported, 15 to 19."""

from typing import Any

import av

RELEASE = int(av.__version__.partition(".")[0])

ANY_TAGS: dict[str, Any] = {"metadata_errors": "ignore"} if RELEASE < 19 else {}
"""For `av.open`. Before 19 it raises on tags that are not UTF-8, as HMDB51's are not."""

ONE_THREAD: dict[str, Any] = {"threads": 1} if RELEASE >= 17 else {}
"""For `reformat`, which from 17 starts a thread for each core. There is a worker for each core already."""


def probing(options: dict[str, str]) -> dict[str, Any]:
    """For `av.open`: options for the decoders that describe the streams.

    Before 18 it crashes on any, if the format has no header that lists its streams, as FLV has not.
    """
    return {"options": options} if RELEASE >= 18 else {}


def discard(stream: av.stream.Stream) -> None:
    """Spare the demuxer this stream's packets. Before 18 they are read and then dropped."""
    if RELEASE >= 18:
        stream.discard = av.stream.Discard.all
