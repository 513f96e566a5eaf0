import weakref

import numpy as np
import pytest

import scatcli
from scatcli import AffineClassifier, WaveletScattering
from tests.transforms.wavelet2d import reference
from tests.transforms.wavelet2d.reference import path_errors
from tests.transforms.wavelet2d.test_accuracy import KEYS, OFFSET_IMAGES, VECTORS

torch = pytest.importorskip("torch")
TRANSFORM = pytest.importorskip("scatcli.transforms.wavelet2d.torch_backend").TRANSFORM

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
    actual = scatcli.TorchScattering(**parameters)(torch.from_numpy(x).double()).numpy()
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


@pytest.mark.parametrize("name", ["uint16", "int32", "float32", "float64"])
def test_a_large_offset_costs_no_accuracy(name):
    images, scattering = OFFSET_IMAGES[name], WaveletScattering(J=5, orientations=2, device="cpu:0")
    expected = reference.scatter(images[1], scattering.get_params())
    module, tensor = scatcli.TorchScattering(**scattering.get_params()), torch.from_numpy(images)
    in_torch = TRANSFORM.forward(module.settings, tensor).numpy()
    for coefficients in (scattering.coefficients(images), module(tensor).numpy(), in_torch):
        assert path_errors(coefficients[1], expected).max() < 1e-3


def test_gradients_pass_through_a_large_offset():
    module, x = scatcli.TorchScattering(J=2), torch.from_numpy(OFFSET_IMAGES["float64"] - 1e9)
    gradient = torch.func.grad(lambda images: module(images).sum())
    torch.testing.assert_close(gradient(x + 1e6), gradient(x), rtol=1e-4, atol=1e-4)


CAPTURES = {
    "export": lambda module, x: torch.export.export(module, (x,)).module(),
    "trace": lambda module, x: torch.jit.trace(module, x),
    "vmap": lambda module, x: torch.vmap(module),
    "jvp": lambda module, x: lambda images: torch.func.jvp(module, (images,), (images,))[0],
}


@pytest.mark.filterwarnings("ignore::torch.jit.TracerWarning", "ignore::DeprecationWarning")
@pytest.mark.parametrize("rotation_invariant", [False, True])
@pytest.mark.parametrize("name", CAPTURES)
def test_a_captured_module_and_all_later_ones_give_real_values(name, rotation_invariant):
    # A size of its own, so that the capture is the first to need its operators.
    shape = (2, 9 + 2 * list(CAPTURES).index(name) + rotation_invariant, 7)
    parameters = {"J": 2, "orientations": 2, "sigma": 1.05, "rotation_invariant": rotation_invariant}
    x = np.random.default_rng(0).random(shape, np.float32)
    captured = CAPTURES[name](scatcli.TorchScattering(**parameters), torch.zeros(shape))
    for module in (captured, scatcli.TorchScattering(**parameters)):
        actual = module(torch.from_numpy(x)).numpy()
        np.testing.assert_allclose(actual, WaveletScattering(**parameters).coefficients(x), atol=1e-6)


@pytest.mark.filterwarnings("ignore::torch.jit.TracerWarning", "ignore::DeprecationWarning")
def test_a_traced_module_takes_any_batch_and_refuses_another_size():
    module, x = scatcli.TorchScattering(J=1, orientations=2), torch.rand(5, 8, 8)
    traced = torch.jit.trace(module, x[:2])
    torch.testing.assert_close(traced(x), module(x))
    with pytest.raises(RuntimeError, match="size"):
        traced(torch.rand(2, 12, 12))


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("rotation_invariant", [False, True])
def test_vmap_and_jvp_are_finite_at_zero(rotation_invariant):
    module = scatcli.TorchScattering(J=2, orientations=2, rotation_invariant=rotation_invariant)
    x = torch.zeros(2, 9, 8, requires_grad=True)
    torch.vmap(module)(x).sum().backward()
    _, tangent = torch.func.jvp(module, (x.detach(),), (torch.ones(2, 9, 8),))
    by_sample = torch.vmap(torch.func.grad(lambda image: module(image).sum()))(x.detach())
    for derivative in (x.grad, tangent, by_sample):
        assert torch.isfinite(derivative).all()
        assert derivative.abs().sum() > 0


def test_a_device_without_autocast_works():
    assert scatcli.TorchScattering(J=1)(torch.empty(2, 8, 8, device="meta")).shape == (2, 7, 4, 4)


class PeakMemory(torch.utils._python_dispatch.TorchDispatchMode):
    """Follows the bytes of all live tensors."""

    def __init__(self):
        super().__init__()
        self.storages, self.peak = weakref.WeakSet(), 0

    def __torch_dispatch__(self, function, types, arguments=(), options=None):
        result = function(*arguments, **(options or {}))
        if isinstance(result, torch.Tensor):
            self.storages.add(result.untyped_storage())
            self.peak = max(self.peak, sum(storage.nbytes() for storage in self.storages))
        return result


@pytest.mark.parametrize(
    "parameters",
    [
        {"order": 0},
        {"orientations": 1},
        {"orientations": 2, "equal_scales": True},
        {"oversampling": 3, "orientations": 4},
        {"order": 3, "orientations": 3, "equal_scales": True},
        {"orientations": 4, "equal_scales": True, "rotation_invariant": True},
    ],
    ids=str,
)
def test_batches_fit_the_free_memory(parameters, monkeypatch):
    free = 2**23
    monkeypatch.setattr("scatcli.transforms.engine.torch_backend.free_bytes", lambda device: free)
    images = np.random.default_rng(0).random(
        (12 if "orientations" in parameters else 200, 32, 32), np.float32
    )
    with PeakMemory() as memory:
        actual = WaveletScattering(**parameters, device="cpu:0").coefficients(images)
    assert 0 < memory.peak <= free // 2
    np.testing.assert_allclose(actual, WaveletScattering(**parameters).coefficients(images), atol=1e-6)
