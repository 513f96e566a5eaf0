"""On the CPU, float32 goes to the kernel. float64 stays in torch, whose autograd is the reference."""

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import scatcli
from scatcli import WaveletScattering
from scatcli.transforms.engine import gradient_kernel
from scatcli.transforms.engine.simd import VECTOR
from scatcli.transforms.wavelet2d.cpu_gradients import GRADIENTS
from tests.transforms.engine.test_kernel import GUARD

torch = pytest.importorskip("torch")


def noise(*shape, seed=0):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed))


def gradient(module, images, of_output=None):
    images = images.clone().requires_grad_()
    output = module(images)
    of_output = noise(*output.shape, seed=1) if of_output is None else of_output
    return torch.autograd.grad(output, images, of_output.to(output.dtype))[0]


def assert_near(actual, expected, share=1e-3):
    assert (actual - expected).norm() <= share * expected.norm()


@settings(max_examples=30)
@given(
    shape=st.tuples(st.integers(2, 50), st.integers(2, 50)),
    parameters=st.fixed_dictionaries(
        {
            "J": st.integers(0, 3),
            "orientations": st.integers(1, 5),
            "order": st.integers(0, 3),
            "oversampling": st.integers(0, 1),
            "wavelet": st.sampled_from(["morlet", "gabor"]),
            "boundary": st.sampled_from(["reflect", "zero"]),
            "pooling": st.sampled_from(["grid", "global"]),
        }
    ),
)
@example(shape=(90, 71), parameters={"J": 4, "orientations": 2, "equal_scales": True, "min_order": 1})
@example(shape=(9, 18), parameters={"J": 2, "orientations": 19})
def test_the_gradient_kernel_matches_autograd_and_stays_in_its_arrays(shape, parameters):
    parameters["J"] = min(parameters["J"], min(shape).bit_length() - 2)
    module, images = scatcli.TorchScattering(**parameters), noise(2, *shape)
    program, of_output = GRADIENTS.program(module.settings, shape, True), noise(*module(images).shape)
    arena = np.full((2 * program.arena_bytes + VECTOR) // 4 + 2 * GUARD, np.nan, np.float32)
    result = np.full(images.numel() + 2 * GUARD, np.nan, np.float32)
    for array in (arena, result):
        array[:GUARD] = array[-GUARD:] = 7
    gradient_kernel.run(program, arena[GUARD:-GUARD], images.numpy(), of_output.numpy(), result[GUARD:-GUARD])
    actual = torch.from_numpy(result[GUARD:-GUARD]).view(images.shape)
    assert_near(actual, gradient(module, images.double(), of_output))
    for array in (arena, result):
        assert (array[:GUARD] == 7).all() and (array[-GUARD:] == 7).all()


@pytest.mark.parametrize("needs_gradients", [False, True])
def test_the_module_gives_the_estimators_bits(needs_gradients):
    images = noise(5, 20, 23).requires_grad_(needs_gradients)
    expected = WaveletScattering().coefficients(images.detach().numpy())
    np.testing.assert_array_equal(scatcli.TorchScattering()(images).detach(), expected)


@pytest.mark.parametrize(("factor", "offset"), [(1, 0), (1e-25, 0), (1e25, 0), (1, 1e5)])
def test_gradients_of_many_strided_images_at_any_magnitude(factor, offset):
    module = scatcli.TorchScattering(J=2, orientations=2)
    images = (factor * noise(40, 33, 30, 2) + offset).movedim(3, 1).transpose(2, 3)
    assert_near(gradient(module, images), gradient(module, images.double()))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_precision_is_computed_in_float32(dtype):
    module, images = scatcli.TorchScattering(J=2), noise(2, 12, 12).to(dtype)
    assert torch.equal(module(images), module(images.float()))
    assert torch.equal(gradient(module, images), gradient(module, images.float()).to(dtype))


def second_derivative(module, images):
    return torch.autograd.functional.hvp(lambda x: module(x).square().sum(), images, images.flip(-1))[1]


def batched_gradients(module, images):
    return torch.autograd.functional.jacobian(module, images, vectorize=True)


def dual_numbers(module, images):
    forward_ad = torch.autograd.forward_ad
    with forward_ad.dual_level():
        return forward_ad.unpack_dual(module(forward_ad.make_dual(images, images.flip(-1)))).tangent


def recorded_graph(module, images):
    from torch.fx.experimental.proxy_tensor import make_fx

    return make_fx(module)(torch.zeros_like(images))(images)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("use", [second_derivative, batched_gradients, dual_numbers, recorded_graph])
def test_what_the_kernel_cannot_do_is_left_to_torch(use):
    module, images = scatcli.TorchScattering(J=2, orientations=2), noise(1, 8, 9)
    assert_near(use(module, images), use(module, images.double()))


def test_a_nan_spoils_only_its_own_image():
    module, images = scatcli.TorchScattering(J=2), noise(2, 8, 8)
    images[0, 3, 3] = torch.nan
    assert module(images)[0].isnan().any()
    assert_near(module(images)[1], module(images[1]))


def test_an_empty_batch_has_an_empty_gradient():
    assert gradient(scatcli.TorchScattering(J=2), torch.zeros(0, 8, 8)).shape == (0, 8, 8)


def test_the_output_can_be_changed_in_place():
    module, images = scatcli.TorchScattering(J=2), noise(2, 8, 8)
    assert_near(gradient(lambda x: module(x).mul_(2), images), 2 * gradient(module, images))
