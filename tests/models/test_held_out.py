"""Held-out scores, against fitting each fold on its own."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from scatcli.errors import InputError
from scatcli.models import kernel_ridge, ridge, systems
from scatcli.models.closed_form import LeastSquaresFolds
from scatcli.models.folds import make_folds
from scatcli.models.parameters import MODELS

GRIDS = {
    "ridge": {"alpha": [0.01, 1.0, 30.0]},
    "kernel_ridge": {"gamma": [0.1, 1.0], "alpha": [0.01, 3.0]},
    "affine": {"beta": [0, 0.01, 0.3], "max_dimension": 6},
    "svm": {"gamma": 0.3, "C": [1, 10]},
}


def samples(counts, features, copies=2):
    random, labels = np.random.default_rng(0), np.repeat(np.arange(len(counts)), counts)
    centres = random.normal(size=(len(counts), features))[labels] + random.normal(
        size=(len(labels), features)
    )
    return 5 + centres[:, None] + 0.5 * random.normal(size=(len(labels), copies, features)), labels


def folds_of(name, count):
    numbers = np.arange(count)
    return {
        "three": [(numbers[numbers % 3 != k], numbers[k::3]) for k in range(3)],
        "each": [(None, numbers[k : k + 1]) for k in numbers],
        "pairs": [(None, np.array([count - 1 - k, k])) for k in range(count // 2)],
        "with gaps": [(np.delete(numbers, [k, k + 5]), np.array([k])) for k in range(0, count - 5, 2)],
    }[name]


def refitted(kind, task, parameters, X, y, folds, average_copies):
    """Fit each point in each fold. Least squares keeps the scaling and class totals of all samples."""
    copies, features = X.shape[1:]
    grid, classes = MODELS[kind].build(task, "cpu", **parameters).grid(), np.unique(y)
    expected = np.full((len(grid), len(X), len(classes) if task == "classification" else 1), np.nan)
    for train, held in folds:
        train = np.delete(np.arange(len(X)), held) if train is None else train
        rows, targets = X[train].reshape(-1, features), np.repeat(y[train], copies)
        for place, point in enumerate(grid):
            values = parameters | point
            if "alpha" in point:
                ratio = rows.var(axis=0).sum() / X.reshape(-1, features).var(axis=0).sum()
                values |= (
                    {"alpha": point["alpha"] / ratio}
                    if kind == "ridge"
                    else {"gamma": point["gamma"] * ratio}
                )
            if "alpha" in point and task == "classification":
                is_balanced = values["class_weight"] == "balanced"
                totals = {c: len(y) / len(classes) if is_balanced else np.sum(y == c) for c in y[train]}
                values["class_weight"] = {c: total / np.sum(y[train] == c) for c, total in totals.items()}
            model = MODELS[kind].build(task, "cpu", **values)
            scores = model.score_grid(rows, targets, X[held].reshape(-1, features), classes)
            scores = scores.reshape(len(held), copies, -1)
            expected[place, held] = scores.mean(axis=1) if average_copies else scores[:, 0]
    return expected


def check(kind, task, parameters, X, y, folds, average_copies, tolerance=1e-7):
    actual = (
        MODELS[kind]
        .build(task, "cpu", **parameters)
        .held_out_scores(X, y, folds, average_copies=average_copies)
    )
    expected = refitted(kind, task, parameters, X.astype(float), y, folds, average_copies)
    np.testing.assert_allclose(actual, expected, atol=tolerance, rtol=tolerance)


@pytest.fixture(params=[True, False], ids=["shared inverse", "each fold solved"])
def _either_method(request, monkeypatch):
    monkeypatch.setattr(LeastSquaresFolds, "_shares_an_inverse", lambda *_: request.param)


@pytest.mark.usefixtures("_either_method")
@pytest.mark.parametrize("kind", ["ridge", "kernel_ridge"])
@pytest.mark.parametrize("features", [4, 60])
@pytest.mark.parametrize(
    ("folds", "class_weight", "average_copies"),
    [
        ("three", "balanced", True),
        ("each", "none", False),
        ("pairs", "balanced", True),
        ("with gaps", "balanced", False),
    ],
)
def test_least_squares_on_classes(kind, features, folds, class_weight, average_copies):
    X, y = samples([8, 4, 1, 3], features)
    parameters = GRIDS[kind] | {"class_weight": class_weight}
    check(kind, "classification", parameters, X, y, folds_of(folds, len(y)), average_copies)


@pytest.mark.usefixtures("_either_method")
@pytest.mark.parametrize("kind", ["ridge", "kernel_ridge"])
@pytest.mark.parametrize(("features", "folds", "log_target"), [(4, "pairs", True), (60, "with gaps", False)])
def test_least_squares_on_numbers(kind, features, folds, log_target):
    X, _ = samples([14], features)
    parameters = GRIDS[kind] | {"log_target": log_target}
    check(kind, "regression", parameters, X, X[:, 0, 0] ** 2, folds_of(folds, 14), True)


@pytest.mark.usefixtures("_either_method")
def test_a_long_grid_worked_through_in_batches(monkeypatch):
    monkeypatch.setattr(systems, "_STACKED_VALUES", 1000)
    X, y = samples([5, 4], 30)
    check("ridge", "classification", {"class_weight": "balanced"}, X, y, folds_of("three", 9), True, 1e-6)


@pytest.mark.usefixtures("_either_method")
@pytest.mark.parametrize("kind", ["ridge", "kernel_ridge"])
def test_common_and_rare_classes_in_single_precision(kind):
    X, y = samples([450, 60, 6], 10, copies=1)
    folds = [(None, np.array(held)) for held in ([0], [455], [515], [1, 2, 460, 514])]
    check(
        kind,
        "classification",
        GRIDS[kind] | {"class_weight": "balanced"},
        X.astype(np.float32),
        y,
        folds,
        False,
        3e-3,
    )


@pytest.mark.parametrize("kind", ["affine", "svm"])
@pytest.mark.parametrize("folds", ["three", "each", "pairs", "with gaps"])
@pytest.mark.parametrize(
    ("features", "class_weight", "average_copies"), [(5, "none", True), (60, "balanced", False)]
)
def test_other_models(kind, folds, features, class_weight, average_copies):
    X, y = samples([7, 3, 1, 3], features)
    parameters = GRIDS[kind] | {"class_weight": class_weight}
    check(kind, "classification", parameters, X, y, folds_of(folds, len(y)), average_copies)


def test_affine_spaces_ignore_identical_copies_in_single_precision():
    X, y = samples([5, 5, 5], 80, copies=1)
    X = np.repeat(X, 3, axis=1).astype(np.float32)
    check("affine", "classification", {"beta": [0, 0.01]}, X, y, folds_of("three", 15), True, 1e-4)


@pytest.mark.parametrize("kind", ["ridge", "kernel_ridge"])
@pytest.mark.parametrize("class_weight", ["balanced", "none"])
def test_labels_that_mean_nothing_score_as_chance(kind, class_weight):
    # A strong penalty leaves only the intercept, where a plain refit has an AUC of 0 and a leak has 1.
    model, y = (
        MODELS[kind].build("classification", alpha=1e4, class_weight=class_weight),
        np.arange(24) % 3 == 0,
    )
    areas = []
    for seed in range(20):
        X = np.random.default_rng(seed).normal(size=(24, 1, 200))
        areas.append(roc_auc_score(y, model.held_out_scores(X, y, folds_of("each", 24))[0, :, 1]))
    assert np.mean(areas) == pytest.approx(0.5, abs=0.12)


def test_kernel_ridge_refits_where_a_shared_kernel_is_too_large(monkeypatch):
    monkeypatch.setattr(kernel_ridge, "_SHARED_KERNEL_ROWS", 10)
    X, y = samples([9, 9], 5, copies=1)
    model, folds = MODELS["kernel_ridge"].build("classification"), make_folds(y, np.arange(18), 3, 0)
    train, held = folds[0]
    expected = model.score_grid(X[train, 0], y[train], X[held, 0])
    np.testing.assert_array_equal(model.held_out_scores(X, y, folds)[:, held], expected)


@pytest.mark.parametrize("features", [4, 60])
def test_a_ridge_grid_too_large_to_store_gives_the_same_scores(features, monkeypatch):
    X, y = samples([6, 6, 6], features)
    model = MODELS["ridge"].build("classification")
    expected = model.score_grid(X[:, 0], y, X[:, 1])
    monkeypatch.setattr(ridge, "_MOST_WEIGHTS", 1)
    np.testing.assert_allclose(model.score_grid(X[:, 0], y, X[:, 1]), expected, atol=1e-10)


@pytest.mark.parametrize("kind", GRIDS)
def test_a_fold_with_nothing_to_learn_from_is_refused(kind):
    X, y = samples([3, 3], 4)
    with pytest.raises(InputError, match="no training samples"):
        MODELS[kind].build("classification").held_out_scores(X, y, [(None, np.arange(6))])


def test_a_rare_class_keeps_its_small_penalty_in_single_precision(monkeypatch):
    X = np.random.default_rng(0).normal(size=(700, 1, 3))
    y, folds = np.arange(700) < 10, folds_of("three", 700)
    parameters = {"gamma": 0.03, "alpha": 0.001, "class_weight": "balanced"}
    check("kernel_ridge", "classification", parameters, X.astype(np.float32), y, folds, False, 1e-3)
    model = MODELS["kernel_ridge"].build("classification", **parameters)
    expected = model.fit(X[:, 0], y).scores(X[:, 0])
    monkeypatch.setattr(kernel_ridge, "_DOUBLE_PRECISION_ROWS", 10)
    np.testing.assert_allclose(model.fit(X[:, 0], y).scores(X[:, 0]), expected, atol=1e-6)
