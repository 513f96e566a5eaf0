"""`AffineClassifier` and its beta search, against scikit-learn's PCA for each class in `GridSearchCV`."""

from functools import partial

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV
from timing import heading, median_seconds, row

from scatcli import AffineClassifier, WaveletScattering

BETAS = [0, 1e-4, 1e-3, 1e-2, 1e-1]  # ours searches 35 values


class PcaPerClass(ClassifierMixin, BaseEstimator):
    def __init__(self, beta: float = 0.0) -> None:
        self.beta = beta

    def fit(self, X: np.ndarray, y: np.ndarray) -> "PcaPerClass":
        self.classes_ = np.unique(y)
        self.models_ = [
            PCA(min(200, np.sum(y == label) - 1), random_state=0).fit(X[y == label])
            for label in self.classes_
        ]
        self.unit_ = np.mean([np.var(X[y == label], axis=0).sum() for label in self.classes_])
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        losses = []
        for pca in self.models_:
            savings = np.cumsum(pca.transform(X) ** 2 - self.beta * self.unit_, axis=1).max(axis=1).clip(0)
            losses.append(np.sum((X - pca.mean_) ** 2, axis=1) - savings)
        return self.classes_[np.argmin(losses, axis=0)]


def main() -> None:
    digits = load_digits()
    X = np.sqrt(np.abs(WaveletScattering(J=2, oversampling=1, boundary="zero").transform(digits.images)))
    models = {
        "AffineClassifier": AffineClassifier(),
        "PCA in GridSearchCV": GridSearchCV(PcaPerClass(), {"beta": BETAS}),
    }

    def error(model: BaseEstimator) -> float:
        return 100 * (1 - model.fit(X[::2], digits.target[::2]).score(X[1::2], digits.target[1::2]))

    times = median_seconds({name: partial(error, model) for name, model in models.items()}, rounds=3)
    heading(f"{len(X[::2])} digits, {X.shape[1]} features", "Fit and predict, s", "Ratio", "Error %")
    for name, model in models.items():
        row(
            name,
            f"{times[name]:.2f}",
            f"{times[name] / times['AffineClassifier']:.1f}",
            f"{error(model):.2f}",
        )


if __name__ == "__main__":
    main()
