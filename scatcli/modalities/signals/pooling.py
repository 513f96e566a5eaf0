"""Statistics of (n, paths, frames) coefficients over cells of time."""

from itertools import pairwise

import numpy as np

from scatcli.arrays import Array
from scatcli.modalities.signals.recipe import Pool

_STATISTIC_NAMES = {"mean": ["mean"], "spread": ["mean", "deviation", "maximum"]}


def pooled(frames: Array, pool: Pool, loudness: Array | None = None) -> Array:
    """(n, paths, pool.width). `loudness` is (n, frames), and is needed for that spacing."""
    if pool.statistic == "mean":
        shares = np.ones((1, frames.shape[2])) if loudness is None else np.sqrt(loudness) + 1e-30
        return frames @ np.concatenate([_cell_weights(shares, cells) for cells in pool.cells], axis=2)
    parts = [part for cells in pool.cells for part in _cells(frames, cells)]
    if pool.statistic == "spread":
        return np.stack([s(part, axis=2) for part in parts for s in (np.mean, np.std, np.max)], axis=2)
    return np.concatenate([_quantiles(part, pool.quantiles) for part in parts], axis=2)


def column_names(pool: Pool) -> list[str]:
    """Such as `maximum 2/4`, for the second of four cells."""
    levels = [f"quantile_{level:.3g}" for level in np.linspace(0, 1, pool.quantiles)]
    names = _STATISTIC_NAMES.get(pool.statistic, levels)
    return [f"{name} {cell + 1}/{cells}" for cells in pool.cells for cell in range(cells) for name in names]


def _cell_weights(shares: Array, cells: int) -> Array:
    """(n, frames, cells): how much of each cell each frame fills, if frames are as long as their shares."""
    edges = np.cumsum(np.pad(shares, ((0, 0), (1, 0))), axis=1, dtype=np.float64)
    edges *= cells / edges[:, -1:]
    return np.diff(np.clip(edges[:, :, None] - np.arange(cells), 0, 1), axis=1).astype(np.float32)


def _cells(frames: Array, cells: int) -> list[Array]:
    """Where there are fewer frames than cells, neighbouring cells share one."""
    edges = np.arange(cells + 1) * frames.shape[2] // cells
    return [frames[:, :, start : max(end, start + 1)] for start, end in pairwise(edges)]


def _quantiles(frames: Array, count: int) -> Array:
    """The nearest ranks. Sorting is several times quicker than `np.quantile`."""
    return np.sort(frames, axis=2)[:, :, np.linspace(0, frames.shape[2] - 1, count).round().astype(int)]
