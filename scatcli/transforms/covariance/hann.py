"""Tight Hann wavelets: overlapping windows, evenly spaced in x or in ln x.

With R windows overlapping at each point, both frame bounds are sqrt(3R/8).
"""

import numpy as np

from scatcli.arrays import Array
from scatcli.transforms.covariance.family import Family

OVERLAP = 3
_ENERGY = 3 * OVERLAP / 8
_ROUNDING = 1e-9


class Hann(Family):
    @property
    def gamma(self) -> float:
        return 10.0

    def responses(self, x: Array) -> Array:
        return _windows(x, self.gamma, self.J)


class WarpedHann(Hann):
    """Windows in ln x. h_0 takes the energy that they leave, so it responds at both ends of the spectrum."""

    def responses(self, x: Array) -> Array:
        logarithm = np.log(np.maximum(x, np.finfo(float).tiny))
        wavelets = _windows(logarithm, np.log(self.gamma), self.J)[:-1]
        remainder = _ENERGY - np.sum(wavelets**2, axis=0)
        return np.vstack([np.sqrt(np.where(remainder < _ROUNDING, 0, remainder)), wavelets])


def _windows(u: Array, top: float, count: int) -> Array:
    step = top / (count + 1 - OVERLAP)
    phase = (u - step * np.arange(1, count + 1)[:, None]) / (OVERLAP * step)
    return np.where((phase > -1) & (phase < 0), np.sin(np.pi * phase) ** 2, 0)
