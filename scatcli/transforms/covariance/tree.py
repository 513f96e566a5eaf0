"""Which paths exist: the full tree, the pruned tree, and the paths that are zero for every input."""

from itertools import product

import numpy as np

from scatcli.arrays import Array
from scatcli.errors import InputError
from scatcli.transforms.covariance.cascade import Cascade, FilterPath

MAX_PATHS = 20_000
_ROUNDING = 1e-13
_PROBES = 4


def check_full_tree(J: int, order: int) -> None:
    _check_size(sum(J**depth for depth in range(order + 1)), J, order)


def full_tree(J: int, order: int) -> list[FilterPath]:
    return [path for depth in range(order + 1) for path in product(range(J), repeat=depth)]


def pruned_tree(filters: Array, x: Array, order: int, threshold: float) -> list[FilterPath]:
    """Keep (p, j) when p is kept and |z_(p,j)| > threshold |z_p| over the rows of x."""
    paths: list[FilterPath] = [()]
    for depth in range(order):
        children = [(*path, j) for path in paths if len(path) == depth for j in range(len(filters))]
        _check_size(len(paths) + len(children), len(filters), order)
        if not children:
            break
        norm = dict(zip(paths + children, Cascade(filters, paths + children).norms(x), strict=True))
        paths += [child for child in children if norm[child] > max(threshold, _ROUNDING) * norm[child[:-1]]]
    return paths


def active_paths(filters: Array, paths: list[FilterPath]) -> Array:
    """False for the paths that are zero whatever the input, which rounding would fill with noise.

    A path is zero if one of its filters is. It is also zero if a filter of rank one is followed by
    a filter that has no gain for what the first one gives. Both are found by trying random signals,
    since a path that is zero on those is zero on all.
    """
    probes = np.random.default_rng(0).standard_normal((_PROBES, filters.shape[1]))
    norm = dict(zip(paths, Cascade(filters, paths).norms(probes), strict=True))
    active: dict[FilterPath, bool] = {}
    for path in paths:
        active[path] = not path or (active[path[:-1]] and norm[path] > _ROUNDING * norm[path[:-1]])
    return np.array(list(active.values()))


def pad_paths(paths: list[FilterPath], order: int) -> Array:
    return np.array([path + (-1,) * (order - len(path)) for path in paths], dtype=np.int64)


def unpad_paths(padded: Array) -> list[FilterPath]:
    return [tuple(j for j in row if j >= 0) for row in padded.tolist()]


def _check_size(count: int, J: int, order: int) -> None:
    if count > MAX_PATHS:
        raise InputError(
            f"J = {J} and order = {order} need {count:,} paths, and the limit is {MAX_PATHS:,}; "
            "lower J or order, or prune more"
        )
