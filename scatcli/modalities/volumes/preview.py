"""A small picture of a volume, for the report."""

import io

import numpy as np

from scatcli.arrays import Array

_SIDE = 96
_GAP = 4


def three_slices(volume: Array) -> bytes:
    """A PNG of the slices across each axis, side by side. Channels are averaged."""
    from PIL import Image, ImageOps

    grey = volume.mean(axis=3, dtype=np.float32) if volume.ndim == 4 else volume.astype(np.float32)
    # The slices meet where the content is, since a small organ may lie away from the middle.
    content = np.abs(grey - np.median(grey)) + np.float32(1e-30)
    slices = []
    for axis in range(3):
        profile = np.cumsum(content.sum(axis=tuple({0, 1, 2} - {axis}), dtype=np.float64))
        slices.append(grey.take(np.searchsorted(profile, profile[-1] / 2), axis))
    values = np.concatenate([plane.ravel() for plane in slices])
    black, white = np.quantile(values, (0.002, 0.998))
    if black == white:
        black, white = values.min(), values.max()

    picture = Image.new("L", (3 * _SIDE + 2 * _GAP, _SIDE), "white")
    for number, plane in enumerate(slices):
        levels = (255 * (plane - black) / (white - black or 1)).clip(0, 255).astype(np.uint8)
        # Turned so that the top of a scanned head, or else its front, is up.
        square = ImageOps.pad(Image.fromarray(np.rot90(levels)), (_SIDE, _SIDE))
        picture.paste(square, (number * (_SIDE + _GAP), 0))
    buffer = io.BytesIO()
    picture.save(buffer, "png")
    return buffer.getvalue()
