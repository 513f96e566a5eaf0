import numpy as np
import pytest

import scatcli
from scatcli import WaveletScattering1D
from tests.transforms.wavelet1d.reference import sounds

torch = pytest.importorskip("torch")

DEVICES = [
    "cpu:0",
    pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")),
]


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("length", [1, 6, 333])
@pytest.mark.parametrize(
    "parameters",
    [
        {"J": 5, "Q": 8},
        {"J": 7, "T": 3, "phases": 3},
        {"J": 5, "order": 3, "boundary": "zero"},
        {"J": 4, "pooling": "global", "boundary": "periodic"},
    ],
    ids=str,
)
def test_matches_the_cpu_kernel(parameters, length, device):
    signals = sounds(length).astype(np.float32)
    expected = WaveletScattering1D(**parameters).coefficients(signals)
    by_estimator = WaveletScattering1D(**parameters, device=device).coefficients(signals)
    by_module = scatcli.TorchScattering1D(**parameters)(torch.from_numpy(signals).to(device)).cpu().numpy()
    np.testing.assert_allclose(by_estimator, expected, rtol=1e-4, atol=1e-5)
    np.testing.assert_allclose(by_module, expected, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("boundary", ["reflect", "zero"])
def test_gradients_match_finite_differences(boundary):
    signals = torch.from_numpy(sounds(37)[:1]).requires_grad_()
    module = scatcli.TorchScattering1D(4, 2, boundary=boundary, phases=2)
    assert torch.autograd.gradcheck(module, signals, fast_mode=True)


def test_gradients_are_finite_at_zero_even_after_inference():
    module, silence = scatcli.TorchScattering1D(3, 5, phases=2), torch.zeros(2, 3, 50, requires_grad=True)
    with torch.inference_mode():
        assert module(silence).shape == (2, 3, module.settings.path_count, 7)
    module(silence).sum().backward()
    assert silence.grad.isfinite().all()


def test_the_module_takes_an_estimators_parameters():
    scattering, signals = WaveletScattering1D(J=4, Q=2, sample_rate=8000), sounds(100).astype(np.float32)
    coefficients = scatcli.TorchScattering1D(**scattering.get_params())(torch.from_numpy(signals))
    expected = scattering.coefficients(signals)
    np.testing.assert_allclose(coefficients.numpy(), expected, atol=1e-4 * np.abs(expected).max())
