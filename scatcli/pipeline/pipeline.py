"""The fitted part of a recipe, in order: the data's own steps, normalisation, components, the model."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from scatcli.arrays import Array
from scatcli.config.recipe import Recipe
from scatcli.pipeline.components import PrincipalComponents
from scatcli.pipeline.normalize import Normalizer
from scatcli.pipeline.step import Context, Step
from scatcli.sources.dataset import Task

if TYPE_CHECKING:
    from scatcli.models.base import TunedModel


class Pipeline:
    """Takes an encoder's output, and may overwrite it.

    `steps` turn that into raw coefficients. They need no labels, so unlabelled rows help to fit them.
    """

    def __init__(
        self,
        recipe: Recipe,
        steps: dict[str, Step],
        task: Task,
        device: str = "cpu",
        weights: Array | None = None,
    ) -> None:
        self.recipe, self.steps, self.task, self.device = recipe, steps, task, device
        self.finishing: dict[str, Step] = {"normalize": Normalizer(recipe.normalize, weights)}
        if recipe.components:
            self.finishing["components"] = PrincipalComponents(recipe.components)

    @cached_property
    def model(self) -> "TunedModel":
        """Made on first use, since that loads scikit-learn."""
        section: Any = self.recipe.model
        return self.recipe.model_type.build(self.task, self.device, **section.parameters())

    def fit_coefficients(self, X: Array, context: Context) -> None:
        steps = list(self.steps.values())
        for step in steps:
            step.fit(X, context)
            if step is not steps[-1]:
                X = step.transform(X.copy(), context)

    def coefficients(self, X: Array, context: Context) -> Array:
        """(n, paths, ...), before `normalize`."""
        for step in self.steps.values():
            X = step.transform(X, context)
        return X[:, None] if X.ndim == 2 else X

    def fit_features(self, X: Array, context: Context, unlabelled: Array | None = None) -> Array:
        """Fit every step but the model, and return what the model learns from.

        `context` describes the rows of X, and then the unlabelled rows.
        """
        self.fit_coefficients(X if unlabelled is None else np.concatenate([X, unlabelled]), context)
        return self._finished(X, context.take(np.arange(len(X))), fit=True)

    def features(self, X: Array, context: Context) -> Array:
        return self._finished(X, context, fit=False)

    def width(self, inputs: int) -> int:
        """At most how many coefficients a row of `inputs` values gives."""
        for step in self.steps.values():
            inputs = step.width(inputs)
        return inputs

    def state(self) -> dict[str, dict[str, Any]]:
        steps = {name: step.state() for name, step in (self.steps | self.finishing).items()}
        return steps | {"model": self.model.state()}

    def restore(self, state: dict[str, dict[str, Any]]) -> None:
        for name, step in (self.steps | self.finishing).items():
            step.restore(state[name])
        self.model.restore(state["model"])

    def _finished(self, X: Array, context: Context, fit: bool) -> Array:
        X = self.coefficients(X, context)
        X = X.reshape(*X.shape[:2], -1)
        for step in self.finishing.values():
            if fit:
                step.fit(X, context)
            X = step.transform(X, context)
        return X.reshape(len(X), -1)
