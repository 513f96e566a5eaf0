"""Covariance scattering as a step: its filters come from the rows of each fold."""

from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from scatcli.arrays import Array
from scatcli.pipeline.step import Context, Step

if TYPE_CHECKING:
    from scatcli.transforms.covariance import CovarianceScattering


class CovarianceStep(Step):
    LEARNED = (
        *("n_features_in_", "mean_", "gain_", "gamma_", "singular_"),
        *("spectrum_", "shape_", "filters_", "paths_", "active_"),
    )

    def __init__(self, parameters: dict[str, Any]) -> None:
        self.parameters = parameters

    @cached_property
    def scattering(self) -> "CovarianceScattering":
        from scatcli.transforms.covariance import CovarianceScattering  # loads scikit-learn

        return CovarianceScattering(**self.parameters)

    def fit(self, X: Array, context: Context) -> Self:
        self.scattering.fit(X)
        return self

    def transform(self, X: Array, context: Context) -> Array:
        return self.scattering.coefficients(X)

    def width(self, inputs: int) -> int:
        if self.parameters["prune"]:  # how many paths survive is not known until it is fitted
            return inputs
        paths = sum(self.parameters["J"] ** depth for depth in range(self.parameters["order"] + 1))
        return paths * (inputs if self.parameters["aggregation"] == "identity" else 1)

    def figure_data(self) -> dict[str, Any]:
        scattering = self.scattering
        # The filters are narrow at the ends, so the grid is finer there.
        grid = scattering.gamma_ * np.sin(np.linspace(0, np.pi / 2, 300)) ** 2
        spectrum = {
            "wavelet": scattering.wavelet,
            "eigenvalues": scattering.spectrum_.tolist(),
            "grid": grid.tolist(),
            "responses": scattering.responses(grid).tolist(),
        }
        return {"spectrum": spectrum}

    def state(self) -> dict[str, Any]:
        return {name: getattr(self.scattering, name) for name in self.LEARNED}

    def restore(self, state: dict[str, Any]) -> None:
        for name in self.LEARNED:
            setattr(self.scattering, name, state[name])
