"""Turns class scores into probabilities and a novelty, as learned from held-out scores."""

from dataclasses import dataclass

import numpy as np

from scatcli.arrays import Array

_KEPT_QUANTILES = 1000
_ENOUGH_SCORES = 500_000  # to estimate one number


@dataclass
class Calibration:
    sharpness: float  # the probabilities are the softmax of the scores times this
    top_scores: Array  # of held-out training samples, sorted

    @classmethod
    def fit(cls, scores: Array, labels: Array, weights: Array) -> "Calibration":
        """From (n, classes) held-out scores, each sample's class number, and its weight."""
        tops = np.sort(scores.max(axis=1))
        if len(tops) > _KEPT_QUANTILES:
            tops = np.quantile(tops, (np.arange(_KEPT_QUANTILES) + 0.5) / _KEPT_QUANTILES)
        return cls(_best_sharpness(scores, labels, weights), tops)

    def probabilities(self, scores: Array) -> Array:
        """The order of the classes stays, so the largest is the prediction."""
        return softmax(self.sharpness * scores)

    def novelty(self, scores: Array) -> Array:
        """The share of held-out training samples that looked more familiar."""
        return 1 - np.searchsorted(self.top_scores, scores.max(axis=1), "right") / len(self.top_scores)


def softmax(scores: Array) -> Array:
    powers = np.exp(scores - scores.max(axis=-1, keepdims=True), dtype=np.float64)
    return powers / powers.sum(axis=-1, keepdims=True)


def _best_sharpness(scores: Array, labels: Array, weights: Array) -> float:
    """The factor on the scores whose softmax gives the true classes the highest likelihood."""
    from scipy.optimize import minimize_scalar

    # A few samples that are all right do not prove certainty: one more is counted, split between the
    # two leading classes (Laplace's rule of succession).
    doubt = 0.5 / (len(scores) + 1)
    step = scores.size // _ENOUGH_SCORES + 1
    scores, labels, weights = scores[::step], labels[::step], weights[::step]
    behind = (scores - scores.max(axis=1, keepdims=True)).astype(np.float64)
    second = np.partition(behind, -2, axis=1)[:, -2]
    expected = (1 - doubt) * behind[np.arange(len(behind)), labels] + doubt * second
    unit = 1 / (-second.mean() or 1.0)

    def log_loss(log_factor: float) -> float:
        factor = unit * np.exp(log_factor)
        return float(
            np.average(np.log(np.exp(factor * behind).sum(axis=1)) - factor * expected, weights=weights)
        )

    return float(unit * np.exp(minimize_scalar(log_loss, bounds=(-6, 6), options={"xatol": 0.005}).x))
