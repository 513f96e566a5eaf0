"""Reduces scattering maps, (n, paths, cells), to numbers that do not depend on where things are."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from scatcli.arrays import Array
from scatcli.transforms.wavelet2d.settings import Settings

_FLOOR = 1e-4  # of the mean brightness, so that a blank area has a logarithm


class PathTables(NamedTuple):
    """Path numbers."""

    parents: Array  # each path less its last layer; the empty path is its own
    mirrors: Array  # what each path becomes when the image is flipped
    orbits: Array  # (orbits, 2, orientations): the paths that a turn of the image permutes, and their mirrors


@lru_cache(maxsize=32)
def path_tables(settings: Settings) -> PathTables:
    paths, count = settings.paths, settings.orientations
    numbers = {path: number for number, path in enumerate(paths)}

    def turned(path: tuple[tuple[int, int], ...], sign: int, turn: int) -> int:
        return numbers[tuple((scale, (sign * angle + turn) % count) for scale, angle in path)]

    # One path stands for each orbit and its mirror image: the earlier of the two that start at angle 0.
    leaders = [p for p in paths if p and p[0][1] == 0 and numbers[p] <= turned(p, -1, 0)]
    orbits = [[[turned(path, sign, turn) for turn in range(count)] for sign in (1, -1)] for path in leaders]
    parents = [numbers[path[:-1]] for path in paths]
    return PathTables(np.array(parents), np.array([turned(path, -1, 0) for path in paths]), np.array(orbits))


def positive(maps: Array) -> Array:
    sizes = np.abs(maps)
    return sizes + (_FLOOR * sizes[:, :1].mean(axis=2, keepdims=True) + np.float32(1e-12))


def ratios(maps: Array, tables: PathTables) -> Array:
    """The logarithm of each path's mean over its parent's, which is free of contrast and lighting."""
    logs = np.log(maps.mean(axis=2))
    return np.hstack([logs[:, :1], (logs - logs[:, tables.parents])[:, 1:]])


def over_angles(values: Array, tables: PathTables) -> Array:
    """The mean and the deviation of (n, paths) values along each orbit. Turns and flips leave them alone."""
    along = values[:, tables.orbits]
    return np.hstack([values[:, :1], along.mean(axis=(2, 3)), along.std(axis=3).mean(axis=2)])


def over_positions(maps: Array, tables: PathTables) -> Array:
    """For each path: its log mean, how much its logarithm varies, and its largest ratio to its parent."""
    logs = np.log(maps)
    found = np.stack(
        [np.log(maps.mean(axis=2)), logs.std(axis=2), (logs - logs[:, tables.parents]).max(axis=2)], axis=1
    )
    is_first = np.arange(len(tables.mirrors)) <= tables.mirrors
    return (found + found[:, :, tables.mirrors])[:, :, is_first].reshape(len(maps), -1) / 2
