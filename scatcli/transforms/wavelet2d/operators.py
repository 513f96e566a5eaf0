"""Filters, boundary and sampling, combined into the banded operators that a backend applies."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from scatcli.arrays import Array
from scatcli.transforms.wavelet2d.filters import Filters, Phases, Taps, centred, design, fold, halving
from scatcli.transforms.wavelet2d.settings import Settings, Shape, subsampled


@dataclass(frozen=True, eq=False)
class Operator:
    """Along one axis: output[i] = sum over k of weights[k] * (x[index[i, k, 0]] +- x[index[i, k, 1]]).

    The sign is that of `Taps`. An index equal to `inputs` stands for a zero.
    """

    inputs: int
    index: Array  # (outputs, pairs, 2)
    weights: Array  # (pairs, filters)

    @property
    def outputs(self) -> int:
        return len(self.index)


@dataclass(frozen=True, eq=False)
class Filtering:
    """A separable 2-D filtering of one level of a signal's pyramid."""

    level: int
    rows: Operator
    columns: Operator

    @property
    def cost(self) -> int:
        filters = self.rows.weights.shape[1]
        # A lone filter waits on memory, not on arithmetic, so it counts double.
        first, second = max(filters, 2), max(2 * filters - 1, 2)
        return sum(
            a.outputs * (first * len(a.weights) * b.inputs + second * len(b.weights) * b.outputs)
            for a, b in ((self.rows, self.columns), (self.columns, self.rows))
        )


class Stage(NamedTuple):
    """All that is applied to one signal of the cascade."""

    halvings: list[Filtering]
    average: Filtering
    banks: list[Filtering]  # one for each further scale

    @property
    def cost(self) -> int:
        return sum(filtering.cost for filtering in (*self.halvings, self.average, *self.banks))


class _Request(NamedTuple):
    filters: tuple[Filters, Filters]  # along rows, along columns
    halvings: int  # log2 of the stride


def oblique_pairs(orientations: int) -> range:
    """The orientations l that share their products with `orientations - l`."""
    return range(1, (orientations + 1) // 2)


@lru_cache(maxsize=512)
def plan_stage(settings: Settings, shape: Shape, resolution: int, scales: range) -> Stage:
    """The operators for a signal stored at `resolution`, from an image of `shape`."""
    shape = subsampled(shape, resolution)
    requests = [_wavelet_request(settings, scale, resolution) for scale in scales]
    if not settings.pools_globally:
        phi = Filters(settings.sigma_phi * 2.0 ** (settings.J - resolution))
        requests.append(_Request((phi, phi), settings.resolution(settings.J) - resolution))
    # On small signals the pyramid's margins can cost more than it saves.
    depths = sorted({0, max((_useful_level(request) for request in requests[: len(scales)]), default=0)})
    return min((_stage(settings, shape, requests, depth) for depth in depths), key=lambda stage: stage.cost)


def _wavelet_request(settings: Settings, scale: int, resolution: int) -> _Request:
    dilation = 2.0 ** (scale - resolution)
    angles = np.pi * np.array(oblique_pairs(settings.orientations)) / settings.orientations
    along_rows, along_columns = (
        Filters(settings.sigma * dilation, tuple(np.round([1, *part(angles)], 15) * settings.xi / dilation))
        for part in (np.sin, np.cos)
    )
    return _Request((along_rows, along_columns), settings.resolution(scale) - resolution)


def _useful_level(request: _Request) -> int:
    """The coarsest pyramid level that still holds the filter's band."""
    filters = request.filters[0]
    highest_frequency = max(filters.frequencies, default=0) + 4 / filters.width
    return int(np.clip(np.log2(3.3 / highest_frequency), 0, request.halvings))


def _phases(length: int, level: int, halvings: int) -> Phases:
    """The phases of the halvings down to `level`, then of the filter with stride 2^halvings."""
    steps = [(finer, finer + 1) for finer in range(level)] + [(level, halvings)]
    return tuple(
        (_grid(length, after)[0] - _grid(length, before)[0]) % 2**before != 0 for before, after in steps
    )


def _grid(length: int, halvings: int) -> Array:
    """Sample positions, measured from the centre of the axis."""
    return centred(-(-length >> halvings), 2**halvings)


def _fitted(request: _Request, shape: Shape, depth: int) -> tuple[int, list[Taps]]:
    level = min(_useful_level(request), depth)
    taps = [
        design(f, _phases(n, level, request.halvings)) for f, n in zip(request.filters, shape, strict=True)
    ]
    found = [axis for axis in taps if axis is not None]
    return (level, found) if len(found) == 2 else _fitted(request, shape, level - 1)


def _stage(settings: Settings, shape: Shape, requests: list[_Request], depth: int) -> Stage:
    fitted = [_fitted(request, shape, depth) for request in requests]
    levels = [level for level, _ in fitted]
    rows, columns = (
        _axis_operators(
            length,
            settings.boundary,
            [
                (level, taps[axis], _grid(length, r.halvings))
                for r, (level, taps) in zip(requests, fitted, strict=True)
            ],
        )
        for axis, length in enumerate(shape)
    )
    depth = max(levels, default=0)
    filterings = list(map(Filtering, [*range(depth), *levels], rows, columns))
    if settings.pools_globally:
        filterings.append(Filtering(0, *map(_mean, shape)))
    return Stage(filterings[:depth], filterings[-1], filterings[depth:-1])


def _axis_operators(length: int, boundary: str, readers: list[tuple[int, Taps, Array]]) -> list[Operator]:
    """The halvings of one axis, then an operator for each (level, taps, output positions).

    A level stores just the positions that are read from it. They may lie beyond the image, as
    smoothing spreads a signal outwards; mirrored twins are stored once.
    """
    depth = max((level for level, _, _ in readers), default=0)
    smoothers = [
        fold(halving(between)[:, None], 2**level)
        for level, between in enumerate(_phases(length, depth, depth)[:-1])
    ]
    readers, operators = list(readers), {}
    for level in reversed(range(depth + 1)):
        reads = {
            number: _inside(outputs[:, None, None] + np.outer(taps.offsets, (-1, 1)), length, boundary)
            for number, (source, taps, outputs) in enumerate(readers)
            if source == level
        }
        stored = _grid(length, 0)
        if level:
            reach = (length - 1) / 2 + sum(taps.offsets[-1] for taps in smoothers[:level])
            stored = np.unique(np.concatenate([positions.ravel() for positions in reads.values()]))
            stored = stored[np.abs(stored) <= reach]
            readers.append((level - 1, smoothers[level - 1], stored))
        for number, positions in reads.items():
            index = np.where(positions < stored[0], len(stored), np.searchsorted(stored, positions))
            operators[number] = Operator(len(stored), index, readers[number][1].weights)
    ordered = [operators[number] for number in range(len(readers))]
    requested = len(readers) - depth
    return ordered[requested:][::-1] + ordered[:requested]


def _inside(positions: Array, length: int, boundary: str) -> Array:
    if boundary == "zero":
        return positions
    return length / 2 - np.abs((positions + length / 2) % (2 * length) - length)


def _whole_axis(values: Array) -> Operator:
    """One output from (length, filters) symmetric or antisymmetric values."""
    upper = np.arange(len(values) // 2, len(values))
    index = np.stack([len(values) - 1 - upper, upper], axis=1)
    return Operator(len(values), index[None], fold(values).weights)


def _mean(length: int) -> Operator:
    return _whole_axis(np.full((length, 1), 1 / length))


@lru_cache(maxsize=256)
def angular_wave(orientations: int, cycles: int) -> Operator:
    """The complex wave with `cycles` periods a full turn, over the orientations of half a turn."""
    phase = np.pi * cycles * centred(orientations) / orientations
    return _whole_axis(np.stack([np.cos(phase), np.sin(phase)], axis=1) / orientations)


def morlet_corrections(bank: Filtering) -> Array:
    """The sums of the Gabor wavelets: along rows, along columns, then for each oblique pair."""
    rows, columns = (2 * operator.weights[:, :-1:2].sum(axis=0) for operator in (bank.rows, bank.columns))
    return np.array([rows[0], columns[0], *(rows[1:] * columns[1:])])
