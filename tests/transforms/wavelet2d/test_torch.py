import numpy as np
import pytest

import scatcli
from scatcli import AffineClassifier, WaveletScattering
from tests.transforms.wavelet2d.reference import path_errors
from tests.transforms.wavelet2d.test_accuracy import KEYS, VECTORS

torch = pytest.importorskip("torch")

DEVICES = [
    "cpu:0",
    pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")),
]


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("path", VECTORS, ids=lambda path: path.stem)
def test_matches_the_vectors_whatever_precision_the_caller_chose(path, device):
    vector = np.load(path)
    scattering = WaveletScattering(**{key: vector[key].item() for key in KEYS}, device=device)
    torch.set_float32_matmul_precision("medium")
    try:
        assert (
            path_errors(scattering.coefficients(vector["image"][None]), vector["coefficients"]).max() < 1e-3
        )
        assert torch.get_float32_matmul_precision() == "medium"
    finally:
        torch.set_float32_matmul_precision("highest")


@pytest.mark.parametrize(
    "parameters",
    [
        {"J": 4},
        {"orientations": 5, "boundary": "zero", "min_order": 1},
        {"rotation_invariant": True},
        {"pooling": "global"},
    ],
    ids=str,
)
def test_matches_the_kernel_across_several_band_blocks(parameters):
    x = np.random.default_rng(0).random((2, 141, 70), np.float32)
    actual = scatcli.TorchScattering(**parameters)(torch.from_numpy(x)).numpy()
    assert path_errors(actual, WaveletScattering(**parameters).coefficients(x)).max() < 1e-4


def test_gradients_match_finite_differences():
    x = torch.rand(
        1, 6, 7, dtype=torch.float64, generator=torch.Generator().manual_seed(0), requires_grad=True
    )
    assert torch.autograd.gradcheck(scatcli.TorchScattering(J=2, orientations=3), x, fast_mode=True)


@pytest.mark.parametrize("rotation_invariant", [False, True])
def test_gradients_are_finite_at_zero_even_after_inference(rotation_invariant):
    module = scatcli.TorchScattering(J=2, rotation_invariant=rotation_invariant)
    x = torch.zeros(2, 3, 13, 12, requires_grad=True)
    with torch.inference_mode():
        module(x.detach())
    module(x).sum().backward()
    assert torch.isfinite(x.grad).all()
    assert x.grad.abs().sum() > 0


@pytest.mark.parametrize("device", DEVICES)
def test_a_model_gives_the_same_scores_on_a_device(device):
    X, y = np.random.default_rng(0).normal(size=(60, 30)), np.arange(60) % 3
    on_device = AffineClassifier(device=device).fit(X, y).decision_function(X)
    np.testing.assert_allclose(on_device, AffineClassifier().fit(X, y).decision_function(X), atol=1e-8)


def test_an_unknown_device_is_explained():
    with pytest.raises(ValueError, match="'abacus' cannot be used"):
        WaveletScattering(device="abacus").coefficients(np.ones((1, 8, 8)))
