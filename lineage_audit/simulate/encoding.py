"""Frames to an H.264 file."""

from pathlib import Path
from typing import BinaryIO

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from lineage_audit.datasets.decoding.pyav import ONE_THREAD
from lineage_audit.simulate.looks import FRAME_RATE, PLAIN

# Without cpu-independent, the bytes of small clips differ from run to run on processors with AVX-512.
X264_OPTIONS = {"preset": "veryfast", "x264-params": "cpu-independent=1"}


def encode(frames: np.ndarray, target: Path | BinaryIO, crf: int = PLAIN.crf, rate: int = FRAME_RATE) -> None:
    """Write (frame, height, width, RGB) uint8 as MP4. The same frames always give the same bytes."""
    height, width = frames.shape[1:3]
    # 4:2:0 is what datasets use, but it cannot hold an odd side.
    pixels = "yuv444p" if height % 2 or width % 2 else "yuv420p"
    # FFmpeg would take the start of a relative name such as "a:b.mp4" for a protocol.
    with av.open(str(target.absolute()) if isinstance(target, Path) else target, "w", format="mp4") as file:
        stream = file.add_stream("libx264", rate, options={"crf": str(crf), **X264_OPTIONS})
        encoder = stream.codec_context
        encoder.height, encoder.width, encoder.pix_fmt, encoder.thread_count = height, width, pixels, 1
        reformatter = VideoReformatter()
        for frame in frames:
            image = av.VideoFrame.from_ndarray(np.ascontiguousarray(frame), "rgb24")
            file.mux(stream.encode(reformatter.reformat(image, format=pixels, **ONE_THREAD)))
        file.mux(stream.encode())
