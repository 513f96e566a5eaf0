"""Corrects a model's offset and slope on the controls of a site that it never saw."""

from dataclasses import dataclass

import numpy as np

from scatcli.arrays import Array
from scatcli.pipeline.interval import fit_gap_bias, fit_margins

FEWEST_CONTROLS = 10
_SLOPE_DOUBT = 0.3  # before the controls are seen, the slope is taken to be 1 give or take this much


@dataclass(frozen=True)
class SiteCalibration:
    slope: float
    offset: float
    # These come from each control's prediction under the line that the others give.
    error: float
    gap_bias: list[float] | None
    margins: list[list[float]]

    @classmethod
    def fit(cls, truth: Array, predictions: Array) -> "SiteCalibration":
        centre = predictions.mean()
        design = np.column_stack([np.ones(len(truth)), predictions - centre])
        shortfalls = truth - predictions
        # A few controls of similar age say little of the slope, so it is drawn towards 1.
        noise = np.sum((shortfalls - design @ np.linalg.lstsq(design, shortfalls)[0]) ** 2) / (len(truth) - 2)
        solver = np.linalg.pinv(design.T @ design + np.diag([0, noise / _SLOPE_DOUBT**2])) @ design.T
        shift, tilt = solver @ shortfalls
        leverages = np.einsum("ij,ji->i", design, solver)
        held_out = truth - (shortfalls - design @ (shift, tilt)) / np.maximum(1 - leverages, 1e-6)
        return cls(
            float(1 + tilt),
            float(shift - tilt * centre),
            float(np.abs(held_out - truth).mean()),
            fit_gap_bias(truth, held_out) if np.ptp(truth) > 0 else None,
            fit_margins(truth, held_out),
        )

    def __call__(self, predictions: Array) -> Array:
        return self.slope * predictions + self.offset
