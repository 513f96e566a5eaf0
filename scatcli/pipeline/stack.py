"""Weighs several candidates into one prediction, by their held-out scores."""

import numpy as np

from scatcli.arrays import Array
from scatcli.pipeline.calibration import softmax

_LEAST_WEIGHT = 0.05  # a lighter member costs as much to run as any other, and changes next to nothing
_SHRINKAGE = 2.0  # in samples; it spreads the weight over members that a few samples cannot tell apart


def on_common_scale(scores: Array, sharpness: float | None, offsets: Array | None = None) -> Array:
    """Scores that estimate each class's indicator. Those of a least-squares model need no `sharpness`."""
    scores = scores if sharpness is None else softmax(sharpness * scores)
    return scores if offsets is None else scores - offsets


def class_offsets(scores: Array, weights: Array) -> Array:
    """By how much each class's held-out score is too high, were all classes equally common.

    Even with balanced weights a model favours large classes, as a new sample has more neighbours there.
    """
    return np.average(scores, axis=0, weights=weights) - 1 / scores.shape[1]


class StackTarget:
    """What held-out scores should match: the numbers, or each class's indicator, with a weight a sample."""

    def __init__(self, truth: Array, weights: Array, classes: int = 0) -> None:
        """`truth` holds class numbers or, with no `classes`, the numbers themselves."""
        self.truth, self.classes = truth, classes
        self._roots = np.sqrt(weights / weights.sum())[:, None].astype(np.float32 if classes else np.float64)

    def squared_error(self, scores: Array) -> float:
        """For classes, after the best rescaling: a strong penalty shrinks scores without harming them."""
        products, matches = self._products([scores])
        if self.classes:
            return self._error(products, matches, np.maximum(matches, 0) / (products[0] + 1e-30))
        return float(products[0, 0])

    def weights(self, members: list[Array], most: int) -> Array:
        """Up to `most` positive weights, which sum to 1. Members that add little get none."""
        products, matches = self._products(members)
        kept = np.arange(len(members))
        while True:
            weights = self._solve(products[np.ix_(kept, kept)], matches[kept])
            if weights.min() >= _LEAST_WEIGHT and len(kept) <= most:
                return np.bincount(kept, weights, len(members))
            kept = np.delete(kept, weights.argmin())

    def _products(self, members: list[Array]) -> tuple[Array, Array]:
        """The members' inner products with each other, and with the target. For numbers, of the errors."""
        if not self.classes:
            errors = np.array([(self._roots * (scores - self.truth[:, None])).ravel() for scores in members])
            return errors @ errors.T, np.zeros(len(members))
        centred = np.array([self._roots * (s - s.mean(axis=1, keepdims=True)) for s in members])
        matches = centred[:, np.arange(len(self.truth)), self.truth] @ self._roots[:, 0]
        flat = centred.reshape(len(members), -1)
        return (flat @ flat.T).astype(np.float64), matches.astype(np.float64)

    def _error(self, products: Array, matches: Array, weights: Array) -> float:
        return float(1 - 1 / self.classes - 2 * weights @ matches + weights @ products @ weights)

    def _solve(self, products: Array, matches: Array) -> Array:
        from scipy.optimize import nnls

        sizes = products.diagonal() + 1e-12 * products.max() + 1e-30
        if self.classes:
            best = np.max(np.maximum(matches, 0) ** 2 / sizes)
            unexplained = max(1 - (best / (1 - 1 / self.classes)), 1e-3)
            penalties = _SHRINKAGE / len(self.truth) * unexplained * sizes
        else:
            # The weights that minimise the error and sum to 1 are those of this problem, rescaled.
            penalties, matches = _SHRINKAGE / len(self.truth) * sizes, np.full(len(sizes), sizes.min())
        lower = np.linalg.cholesky(products + np.diag(penalties + 1e-6 * sizes))
        weights = nnls(lower.T, np.linalg.solve(lower, matches))[0]
        if not weights.any():  # nothing predicts the classes, so the least bad member stands alone
            return np.eye(len(weights))[np.argmax(matches / np.sqrt(sizes))]
        return weights / weights.sum()
