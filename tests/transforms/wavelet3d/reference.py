"""Scattering of volumes straight from its definition, in float64, sharing no code with the package.

Each wavelet is sampled on a whole 3-D grid, and the solid harmonics come from SciPy's spherical ones.
"""

import numpy as np
from scipy.signal import fftconvolve
from scipy.special import sph_harm_y

from tests.transforms.wavelet2d.reference import axis_matrix, positions


def convolve(volume, stride, width, wavelets):
    """The responses to `wavelets(offsets / width, envelope)` at the kept positions, with mirrored edges."""
    reach = int(6 * width) + 1
    kept = [positions(length, stride) for length in volume.shape]
    axes = [np.arange(-reach, reach + 1) + places[0] % 1 for places in kept]
    offsets = np.stack(np.meshgrid(*axes, indexing="ij")) / width
    envelope = np.exp(-0.5 * (offsets**2).sum(axis=0))
    padded = np.pad(volume, reach, "symmetric")
    return [
        fftconvolve(padded, wavelet, "valid")[np.ix_(*(places.astype(int) for places in kept))]
        for wavelet in wavelets(offsets, envelope / envelope.sum())
    ]


def morlet(direction):
    def wavelets(offsets, envelope):
        gabor = envelope * np.exp(0.75j * np.pi * np.tensordot(direction, offsets, 1))
        return [gabor - gabor.sum() * envelope]

    return wavelets


def solid_harmonics(degree):
    def wavelets(offsets, envelope):
        z, y, x = offsets
        radial = np.sqrt(4 * np.pi / (2 * degree + 1)) * np.linalg.norm(offsets, axis=0) ** degree * envelope
        angles = np.arctan2(np.hypot(x, y), z), np.arctan2(y, x)
        return [radial * sph_harm_y(degree, m, *angles) for m in range(-degree, degree + 1)]

    return wavelets


def path_value(volume, estimator, number):
    """The coefficients of the estimator's path with this number."""
    signal, resolution = volume.astype(float), 0
    for scale, wavelet in estimator.paths[number].tolist():
        if scale < 0:
            break
        is_morlet = estimator.wavelet == "morlet"
        wavelets = morlet(estimator.directions[wavelet]) if is_morlet else solid_harmonics(wavelet)
        coarser = max(scale - estimator.oversampling, 0)
        responses = convolve(signal, 2 ** (coarser - resolution), 2.0 ** (scale - resolution), wavelets)
        signal, resolution = np.linalg.norm(responses, axis=0), coarser
    if estimator.pooling == "global":
        return (signal ** estimator.powers[number]).mean(keepdims=True)
    stride = 2 ** (max(estimator.J - estimator.oversampling, 0) - resolution)
    for length in signal.shape:
        matrix, _ = axis_matrix(length, stride, 2 / 3 * 2.0 ** (estimator.J - resolution), 0, "reflect")
        signal = np.tensordot(signal, matrix.real, (0, 1))
    return signal


def path_errors(coefficients, volume, estimator, numbers=None):
    errors = []
    for number in range(len(coefficients)) if numbers is None else numbers:
        expected = path_value(volume, estimator, number)
        assert coefficients[number].shape == expected.shape
        errors.append(np.linalg.norm(coefficients[number] - expected) / np.linalg.norm(expected))
    return np.array(errors)
