"""Small pictures of an image, for the report and for maps."""

import io
import math

import numpy as np

from scatcli.arrays import Array
from scatcli.modalities.images import preprocess
from scatcli.modalities.images.recipe import Preprocess

_SIDE = 96
_OVERVIEW_SIDE = 1024


def thumbnail(image: Array) -> bytes:
    """A PNG at full contrast. Channels that are not colours are averaged."""
    from PIL import Image

    is_colour = image.shape[2:] == (3,)
    planes = preprocess.to_planes(image[None], 3 if is_colour else 1)[0]
    planes = preprocess.resize(planes, Preprocess(max_side=_SIDE).resized(image.shape[:2]))
    levels = (255 * (planes - planes.min()) / (np.ptp(planes) or 1)).astype(np.uint8)
    buffer = io.BytesIO()
    Image.fromarray(np.dstack(list(levels)) if is_colour else levels[0]).save(buffer, "png")
    return buffer.getvalue()


def overview(image: Array) -> Array:
    """(H, W) grey levels from 0 to 255, at a contrast that a few extreme pixels do not spoil."""
    step = math.ceil(max(image.shape[:2]) / (2 * _OVERVIEW_SIDE))
    plane = preprocess.to_planes(image[None, ::step, ::step], 1)[0, 0]
    plane = preprocess.resize(plane, Preprocess(max_side=_OVERVIEW_SIDE).resized(plane.shape))
    black, white = np.quantile(plane, (0.005, 0.995))
    return (255 * (plane - black) / (white - black or 1)).clip(0, 255).astype(np.uint8)
