"""What held-out predictions of a number say about later ones: their bias, and how far they may be out."""

import math

import numpy as np

from scatcli.arrays import Array

COVERAGE = 0.9
_FEWEST_FOR_TREND = 30  # with fewer samples, every interval has the same width
_NARROWEST = 0.25  # of the mean error; a fitted line may fall to 0, and no prediction is that sure


def fit_gap_bias(truth: Array, predictions: Array) -> list[float]:
    """Slope and intercept of the error against the truth: the young look older, and the old younger."""
    return np.polyfit(truth, predictions - truth, 1).tolist()


def fit_margins(truth: Array, predictions: Array) -> list[list[float]]:
    """Two predictions, and the half-width of the interval at each. It is linear between them.

    This is a conformal interval, on errors that are divided by their linear trend in the prediction.
    """
    errors, ends = np.abs(predictions - truth), np.array([predictions.min(), predictions.max()])
    scales = np.ones(2)
    if len(errors) >= _FEWEST_FOR_TREND and np.ptp(ends) > 1e-9 * np.abs(ends).max() and errors.any():
        scales = np.polynomial.Polynomial.fit(predictions, errors, 1)(ends).clip(_NARROWEST * errors.mean())
    rank = min(math.ceil(COVERAGE * (len(errors) + 1)), len(errors))
    factor = np.sort(errors / np.interp(predictions, ends, scales))[rank - 1]
    return [ends.tolist(), (factor * scales).tolist()]


def gap_columns(truth: Array, predictions: Array, gap_bias: list[float] | None) -> dict[str, Array]:
    gaps = predictions - truth
    return {"gap": gaps} | ({} if gap_bias is None else {"gap_corrected": gaps - np.polyval(gap_bias, truth)})


def interval_columns(predictions: Array, margins: list[list[float]] | None) -> dict[str, Array]:
    if margins is None:
        return {}
    widths = np.interp(predictions, margins[0], margins[1])
    return {"lower": predictions - widths, "upper": predictions + widths}
