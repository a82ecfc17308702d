import io

import h5py
import numpy as np
import pytest
from PIL import Image, ImageOps

from lineage_audit.datasets import open_dataset
from tests.datasets.making import footage, picture, read, shows, upright, write


def view_of(folder, pictures, suffix):
    for number, content in enumerate(pictures):
        write(folder / f"clip/{number}.{suffix}", content)
    return open_dataset(folder).clips[0].views[0]


@pytest.mark.parametrize("kind", ["jpeg", "png", "webp", "tiff"])
def test_every_exif_orientation_gives_what_a_viewer_shows(tmp_path, kind):
    stored = Image.fromarray(footage()[0])
    for orientation in range(1, 9):
        exif, encoded = Image.Exif(), io.BytesIO()
        exif[274] = orientation
        stored.save(encoded, kind, exif=exif)
        tagged = stored.copy()
        tagged.getexif()[274] = orientation
        view = view_of(tmp_path / str(orientation), [encoded.getvalue()] * 4, kind)
        assert shows(view, np.array([ImageOps.exif_transpose(tagged)] * 4)), orientation


@pytest.mark.parametrize(("kind", "unit"), [(np.float32, 0.002), (np.uint16, 1), (np.int32, 100)])
def test_tiff_depth_keeps_its_contrast(tmp_path, kind, unit):
    grey = footage()[..., 0]
    depth = ((1000.0 + grey) * unit).astype(kind)
    frames, cause = read(view_of(tmp_path, [picture(frame, "TIFF") for frame in depth], "tiff"))
    assert cause is None
    assert np.ptp(upright(frames)) > 200
    assert np.corrcoef(upright(frames)[..., 0].ravel(), grey.ravel())[0, 1] > 0.999


def test_a_cut_off_tiff_is_reported(tmp_path):
    whole = picture(footage()[0], "TIFF")
    frames, cause = read(view_of(tmp_path, [whole, whole[:900], whole, whole], "tif"))
    assert len(frames) == 3
    assert "1 of 4 frames cannot be read" in cause


def test_compressed_aloha_has_red_where_the_robot_saw_it(tmp_path):
    import cv2

    red = footage() * np.array([1, 0, 0], np.uint8)
    rows = [cv2.imencode(".jpg", frame)[1].ravel() for frame in red]  # As ALOHA's recorder does.
    with h5py.File(tmp_path / "episode_0.hdf5", "w") as file:
        file.attrs["compress"] = True
        file["observations/images/top"] = [np.pad(row, (0, 4000 - len(row))) for row in rows]
    colours = upright(read(open_dataset(tmp_path).clips[0].views[0])[0]).mean((0, 1, 2))
    assert colours == pytest.approx(red.mean((0, 1, 2)), abs=5)
