"""The cascade z_(p,j) = |H_j z_p| over a tree of paths, in blocks of rows that stay in the cache."""

from collections.abc import Callable, Iterator
from itertools import groupby, pairwise
from typing import TypeAlias, TypeVar

import numpy as np

from scatcli.arrays import Array
from scatcli.threads import parallel_algebra, thread_count

FilterPath: TypeAlias = tuple[int, ...]  # the number of the filter in each layer
Result = TypeVar("Result")

_BLOCK_BYTES = 1 << 20  # about the size of a core's own cache
_MIN_PRODUCT_ROWS = 256  # with fewer rows, loading the filters costs more than multiplying by them
_MIN_PARALLEL_WORK = 1e8  # with fewer multiplications, starting threads costs more than it saves


class _Layer:
    """The products that take the signals of `parents` to those of `children`, and no others."""

    def __init__(self, filters: Array, parents: list[FilterPath], children: list[FilterPath]) -> None:
        self.size = len(children)
        used = sorted({child[-1] for child in children})
        # Where every parent takes every filter, one product does it all. In a pruned tree, each filter
        # has a product of its own, with the parents that take it.
        is_complete = len(children) == len(parents) * len(used)
        self._bank = np.hstack(list(filters[used])) if is_complete else None
        self._branches = []
        if self._bank is None:
            parent_places = {parent: place for place, parent in enumerate(parents)}
            for j in used:
                targets = [place for place, child in enumerate(children) if child[-1] == j]
                sources = [parent_places[children[place][:-1]] for place in targets]
                self._branches.append((sources, filters[j], targets))

    def __call__(self, signals: Array) -> Array:
        rows, _, regions = signals.shape
        if self._bank is not None:
            filtered = (signals.reshape(-1, regions) @ self._bank).reshape(rows, self.size, regions)
        else:
            filtered = np.empty((rows, self.size, regions), signals.dtype)
            for sources, matrix, targets in self._branches:
                product = signals.take(sources, axis=1).reshape(-1, regions) @ matrix
                filtered[:, targets] = product.reshape(rows, -1, regions)
        return np.abs(filtered, out=filtered)


class Cascade:
    """Applies (J, regions, regions) symmetric filters along paths.

    The paths must be sorted by depth and then lexicographically, and include each one's parent.
    """

    def __init__(self, filters: Array, paths: list[FilterPath]) -> None:
        depths = [list(group) for _, group in groupby(paths, len)]
        self.sizes = [len(depth) for depth in depths]
        self._layers = [_Layer(filters, parents, children) for parents, children in pairwise(depths)]

    def signals(self, x: Array) -> Iterator[Array]:
        """For each depth from 0, the (rows, paths, regions) signals of the (rows, regions) input."""
        z = x[:, None, :]
        yield z
        for layer in self._layers:
            z = layer(z)
            yield z

    def map_blocks(self, function: Callable[[slice], Result], x: Array) -> list[Result]:
        """Call `function` on slices that cover the rows of x, on several threads where that pays."""
        rows, regions = x.shape
        fits_cache = _BLOCK_BYTES // (max(self.sizes) * regions * x.itemsize)
        step = max(fits_cache, _MIN_PRODUCT_ROWS // max(self.sizes[:-1], default=1), 1)
        blocks = [slice(start, start + step) for start in range(0, rows, step)]
        if thread_count() == 1 or len(blocks) == 1 or x.size * regions * sum(self.sizes) < _MIN_PARALLEL_WORK:
            return [function(block) for block in blocks]
        return parallel_algebra(function, blocks)

    def norms(self, x: Array) -> Array:
        """Each path's Frobenius norm over the rows of x."""

        def energies(block: slice) -> Array:
            return np.concatenate([np.einsum("rpn,rpn->p", z, z) for z in self.signals(x[block])])

        return np.sqrt(np.sum(self.map_blocks(energies, x), axis=0))
