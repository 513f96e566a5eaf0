"""The Morlet bank of Andén and Mallat, as Kymatio parameterises it, and its weights in time.

Frequencies and widths are in cycles a sample. A map at level l keeps every 2^l-th sample.
"""

import math
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np

from scatcli.arrays import Array

AVERAGE_WIDTH = 0.1  # the average's width in frequency, times T
FRACTION_BITS = 8
FRACTIONS = 2**FRACTION_BITS  # positions between two samples at which a smoother can be centred
_MIDPOINT_REACH = 12
_DEVIATIONS = 4.5  # where Gaussians are cut in time


@dataclass(frozen=True)
class Wavelet:
    xi: float  # the centre frequency
    sigma: float  # the width in frequency

    @property
    def octave(self) -> int:
        """Kymatio's `j`. A path continues only to wavelets of a higher octave."""
        return math.floor(-math.log2(min(self.xi + 5 * self.sigma, 0.5))) - 1


@dataclass(frozen=True, eq=False)
class Smoother:
    """A low-pass filter that can be centred between samples.

    Row f of `table` is centred f / FRACTIONS after sample i, and weighs the samples from
    i - reach + 1 to i + reach.
    """

    table: Array

    @property
    def reach(self) -> int:
        return self.table.shape[1] // 2


@cache
def bank(J: int, Q: int) -> tuple[Wavelet, ...]:
    """Q wavelets an octave down to the width 0.1 / 2^J, then Q - 1 evenly spaced ones of that width."""
    ratio, least_sigma = math.pow(2, 1 / Q), AVERAGE_WIDTH / 2**J
    xi = max(1 / (1 + math.pow(2, 3 / Q)), 0.35)
    sigma = xi * (ratio - 1) / (ratio + 1) / math.sqrt(math.log(2))
    wavelets = [Wavelet(xi, sigma)] if sigma > least_sigma else []
    while wavelets and wavelets[-1].sigma > least_sigma * ratio:
        wavelets.append(Wavelet(wavelets[-1].xi / ratio, wavelets[-1].sigma / ratio))
    elbow = wavelets[-1].xi if wavelets else sigma
    return (*wavelets, *(Wavelet(elbow - q / Q * elbow, least_sigma) for q in range(1, Q)))


def duration(sigma: float) -> float:
    """The standard deviation in time of a Gaussian of width `sigma` in frequency."""
    return 1 / (2 * math.pi * sigma)


@lru_cache(maxsize=4096)
def wavelet_weights(wavelet: Wavelet, level: int) -> Array:
    """The complex impulse response for a map at `level`: centred, of zero mean and unit L1 norm."""
    # The modulus of a wavelet can have corners, so its norm is summed on a finer grid.
    step, finer_step = 2**level, 2 ** max(level - 3, 0)
    norm = np.abs(_morlet(wavelet, finer_step)).sum() * finer_step
    return _morlet(wavelet, step) * step / norm


def _morlet(wavelet: Wavelet, step: int) -> Array:
    deviation = duration(wavelet.sigma)
    reach = math.ceil(_DEVIATIONS * deviation / step)
    times = step * np.arange(-reach, reach + 1)
    # An envelope that ended in a step would let loud, distant frequencies into faint bands.
    cut = (reach + 0.5) * step
    envelope = np.exp(-0.5 * (times / deviation) ** 2) - np.exp(-0.5 * (cut / deviation) ** 2)
    wave = np.exp(2j * np.pi * wavelet.xi * times)
    return envelope * (wave - np.average(wave.real, weights=envelope))


@cache
def halving(reach: int, shape: float = 0.57) -> Smoother:
    """A Kaiser half-band filter. It passes up to 0.16 cycles a sample, and stops from 0.34.

    A larger `shape` gives less ripple in a narrower band.
    """
    offsets = _offsets(reach)
    window = np.i0(shape * reach * np.sqrt(1 - (offsets / reach) ** 2)) - 1
    return _normalised(np.sinc(offsets / 2) * window)


@lru_cache(maxsize=4096)
def midpoint_weights(wavelet: Wavelet, level: int) -> Array:
    """Interpolates the wavelet's output at `level` from the samples 1, 3, 5... before it.

    The samples as far after it take the conjugate weights.
    """
    distances = np.arange(1, _MIDPOINT_REACH, 2)
    weights = halving(_MIDPOINT_REACH, shape=0.8).table[0, _MIDPOINT_REACH - 1 + distances]
    return weights / (2 * weights.sum()) * np.exp(2j * np.pi * wavelet.xi * 2**level * distances)


@lru_cache(maxsize=256)
def average(T: int, level: int) -> Smoother:
    """The Gaussian average, for a map at `level`."""
    deviation = duration(AVERAGE_WIDTH / T) / 2**level
    # A Gaussian narrower than a sample cannot interpolate. It is replaced by a wider one,
    # sharpened to the same variance.
    sampled = max(deviation, 1.0)
    sharpening = (1 - (deviation / sampled) ** 2) / 2
    squares = (_offsets(math.ceil(_DEVIATIONS * sampled) + 1) / sampled) ** 2
    return _normalised(np.exp(-squares / 2) * (1 + sharpening * (1 - squares)))


def _offsets(reach: int) -> Array:
    return np.arange(1 - reach, reach + 1) - np.arange(FRACTIONS)[:, None] / FRACTIONS


def _normalised(table: Array) -> Smoother:
    return Smoother(table / table.sum(axis=1, keepdims=True))
