from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.utils.estimator_checks import check_estimator

from scatcli.errors import InputError
from scatcli.transforms.covariance import CovarianceScattering, cascade

VECTORS = sorted((Path(__file__).parents[2] / "vectors" / "covariance").glob("*.npz"))
WAVELETS = ["diffusion", "hann", "hann_warped", "monic"]
OPERATORS = ["normalized", "inverted"]

quick = settings(max_examples=60, deadline=None, derandomize=True, database=None)
models = st.builds(
    CovarianceScattering,
    J=st.integers(3, 7),
    order=st.integers(1, 3),
    wavelet=st.sampled_from(WAVELETS),
    operator=st.sampled_from(OPERATORS),
)


def thickness(rows, regions=12, seed=0):
    generator = np.random.default_rng(seed)
    return generator.normal(2.5, 0.15, (rows, regions)) + generator.normal(0, 0.15, (rows, 1))


def by_definition(model, X):
    paths = []
    for path in model.paths_:
        z = (X - model.mean_) * model.gain_
        for j in path[path >= 0]:
            z = np.abs(z @ model.filters_[j])
        paths.append(z)
    return np.stack(paths, axis=1)


def operator_of(model, X):
    covariance = np.cov((X - model.mean_) * model.gain_, rowvar=False)
    ratio = covariance / np.linalg.norm(covariance, 2)
    return model.gamma_ * (np.eye(len(ratio)) - ratio if model.operator == "inverted" else ratio)


def test_every_reference_file_is_present():
    assert len(VECTORS) == 16


@pytest.mark.parametrize("path", VECTORS, ids=lambda path: path.stem)
@pytest.mark.parametrize("aggregation", ["identity", "mean"])
def test_agrees_with_the_reference_code(path, aggregation):
    with np.load(path) as reference:
        model = CovarianceScattering(
            J=int(reference["J"]),
            order=int(reference["L"]) - 1,
            wavelet=str(reference["family"]).replace("warp", "warped"),
            operator={"N": "normalized", "I": "inverted"}[str(reference["operator"])],
            aggregation=aggregation,
            standardize=False,
        ).fit(reference["X_fit"])
        assert_allclose(model.filters_, reference["H"], rtol=0, atol=1e-10)
        assert_allclose(
            model.transform(reference["X"]), reference[f"features_{aggregation}"], rtol=0, atol=1e-10
        )


@pytest.mark.parametrize("parameters", [{}, {"wavelet": "monic", "prune": 0.1, "aggregation": "mean"}])
def test_is_a_scikit_learn_transformer(parameters):
    results = check_estimator(CovarianceScattering(**parameters), on_skip=None, on_fail=None)
    assert [result["check_name"] for result in results if result["status"] == "failed"] == []


@quick
@given(models, st.integers(2, 40), st.integers(1, 12))
def test_frame_bounds_hold(model, rows, regions):
    X = thickness(10, regions, seed=1)
    coefficients = model.fit(thickness(rows, regions)).coefficients(X)
    gain = np.linalg.norm(coefficients[:, 1 : model.J + 1], axis=(1, 2)) / np.linalg.norm(
        coefficients[:, 0], axis=1
    )
    lower, upper = model.frame_bounds()
    assert 0 < lower - 1e-9 <= gain.min() <= gain.max() <= upper + 1e-9
    if model.wavelet == "diffusion":
        assert 1 - model.gamma_ - 1e-9 <= lower <= upper <= 1
    if model.wavelet.startswith("hann"):
        assert_allclose([lower, upper], np.sqrt(9 / 8), atol=1e-8)


@quick
@given(models, st.integers(2, 60), st.integers(1, 1000))
def test_lipschitz_and_stability_bounds_hold(model, rows, seed):
    X, other_rows = thickness(60), thickness(rows, seed=seed)
    other = model.fit(X).reestimate(other_rows)
    operator_change = np.linalg.norm(operator_of(model, X) - operator_of(model, other_rows))
    filter_change = np.linalg.norm(model.filters_ - other.filters_, axis=(1, 2))
    assert np.all(filter_change <= model.lipschitz_bounds() * operator_change)
    change = np.linalg.norm(model.transform(X) - other.transform(X), axis=1)
    assert np.all(
        change <= model.stability_bound(other) * np.linalg.norm(model.coefficients(X)[:, 0], axis=1)
    )


def test_lipschitz_bounds_are_tight():
    bounds = CovarianceScattering(J=5, wavelet="hann").fit(thickness(30)).lipschitz_bounds()
    assert_allclose(bounds, np.pi / 10, rtol=0.02)


def test_filter_error_falls_as_the_root_of_the_rows():
    model = CovarianceScattering().fit(thickness(50_000))

    def error(rows):
        others = [model.reestimate(thickness(rows, seed=seed)) for seed in range(1, 11)]
        return np.mean([np.linalg.norm(other.filters_ - model.filters_) for other in others])

    assert 3 < error(100) / error(1600) < 5.5


def test_reestimating_changes_only_the_covariance():
    X = thickness(80)
    model = CovarianceScattering(wavelet="monic", prune=0.2).fit(X)
    before = model.transform(X)
    other = model.reestimate(3 * X[:15])
    for name in ("mean_", "gain_", "paths_", "shape_"):
        assert_array_equal(getattr(other, name), getattr(model, name))
    assert not np.allclose(other.transform(X), before)
    assert_array_equal(model.transform(X), before)
    assert_allclose(model.reestimate(X).transform(X), before)


@quick
@given(models, st.sampled_from([0.01, 0.1, 0.3, 5.0]))
def test_pruning_keeps_the_paths_that_the_rule_names(model, threshold):
    X = thickness(40)
    full = by_definition(model.fit(X), X)
    paths = [tuple(path[path >= 0]) for path in model.paths_]
    norm = dict(zip(paths, np.linalg.norm(full, axis=(0, 2)), strict=True))
    kept = [all(norm[p[: d + 1]] > threshold * norm[p[:d]] for d in range(len(p))) for p in paths]
    expected_paths = model.paths_[kept]
    assert_array_equal(model.set_params(prune=threshold).fit(X).paths_, expected_paths)
    assert_allclose(model.coefficients(X), full[:, kept], atol=1e-10)


@pytest.mark.parametrize("operator", OPERATORS)
@pytest.mark.parametrize("rows", [2, 10, 33, 66])
def test_monic_wavelets_stay_small_with_fewer_rows_than_regions(operator, rows):
    model = CovarianceScattering(wavelet="monic", operator=operator).fit(thickness(rows, 68))
    assert model.responses(np.linspace(0, 1, 1000)).max() < 3
    assert np.isfinite(model.transform(thickness(20, 68, seed=1))).all()


@pytest.mark.parametrize("wavelet", WAVELETS)
@pytest.mark.parametrize("operator", OPERATORS)
@pytest.mark.parametrize("rows", [4, 200])
def test_no_feature_is_rounding_noise(wavelet, operator, rows):
    X = thickness(rows, 30)
    X[:, 0] = 0.1
    X[:, 1] = np.resize([0.3, 0.1 + 0.2], rows)
    coefficients = CovarianceScattering(J=6, wavelet=wavelet, operator=operator).fit(X).coefficients(X)
    assert not coefficients[:, :, :2].any()
    sizes = np.abs(coefficients).max(axis=0)
    assert np.all((sizes == 0) | (sizes > 1e-15))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_paths_that_vanish_in_theory_are_exact_zeros(dtype):
    X = thickness(300, 30)
    model = CovarianceScattering(J=7, wavelet="hann").fit(X)
    vanishing = by_definition(model, X).max(axis=(0, 2)) < 1e-13
    assert vanishing.any()
    assert_array_equal(model.coefficients(X.astype(dtype)).any(axis=(0, 2)), ~vanishing)


def test_blocks_threads_and_float32_give_the_same_values(monkeypatch):
    monkeypatch.setattr(cascade, "_BLOCK_BYTES", 1)
    monkeypatch.setattr(cascade, "_MIN_PARALLEL_WORK", 0)
    X = thickness(203)
    model = CovarianceScattering(order=3).fit(X)
    assert_allclose(model.coefficients(np.asfortranarray(X)), by_definition(model, X), atol=1e-12)
    assert_allclose(model.coefficients(X.astype(np.float32)), by_definition(model, X), atol=1e-5)


def test_paths_and_features_are_labelled():
    X = thickness(20, 2)
    model = CovarianceScattering(J=2).fit(X)
    assert model.paths_.tolist() == [[-1, -1], [0, -1], [1, -1], [0, 0], [0, 1], [1, 0], [1, 1]]
    assert model.get_feature_names_out(["a", "b"])[[0, 3, 8]].tolist() == ["S():a", "S(0):b", "S(0,1):a"]
    assert model.set_params(order=0, aggregation="mean").fit(X).get_feature_names_out().tolist() == [
        "S():mean"
    ]
    assert model.coefficients(X).shape == (20, 1, 1)


def test_fitted_state_is_plain_data():
    model = CovarianceScattering(wavelet="monic", prune=0.1).fit(thickness(30))
    state = {name: value for name, value in vars(model).items() if name not in model.get_params()}
    assert all(name.endswith("_") for name in state)
    assert all(np.asarray(v).dtype.kind in "bif" for v in [*state.pop("shape_").values(), *state.values()])


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"J": 40}, "at most 16"),
        ({"J": 2, "wavelet": "hann"}, "hann wavelets need at least 3"),
        ({"J": 3.5}, "whole number"),
        ({"order": 9}, "at most 8"),
        ({"J": 10, "order": 6}, "limit is 20,000"),
        ({"wavelet": "morlet"}, "expected 'diffusion', "),
        ({"prune": -1}, "at least 0"),
    ],
)
def test_absurd_settings_name_the_limit(parameters, message):
    with pytest.raises(InputError, match=message):
        CovarianceScattering(**parameters).fit(thickness(10))


def test_too_many_columns_name_the_limit():
    with pytest.raises(InputError, match="at most 5,000 columns"):
        CovarianceScattering().fit(thickness(3, 5001))
