"""Scores of one run, their summary over repeats, and paired differences between rows."""

from typing import Any

import numpy as np
from scipy.special import stdtrit

from scatcli.arrays import Array
from scatcli.sources.dataset import Task

Metrics = dict[str, float | None]

MAIN_METRIC = {"classification": "error_percent", "regression": "mae"}


def score(task: Task, truth: Array, predictions: Array) -> Metrics:
    if task == "classification":
        classes, is_right = np.unique(truth, return_inverse=True)[1], predictions == truth
        recalls = np.bincount(classes, is_right) / np.bincount(classes)
        return {
            "error_percent": 100 * int((~is_right).sum()) / len(truth),
            "balanced_accuracy_percent": 100 * float(recalls.mean()),
        }
    errors = predictions - truth
    both_vary = np.ptp(truth) > 0 and np.ptp(predictions) > 0
    return {
        "mae": float(np.abs(errors).mean()),
        "rmse": float(np.sqrt(np.mean(errors**2))),
        "r2": float(1 - np.mean(errors**2) / truth.var()) if np.ptp(truth) > 0 else None,
        "correlation": float(np.corrcoef(truth, predictions)[0, 1]) if both_vary else None,
    }


def summarise(runs: list[Metrics]) -> Metrics:
    """Each metric's mean and, as `_std`, its sample standard deviation, over the runs that define it."""
    summary: Metrics = {}
    # A metric that only some runs' models report would not describe the row.
    for name in (name for name in runs[0] if all(name in run for run in runs)):
        values = [value for run in runs if (value := run[name]) is not None]
        summary[name] = float(np.mean(values)) if values else None
        summary[f"{name}_std"] = float(np.std(values, ddof=1)) if len(values) > 1 else None
    return summary


def paired_difference(errors: list[float], baseline: list[float], test_to_train: float) -> dict[str, Any]:
    """The mean of `errors - baseline` over shared splits, with a 95% interval.

    Repeated splits overlap, so their differences are correlated. Nadeau and Bengio's correction
    ("Inference for the Generalization Error") adds the test-to-training ratio to 1 / repeats.
    """
    differences = np.subtract(errors, baseline)
    mean, count = float(differences.mean()), len(differences)
    if count < 2:
        return {"difference": mean, "interval": None}
    margin = float(stdtrit(count - 1, 0.975) * np.sqrt((1 / count + test_to_train) * differences.var(ddof=1)))
    return {"difference": mean, "interval": [mean - margin, mean + margin]}
