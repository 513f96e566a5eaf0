import numpy as np
import pytest
from scipy.optimize import minimize, nnls
from scipy.special import softmax

from scatcli.pipeline.calibration import Calibration
from scatcli.pipeline.stack import StackTarget


def test_weights_for_classes_are_non_negative_least_squares():
    random = np.random.default_rng(0)
    truth = random.integers(4, size=3000)
    target = np.eye(4)[truth] - 0.25
    members = [target + random.normal(0, noise, target.shape) for noise in (0.4, 0.5, 0.6)]
    members = [scores - scores.mean(axis=1, keepdims=True) for scores in members]
    expected = nnls(np.reshape(members, (3, -1)).T, target.ravel())[0]
    found = StackTarget(truth, np.ones(3000), 4).weights(
        [*members, -target, random.normal(size=target.shape)], 6
    )
    np.testing.assert_allclose(found, [*expected / expected.sum(), 0, 0], atol=0.005)


def test_weights_for_numbers_minimise_the_error_and_sum_to_one():
    random = np.random.default_rng(0)
    truth, shared = random.normal(50, 10, (2, 3000))
    members = np.array([truth + 0.2 * (shared - 50) + random.normal(0, noise, 3000) for noise in (2, 3, 4)])
    best = minimize(
        lambda weights: np.mean((weights @ members - truth) ** 2),
        np.ones(3) / 3,
        constraints={"type": "eq", "fun": lambda weights: weights.sum() - 1},
    )
    stack = StackTarget(truth, np.ones(3000))
    np.testing.assert_allclose(stack.weights(list(members[:, :, None]), 6), best.x, atol=0.01)
    assert stack.weights(list(members[:, :, None]), 1).tolist() == [1, 0, 0]


@pytest.mark.parametrize("classes", [0, 2])
def test_members_that_are_equal_or_constant_still_get_weights(classes):
    truth = np.arange(10) % 2 + (0 if classes else 0.0)
    weights = StackTarget(truth, np.ones(10), classes).weights([np.zeros((10, classes or 1))] * 3, 6)
    assert weights.sum() == pytest.approx(1) and (weights >= 0).all()


def test_calibration_recovers_the_true_probabilities():
    random = np.random.default_rng(0)
    scores = random.normal(size=(5000, 3))
    probabilities = softmax(2.5 * scores, axis=1)
    labels = (random.random((5000, 1)) > probabilities.cumsum(axis=1)).sum(axis=1)
    calibration = Calibration.fit(1000 * scores - 7, labels, np.ones(5000))
    np.testing.assert_allclose(calibration.probabilities(1000 * scores - 7), probabilities, atol=0.02)


def test_a_few_right_answers_do_not_give_certainty():
    labels = np.arange(10) % 2
    assert 0.9 < Calibration.fit(np.eye(2)[labels], labels, np.ones(10)).probabilities(np.eye(2)).max() < 0.97


def test_novelty_is_the_share_of_held_out_samples_that_were_more_familiar():
    scores = np.stack([np.arange(1.0, 11), np.zeros(10)], axis=1)
    calibration = Calibration.fit(scores, np.zeros(10, int), np.ones(10))
    assert calibration.novelty(np.array([[0.5, 0], [0, 7.5], [11, 0]])) == pytest.approx([1, 0.3, 0])
