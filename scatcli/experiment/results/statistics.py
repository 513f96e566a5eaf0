"""Summaries over repeats, and whether a difference is more than noise."""

import numpy as np
from scipy.special import stdtrit

from scatcli.arrays import Array
from scatcli.experiment.results.metrics import Metrics, class_weights

_STANDARD_ERRORS = 2  # by which a model must beat guessing


def summarise(repeats: list[Metrics]) -> Metrics:
    """Each metric's mean and, as `_std`, its sample standard deviation, over the repeats that define it."""
    summary: Metrics = {}
    # A metric that only some repeats' models report would not describe the row.
    for name in (name for name in repeats[0] if all(name in repeat for repeat in repeats)):
        values = [value for repeat in repeats if (value := repeat[name]) is not None]
        summary[name] = float(np.mean(values)) if values else None
        summary[f"{name}_std"] = float(np.std(values, ddof=1)) if len(values) > 1 else None
    return summary


def paired_margin(differences: Array, test_to_train: float, weights: Array | None = None) -> float | None:
    """Half the width of the 95% interval of a mean difference over shared splits.

    Repeated splits overlap, so their differences are correlated. Nadeau and Bengio's correction
    ("Inference for the Generalization Error") adds the test-to-training ratio to 1 / splits.
    """
    if len(differences) < 2:
        return None
    weights = np.ones(len(differences)) if weights is None else weights
    count = weights.sum() ** 2 / np.sum(weights**2)  # of equal splits that would tell as much
    variance = np.cov(differences, aweights=weights)
    return float(stdtrit(len(differences) - 1, 0.975) * np.sqrt((1 / count + test_to_train) * variance))


def beats_chance(truth: Array, predictions: Array, units: Array) -> dict[str, bool]:
    """By metric, whether the predictions are clearly better than always giving one answer.

    Classes come as whole numbers. A unit counts once, however many of its samples were tested, and
    however often.
    """
    if truth.dtype.kind == "f":
        gains = {"mae": np.abs(truth - np.median(truth)) - np.abs(predictions - truth)}
    else:
        is_right, counts = (predictions == truth).astype(float), np.bincount(truth)
        gains = {
            "error_percent": is_right - (truth == counts.argmax()),
            "balanced_accuracy_percent": (is_right - 1 / np.count_nonzero(counts)) * class_weights(truth),
        }
    by_unit = {metric: np.bincount(units, gain) for metric, gain in gains.items()}
    return {
        metric: bool(gain.sum() > _STANDARD_ERRORS * np.linalg.norm(gain)) for metric, gain in by_unit.items()
    }
