"""Cuts a signal into overlapping pieces, so that memory does not grow with its length.

The cascade reflects each piece at its ends. Far enough inside, that leaves no trace, so the other
boundaries are pieces that start before the signal and stop after it.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from scatcli.transforms.wavelet1d.settings import Settings

_LEAST_PIECE = 2**17  # samples
_OVERLAPS_A_PIECE = 6
_OVERLAP = 8  # times the root of the summed squares of T and each layer's 2^J: five deviations


@dataclass(frozen=True)
class Piece:
    start: int
    stop: int
    first_centre: float  # of its frames, in samples after `start`
    hop: float
    frames: int
    columns: slice  # where its frames go in the output or, with global pooling, their mean

    @property
    def length(self) -> int:
        return self.stop - self.start

    def samples(self, signals: Any, boundary: str) -> Any:
        """This piece of (n, length) signals, which may be an array or a tensor."""
        length = signals.shape[1]
        if self.start >= 0 and self.stop <= length:
            return signals[:, self.start : self.stop]
        places = np.arange(self.start, self.stop)
        samples = signals[:, places % length]
        if boundary == "zero":
            samples[:, (places < 0) | (places >= length)] = 0
        return samples


@lru_cache(maxsize=256)
def cut(settings: Settings, length: int) -> list[Piece]:
    """The pieces depend on nothing but the settings and the length."""
    if settings.pools_globally:
        # The average is so smooth that its values at the centres of equal cells give its mean.
        extent = length - 1 if settings.boundary == "reflect" else length
        # Zeros make it slope at the ends, which takes smaller cells.
        cell = max(settings.span // 4, 1) if settings.boundary == "zero" else settings.span
        frames = max(-(-extent // cell), 1)
        hop = extent / frames
        origin = (length - 1 - extent + hop) / 2
    else:
        (frames,), hop, origin = settings.output_shape(length), float(settings.hop), 0.0

    overlap = round(_OVERLAP * (settings.span**2 + max(settings.order, 1) * 4**settings.J) ** 0.5)
    count = min(-(-length // max(_LEAST_PIECE, _OVERLAPS_A_PIECE * overlap)), frames)
    pieces = []
    for number in range(count):
        first, last = frames * number // count, frames * (number + 1) // count
        # Pieces start on the coarsest grid, so that they sample their envelopes at the same instants.
        start = int(origin + first * hop - overlap) >> settings.J << settings.J
        stop = int(origin + last * hop + overlap)
        if settings.boundary == "reflect":
            start, stop = max(start, 0), min(stop, length)
        columns = slice(number, number + 1) if settings.pools_globally else slice(first, last)
        pieces.append(Piece(start, stop, origin + first * hop - start, hop, last - first, columns))
    return pieces


def joined_means(means: Any, pieces: list[Piece]) -> Any:
    """The means over whole signals, from an array or a tensor with a column for each piece."""
    frames = sum(piece.frames for piece in pieces)
    return sum(means[:, :, piece.columns] * (piece.frames / frames) for piece in pieces)
