"""Finds samples that are nearly the same, such as two exposures of a specimen or two scans of a person.

Around a sample, the number of strangers within a distance grows as a power of that distance, and the
further neighbours show which power. Two samples are near copies when, by that law, hardly any stranger
should be as close to either as they are to each other. This needs no unit of distance.
"""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from scatcli.arrays import Array
from scatcli.threads import parallel_algebra

# How many strangers are expected within the distance that links. Once a large share of the samples is
# seen to have copies, a missed link is likelier than a false one, and the looser figure applies.
_STRANGERS, _STRANGERS_AMONG_COPIES, _LARGE_SHARE = 0.005, 0.5, 0.3
# The ranks of the neighbours from which the law is read. Each finds groups of copies smaller than itself.
# With each is the largest share of that neighbour's distance that links, since in very many dimensions
# the law would allow nearly all of it. A group of hundreds may well be a class, so it must be far closer.
_RANKS = {8: 0.85, 24: 0.85, 72: 0.85, 216: 0.4, 648: 0.4}
_MANY_DIMENSIONS = 10  # with fewer, a few close pairs are chance, and only a large share counts
_RANK_SPAN = 3  # the law is measured from a rank to this many times it
_COMPARED_AT_ONCE = 3000  # up to this many samples, every pair is compared
_CELL_ROWS = 750  # beyond, only the pairs that fall in one cell of a random division of the space
_DIVISIONS = 3
_DIVIDING_DIMENSIONS = 32
_LARGEST_SHARE_OF_CLASS = 0.5


def near_copies(sketches: Array, is_reference: Array) -> Array:
    """(pairs, 2) row numbers, the surest first. Only reference rows count as further neighbours."""
    views = sketches.swapaxes(0, 1)
    sure = [_pairs(view, is_reference, _STRANGERS) for view in views]
    likely = [
        _pairs(view, is_reference, _STRANGERS_AMONG_COPIES)
        for view, found in zip(views, sure, strict=True)
        if len(np.unique(found)) > _LARGE_SHARE * len(sketches)
    ]
    if sketches.shape[2] < _MANY_DIMENSIONS and not likely:
        return np.empty((0, 2), int)
    pairs = np.concatenate(sure + likely)
    return pairs[np.sort(np.unique(pairs @ (len(sketches), 1), return_index=True)[1])]


def joined_units(units: Array, pairs: Array, strata: Array) -> Array:
    """`units` merged along `pairs`. A unit is named by its first row.

    A chain of look-alikes can run through a whole class, which could then not be both learned and
    tested. So a link is passed over if its unit would hold more than half of a class.
    """
    limits = _LARGEST_SHARE_OF_CLASS * np.bincount(strata)
    members: dict[int, Counter[int]] = {}  # how many rows of each class a unit holds
    for row in np.flatnonzero(np.isin(units, units[pairs])).tolist():
        members.setdefault(int(units[row]), Counter())[int(strata[row])] += 1
    parents = list(range(len(units)))

    def root(unit: int) -> int:
        while parents[unit] != unit:
            parents[unit] = parents[parents[unit]]  # shortens the way for next time
            unit = parents[unit]
        return unit

    for pair in units[pairs].tolist():
        first, second = sorted(map(root, pair))
        if first == second:
            continue
        shared = members[first].keys() & members[second].keys()
        if all(members[first][stratum] + members[second][stratum] <= limits[stratum] for stratum in shared):
            members[first].update(members.pop(second))
            parents[second] = first
    return np.array([root(unit) for unit in units.tolist()])


def _pairs(points: Array, is_reference: Array, strangers: float) -> Array:
    """The linked pairs in one view, the surest first."""
    rows = np.flatnonzero(points.any(axis=1))  # a blank sample resembles nothing
    cells = [rows] if len(rows) <= _COMPARED_AT_ONCE else list(_cells(points, rows))
    found = parallel_algebra(lambda cell: _compared(points[cell], is_reference[cell], strangers), cells)
    # A cell may lack some of a sample's neighbours, so the least of its estimates is the best.
    allowed = np.full(len(points), np.inf, np.float32)
    for cell, (reach, _, _) in zip(cells, found, strict=True):
        allowed[cell] = np.minimum(allowed[cell], reach)
    pairs = np.concatenate([cell[local] for cell, (_, local, _) in zip(cells, found, strict=True)])
    ratios = np.concatenate([distances for _, _, distances in found]) / allowed[pairs].min(axis=1).clip(1e-30)
    return pairs[np.argsort(ratios, kind="stable")[: np.sum(ratios < 1)]]


def _compared(points: Array, is_reference: Array, strangers: float) -> tuple[Array, Array, Array]:
    """Within one cell: the squared distance allowed to each sample, the pairs within it, and theirs."""
    points = points.astype(np.float32)
    norms = np.einsum("ij,ij->i", points, points)
    squares = points @ points.T
    squares *= -2
    squares += norms
    squares += norms[:, None]
    np.fill_diagonal(squares, np.inf)
    reach = _reach(squares if is_reference.all() else squares[:, is_reference], strangers)
    first, second = np.nonzero(squares < reach[:, None])
    kept = (first < second) & (squares[first, second] < reach[second])
    pairs = np.stack([first[kept], second[kept]], axis=1)
    return reach, pairs, squares[first[kept], second[kept]]


def _reach(squares: Array, strangers: float) -> Array:
    """The squared distance within which a neighbour is a copy, from those to all the neighbours."""
    nearest, others = np.sort(squares, axis=1), squares.shape[1] - 1
    reach = np.zeros(len(squares))
    for rank in (rank for rank in _RANKS if 1.5 * rank <= others):
        far_rank = min(_RANK_SPAN * rank, others)
        near, far = nearest[:, rank - 1].clip(0), nearest[:, far_rank - 1].clip(1e-30)
        # From `far` to `near` the count fell by rank / far_rank. It must fall so many times more.
        falls = np.log(rank / strangers) / np.log(far_rank / rank)
        reach = np.maximum(reach, near * np.minimum((near / far) ** falls, _RANKS[rank] ** 2))
    return reach


def _cells(points: Array, rows: Array) -> Iterator[Array]:
    """Several divisions of the rows into small cells, each by halving across two random samples."""
    random = np.random.default_rng(0)
    sample = points[random.choice(rows, _COMPARED_AT_ONCE, replace=False)].astype(np.float32)
    sample -= sample.mean(axis=0)
    # Along the directions of largest variance, noise is least likely to part two copies.
    axes = np.linalg.eigh(sample.T @ sample)[1][:, -_DIVIDING_DIMENSIONS:]
    places = np.concatenate([block @ axes for block in np.array_split(points, len(points) // 4096 + 1)])
    pending = [rows] * _DIVISIONS
    while pending:
        cell = pending.pop()
        if len(cell) <= _CELL_ROWS:
            yield np.sort(cell)
            continue
        one, other = places[random.choice(cell, 2, replace=False)]
        pending += np.array_split(cell[np.argsort(places[cell] @ (one - other), kind="stable")], 2)
