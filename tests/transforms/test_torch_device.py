import numpy as np
import pytest

from scatcli import WaveletScattering

torch = pytest.importorskip("torch")
torch_device = pytest.importorskip("scatcli.transforms.torch_device")

SWITCHES = {
    "cuda": (torch.backends.cuda.matmul, "tf32"),
    "mkldnn": (getattr(torch.backends.mkldnn, "matmul", None), "bf16"),
    "general": (torch.backends, "tf32"),
}


def precisions():
    return [owner.fp32_precision for owner, _ in SWITCHES.values()]


@pytest.mark.skipif(not hasattr(torch.backends, "fp32_precision"), reason="needs torch 2.9")
@pytest.mark.parametrize("name", SWITCHES)
def test_a_lowered_precision_is_switched_off_and_then_restored(name):
    images = np.random.default_rng(0).random((1, 40, 40))
    torch.set_float32_matmul_precision("highest")
    for owner, _ in SWITCHES.values():
        owner.fp32_precision = "none"
    owner, lowered = SWITCHES[name]
    owner.fp32_precision = lowered
    try:
        before = precisions()
        with torch_device.full_precision():
            assert set(precisions()[:2]) <= {"ieee", "none"}
        actual = WaveletScattering(device="cpu:0").coefficients(images)
        assert precisions() == before
    finally:
        owner.fp32_precision = "none"
    assert precisions() == ["none"] * 3
    np.testing.assert_allclose(actual, WaveletScattering().coefficients(images), atol=1e-6)


def test_products_ignore_autocast():
    rows = np.random.default_rng(0).random((5, 30), np.float32)
    with torch.autocast("cpu"):
        np.testing.assert_allclose(torch_device.inner_products(rows, rows, "cpu:0"), rows @ rows.T, rtol=1e-5)


class WithoutFloat64(torch.overrides.TorchFunctionMode):
    """Makes the device "cpu:0" refuse float64, as Apple's does."""

    def __init__(self):
        super().__init__()
        self.tensors_received = 0

    def __torch_function__(self, function, types, arguments=(), options=None):
        result = function(*arguments, **(options or {}))
        given = [str(value) for value in (*arguments, *(options or {}).values()) if isinstance(value, str)]
        if "cpu:0" in given and isinstance(result, torch.Tensor):
            if result.dtype == torch.float64:
                raise TypeError("this device does not support float64")
            self.tensors_received += result.ndim == 2
        return result


@pytest.mark.parametrize(("dtype", "sent"), [(np.float32, 2), (np.float64, 0)])
def test_float64_stays_on_the_cpu_where_the_device_lacks_it(dtype, sent):
    left, right = np.arange(6, dtype=np.float32).reshape(2, 3), np.arange(12, dtype=dtype).reshape(4, 3)
    with WithoutFloat64() as device:
        products = torch_device.inner_products(left, right, "cpu:0")
    assert (products.dtype, device.tensors_received) == (dtype, sent)
    np.testing.assert_array_equal(products, left @ right.T)
