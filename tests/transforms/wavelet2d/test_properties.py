import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from scatcli import WaveletScattering
from tests.transforms.wavelet2d.reference import path_errors

shapes = st.tuples(st.integers(9, 70), st.integers(9, 70))
boundaries = st.sampled_from(["reflect", "zero"])


def images(count, shape):
    return np.random.default_rng(0).random((count, *shape), np.float32)


def with_angles(scattering, coefficients, move):
    paths, count = scattering.settings.paths, scattering.orientations
    return coefficients[
        :, [paths.index(tuple((j, move(angle) % count) for j, angle in path)) for path in paths]
    ]


@given(shapes, st.integers(1, 6), boundaries, st.sampled_from([-1, -2]))
def test_a_flip_permutes_the_coefficients(shape, orientations, boundary, axis):
    scattering, x = WaveletScattering(orientations=orientations, boundary=boundary), images(1, shape)
    expected = np.flip(with_angles(scattering, scattering.coefficients(x), lambda angle: -angle), axis)
    assert path_errors(scattering.coefficients(np.flip(x, axis)), expected).max() < 1e-4


@given(shapes, st.sampled_from([2, 4, 6]), boundaries)
def test_a_quarter_turn_permutes_the_coefficients(shape, orientations, boundary):
    scattering, x = WaveletScattering(orientations=orientations, boundary=boundary), images(1, shape)
    expected = with_angles(scattering, scattering.coefficients(x), lambda angle: angle + orientations // 2)
    turned = scattering.coefficients(np.rot90(x, axes=(1, 2)))
    assert path_errors(turned, np.rot90(expected, axes=(2, 3))).max() < 1e-4


@given(shapes, st.sampled_from([2, 4, 6]), boundaries, st.integers(1, 3))
def test_rotation_invariant_features_ignore_quarter_turns(shape, orientations, boundary, turns):
    scattering = WaveletScattering(orientations=orientations, boundary=boundary, rotation_invariant=True)
    x = images(1, shape)
    turned = scattering.coefficients(np.rot90(x, turns, axes=(1, 2)))
    assert path_errors(turned, scattering.coefficients(x)).max() < 1e-4


@pytest.mark.parametrize("factor", [1e-25, 0.3, 255, 1e25, -2])
def test_homogeneity(factor):
    scattering, x = WaveletScattering(min_order=1), images(2, (20, 23))
    scaled = scattering.coefficients(x * np.float32(factor)).astype(float) / abs(factor)
    assert path_errors(scaled, scattering.coefficients(x)).max() < 1e-4


@pytest.mark.parametrize(
    "parameters", [{}, {"J": 1}, {"J": 2, "boundary": "zero"}, {"rotation_invariant": True}], ids=str
)
@pytest.mark.parametrize("shape", [(28, 28), (45, 37), (7, 90)])
def test_batch_size_and_thread_count_change_no_bit(shape, parameters, monkeypatch):
    scattering, x = WaveletScattering(**parameters), images(150, shape)
    together = scattering.coefficients(x)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    apart = [scattering.coefficients(part) for part in np.split(x, [1, 6, 23, 55])]
    np.testing.assert_array_equal(np.concatenate(apart), together)


@pytest.mark.parametrize(
    "parameters", [{}, {"order": 1}, {"order": 3, "orientations": 3}, {"rotation_invariant": True}], ids=str
)
def test_threads_that_share_one_large_image_change_no_bit(parameters, monkeypatch):
    scattering, x = WaveletScattering(**parameters), images(1, (600, 513))
    shared = scattering.coefficients(x)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    np.testing.assert_array_equal(scattering.coefficients(x), shared)


@pytest.mark.parametrize(("count", "threads"), [(3, 2), (3, 8), (6, 4), (7, 4)])
def test_threads_that_share_the_last_images_of_a_batch_change_no_bit(count, threads, monkeypatch):
    scattering, x = WaveletScattering(), images(count, (113, 201))
    x[-1] += 1e4  # its offset must be put back once, however many threads share it
    one_by_one = np.concatenate([scattering.coefficients(image[None]) for image in x])
    monkeypatch.setattr("scatcli.transforms.engine.cpu.thread_count", lambda: threads)
    np.testing.assert_array_equal(scattering.coefficients(x), one_by_one)


def test_morlet_ignores_a_constant():
    coefficients = WaveletScattering(J=4).coefficients(np.full((1, 33, 40), 7.0))
    np.testing.assert_allclose(coefficients[:, 0], 7, rtol=1e-5)
    assert np.abs(coefficients[:, 1:]).max() < 1e-5
