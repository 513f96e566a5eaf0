"""The oriented wavelets of the plane, as products of filters along the rows and the columns.

Each axis has a cosine and a sine at the wavelet's full frequency, for the wave that runs along that
axis. Then it has a cosine and a sine for each oblique pair, and last the Gaussian alone.
"""

from functools import lru_cache

import numpy as np

from scatcli.arrays import Array
from scatcli.transforms.engine.filters import GaborFilters, Taps, centred
from scatcli.transforms.engine.operators import Operator, whole_axis
from scatcli.transforms.wavelet2d.settings import Settings


def oblique_pairs(orientations: int) -> range:
    """The orientations l that share their products with their mirror images, `orientations - l`."""
    return range(1, (orientations + 1) // 2)


def bank_filters(settings: Settings, dilation: float) -> tuple[GaborFilters, ...]:
    """One scale's filters for the row axis, and for the column axis."""
    angles = np.pi * np.array(oblique_pairs(settings.orientations)) / settings.orientations
    # Rounding makes the sine and the cosine of complementary angles equal, so quarter turns stay exact.
    shares = [np.round([1, *project(angles)], 15) for project in (np.sin, np.cos)]
    return tuple(
        GaborFilters(settings.sigma * dilation, tuple((share * settings.xi / dilation).tolist()))
        for share in shares
    )


@lru_cache(maxsize=1024)
def mean_corrections(wavelet: str, first: Taps, second: Taps) -> Array:
    """How much of the local mean each wavelet must lose. A Morlet loses the sum of its Gabor wavelet.

    The order is: the wave along the first taps' axis, along the second's, and then each oblique pair.
    """
    first_sums, second_sums = (2 * taps.weights[:, :-1:2].sum(axis=0) for taps in (first, second))
    sums = np.array([first_sums[0], second_sums[0], *(first_sums[1:] * second_sums[1:])])
    return sums if wavelet == "morlet" else np.zeros_like(sums)


@lru_cache(maxsize=256)
def angular_wave(orientations: int, cycles: int) -> Operator:
    """The complex wave with `cycles` periods a full turn, over the orientations of half a turn."""
    phase = np.pi * cycles * centred(orientations) / orientations
    return whole_axis(np.stack([np.cos(phase), np.sin(phase)], axis=1) / orientations)
