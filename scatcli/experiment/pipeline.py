"""The fitted half of the pipeline: fill, transform, normalise, reduce, model. It sees training rows only."""

from typing import Any

import numpy as np

from scatcli.arrays import Array
from scatcli.config.recipe import Covariance, Principal, Recipe
from scatcli.models.affine import AffineClassifier
from scatcli.models.base import TunedModel
from scatcli.models.kernel_ridge import KernelRidge
from scatcli.models.ridge import Ridge
from scatcli.models.svm import SupportVectors
from scatcli.models.vnn import CovarianceNetwork
from scatcli.pipeline.columns import Columns
from scatcli.pipeline.normalize import Normalizer
from scatcli.sources.dataset import Task
from scatcli.transforms.covariance import CovarianceScattering
from scatcli.transforms.principal import PrincipalComponents

MODELS: dict[str, Any] = {
    "affine": lambda task, **parameters: AffineClassifier(**parameters),
    "ridge": Ridge,
    "kernel_ridge": KernelRidge,
    "svm": SupportVectors,
    "vnn": CovarianceNetwork,
}


class Pipeline:
    """Takes what `Inputs.load` gives, and may overwrite it."""

    def __init__(self, recipe: Recipe, task: Task, is_table: bool, device: str = "cpu") -> None:
        self.recipe, transform = recipe, recipe.transform
        self.steps: dict[str, Any] = {}
        if is_table:
            # Covariance scattering keeps its own scaling, which stays frozen if the covariance changes.
            self.steps["columns"] = Columns(
                transform.parameters()["standardize"] and not isinstance(transform, Covariance)
            )
        if isinstance(transform, Covariance):
            self.steps["transform"] = CovarianceScattering(**transform.parameters())
        elif isinstance(transform, Principal):
            self.steps["transform"] = PrincipalComponents(transform.components)
        self.normalizer = Normalizer(recipe.normalize)
        self.reducer = PrincipalComponents(recipe.components) if recipe.components else None
        self.model: TunedModel = MODELS[recipe.model.kind](task, **recipe.model.parameters(), device=device)

    def fit_coefficients(self, X: Array, unlabelled: Array | None = None) -> None:
        """Fit the steps up to the raw coefficients, which need no labels."""
        rows = X if unlabelled is None or not self.steps else np.concatenate([X, unlabelled])
        for name, step in self.steps.items():
            step.fit(rows)
            rows = step.transform(rows) if name == "columns" else rows

    def coefficients(self, X: Array) -> Array:
        """(n, paths, ...), before `normalize`."""
        for step in self.steps.values():
            X = getattr(step, "coefficients", step.transform)(X)
        return X[:, None] if X.ndim == 2 else X

    def fit_features(self, X: Array, unlabelled: Array | None = None) -> Array:
        """Fit every step but the model, and return what the model learns from."""
        self.fit_coefficients(X, unlabelled)
        return self.features(X, fit=True)

    def features(self, X: Array, fit: bool = False) -> Array:
        X = self.coefficients(X)
        X = X.reshape(*X.shape[:2], -1)
        for step in (self.normalizer, self.reducer):
            if step is not None:
                X = (step.fit(X) if fit else step).transform(X)
        return X.reshape(len(X), -1)

    def width(self, inputs: int) -> int:
        """At most how many coefficients a row of `inputs` values gives."""
        transform = self.recipe.transform
        if not isinstance(transform, Covariance) or transform.prune:
            return inputs
        paths = sum(transform.J**depth for depth in range(transform.order + 1))
        return paths * (inputs if transform.aggregation == "identity" else 1)

    def memory(self, rows: int, width: int) -> int:
        """Roughly the bytes that learning takes: the features, a fold's copy, and the model's own."""
        itemsize = 8 if "columns" in self.steps else 4
        return 2 * itemsize * rows * width + self.model.working_bytes(
            rows, min(width, self.recipe.components or width)
        )

    def state(self) -> dict[str, dict[str, Any]]:
        """All that was learned: by scikit-learn's convention, the attributes that end in `_`."""
        return {
            name: {k: v for k, v in vars(part).items() if k.endswith("_")}
            for name, part in self._parts().items()
        }

    def restore(self, state: dict[str, dict[str, Any]]) -> None:
        for name, part in self._parts().items():
            vars(part).update(state[name])

    def _parts(self) -> dict[str, Any]:
        parts = self.steps | {"normalize": self.normalizer, "components": self.reducer, "model": self.model}
        return {name: part for name, part in parts.items() if part is not None}
