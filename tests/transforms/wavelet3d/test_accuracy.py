"""The coefficients of volumes against direct sums, against Kymatio, and under turns."""

import numpy as np
import pytest
import scipy.special
from scipy.ndimage import gaussian_filter
from scipy.spatial.transform import Rotation

from scatcli import WaveletScattering3D
from tests.transforms.wavelet3d.reference import path_errors

INVARIANT = {"wavelet": "solid_harmonic", "pooling": "global"}


def texture(shape, smoothing=0.0):
    volume = gaussian_filter(np.random.default_rng(0).random(shape), smoothing)
    return (volume - volume.min()).astype(np.float32)


def blobs(side, turn=None):
    """A smooth object in the middle of an empty box, computed exactly at any angle."""
    random = np.random.default_rng(1)
    centres, widths = random.uniform(-6, 6, (8, 3)), random.uniform(1.5, 3, 8)
    places = np.moveaxis(np.indices((side,) * 3), 0, -1) - (side - 1) / 2
    centres = turn.apply(centres) if turn else centres
    return sum(
        np.exp(-0.5 * ((places - centre) ** 2).sum(axis=-1) / width**2)
        for centre, width in zip(centres, widths, strict=True)
    )


@pytest.mark.parametrize(
    ("shape", "smoothing", "parameters", "step"),
    [
        ((9, 12, 7), 0, {"J": 1}, 1),
        ((10, 7, 13), 1, {"J": 2}, 14),
        ((3, 16, 11), 0, {"J": 2, "oversampling": 1, "pooling": "global"}, 29),
        ((1, 9, 12), 0, {"J": 2, "wavelet": "solid_harmonic", "degree": 1}, 1),
        ((12, 9, 10), 2, {"J": 2, "wavelet": "solid_harmonic", "degree": 3}, 1),
        ((8, 11, 14), 0, {"J": 2, "degree": 2, **INVARIANT}, 2),
        ((33, 30, 36), 1, {"J": 3, "order": 1}, 17),
        ((30, 33, 32), 1, {"J": 3, "degree": 1, **INVARIANT}, 17),
    ],
)
def test_each_path_matches_direct_sums(shape, smoothing, parameters, step):
    volume, estimator = texture(shape, smoothing), WaveletScattering3D(**parameters)
    (coefficients,) = estimator.coefficients(volume[None])
    numbers = range(0, len(coefficients), step)
    assert path_errors(coefficients, volume, estimator, numbers).max() < 1e-3


def test_integrals_agree_with_kymatio(monkeypatch):
    def sph_harm(m, n, azimuth, polar):
        return scipy.special.sph_harm_y(n, m, polar, azimuth)

    monkeypatch.setattr(scipy.special, "sph_harm", sph_harm, raising=False)
    front_end = pytest.importorskip("kymatio.scattering3d.frontend.numpy_frontend")
    volume = blobs(48)
    # Its axes are (j1) and then (j1, j2), the degree, and the power.
    (expected,) = front_end.HarmonicScatteringNumPy3D(1, volume.shape, L=3)(volume[None])
    scales = [(0, -1), (1, -1), (0, 1)]
    constants = np.array([1, np.sqrt(np.pi / 8), 1 / 3, np.sqrt(np.pi / 128)])

    estimator = WaveletScattering3D(J=2, degree=3, **INVARIANT)
    means = estimator.coefficients(volume[None]).ravel()
    assert len(means) == expected.size + 1
    for mean, path, power in zip(means[1:], estimator.paths[1:], estimator.powers[1:], strict=True):
        degree, order = path[0, 1], (path[:, 0] >= 0).sum()
        integral = volume.size * mean * constants[degree] ** (order * power)
        place = scales.index(tuple(path[:, 0])), degree, [0.5, 1, 2].index(power)
        assert integral == pytest.approx(expected[place], rel=0.02), (path, power)


@pytest.mark.parametrize("shape", [(16, 16, 16), (13, 18, 21)])
def test_quarter_turns_and_flips_leave_the_integrals_unchanged(shape):
    volume = texture(shape, 1)
    moved = [np.rot90(volume, axes=axes) for axes in ((0, 1), (0, 2), (1, 2))]
    moved += [np.flip(volume, axis) for axis in range(3)]
    original, *others = WaveletScattering3D(degree=3, **INVARIANT).coefficients([volume, *moved])
    for other in others:
        np.testing.assert_allclose(other, original, rtol=1e-4)


def test_any_turn_of_a_smooth_volume_moves_the_integrals_under_three_percent():
    turns = [None, *Rotation.from_rotvec([[0.3, 0.5, -0.4], [1.2, -0.1, 0.9], [0, 0, np.pi / 4]])]
    volumes = np.stack([blobs(64, turn) for turn in turns])
    original, *others = WaveletScattering3D(degree=3, **INVARIANT).coefficients(volumes)
    for other in others:
        np.testing.assert_allclose(other, original, rtol=0.03)


def test_a_wave_excites_the_morlet_wavelet_of_its_direction():
    estimator = WaveletScattering3D(J=2, order=1, pooling="global")
    waves = np.cos(3 * np.pi / 8 * np.tensordot(estimator.directions, np.indices((24, 24, 24)), 1))
    strongest = estimator.coefficients(waves).reshape(13, -1).argmax(axis=1)
    assert estimator.paths[strongest, 0].tolist() == [[1, direction] for direction in range(13)]


@pytest.mark.parametrize("factor", [2.0**-41, 2.0**41])
def test_extreme_magnitudes_scale_each_path_by_its_power(factor):
    estimator, volumes = WaveletScattering3D(J=2, **INVARIANT), texture((1, 8, 9, 10))
    plain, scaled = (estimator.coefficients(each).ravel() for each in (volumes, volumes * factor))
    np.testing.assert_allclose(scaled, plain * factor**estimator.powers, rtol=1e-5)
