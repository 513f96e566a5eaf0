"""Ridge, kernel ridge, SVM and VNN, against scikit-learn's where it has one."""

import numpy as np
import pytest
from sklearn import kernel_ridge as reference
from sklearn import linear_model, svm
from sklearn.datasets import load_diabetes, load_digits

from scatcli.models import kernel_ridge
from scatcli.models import svm as our_svm
from scatcli.models.kernel_ridge import KernelRidge
from scatcli.models.ridge import Ridge
from scatcli.models.svm import SupportVectors
from scatcli.models.vnn import CovarianceNetwork

X, Y = load_digits(return_X_y=True)
TABLE, NUMBERS = load_diabetes(return_X_y=True)


def unit_spread(samples, train):
    return (samples - samples[train].mean(axis=0)) / np.sqrt(samples[train].var(axis=0).sum())


@pytest.mark.parametrize("rows", [8, 300])
def test_ridge(rows):
    scaled = unit_spread(TABLE, slice(rows))
    expected = linear_model.Ridge(0.7).fit(scaled[:rows], NUMBERS[:rows]).predict(scaled)
    np.testing.assert_allclose(
        Ridge("regression", 0.7).fit(TABLE[:rows], NUMBERS[:rows]).predict(TABLE), expected
    )


def test_log_target_learns_a_product():
    targets = np.exp(TABLE @ np.arange(10))
    np.testing.assert_allclose(
        Ridge("regression", log_target=True).fit(TABLE, targets).predict(TABLE), targets, rtol=1e-4
    )
    with pytest.raises(ValueError, match="positive"):
        Ridge("regression", log_target=True).fit(TABLE, targets - 1)


def test_kernel_ridge():
    scaled, indicators = unit_spread(X, slice(300)), np.eye(10)[Y[:300]]
    solver = reference.KernelRidge(0.01, kernel="rbf", gamma=0.25).fit(
        scaled[:300], indicators - indicators.mean(0)
    )
    scores = KernelRidge("classification", 0.25, 0.01).fit(X[:300], Y[:300]).scores(X)
    np.testing.assert_allclose(scores, solver.predict(scaled) + indicators.mean(0), atol=1e-8)


def test_sweeps_over_blocks_converge_to_the_exact_solution(monkeypatch):
    def scores():
        return KernelRidge("classification", 1.0, 0.1).fit(X[:900], Y[:900]).scores(X[900:])

    exact = scores()
    monkeypatch.setattr(kernel_ridge, "EXACT_ROWS", 300)
    monkeypatch.setattr(kernel_ridge, "BLOCK_ROWS", 250)
    monkeypatch.setattr("scatcli.models.kernels._TILE", (100, 70))
    assert np.mean(scores().argmax(axis=1) == exact.argmax(axis=1)) > 0.98
    monkeypatch.setattr(kernel_ridge, "SWEEPS", 60)
    np.testing.assert_allclose(scores(), exact, atol=2e-3)


@pytest.mark.parametrize("by_pairs", [False, True])
@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ({"gamma": 0.3}, {"gamma": 0.3}),
        ({"kernel": "polynomial", "degree": 3}, {"kernel": "poly", "gamma": 1, "coef0": 1}),
    ],
)
def test_svm_classifier(ours, theirs, classes, by_pairs, monkeypatch):
    if by_pairs:
        monkeypatch.setattr(our_svm, "WHOLE_KERNEL_ROWS", 10)
    samples, labels = X[classes > Y], Y[classes > Y]
    scaled = unit_spread(samples, slice(150))
    expected = svm.SVC(C=3, **theirs).fit(scaled[:150], labels[:150]).decision_function(scaled)
    scores = SupportVectors("classification", C=3, **ours).fit(samples[:150], labels[:150]).scores(samples)
    if classes == 2:
        np.testing.assert_array_equal(scores.argmax(axis=1), expected > 0)
    else:
        np.testing.assert_allclose(scores, expected, atol=1e-3)


def test_svm_regression():
    scaled, mean, deviation = unit_spread(TABLE, slice(300)), NUMBERS[:300].mean(), NUMBERS[:300].std()
    solver = svm.SVR(C=2, gamma=0.3, epsilon=0.1).fit(scaled[:300], (NUMBERS[:300] - mean) / deviation)
    actual = SupportVectors("regression", gamma=0.3, C=2).fit(TABLE[:300], NUMBERS[:300]).predict(TABLE)
    np.testing.assert_allclose(actual, solver.predict(scaled) * deviation + mean, atol=0.2)


@pytest.mark.parametrize("kind", [Ridge, KernelRidge, SupportVectors])
@pytest.mark.parametrize(
    ("task", "samples", "targets"),
    [("classification", X, Y), ("regression", TABLE, NUMBERS)],
    ids=["classes", "numbers"],
)
def test_a_grid_in_one_pass_equals_separate_fits(kind, task, samples, targets):
    model = kind(task)
    together = model.score_grid(samples[:100], targets[:100], samples[100:150])
    apart = [
        kind(task, **point).fit(samples[:100], targets[:100]).scores(samples[100:150])
        for point in model.grid()
    ]
    np.testing.assert_allclose(together, apart, rtol=1e-6, atol=1e-10)


@pytest.mark.parametrize("kind", [Ridge, KernelRidge, SupportVectors])
def test_constant_features_predict_a_central_value(kind):
    predictions = kind("regression").fit(np.ones((20, 3)), np.arange(20.0)).predict(np.ones((1, 3)))
    assert predictions == pytest.approx(9.5, abs=1)


def test_the_network_learns_what_no_linear_model_can():
    pytest.importorskip("torch")
    samples = np.random.default_rng(0).normal(size=(500, 4))
    targets = np.abs(samples).sum(axis=1)
    model = CovarianceNetwork("regression", epochs=80).fit(samples[:400], targets[:400])
    assert np.abs(model.predict(samples[400:]) - targets[400:]).mean() < 0.3 * targets.std()
