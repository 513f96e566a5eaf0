"""Diffusion wavelets: differences of dyadic powers of the operator."""

import numpy as np

from scatcli.arrays import Array
from scatcli.transforms.covariance.family import Family


class Diffusion(Family):
    """h_0 = 1 - x and h_j = x^m - x^(2m) with m = 2^(j-1). Frame bounds: B = 1, A >= 1 - gamma."""

    min_J = 2

    @property
    def gamma(self) -> float:
        # The last wavelet peaks here, so it captures the top eigenvalue.
        return 2 ** (-1 / 2 ** (self.J - 2))

    def responses(self, x: Array) -> Array:
        powers = x ** np.r_[0, 2 ** np.arange(self.J)][:, None]
        return powers[:-1] - powers[1:]
