"""Statistics of (n, paths, frames) coefficients over cells of time."""

from functools import lru_cache
from itertools import pairwise

import numpy as np

from scatcli.arrays import Array
from scatcli.modalities.signals.recipe import Pool
from scatcli.transforms.wavelet1d.settings import Settings

_FLOORS = {"log": 1e-2, "ratio": 1e-3}  # of a signal's mean value
_SILENCE = 1e-3  # stands in for the level of a signal that has none
_STATISTIC_NAMES = {"mean": ["mean"], "spread": ["mean", "deviation", "maximum"]}


def pooled(frames: Array, pool: Pool, wavelet: Settings | None) -> Array:
    """(n, paths, pool.width)."""
    if pool.statistic == "mean":
        shares = np.ones((1, frames.shape[2]))
        if wavelet and pool.spacing == "loudness":
            shares = (
                np.sqrt(np.abs(_first_layer(_by_channel(frames, wavelet), wavelet)).sum(axis=(1, 2))) + 1e-30
            )
        return frames @ np.concatenate([_cell_weights(shares, cells) for cells in pool.cells], axis=2)
    parts = [part for cells in pool.cells for part in _cells(frames, cells)]
    if pool.statistic == "spread":
        return np.stack([s(part, axis=2) for part in parts for s in (np.mean, np.std, np.max)], axis=2)
    return np.concatenate([_quantiles(part, pool.quantiles) for part in parts], axis=2)


def rescaled(values: Array, pool: Pool, wavelet: Settings | None) -> Array:
    if pool.scale == "root":
        return np.copysign(np.sqrt(np.abs(values)), values)
    if pool.scale not in ("log", "ratio"):
        return values
    sizes = np.abs(values)
    # The floor follows the signal's own level, so that a gain changes no ratio, and silence stays finite.
    level = sizes.mean(axis=(1, 2), keepdims=True)
    sizes += _FLOORS[pool.scale] * np.where(level > 0, level, _SILENCE) + 1e-37
    if wavelet and pool.scale == "ratio":
        paths = _by_channel(sizes, wavelet)
        # The first layer has no parent, and is compared with its own mean.
        parents = np.concatenate(
            [_first_layer(paths, wavelet).mean(axis=2, keepdims=True), paths[:, :, 1:]], axis=2
        )
        sizes = (paths / parents[:, :, _parents(wavelet)]).reshape(sizes.shape)
    return np.log(sizes)


def column_names(pool: Pool) -> list[str]:
    """Such as `maximum 2/4`, for the second of four cells."""
    levels = [f"quantile_{level:.3g}" for level in np.linspace(0, 1, pool.quantiles)]
    names = _STATISTIC_NAMES.get(pool.statistic, levels)
    return [f"{name} {cell + 1}/{cells}" for cells in pool.cells for cell in range(cells) for name in names]


def _by_channel(values: Array, wavelet: Settings) -> Array:
    return values.reshape(len(values), -1, wavelet.path_count, values.shape[2])


def _first_layer(by_channel: Array, wavelet: Settings) -> Array:
    return by_channel[:, :, 1 : 1 + len(wavelet.bank(0))]


@lru_cache
def _parents(wavelet: Settings) -> list[int]:
    """For each path, the place of the one that is a wavelet shorter."""
    places = {path.filters: place for place, path in enumerate(wavelet.paths) if path.phase is None}
    return [places[path.filters[:-1]] for path in wavelet.paths]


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
