"""The estimator and the torch module of volumes: shapes, labels and refusals."""

import numpy as np
import pytest
from sklearn.base import clone

from scatcli import WaveletScattering3D
from scatcli.errors import InputError

INVARIANT = {"wavelet": "solid_harmonic", "pooling": "global"}


def volumes(*shape):
    return np.random.default_rng(0).random(shape, np.float32)


def test_paths_are_labelled_in_order():
    estimator = WaveletScattering3D(J=2, degree=1, **INVARIANT).fit(volumes(1, 4, 4, 4))
    names = [name.removesuffix("[0,0,0]") for name in estimator.get_feature_names_out()]
    assert names[:5] == ["mean", "j0l0^0.5", "j0l0", "j0l0^2", "j0l1^0.5"]
    assert names[-1] == "j0l1_j1l1^2"
    assert estimator.paths[[0, 4, -1]].tolist() == [[[-1, -1]] * 2, [[0, 1], [-1, -1]], [[0, 1], [1, 1]]]
    assert len(names) == len(estimator.paths) == len(estimator.powers) == 1 + 3 * (4 + 2)


def test_channels_repeat_the_paths():
    estimator, samples = WaveletScattering3D(J=2, order=1), volumes(3, 2, 6, 9, 8)
    expected = np.concatenate([estimator.coefficients(samples[:, channel]) for channel in range(2)], axis=1)
    features = clone(estimator).fit_transform(samples)
    np.testing.assert_array_equal(features, expected.reshape(3, -1))
    names = estimator.fit(samples).get_feature_names_out()
    assert (len(names), names[-1]) == (features.shape[1], "c1_j1l12[1,2,1]")


def test_a_volume_gives_the_same_bits_alone_in_a_batch_or_among_other_sizes():
    estimator, small = WaveletScattering3D(J=2, **INVARIANT), volumes(20, 6, 7, 8)
    batch = estimator.coefficients(small)
    mixed = estimator.coefficients([small[3], volumes(9, 5, 12), small[17]])
    np.testing.assert_array_equal(mixed[[0, 2]], batch[[3, 17]])


def test_no_volumes_give_no_rows():
    assert WaveletScattering3D(J=1).coefficients(volumes(0, 4, 4, 4)).shape == (0, 14, 2, 2, 2)


@pytest.mark.parametrize(
    ("parameters", "samples", "message"),
    [
        ({"degree": 4}, volumes(1, 8, 8, 8), "degree cannot be 4"),
        ({"J": 4}, volumes(1, 3, 8, 8), "the largest J is 3"),
        ({}, volumes(8, 8, 8), "expected real volumes"),
        ({}, volumes(1, 8, 8, 8, 3), "channels last"),
        ({}, [volumes(8, 8, 8), volumes(8, 8, 9)], "differ in size"),
        (INVARIANT, [volumes(8, 8, 8), volumes(2, 8, 8, 8)], "number of channels"),
        ({}, [volumes(8, 8, 8), volumes(8, 8, 8) * np.nan], "volume 1 has a NaN"),
    ],
)
def test_bad_input_is_refused(parameters, samples, message):
    with pytest.raises(InputError, match=message):
        WaveletScattering3D(**parameters).coefficients(samples)


def test_a_fitted_grid_insists_on_its_size():
    with pytest.raises(InputError, match="fitted on volumes"):
        WaveletScattering3D(J=1).fit(volumes(1, 4, 4, 4)).transform(volumes(1, 4, 4, 6))


@pytest.mark.parametrize("parameters", [{}, {"wavelet": "solid_harmonic"}, {"degree": 3, **INVARIANT}])
def test_torch_agrees_with_the_kernel(parameters):
    torch = pytest.importorskip("torch")
    from scatcli import TorchScattering3D

    samples = volumes(2, 9, 14, 11)
    expected = WaveletScattering3D(**parameters).coefficients(samples)
    on_device = WaveletScattering3D(**parameters, device="cpu:0").coefficients(samples)
    from_module = TorchScattering3D(**parameters)(torch.from_numpy(samples)).numpy()
    for actual in (on_device, from_module):
        np.testing.assert_allclose(actual, expected, rtol=1e-3, atol=1e-7)


@pytest.mark.parametrize("parameters", [{"order": 1}, INVARIANT])
def test_gradients_match_differences_and_are_finite_in_an_empty_volume(parameters):
    torch = pytest.importorskip("torch")
    from scatcli import TorchScattering3D

    module = TorchScattering3D(J=2, **parameters)
    samples = torch.from_numpy(volumes(1, 5, 6, 4)).double().requires_grad_()
    assert torch.autograd.gradcheck(module, samples, fast_mode=True)
    empty = torch.zeros(1, 5, 6, 4, requires_grad=True)
    module(empty).sum().backward()
    assert empty.grad.isfinite().all()
