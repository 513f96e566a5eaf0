"""The candidates that are tried on a table where the config has no search.

They depend on the table's shape and on the task, and on whether a numeric target has a logarithm.
"""

import numpy as np

from scatcli.config.schema import Choices
from scatcli.modalities.tables.recipe import TableRecipe
from scatcli.sources.dataset import Dataset

_MOST_EXACT_ROWS = 6000  # exact kernel ridge's time grows with the cube
_MOST_SCATTERED_COLUMNS = 500  # the filters' time grows with the cube
_MOST_SCATTERED_CELLS = 1_000_000
_FEWEST_TREE_ROWS = 300  # with fewer, trees seldom beat a kernel
_MOST_TREE_COLUMNS = 100  # times the classes; a tree's time grows with both
_LEAST_LOG_RATIO = 2  # over a narrower range, a logarithm is nearly a straight line

_RAW: Choices = {"transform.kind": "none"}
_WAVELETS: Choices = {
    "transform.wavelet": ["diffusion", "hann_warped"],
    "transform.operator": ["normalized", "inverted"],
}
_KERNEL_GRID: Choices = {"model.gamma": [0.04, 0.3, 1.0], "model.alpha": [3.0, 0.7, 0.15, 0.02]}


def default_search(base: TableRecipe, chosen: set[str], dataset: Dataset, columns: int) -> list[Choices]:
    rows = len(dataset)
    kernel: Choices = {"model.kind": "kernel_ridge"} | _KERNEL_GRID
    if rows > _MOST_EXACT_ROWS:
        kernel = {"model.kind": "relevance", "model.rounds": 0}
    ridge: Choices = {"model.kind": "ridge"}
    if "model.kind" in chosen:
        return [_WAVELETS, _RAW] if _can_scatter(rows, columns) else [_RAW]
    if "transform.kind" in chosen and base.transform.kind != "none":
        return [model | _WAVELETS for model in (ridge, kernel)]

    # A log target always comes with `unskew`, which bounds the inputs and so the prediction.
    reshaped: Choices = {"unskew": True} | ({"model.log_target": True} if _has_logarithm(dataset) else {})
    blocks = [model | _RAW | scales for model in (ridge, kernel) for scales in ({}, reshaped)]
    blocks += [{"model.kind": "relevance"} | _RAW | scales for scales in ({"unskew": True}, reshaped)]
    classes = len(np.unique(dataset.targets)) if dataset.task == "classification" else 1
    if rows >= _FEWEST_TREE_ROWS and columns * classes <= _MOST_TREE_COLUMNS:
        blocks.append({"model.kind": "trees"} | _RAW | {"unskew": True})
    if _can_scatter(rows, columns) and "transform.kind" not in chosen:
        scattering = kernel | {"transform.kind": "covariance"}
        blocks += [
            scattering | {"transform.J": 3, "transform.order": 1} | reshaped,
            scattering | {"transform.operator": "inverted", "transform.J": 6},
        ]
    return blocks


def _can_scatter(rows: int, columns: int) -> bool:
    return columns <= _MOST_SCATTERED_COLUMNS and rows * columns <= _MOST_SCATTERED_CELLS


def _has_logarithm(dataset: Dataset) -> bool:
    if dataset.task != "regression" or not dataset.labelled.any():
        return False
    targets = dataset.targets[dataset.labelled]
    return bool(0 < _LEAST_LOG_RATIO * targets.min() <= targets.max())
