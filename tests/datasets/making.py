"""Makes real encoded video and pictures, and reads clips back."""

import io
import pickle
import tarfile
from fractions import Fraction

import av
import numpy as np
from PIL import Image

from lineage_audit.errors import UnreadableClipError

CODECS = {"webm": "libvpx-vp9", "ivf": "libvpx", "gif": "gif", "mpg": "mpeg2video", "hevc": "libx265"}


def footage(seed=0, length=12, size=(48, 64)):
    """(frame, row, column, colour): a square that crosses a background of blocks."""
    rng = np.random.default_rng(seed)
    rows, columns = size
    blocks = rng.integers(0, 200, (4, 4, 1), np.uint8).repeat(3, 2)
    scene = blocks[np.arange(rows) * 4 // rows][:, np.arange(columns) * 4 // columns]
    frames = np.repeat(scene[None], length, 0)
    for time, frame in enumerate(frames):
        left = (seed + 3 * time) % columns
        frame[rows // 4 : rows // 2, left : left + 8] = 255
    return frames


def write_video(
    path, frames=None, codec=None, *, times=None, pixels=None, prepare=None, muxer=None, **options
):
    """Encode at 10 frames a second, or at `times` in milliseconds."""
    frames = footage() if frames is None else frames
    path.parent.mkdir(parents=True, exist_ok=True)
    suffix = path.suffix[1:].lower()
    with av.open(str(path), "w", options=muxer) as container:
        rate = 25 if suffix in ("mpg", "mxf") else 10
        stream = container.add_stream(codec or CODECS.get(suffix, "libx264"), rate=rate, options=options)
        encoder = stream.codec_context
        encoder.height, encoder.width = frames[0].shape[:2]
        encoder.pix_fmt = pixels or ("rgb8" if suffix == "gif" else "yuv420p")
        encoder.thread_count = 1
        if times is not None:
            stream.time_base = encoder.time_base = Fraction(1, 1000)
        if prepare:
            prepare(stream)
        for index, frame in enumerate(frames):
            image = av.VideoFrame.from_ndarray(frame, "rgb24" if frame.ndim == 3 else pixels)
            if times is not None:
                image.pts, image.time_base = times[index], Fraction(1, 1000)
            container.mux(stream.encode(image))
        container.mux(stream.encode())
    return path


def restamped(source, path, stamps):
    """A Matroska copy of a video in which the packets at these places have these times, in milliseconds."""
    with av.open(str(source)) as original, av.open(str(path), "w") as copy:
        stream = copy.add_stream_from_template(original.streams.video[0])
        for place, packet in enumerate(packet for packet in original.demux() if packet.size):
            time = stamps.get(place, int(packet.pts * packet.time_base * 1000))
            # Matroska stores no decoding times, but the muxer insists that they rise.
            packet.time_base, packet.stream = Fraction(1, 1000), stream
            packet.pts, packet.dts = time, place
            copy.mux(packet)
    return path


def write_tracks(path, tracks, codec="libx264"):
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w") as container:
        streams = [container.add_stream(codec, rate=10, options={"qmax": "3"}) for _ in tracks]
        for stream, frames in zip(streams, tracks, strict=True):
            stream.codec_context.height, stream.codec_context.width = frames[0].shape[:2]
            stream.codec_context.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        for stream, frames in zip(streams, tracks, strict=True):
            for frame in frames:
                container.mux(stream.encode(av.VideoFrame.from_ndarray(frame)))
            container.mux(stream.encode())
    return path


def picture(frame, kind="PNG"):
    encoded = io.BytesIO()
    Image.fromarray(frame).save(encoded, kind)
    return encoded.getvalue()


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode(errors="surrogateescape") if isinstance(content, str) else content)
    return path


def write_tar(path, members):
    """`members` are (name, bytes), or (name, (link type, target))."""
    with tarfile.open(path, "w") as shard:
        for name, content in members:
            info = tarfile.TarInfo(name)
            if isinstance(content, tuple):
                info.type, info.linkname = content
                shard.addfile(info)
            else:
                info.size = len(content)
                shard.addfile(info, io.BytesIO(content))
    return path


def read(view):
    """The frames that decode, and the cause of failure if there is one."""
    frames = []
    try:
        frames.extend(view.frames(faithful=True))
    except UnreadableClipError as error:
        return frames, str(error)
    return frames, None


def upright(frames):
    return np.array([np.rot90(f.image.to_ndarray(format="rgb24"), f.quarter_turns) for f in frames])


def shows(view, expected):
    """Whether the view decodes without fault to these frames, up to compression."""
    frames, cause = read(view)
    assert cause is None
    found = upright(frames).astype(int)
    # One frame early or late moves an edge of the square, which is 1.5% of the pixels.
    return found.shape == expected.shape and (np.abs(found - expected) > 40).mean((1, 2, 3)).max() < 0.006


def sent(clip):
    """As a worker process receives it."""
    return pickle.loads(pickle.dumps(clip))


def ids(dataset):
    return [clip.id for clip in dataset.clips]
