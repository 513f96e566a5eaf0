"""How evenly a wavelet bank and its average cover the frequency plane."""

import numpy as np

from scatcli.arrays import Array
from scatcli.transforms.engine.filters import GaborFilters, centred
from scatcli.transforms.wavelet2d.settings import Settings

_REACH = 6  # widths


def littlewood_paley(settings: Settings, frequencies: Array) -> Array:
    """|phi|^2 + the sum over wavelets of (|psi(w)|^2 + |psi(-w)|^2) / 2, at (2, ...) frequencies w."""
    total = np.abs(_gabor(settings.sigma_phi * 2**settings.J, np.zeros(2), frequencies)) ** 2
    both_signs = np.stack([frequencies, -frequencies], axis=1)
    for scale in range(settings.J):
        width = settings.sigma * 2**scale
        envelope = _gabor(width, np.zeros(2), both_signs)
        for angle in np.pi * np.arange(settings.orientations) / settings.orientations:
            wave = settings.xi / 2**scale * np.array([np.sin(angle), np.cos(angle)])
            response = _gabor(width, wave, both_signs)
            if settings.wavelet == "morlet":
                response -= _gabor(width, wave, np.zeros(2)) * envelope
            total += np.mean(np.abs(response) ** 2, axis=0)
    return total


def _gabor(width: float, wave: Array, frequencies: Array) -> Array:
    """The Fourier transform of the sampled filter, which is the product of one for each axis."""
    offsets = centred(2 * int(_REACH * width + 1) + 1)
    factors = []
    for centre, along_axis in zip(wave, frequencies, strict=True):
        cosine, sine, _ = GaborFilters(width, (centre,)).sample(offsets).T
        step = np.exp(-1j * along_axis)
        factors.append(np.polynomial.polynomial.polyval(step, cosine + 1j * sine) * step ** offsets[0])
    return factors[0] * factors[1]
