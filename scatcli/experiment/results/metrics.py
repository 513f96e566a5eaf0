"""The one definition of each figure that describes a set of predictions."""

import numpy as np

from scatcli.arrays import Array

Metrics = dict[str, float | None]

_BEST_VALUE = {"error_percent": 0, "mae": 0, "balanced_accuracy_percent": 100, "auc": 1}
_ROC_POINTS = 101


def shortfall(metric: str, value: float | Array) -> Array:
    """How far a value is from a perfect score, so that less is better for every metric."""
    return np.abs(np.subtract(_BEST_VALUE[metric], value))


def number_metrics(truth: Array, predictions: Array) -> Metrics:
    errors = predictions - truth
    both_vary = np.ptp(truth) > 0 and np.ptp(predictions) > 0
    return {
        "mae": mae(truth, predictions),
        "rmse": float(np.sqrt(np.mean(errors**2))),
        "r2": float(1 - np.mean(errors**2) / truth.var()) if np.ptp(truth) > 0 else None,
        "correlation": float(np.corrcoef(truth, predictions)[0, 1]) if both_vary else None,
        "chance_mae": chance("mae", truth),
    }


def class_metrics(truth: Array, predictions: Array, evidence: Array) -> Metrics:
    """`truth` and `predictions` are class numbers, and `evidence` has a column for each class."""
    area = mean_auc(truth, evidence)
    return {
        "error_percent": error_percent(truth, predictions),
        "balanced_accuracy_percent": balanced_accuracy_percent(truth, predictions),
        "auc": area,
        "chance_error_percent": chance("error_percent", truth),
        "chance_balanced_accuracy_percent": chance("balanced_accuracy_percent", truth),
        "chance_auc": None if area is None else chance("auc", truth),
    }


def chance(metric: str, truth: Array) -> float:
    """The score of the best answer that ignores the sample: always the median, or the commonest class."""
    if metric == "auc":
        return 0.5
    return OF_PREDICTIONS[metric](truth, np.full(len(truth), usual_answer(truth)))


def usual_answer(truth: Array) -> np.number:
    """The median of numbers, or the commonest class."""
    return np.median(truth) if truth.dtype.kind == "f" else np.bincount(truth).argmax()


def measure(metric: str, truth: Array, scores: Array) -> float:
    """One metric, from (n, classes) scores and class numbers, or from (n, 1) numbers."""
    if metric == "auc":
        area = mean_auc(truth, margins(scores))
        return 0.5 if area is None else area
    return OF_PREDICTIONS[metric](truth, scores[:, 0] if metric == "mae" else scores.argmax(axis=1))


def mae(truth: Array, predictions: Array) -> float:
    return float(np.abs(predictions - truth).mean())


def error_percent(truth: Array, predictions: Array) -> float:
    return 100 * int((predictions != truth).sum()) / len(truth)


def balanced_accuracy_percent(truth: Array, predictions: Array) -> float:
    """The mean sensitivity of the tested classes."""
    counts = np.bincount(truth)
    return 100 * float((np.bincount(truth, predictions == truth)[counts > 0] / counts[counts > 0]).mean())


OF_PREDICTIONS = {
    "mae": mae,
    "error_percent": error_percent,
    "balanced_accuracy_percent": balanced_accuracy_percent,
}


def headline_metrics(has_classes: bool) -> tuple[str, ...]:
    """Those of `OF_PREDICTIONS` that suit the task."""
    return ("error_percent", "balanced_accuracy_percent") if has_classes else ("mae",)


def margins(scores: Array) -> Array:
    """Each class's lead over its best rival. Unlike a raw score, it can be compared between samples."""
    second, first = np.partition(scores, -2, axis=1)[:, -2:].T[:, :, None]
    return scores - np.where(scores == first, second, first)


def mean_auc(truth: Array, evidence: Array) -> float | None:
    """Each tested class against the rest, averaged. None where only one class is tested."""
    tested = np.unique(truth)
    return float(np.mean([auc(truth == k, evidence[:, k]) for k in tested])) if len(tested) > 1 else None


def auc(is_member: Array, evidence: Array) -> float:
    """How often a member has more evidence than a non-member. A tie counts half."""
    others, members = np.sort(evidence[~is_member]), evidence[is_member]
    below = np.searchsorted(others, members, "left") + np.searchsorted(others, members, "right")
    return float(below.mean() / (2 * len(others)))


def ranks_above_chance(intervals: dict[str, list[float]]) -> bool:
    """Whether the whole 95% interval of the AUC lies above that of guessing."""
    return "auc" in intervals and intervals["auc"][0] > 0.5


def roc_curve(is_member: Array, evidence: Array) -> tuple[Array, Array]:
    """The false and the true positive rates, at thresholds spread over both groups."""
    groups = np.sort(evidence[~is_member]), np.sort(evidence[is_member])
    shares = np.linspace(0, 1, _ROC_POINTS)
    thresholds = np.unique([np.quantile(group, shares, method="nearest") for group in groups])[::-1]
    false, true = (np.append(0, 1 - np.searchsorted(group, thresholds) / len(group)) for group in groups)
    return false, true


def class_weights(labels: Array) -> Array:
    """For each sample, a weight under which every class counts the same."""
    return 1 / np.bincount(labels)[labels]
