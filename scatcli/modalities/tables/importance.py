"""What a model leans on: how far its held-out predictions move when a column takes another row's value."""

from collections import defaultdict

import numpy as np

from scatcli.arrays import Array
from scatcli.modalities.tables.categories import TableWithText
from scatcli.pipeline.predictor import Predictor
from scatcli.pipeline.step import Context
from scatcli.sources.sheets.measures import structure_of

# In all, about as many altered rows are predicted as the model trained on, within these limits.
_FEWEST_SWAPS, _MOST_SWAPS = 8, 100  # for each feature
_MOST_FEATURES, _MOST_CELLS = 150, 2_000_000


def importance(
    predictor: Predictor, table: TableWithText, rows: Array, scores: Array, budget: int
) -> dict[str, float]:
    """By feature, the mean shift of the `scores` of the held-out `rows`. For classes, of the likeliest."""
    if len(rows) < 2:
        return {}
    values, random = table.values[rows], np.random.default_rng(0)
    most = min(_MOST_FEATURES, max(_MOST_CELLS // (_FEWEST_SWAPS * values.shape[1]), 1))
    features = _likeliest(_features(table), values, scores, most)
    swaps = min(max(budget // len(features), _FEWEST_SWAPS), _MOST_SWAPS, len(rows))
    # Every feature is swapped between the same pairs of rows, which makes their order steadier.
    chosen = random.permutation(len(rows))[:swaps]
    altered = np.tile(values[chosen], (len(features), 1, 1))
    for copy, columns in zip(altered, features.values(), strict=True):
        copy[:, columns] = np.roll(copy[:, columns], 1, axis=0)
    altered = altered.reshape(-1, 1, values.shape[1])
    moved = predictor.answer((altered.copy() for _ in predictor.members), Context()).scores
    shifts = np.abs(moved.reshape(len(features), swaps, -1) - scores[chosen])
    of_likeliest = shifts[:, np.arange(swaps), scores[chosen].argmax(axis=1)]
    return dict(zip(features, of_likeliest.mean(axis=1).tolist(), strict=True))


def _features(table: TableWithText) -> dict[str, list[int]]:
    """The columns that change together: a region's measures, or the indicators of one column of text."""
    features = defaultdict(list)
    for at, source in enumerate(table.sources):
        features[source if source in table.levels else structure_of(source)].append(at)
    return features


def _likeliest(
    features: dict[str, list[int]], values: Array, scores: Array, most: int
) -> dict[str, list[int]]:
    """Of too many features, those that correlate most with the scores."""
    if len(features) <= most:
        return features
    means = np.nansum(values, axis=0) / np.maximum((~np.isnan(values)).sum(axis=0), 1)
    centred = np.nan_to_num(values - means)
    products = np.linalg.norm(centred.T @ (scores - scores.mean(axis=0)), axis=1)
    strengths = (products / (np.linalg.norm(centred, axis=0) + 1e-300)).tolist()
    names = sorted(features, key=lambda name: -max(strengths[at] for at in features[name]))
    return {name: features[name] for name in names[:most]}
