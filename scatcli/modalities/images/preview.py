"""A thumbnail of an image, for the report."""

import io

import numpy as np

from scatcli.arrays import Array
from scatcli.modalities.images import preprocess
from scatcli.modalities.images.recipe import Preprocess

_SIDE = 96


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
