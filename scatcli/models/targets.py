"""Class weights, and the columns of classes that a model never saw."""

from typing import Any

import numpy as np

from scatcli.arrays import Array
from scatcli.errors import InputError


def class_weights(class_weight: Any, classes: Array, numbers: Array) -> Array:
    """The weight of one row of each class. `numbers` gives each row's place in `classes`."""
    if isinstance(class_weight, dict):
        weights = np.array([class_weight.get(label, 1.0) for label in classes.tolist()], float)
        if not np.all(np.isfinite(weights) & (weights > 0)):
            raise InputError(f"class_weight must hold positive numbers, not {class_weight!r:.80}")
        return weights
    if class_weight == "balanced":
        # The rows' mean weight is 1, so a penalty means the same with and without weights.
        return len(numbers) / (len(classes) * np.bincount(numbers))
    return np.ones(len(classes))


def with_absent_classes(scores: Array, is_present: Array) -> Array:
    """Widen the last axis to every class. An absent class scores just below the lowest of its row."""
    if is_present.all():
        return scores
    lowest, highest = scores.min(axis=-1, keepdims=True), scores.max(axis=-1, keepdims=True)
    # A near value keeps squared errors sensible, where a huge one would swamp them.
    margin = 0.01 * (np.abs(lowest) + np.abs(highest))
    widened = np.repeat(lowest - np.where(margin > 0, margin, 1), len(is_present), axis=-1)
    widened[..., is_present] = scores
    return widened
