import numpy as np
import pytest
from sklearn.model_selection import StratifiedKFold

from scatcli import AffineClassifier
from scatcli.models import affine, subspace
from scatcli.models.affine_losses import negated_losses
from scatcli.transforms.principal import principal_axes, refined_axes

BETAS = [0.01, 0.0, 0.001, 0.1]


@pytest.fixture(autouse=True)
def small_sizes(monkeypatch):
    monkeypatch.setattr(subspace, "DIMENSIONS", 70)
    monkeypatch.setattr(subspace, "LEADING", 20)
    monkeypatch.setattr(affine, "_LEAST_SUBSPACE_DIMENSION", 5)
    monkeypatch.setattr(affine, "_GRAM_ROWS", 0)


def smooth_classes(dtype=np.float32, decay=0.93):
    """Three overlapping classes of 300 rows, whose deviations fall by `decay` with each direction."""
    random, y = np.random.default_rng(0), np.arange(900) % 3
    gains = decay ** np.arange(200) * random.uniform(0.5, 1.5, (3, 200))
    rotation = np.linalg.qr(random.normal(size=(200, 200)))[0]
    return (5 + (random.normal(size=(900, 200)) + 0.1 * y[:, None]) * gains[y] @ rotation).astype(dtype), y


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_distances_are_kept(dtype):
    X, y = smooth_classes(dtype)
    coordinates, lost = subspace.project(X, y, "cpu")
    assert coordinates.shape == (900, 70)
    exact = np.sum((X[1:] - X[0]) ** 2, axis=1)
    np.testing.assert_allclose(np.sum((coordinates[1:] - coordinates[0]) ** 2, axis=1), exact, rtol=3e-3)
    assert 0 < lost.mean() < 1e-3 * exact.mean()


def test_fine_detail_is_not_dropped_beside_one_huge_direction():
    X, y = smooth_classes(np.float64, decay=1)
    assert subspace.project(X + 1000 * np.random.default_rng(1).normal(size=(900, 1)), y, "cpu") is None


def test_a_rare_class_outside_the_subspace_is_noticed(monkeypatch):
    monkeypatch.setattr(subspace, "_MIXED_ROWS", 1)
    X, y = smooth_classes()
    X[:3] += 0.1 * np.random.default_rng(1).normal(size=(3, 200))
    assert subspace.project(X, y, "cpu") is not None
    y[:3] = 3
    assert subspace.project(X, y, "cpu") is None


@pytest.mark.parametrize("rank", [1, 30, 50])
def test_rows_of_low_rank_give_the_scores_of_separate_fits(rank):
    random, y = np.random.default_rng(0), np.arange(900) % 3
    X = (
        (random.normal(size=(900, rank)) + y[:, None])
        * 0.9 ** np.arange(rank)
        @ random.normal(size=(rank, 200))
    )
    model, train, held = AffineClassifier(BETAS, max_dimension=8), np.arange(700), np.arange(700, 900)
    scores = model.held_out_scores(X[:, None], y, [(train, held)])[:, held]
    np.testing.assert_allclose(scores, model.score_grid(X[train], y[train], X[held]), rtol=1e-3, atol=1e-6)


def test_folds_in_the_subspace_score_as_separate_fits_do(monkeypatch):
    (X, y), used = smooth_classes(), []
    monkeypatch.setattr(affine, "refined_axes", lambda *given: used.append(1) or refined_axes(*given))
    model, folds = AffineClassifier(BETAS, max_dimension=20), list(StratifiedKFold(3).split(X, y))
    scores = model.held_out_scores(X[:, None], y, folds)
    assert len(used) == 9
    for train, held in folds:
        expected = model.score_grid(X[train], y[train], X[held])
        np.testing.assert_allclose(scores[:, held], expected, rtol=0.05)
        assert abs(np.mean(scores[:, held] / expected) - 1) < 1e-3
        assert np.mean(scores[:, held].argmax(axis=2) == expected.argmax(axis=2)) > 0.99


@pytest.mark.parametrize("find", [principal_axes, refined_axes])
@pytest.mark.parametrize("rank", [0, 3])
def test_iterated_axes_of_dependent_rows_are_orthonormal_and_span_them(find, rank, monkeypatch):
    monkeypatch.setattr("scatcli.transforms.principal._LARGEST_EXACT", 0)
    random = np.random.default_rng(0)
    X = (random.normal(size=(300, rank)) @ random.normal(size=(rank, 90))).astype(np.float32)
    axes = find(X, 10)
    np.testing.assert_allclose(axes @ axes.T, np.eye(len(axes)), atol=1e-3)
    np.testing.assert_allclose(X @ axes.T @ axes, X, atol=1e-3)


@pytest.mark.parametrize("dimensions", [0, 1, 30])
def test_losses_are_the_least_over_every_dimension(dimensions, monkeypatch):
    monkeypatch.setattr("scatcli.models.affine_losses._CACHED_VALUES", 20)
    gains = (
        np.random.default_rng(0).normal(size=(dimensions + 1, 3, 11)) ** 2
        * 0.8 ** np.arange(dimensions + 1)[:, None, None]
    )
    residuals = 20 - gains.cumsum(axis=0)
    expected = [-(residuals.T + 7 * beta * np.arange(dimensions + 1)).min(axis=2).T for beta in BETAS]
    np.testing.assert_allclose(negated_losses(residuals, BETAS, 7), expected)


@pytest.mark.parametrize("gram_rows", [0, 1000])
@pytest.mark.parametrize(("dtype", "strength"), [(np.float32, 100), (np.float32, 300), (np.float64, 10_000)])
def test_folds_keep_the_weak_directions_beside_a_very_strong_one(dtype, strength, gram_rows, monkeypatch):
    monkeypatch.setattr(affine, "_GRAM_ROWS", gram_rows)
    X, y = (values[:600] for values in smooth_classes(np.float64))
    X += strength * np.random.default_rng(1).normal(size=(600, 1)) / np.sqrt(200)
    model, train, held = AffineClassifier([0.0, 1.0], max_dimension=20), np.arange(450), np.arange(450, 600)
    scores = model.held_out_scores(X.astype(dtype)[:, None], y, [(train, held)])[0, held]
    assert np.median(np.abs(scores / model.score_grid(X[train], y[train], X[held])[0] - 1)) < 0.05


@pytest.mark.parametrize("gram_rows", [0, 1000])
def test_fit_chooses_the_same_beta_with_and_without_shortcuts(gram_rows, monkeypatch):
    monkeypatch.setattr(affine, "_GRAM_ROWS", gram_rows)
    X, y = (values[:600] for values in smooth_classes())
    model = AffineClassifier(BETAS, max_dimension=20)
    folds = model._folds(X, y, None)
    errors, beta = model._grid_errors(X, y, folds), model.fit(X, y).beta_
    monkeypatch.setattr(affine, "_MANY_FEATURES", 1)
    np.testing.assert_allclose(model._grid_errors(X, y, folds), errors, atol=0.7)
    assert model.fit(X, y).beta_ == beta
