"""The compiled loop that resamples warped images."""

import math

from scatcli.arrays import Array
from scatcli.transforms.engine.compiling import compiled, helper


@helper
def _pixel(plane: Array, row: int, column: int, fill: float) -> float:
    is_inside = 0 <= row < plane.shape[0] and 0 <= column < plane.shape[1]
    return plane[row, column] if is_inside else fill


@helper
def _along_row(plane: Array, row: int, x: float, fill: float) -> float:
    left = math.floor(x)
    right = x - left
    return (1 - right) * _pixel(plane, row, left, fill) + right * _pixel(plane, row, left + 1, fill)


@compiled(nogil=True)
def resample(planes: Array, matrices: Array, offsets: Array, fills: Array, warped: Array) -> None:
    """Each pixel of `warped` shows matrix @ (row, column) + offset of its (n, channels, H, W) source."""
    count, channels, height, width = planes.shape
    for image in range(count):
        matrix, offset = matrices[image], offsets[image]
        for channel in range(channels):
            plane, fill = planes[image, channel], fills[image, channel]
            for row in range(height):
                for column in range(width):
                    y = matrix[0, 0] * row + matrix[0, 1] * column + offset[0]
                    x = matrix[1, 0] * row + matrix[1, 1] * column + offset[1]
                    top = math.floor(y)
                    upper, lower = _along_row(plane, top, x, fill), _along_row(plane, top + 1, x, fill)
                    down = y - top
                    warped[image, channel, row, column] = (1 - down) * upper + down * lower
