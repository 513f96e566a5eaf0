"""How far each metric would move if other subjects had been tested.

A metric is close to a sum of one term a sample, its influence. Summed within each unit, those terms give
the variance that resampling the units would, in a single pass.
"""

import numpy as np
from scipy.special import stdtrit

from scatcli.arrays import Array
from scatcli.experiment.results.metrics import Metrics, class_weights
from scatcli.experiment.results.outcome import Tested

_FEWEST_UNITS = 3


def metric_intervals(
    tested: Tested, units: Array, metrics: Metrics, repeats: int = 1
) -> dict[str, list[float]]:
    """A 95% interval around each of the `metrics`. `units` has an entry for every row of the data set."""
    numbers = np.unique(units[tested.rows], return_inverse=True)[1]
    count = int(numbers.max()) + 1
    if count < _FEWEST_UNITS:
        return {}
    quantile, intervals = float(stdtrit(count - 1, 0.975)), {}
    influences = _of_classes(tested) if tested.has_classes else _of_numbers(tested.truth, tested.predictions)
    for name, influence in influences.items():
        if (value := metrics.get(name)) is not None:
            error = float(np.linalg.norm(np.bincount(numbers, influence)) * np.sqrt(count / (count - 1)))
            # From few labels, the luck of the training draws moves the mean more than the test samples do.
            draws = (metrics.get(f"{name}_std") or 0) / np.sqrt(repeats)
            error = max(error, draws / _scale(name, value))
            if tested.has_classes:
                whole = 1 if name == "auc" else 100
                least = (
                    count if name == "error_percent" else min(count, _balanced_count(tested.truth, numbers))
                )
                intervals[name] = [whole * end for end in _wilson(value / whole, error, quantile, least)]
            else:
                intervals[name] = _around(name, value, quantile * error)
    return intervals


def _scale(name: str, value: float) -> float:
    """How far a metric moves for a unit step on the scale of its influences."""
    scales = {"auc": 1, "mae": value, "rmse": value, "r2": 1 - value, "correlation": 1 - value**2}
    return max(scales.get(name, 100), 1e-12)


def _balanced_count(truth: Array, units: Array) -> float:
    """How many units in equal classes would tell as much as these, of which some may be rare."""
    counts = np.bincount(np.unique(truth * len(units) + units) // len(units))
    return float(np.count_nonzero(counts) ** 2 / np.sum(1 / counts[counts > 0]))


def _of_classes(tested: Tested) -> dict[str, Array]:
    is_right, weights = tested.predictions == tested.truth, class_weights(tested.truth)
    weights /= weights.sum()
    influences = {
        "error_percent": (is_right - is_right.mean()) / len(is_right),
        "balanced_accuracy_percent": (is_right - weights @ is_right) * weights,
    }
    if len(classes := np.unique(tested.truth)) > 1:
        areas = (_of_area(tested.truth == number, tested.evidence[:, number]) for number in classes)
        influences["auc"] = sum(areas, np.zeros(len(weights))) / len(classes)
    return influences


def _of_area(is_member: Array, evidence: Array) -> Array:
    """DeLong's terms: the share of the other group that each sample is rightly ordered against."""
    influence = np.empty(len(evidence))
    for own, sign in ((is_member, 1), (~is_member, -1)):
        others, values = np.sort(evidence[~own]), evidence[own]
        below = (np.searchsorted(others, values, "left") + np.searchsorted(others, values, "right")) / 2
        influence[own] = sign * (below - below.mean()) / (len(others) * len(values))
    return influence


def _of_numbers(truth: Array, predictions: Array) -> dict[str, Array]:
    """On scales without bounds: the logarithms of the errors and of 1 - R², and Fisher's z."""

    def relative(values: Array) -> Array:
        return (values - values.mean()) / (values.sum() or 1)

    squares = relative((predictions - truth) ** 2)
    x, y = ((values - values.mean()) / (values.std() or 1) for values in (truth, predictions))
    correlation = np.mean(x * y)
    return {
        "mae": relative(np.abs(predictions - truth)),
        "rmse": squares / 2,
        "r2": squares - relative(x**2),
        "correlation": (x * y - correlation * (x**2 + y**2) / 2) / (len(x) * max(1 - correlation**2, 1e-12)),
    }


def _around(name: str, value: float, margin: float) -> list[float]:
    steps = np.array([-1, 1]) * min(margin, 20)
    if name == "correlation":
        return np.tanh(np.arctanh(np.clip(value, -1 + 1e-15, 1 - 1e-15)) + steps).tolist()
    return (1 - (1 - value) * np.exp(-steps) if name == "r2" else value * np.exp(steps)).tolist()


def _wilson(share: float, error: float, quantile: float, fallback: float) -> list[float]:
    """For as many independent trials as would give this standard error or, where it is 0, `fallback`."""
    share = min(max(share, 0), 1)
    trials = share * (1 - share) / error**2 if error > 1e-12 and 0 < share < 1 else fallback
    spread = quantile**2 / trials
    margin = np.sqrt(spread * share * (1 - share) + spread**2 / 4)
    return ((share + spread / 2 + np.array([-margin, margin])) / (1 + spread)).clip(0, 1).tolist()
