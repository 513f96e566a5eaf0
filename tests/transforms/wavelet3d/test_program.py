"""The recorded programs of volumes: the kernel against the interpreter, and their memory."""

import tracemalloc

import numpy as np
import pytest

from scatcli import WaveletScattering3D
from scatcli.transforms.wavelet3d.cpu_backend import TRANSFORM
from tests.transforms.engine.test_kernel import assert_kernel_matches_the_interpreter


@pytest.mark.parametrize("lines_in_lanes", [False, True])
@pytest.mark.parametrize(
    ("shape", "parameters"),
    [
        ((5, 11, 6), {"J": 2, "order": 1}),
        ((3, 4, 18), {"J": 2, "wavelet": "solid_harmonic", "degree": 3}),
        ((5, 18, 3), {"J": 2, "wavelet": "solid_harmonic", "pooling": "global"}),
        ((1, 1, 2), {"J": 1, "wavelet": "solid_harmonic", "pooling": "global"}),
    ],
)
def test_the_kernel_matches_the_interpreter(shape, parameters, lines_in_lanes):
    program = TRANSFORM.program(WaveletScattering3D(**parameters).settings, shape, lines_in_lanes)
    assert_kernel_matches_the_interpreter(program, np.random.default_rng(0).random((2, *shape), np.float32))


@pytest.mark.parametrize("parameters", [{}, {"wavelet": "solid_harmonic", "degree": 3, "pooling": "global"}])
def test_a_volume_of_256_cubed_needs_under_a_gigabyte_of_working_memory(parameters):
    program = TRANSFORM.program(WaveletScattering3D(**parameters).settings, (256, 256, 256), True)
    assert program.arena_bytes < 1e9


def test_memory_does_not_grow_with_the_number_of_volumes(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    estimator = WaveletScattering3D(J=1, wavelet="solid_harmonic", pooling="global")
    volumes = np.random.default_rng(0).integers(0, 255, (16, 64, 64, 64), np.uint8)

    def peak(count):
        tracemalloc.start()
        estimator.coefficients(volumes[:count])
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    estimator.coefficients(volumes[:1])
    assert peak(16) < 1.1 * peak(2)
