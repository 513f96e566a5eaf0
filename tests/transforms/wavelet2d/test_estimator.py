import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from scatcli import AffineClassifier, WaveletScattering, threads
from scatcli.transforms.engine import kernel

IMAGES = np.random.default_rng(0).integers(0, 256, (3, 45, 37), np.uint8)


def test_the_largest_J_gives_one_cell_and_a_larger_one_is_named():
    x = np.ones((1, 32, 32))
    assert WaveletScattering(J=5).coefficients(x).shape[2:] == (1, 1)
    with pytest.raises(ValueError, match="largest J is 5"):
        WaveletScattering(J=9).coefficients(x)


@pytest.mark.parametrize(("order", "count"), [(0, 1), (1, 13), (3, 125), (5, 125)])
def test_paths_are_counted_and_labelled(order, count):
    scattering = WaveletScattering(orientations=4, order=order).fit(IMAGES)
    assert scattering.paths.shape == (count, order, 2)
    assert scattering.coefficients(IMAGES).shape == (3, count, 6, 5)
    assert len(set(scattering.get_feature_names_out())) == scattering.transform(IMAGES).shape[1]


def test_any_array_gives_the_values_of_a_clean_copy():
    read_only = IMAGES.astype(np.float32)
    read_only.flags.writeable = False
    expected = WaveletScattering().coefficients(IMAGES.astype(np.float32))
    strided = np.repeat(IMAGES, 2, axis=2)[:, :, ::2]
    for x in (
        IMAGES,
        read_only,
        strided,
        np.asfortranarray(IMAGES, float),
        IMAGES.astype(">f4"),
        list(IMAGES),
    ):
        np.testing.assert_array_equal(WaveletScattering().coefficients(x), expected)


@pytest.mark.parametrize("channels", [1, 2, 3, 4, 5, 50])
def test_any_number_of_channels_repeats_the_paths(channels):
    images = np.random.default_rng(0).random((2, 12, 14, channels))
    scattering = WaveletScattering(J=2).fit(images)
    planes = [scattering.coefficients(images[..., channel]) for channel in range(channels)]
    np.testing.assert_array_equal(scattering.coefficients(images), np.concatenate(planes, axis=1))
    assert len(scattering.get_feature_names_out()) == scattering.transform(images).shape[1]


def test_a_list_of_mixed_sizes_runs_on_several_threads_at_once(monkeypatch):
    images = [np.random.default_rng(side).random((side, 150)) for side in (120, 140, 130, 150)]
    scattering = WaveletScattering(pooling="global")
    expected = np.concatenate([scattering.coefficients(image[None]) for image in images])
    both_are_running, run = threading.Barrier(2, timeout=30), kernel.run

    def run_together(*arguments):
        both_are_running.wait()
        run(*arguments)

    monkeypatch.setattr(threads, "thread_count", lambda: 2)
    monkeypatch.setattr(kernel, "run", run_together)
    np.testing.assert_array_equal(scattering.coefficients(images), expected)


def test_several_callers_can_plan_and_transform_at_once():
    images = [np.random.default_rng(side).random((1, side, 77)) for side in range(40, 70)] * 2
    scattering = WaveletScattering(orientations=5, sigma=1.1, pooling="global")
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(scattering.coefficients, images))
    np.testing.assert_array_equal(together, [scattering.coefficients(image) for image in images])


def test_mixed_sizes_need_global_pooling():
    mixed = [IMAGES[0], IMAGES[1, :20], IMAGES[2]]
    scattering = WaveletScattering(pooling="global")
    expected = np.concatenate([scattering.coefficients(image[None]) for image in mixed])
    np.testing.assert_array_equal(scattering.coefficients(mixed), expected)
    with pytest.raises(ValueError, match="differ in shape"):
        WaveletScattering().coefficients(mixed)


@pytest.mark.parametrize("bad", [np.nan, np.inf, 1e300])
def test_a_bad_pixel_names_its_image(bad):
    x = np.zeros((700, 28, 28, 3))
    x[613, 4, 5, 2] = bad
    with pytest.raises(ValueError, match="image 613 "):
        WaveletScattering().coefficients(x)


def test_no_images_give_no_rows():
    assert WaveletScattering().transform(np.zeros((0, 28, 28))).shape == (0, 127 * 16)


@pytest.mark.parametrize(
    "x", [np.ones((8, 8)), np.ones((2, 3, 8, 8)), np.ones((1, 8, 8), complex), []], ids=np.shape
)
def test_other_shapes_are_refused(x):
    with pytest.raises(ValueError, match=r"\(n, H, W\)"):
        WaveletScattering(J=1).coefficients(x)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"order": 9}, "order cannot be 9: expected at most 6"),
        ({"J": 40}, "J cannot be 40: expected at most 16"),
        ({"J": 2.5}, "whole number"),
        ({"J": 12, "order": 5}, "limit is 200,000"),
        ({"wavelet": "haar"}, "'morlet' or 'gabor'"),
        ({"min_order": 3}, "no path"),
        ({"rotation_invariant": True, "pooling": "grid"}, "needs global pooling"),
    ],
)
def test_absurd_settings_name_the_limit(parameters, message):
    with pytest.raises(ValueError, match=message):
        WaveletScattering(**parameters).fit(IMAGES)


def test_another_size_than_was_fitted_is_refused_on_a_grid():
    # These two sizes give the same number of features.
    with pytest.raises(ValueError, match="fitted on"):
        WaveletScattering().fit(IMAGES).transform(IMAGES.transpose(0, 2, 1))
    assert WaveletScattering(pooling="global").fit(IMAGES).transform(IMAGES[:, :20]).shape == (3, 127)


def test_grid_search_and_pickling():
    digits = load_digits()
    pipeline = make_pipeline(WaveletScattering(), AffineClassifier(beta=1e-3))
    search = GridSearchCV(pipeline, {"waveletscattering__J": [1, 3]}, cv=2).fit(
        digits.images[:400], digits.target[:400]
    )
    assert len(set(search.cv_results_["mean_test_score"])) == 2
    assert search.best_score_ > 0.9
    restored = pickle.loads(pickle.dumps(search.best_estimator_))
    np.testing.assert_array_equal(restored.predict(digits.images[400:]), search.predict(digits.images[400:]))


def test_a_data_frame_column_of_images_reads_as_a_list_does():
    images = [np.random.default_rng(side).random((side, 12)) for side in (9, 14, 9)]
    scattering = WaveletScattering(J=2, pooling="global")
    with pytest.raises(NotFittedError):
        scattering.get_feature_names_out()
    column = pd.Series(images, index=[7, 3, 5])
    np.testing.assert_array_equal(scattering.fit_transform(column), scattering.transform(images))


@pytest.mark.parametrize("shape", [(65, 64), (97, 100)])
def test_medium_images_give_the_same_bits_in_a_large_batch_and_alone(shape):
    images, scattering = np.random.default_rng(0).random((37, *shape), np.float32), WaveletScattering()
    with threads.at_most(1):
        together = scattering.coefficients(images)
    np.testing.assert_array_equal(together[-2:], scattering.coefficients(images[-2:]))
