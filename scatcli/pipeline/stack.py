"""Weighs several candidates into one prediction, by their held-out scores."""

from dataclasses import dataclass

import numpy as np

from scatcli.arrays import Array

_LEAST_WEIGHT = 0.05  # a lighter member costs as much to run as any other, and changes next to nothing
_LEAST_SHARE_OF_BEST = 0.6  # of what the best member explains; a weaker one's weight is mostly luck
_SHRINKAGE = 2.0  # in samples; it spreads the weight over members that a few samples cannot tell apart


@dataclass
class Rescaling:
    """Brings a member's class scores to the scale of the indicators: 1 for the true class, 0 for others."""

    gain: float  # a strong penalty shrinks the scores without harming their order
    offsets: Array  # one a class

    def __call__(self, scores: Array) -> Array:
        centred = scores - scores.mean(axis=1, keepdims=True) - self.offsets
        return self.gain * centred + 1 / scores.shape[1]


class StackTarget:
    """What held-out scores should match: the numbers, or each class's indicator, with a weight a sample."""

    def __init__(self, truth: Array, weights: Array, classes: int = 0) -> None:
        """`truth` holds class numbers or, with no `classes`, the numbers themselves."""
        self.truth, self.classes, self._shares = truth, classes, weights / weights.sum()

    def rescaling(self, scores: Array, equal_classes: bool) -> Rescaling:
        """Even under balanced weights a model favours large classes, where a sample has more neighbours.

        With `equal_classes`, the offsets take that away.
        """
        centred = scores - scores.mean(axis=1, keepdims=True)
        offsets = (self._shares @ centred * equal_classes).astype(scores.dtype)
        ((size,),), (match,) = self._products([centred - offsets])
        return Rescaling(float(match / size) if match > 0 else 1.0, offsets)

    def squared_error(self, scores: Array) -> float:
        ((size,),), (match,) = self._products([scores])
        return float(size - 2 * match + 1 - 1 / self.classes if self.classes else size)

    def weights(self, members: list[Array], most: int) -> Array:
        """Up to `most` positive weights, which sum to 1. Members that add little get none."""
        products, matches = self._products(members)
        kept = np.arange(len(members))
        if self.classes:
            explained = _explained(products, matches)
            kept = kept[explained >= _LEAST_SHARE_OF_BEST * explained.max()]
        while True:
            weights = self._solve(products[np.ix_(kept, kept)], matches[kept])
            if weights.min() >= _LEAST_WEIGHT and len(kept) <= most:
                return np.bincount(kept, weights, len(members))
            kept = np.delete(kept, weights.argmin())

    def _products(self, members: list[Array]) -> tuple[Array, Array]:
        """The members' inner products with each other, and with the target. For numbers, of the errors."""
        roots = np.sqrt(self._shares)[:, None]
        if not self.classes:
            errors = np.array([(roots * (scores - self.truth[:, None])).ravel() for scores in members])
            return errors @ errors.T, np.zeros(len(members))
        centred = np.array([roots * (scores - scores.mean(axis=1, keepdims=True)) for scores in members])
        flat = centred.reshape(len(members), -1)
        return flat @ flat.T, centred[:, np.arange(len(self.truth)), self.truth] @ roots[:, 0]

    def _solve(self, products: Array, matches: Array) -> Array:
        from scipy.optimize import nnls

        sizes = products.diagonal() + 1e-12 * products.max() + 1e-30
        penalties = _SHRINKAGE / len(self.truth) * sizes
        if self.classes:  # in proportion to the error that the best member leaves, as for numbers
            explained = _explained(products, matches).max() / (1 - 1 / self.classes)
            penalties *= max(1 - explained, 1e-3)
        else:  # the weights that minimise the error and sum to 1 are those of this problem, rescaled
            matches = np.full(len(sizes), sizes.min())
        lower = np.linalg.cholesky(products + np.diag(penalties + 1e-9 * sizes))
        weights = nnls(lower.T, np.linalg.solve(lower, matches))[0]
        if not weights.any():  # nothing predicts the classes, so the least bad member stands alone
            return np.eye(len(weights))[np.argmax(matches / np.sqrt(sizes))]
        return weights / weights.sum()


def _explained(products: Array, matches: Array) -> Array:
    """How much of the indicators' variance each member explains alone."""
    return np.maximum(matches, 0) ** 2 / (products.diagonal() + 1e-30)
