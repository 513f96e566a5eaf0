import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter

from scatcli import WaveletScattering
from tests.transforms.wavelet2d import reference

VECTORS = sorted((Path(__file__).parents[2] / "vectors" / "wavelet").glob("*.npz"))
KEYS = ("J", "orientations", "order", "oversampling", "boundary", "wavelet")


def texture(shape, blur, seed=0):
    return gaussian_filter(np.random.default_rng(seed).random(shape), blur)


def worst_error(scattering, image, direct=reference.scatter):
    expected = direct(image, scattering.get_params())
    actual = scattering.coefficients(image[None])[0]
    assert actual.shape == expected.shape
    # A path can vanish by symmetry, and is then only rounding noise.
    is_real = np.linalg.norm(expected, axis=(1, 2)) > 1e-3 * np.linalg.norm(expected[0])
    return reference.path_errors(actual[is_real], expected[is_real]).max()


@pytest.mark.parametrize("copies", [1, 19])
@pytest.mark.parametrize("path", VECTORS, ids=lambda path: path.stem)
def test_matches_the_vectors(path, copies):
    vector = np.load(path)
    scattering = WaveletScattering(**{key: vector[key].item() for key in KEYS})
    np.testing.assert_array_equal(scattering.paths, vector["paths"])
    actual = scattering.coefficients(np.stack([vector["image"]] * copies))
    assert reference.path_errors(actual, vector["coefficients"]).max() < 1e-3


@pytest.mark.parametrize("path", VECTORS, ids=lambda path: path.stem)
def test_the_direct_reference_matches_the_vectors(path):
    vector = np.load(path)
    parameters = WaveletScattering(**{key: vector[key].item() for key in KEYS}).get_params()
    assert (
        reference.path_errors(reference.scatter(vector["image"], parameters), vector["coefficients"]).max()
        < 1e-5
    )


@settings(max_examples=60)
@given(
    shape=st.tuples(st.integers(5, 75), st.integers(5, 75)),
    blur=st.sampled_from([0, 1.5]),
    parameters=st.fixed_dictionaries(
        {
            "J": st.integers(0, 5),
            "orientations": st.integers(1, 5),
            "order": st.integers(0, 2),
            "oversampling": st.integers(0, 2),
            "wavelet": st.sampled_from(["morlet", "gabor"]),
            "boundary": st.sampled_from(["reflect", "zero"]),
            "pooling": st.sampled_from(["grid", "global"]),
            "equal_scales": st.booleans(),
        }
    ),
)
def test_matches_direct_sums_at_any_size_and_setting(shape, blur, parameters):
    parameters["J"] = min(parameters["J"], (min(shape) - 1).bit_length())
    assert worst_error(WaveletScattering(**parameters), texture(shape, blur)) < 1e-3


@pytest.mark.parametrize(
    "parameters",
    [
        {"orientations": 9, "J": 2},
        {"orientations": 20, "J": 2, "order": 1},
        {"sigma": 0.8, "sigma_phi": 0.4, "J": 4, "orientations": 3},
        {"sigma": 2.0, "xi": 1.0, "J": 4, "orientations": 3},
        {"order": 4, "J": 4, "orientations": 2, "min_order": 1},
        {"oversampling": 5, "J": 5, "orientations": 2},
    ],
    ids=str,
)
def test_matches_direct_sums_at_unusual_settings(parameters):
    assert worst_error(WaveletScattering(**parameters), texture((37, 50), 0.7)) < 1e-3


@pytest.mark.parametrize("orientations", [3, 4])
@pytest.mark.parametrize("boundary", ["reflect", "zero"])
def test_rotation_invariant_paths_match_a_fourier_transform_over_a_full_turn(orientations, boundary):
    scattering = WaveletScattering(
        orientations=orientations, boundary=boundary, rotation_invariant=True, equal_scales=True
    )
    assert worst_error(scattering, texture((30, 41), 0), reference.scatter_over_rotations) < 1e-3


def test_agrees_with_kymatio_where_the_wavelets_coincide():
    # With 4 orientations its wavelets are isotropic. A blank margin hides its different boundary,
    # and one more pixel puts our centred grid on its grid.
    frontend = pytest.importorskip("kymatio.scattering2d.frontend.numpy_frontend")
    canvas = np.zeros((97, 97))
    canvas[34:62, 34:62] = texture((28, 28), 1) * np.outer(*[np.hanning(28)] * 2)
    theirs = frontend.ScatteringNumPy2D(J=2, shape=(96, 96), L=4, out_type="list")(canvas[:96, :96])
    scattering = WaveletScattering(J=2, orientations=4, sigma=0.8, sigma_phi=0.4, boundary="zero")
    ours = dict(zip(scattering.settings.paths, scattering.coefficients(canvas[None])[0], strict=True))
    assert len(theirs) == len(ours)
    for entry in theirs:
        path = tuple((j, (angle + 1) % 4) for j, angle in zip(entry["j"], entry["theta"], strict=True))
        assert reference.path_errors(ours[path][:24, :24], entry["coef"]) < 0.01, path


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="needs an x86 processor")
def test_the_narrow_kernel_matches_the_vectors(tmp_path):
    narrow = {
        "NUMBA_CPU_NAME": "haswell",
        "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma",
        "NUMBA_CACHE_DIR": str(tmp_path),
    }
    script = (
        "from scatcli.transforms.engine.simd import LANES; assert LANES == 8\n"
        "from tests.transforms.wavelet2d.test_accuracy import VECTORS, test_matches_the_vectors as check\n"
        "[check(path, copies) for path in VECTORS for copies in (1, 19)]"
    )
    subprocess.run(
        [sys.executable, "-c", script], env=os.environ | narrow, cwd=Path(__file__).parents[3], check=True
    )


def on_an_offset(offset, contrast, dtype):
    return (offset + contrast * np.random.default_rng(0).integers(-3, 4, (2, 64, 70))).astype(dtype)


OFFSET_IMAGES = {
    "uint16": on_an_offset(60000, 1, np.uint16),
    "int16": on_an_offset(-30000, 1, np.int16),
    "int32": on_an_offset(2**30, 1, np.int32),
    "float32": on_an_offset(1, 1e-5, np.float32),
    "float64": on_an_offset(1e9, 1, np.float64),
    "tiny": on_an_offset(1e-20, 1e-25, np.float32),
    "just left alone": on_an_offset(250, 1, np.float32),
}


@pytest.mark.parametrize("parameters", [{}, {"boundary": "zero"}, {"wavelet": "gabor", "order": 1}], ids=str)
@pytest.mark.parametrize("name", OFFSET_IMAGES)
def test_a_large_offset_costs_no_accuracy(name, parameters):
    scattering, images = WaveletScattering(J=5, orientations=2, **parameters), OFFSET_IMAGES[name]
    untouched = images.copy()
    expected = reference.scatter(images[1], scattering.get_params())
    assert reference.path_errors(scattering.coefficients(images)[1], expected).max() < 1e-3
    np.testing.assert_array_equal(images, untouched)


def test_an_offset_leaves_the_other_images_and_orders_alone():
    ordinary = texture((64, 70), 0).astype(np.float32)
    images = np.stack([ordinary, OFFSET_IMAGES["uint16"][0]])
    coefficients = WaveletScattering().coefficients(images)
    np.testing.assert_array_equal(coefficients[0], WaveletScattering().coefficients(ordinary[None])[0])
    np.testing.assert_array_equal(coefficients[:, 1:], WaveletScattering(min_order=1).coefficients(images))
