"""Preprocessing, warps, normalisation and principal components."""

import numpy as np
import pytest
from scipy import ndimage
from scipy.ndimage import affine_transform
from sklearn.decomposition import PCA

from scatcli import WaveletScattering
from scatcli.arrays import content_keys
from scatcli.modalities.images import preprocess, warps
from scatcli.modalities.images.recipe import Preprocess
from scatcli.modalities.tables.columns import Columns
from scatcli.pipeline.components import PrincipalComponents
from scatcli.pipeline.normalize import Normalizer
from scatcli.pipeline.step import Context
from scatcli.transforms.principal import principal_axes

RANDOM = np.random.default_rng(0)


def normalized(mode, train, other=None):
    return (
        Normalizer(mode)
        .fit(train, Context())
        .transform((train if other is None else other).copy(), Context())
    )


def test_sqrt_is_the_signed_root_at_unit_norm():
    np.testing.assert_allclose(normalized("sqrt", np.array([[[9.0, -16.0]]])), [[[0.6, -0.8]]])


def test_path_divides_by_the_largest_training_norm():
    train = np.array([[[3.0, 4.0], [1.0, 0.0]], [[0.0, 1.0], [0.0, 2.0]]])
    np.testing.assert_allclose(normalized("path", train, np.full((1, 2, 2), 10.0)), [[[2, 2], [5, 5]]])


def test_log_adds_a_fraction_of_the_training_median():
    train = np.array([[[1.0, 2.0, 30.0]]])
    np.testing.assert_allclose(
        normalized("log", train, np.array([[[0.0, -1.0, 5.0]]])), np.log([[[0.002, 1.002, 5.002]]])
    )


@pytest.mark.parametrize("mode", ["none", "path", "sqrt", "log"])
@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize("count", [2, 3])
def test_blank_images_and_impulses_give_finite_features(mode, standardize, count):
    planes = np.zeros((3, 1, 16, 16), np.float32)
    planes[1], planes[2, 0, 5, 5] = 0.3, 1
    planes = preprocess.standardize(planes[:count]) if standardize else planes[:count]
    coefficients = WaveletScattering(J=2).coefficients(planes[:, 0]).reshape(count, 49, -1)
    assert np.isfinite(normalized(mode, coefficients)).all()


@pytest.mark.parametrize("mode", ["path", "sqrt", "log"])
def test_a_path_of_rounding_noise_stays_negligible(mode):
    planes = preprocess.standardize(RANDOM.random((20, 1, 32, 32), np.float32))
    spreads = normalized(mode, WaveletScattering(pooling="global").coefficients(planes[:, 0])[..., 0]).std(
        axis=0
    )
    assert spreads[0] < 0.1 * np.median(spreads)


def test_bit_depths_share_one_scale():
    grey = RANDOM.integers(0, 256, (2, 5, 4), np.uint8)
    for twin in (grey.astype(np.uint16) * 257, grey / 255, np.stack([grey] * 3, axis=-1)):
        for channels in (1, 3):
            np.testing.assert_allclose(
                preprocess.to_planes(twin, channels), preprocess.to_planes(grey, channels), atol=1e-6
            )


def test_reduction_does_not_alias():
    stripes = np.tile(np.float32([0, 1]), (1, 1, 300, 201))
    assert Preprocess(max_side=134).resized((300, 402)) == (100, 134)
    np.testing.assert_allclose(preprocess.resize(stripes, (100, 134))[..., 3:-3], 0.5, atol=0.02)


@pytest.mark.parametrize("invert", [False, True])
def test_deskewing_centres_a_slanted_stroke_and_sets_it_upright(invert):
    rows, columns = np.mgrid[:29, :29] - 14.0

    def stroke(slant, row, column):
        ink = np.exp(-(((rows - row) / 4) ** 2) - ((columns - column - slant * (rows - row)) / 2.5) ** 2)
        return (1 - ink if invert else ink).astype(np.float32)[None, None]

    slanted = stroke(0.5, 2, -3)
    np.testing.assert_allclose(warps.warp(slanted, warps.deskewing(slanted)), stroke(0, 0, 0), atol=0.05)


def test_a_blank_image_survives_deskewing():
    blank = np.full((1, 1, 8, 8), 0.5, np.float32)
    np.testing.assert_allclose(warps.warp(blank, warps.deskewing(blank)), blank)


@pytest.mark.parametrize("shape", [(9, 14), (1, 5), (12, 3)])
def test_warps_match_scipy(shape):
    random = np.random.default_rng(0)
    planes = random.random((6, 2, *shape), np.float32)
    matrices = warps.random_warps(random.normal(size=(6, 8)), 0.3, 1.0, 3.0)
    warped, centre = warps.warp(planes, matrices), (np.array(shape) - 1) / 2
    for image, channel in np.ndindex(6, 2):
        linear, fill = matrices[image, :2, :2], warps.background(planes)[image, channel].item()
        offset = centre + matrices[image, :2, 2] - linear @ centre
        expected = affine_transform(
            planes[image, channel], linear, offset, order=1, mode="grid-constant", cval=fill
        )
        np.testing.assert_allclose(warped[image, channel], expected, atol=1e-6)


def test_random_warps_follow_the_key_and_have_the_stated_spread():
    keys = content_keys(np.arange(4000)[:, None])
    matrices = warps.random_warps(warps.random_normals(keys, (0, 1)), 0.09, 0.0, 0.5)
    np.testing.assert_array_equal(
        warps.random_normals(keys[7:9], (0, 1)), warps.random_normals(keys, (0, 1))[7:9]
    )
    assert not np.allclose(warps.random_normals(keys, (0, 2)), warps.random_normals(keys, (0, 1)))
    np.testing.assert_allclose(matrices.std(axis=0)[:2], [[0.09, 0.09, 0.5]] * 2, rtol=0.05)


def test_thickening_blends_towards_a_dilation_or_an_erosion():
    planes = np.tile(RANDOM.random((6, 7), np.float32), (3, 1, 1, 1))
    image, cross = planes[0, 0], ndimage.generate_binary_structure(2, 1)
    dilated, eroded = (step(image, footprint=cross) for step in (ndimage.grey_dilation, ndimage.grey_erosion))
    expected = [(image + dilated) / 2, image, eroded]
    np.testing.assert_allclose(warps.thicken(planes, np.array([0.5, 0, -3]))[:, 0], expected, atol=1e-6)


@pytest.mark.parametrize("shape", [(30, 80), (80, 30)])
def test_principal_components_match_scikit_learn(shape):
    X = RANDOM.normal(size=shape) + 5
    ours = PrincipalComponents(6).fit(X, Context()).transform(X, Context())[:, 0]
    np.testing.assert_allclose(np.abs(ours), np.abs(PCA(6, svd_solver="full").fit_transform(X)), atol=1e-8)


def test_the_randomised_axes_match_the_exact_ones_in_float32():
    # A steep spectrum, on which plain power iterations lose the weaker directions.
    basis = np.linalg.qr(RANDOM.normal(size=(1100, 300)))[0].T
    X = ((RANDOM.normal(size=(1100, 300)) * np.arange(1, 301) ** -1.5) @ basis).astype(np.float32)
    axes, singular = principal_axes(X, 50), np.linalg.svd(X.astype(float), compute_uv=False)
    residual = np.sum((X - X @ axes.T @ axes).astype(float) ** 2)
    assert residual == pytest.approx(np.sum(singular[50:] ** 2), rel=0.01)


def test_columns_are_filled_and_scaled_from_the_fitting_rows():
    columns = Columns(standardize=True).fit(np.array([[1.0, 1e9, 0.1], [3.0, 3e9, 0.1]]), Context())
    np.testing.assert_allclose(columns.transform(np.array([[np.nan, 4e9, 7.0]]), Context()), [[0, 2, 0]])
