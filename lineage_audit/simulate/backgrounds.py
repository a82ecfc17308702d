"""The still picture behind the objects."""

from functools import lru_cache

import cv2
import numpy as np
from PIL import Image, ImageOps

from lineage_audit.errors import AuditError
from lineage_audit.simulate.camera import Size, height_and_width
from lineage_audit.simulate.looks import Look

# Cells across the picture for each layer of mottling, from broad patches to grain smaller than a disc.
MOTTLE_CELLS = (4, 9, 20, 45)
FLOOR_SHADE = 0.8


def background(look: Look, size: Size, is_3d: bool) -> np.ndarray:
    """(height, width, RGB) uint8."""
    height, width = height_and_width(size)
    if look.image:
        picture = read_image(look.image, height, width).astype(np.float32)
    else:
        picture = np.full((height, width, 3), look.background, np.float32)
        if look.texture:
            picture += look.texture * _mottle(np.random.default_rng(look.texture_seed), height, width)
    if is_3d:
        picture *= 1 - (1 - FLOOR_SHADE) * np.isfinite(floor_distance(look, size))[..., None]
    return np.clip(np.rint(picture), 0, 255).astype(np.uint8)


def floor_distance(look: Look, size: Size) -> np.ndarray:
    """(height, width) arena widths from a 3-D camera to the box's floor; infinite where it is not seen."""
    height, width = height_and_width(size)
    rays = look.camera.rays(np.arange(width, dtype="f4"), np.arange(height, dtype="f4")[:, None], size)
    x, y, z = look.camera.position.tolist()
    distance = z / np.maximum(-rays[2], 1e-6)
    inside = np.maximum(np.abs(x + distance * rays[0] - 0.5), np.abs(y + distance * rays[1] - 0.5)) <= 0.5
    return np.where(inside, distance, np.inf)


@lru_cache(maxsize=256)
def read_image(path: str, height: int, width: int) -> np.ndarray:
    """A picture file, set upright and cropped to fill (height, width, RGB)."""
    try:
        with Image.open(path) as image:
            return np.asarray(ImageOps.fit(ImageOps.exif_transpose(image).convert("RGB"), (width, height)))
    except (OSError, Image.DecompressionBombError) as error:
        raise AuditError(f"{path}: not a readable picture ({error})") from error


def _mottle(rng: np.random.Generator, height: int, width: int) -> np.ndarray:
    total = np.zeros((height, width, 3), np.float32)
    for cells in MOTTLE_CELLS:
        layer = rng.normal(size=(cells, cells, 1)) + 0.6 * rng.normal(size=(cells, cells, 3))
        total += cv2.resize(layer.astype(np.float32), (width, height), interpolation=cv2.INTER_CUBIC)
    return (total - total.mean()) / total.std()
