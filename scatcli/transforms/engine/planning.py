"""Chooses the operators that transform samples of one size."""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

from scatcli.transforms.engine.filters import FilterSet, GaborFilters, fit_taps
from scatcli.transforms.engine.operators import LevelFilter, Operator, mean, phases, pyramid_operators
from scatcli.transforms.engine.settings import CascadeSettings, halved

Filtering: TypeAlias = tuple[Operator, ...]  # separable: one operator for each axis

# From a transform's settings and a dilation, the filters of one scale's wavelets along each axis.
BankFilters: TypeAlias = Callable[[Any, float], tuple[FilterSet, ...]]

# For each stage, the pyramid level that each bank of wavelets reads, and then the level that the average
# reads. This is all that a cascade needs to know of a plan, and many sizes have the same outline.
Outline: TypeAlias = tuple[tuple[int, ...], ...]

# A level with the step s holds frequencies up to pi / s. A filter's highest frequency may lie a little
# above that, since its gain is tiny there. Where that is too bold, the fit fails and a finer level serves.
_USABLE_BAND = 3.3


class Plan(NamedTuple):
    filterings: list[Filtering]  # stage by stage: its halvings, its banks and its average
    outline: Outline


class _WantedFiltering(NamedTuple):
    """Exact filters, before they are fitted to a level of the pyramid."""

    filters: tuple[FilterSet, ...]  # for each axis
    halvings: int  # log2 of the stride
    coarsest_level: int  # the last level of the pyramid that still holds the filters' band


def plan_cascade(settings: CascadeSettings, bank_filters: BankFilters, shape: tuple[int, ...]) -> Plan:
    settings.output_shape(shape)  # refuses a sample that is too small
    filterings, outline = [], []
    for resolution, banks, average in _wanted_filterings(settings, bank_filters, len(shape)):
        map_shape = tuple(halved(length, resolution) for length in shape)
        stage_filterings, levels = _plan_stage(banks, average, map_shape, settings.boundary)
        filterings += stage_filterings
        outline.append(levels)
    return Plan(filterings, tuple(outline))


@lru_cache(maxsize=128)
def _wanted_filterings(
    settings: CascadeSettings, bank_filters: BankFilters, dimensions: int
) -> list[tuple[int, list[_WantedFiltering], _WantedFiltering | None]]:
    """For each stage: its resolution, its banks, and its average unless pooling is global."""

    def wanted(filters: tuple[FilterSet, ...], halvings: int) -> _WantedFiltering:
        highest_frequency = max(axis.highest_frequency for axis in filters)
        level = max(int(math.log2(_USABLE_BAND / highest_frequency)), 0)
        return _WantedFiltering(filters, halvings, min(level, halvings))

    stages = []
    for resolution, scales in settings.stages():
        banks = [
            wanted(
                bank_filters(settings, 2.0 ** (scale - resolution)), settings.resolution(scale) - resolution
            )
            for scale in scales
        ]
        gaussian = GaborFilters(settings.sigma_phi * 2.0 ** (settings.J - resolution))
        average = wanted((gaussian,) * dimensions, settings.resolution(settings.J) - resolution)
        stages.append((resolution, banks, None if settings.pools_globally else average))
    return stages


def _plan_stage(
    banks: list[_WantedFiltering], average: _WantedFiltering | None, shape: tuple[int, ...], boundary: str
) -> tuple[list[Filtering], tuple[int, ...]]:
    """A stage's filterings, and the levels that its banks and its average read."""
    wanted = [*banks, average] if average else banks
    filterings, levels = _on_pyramid(wanted, shape, boundary, depth=0)
    if depth := max((bank.coarsest_level for bank in banks), default=0):
        # On small maps, the margins of a pyramid can cost more than it saves.
        on_pyramid, pyramid_levels = _on_pyramid(wanted, shape, boundary, depth)
        if sum(map(_cost, on_pyramid)) < sum(map(_cost, filterings)):
            filterings, levels = on_pyramid, pyramid_levels
    if average:
        return filterings, levels
    return [*filterings, tuple(map(mean, shape))], (*levels, 0)


def _on_pyramid(
    wanted: list[_WantedFiltering], shape: tuple[int, ...], boundary: str, depth: int
) -> tuple[list[Filtering], tuple[int, ...]]:
    """The halvings of a pyramid of at most this depth and the wanted filterings; and the latter's levels."""
    if not wanted:
        return [], ()
    fitted = [_fitted(filtering, shape, min(filtering.coarsest_level, depth)) for filtering in wanted]
    axes = [
        pyramid_operators(length, boundary, readers)
        for length, readers in zip(shape, zip(*fitted, strict=True), strict=True)
    ]
    return list(zip(*axes, strict=True)), tuple(readers[0].level for readers in fitted)


def _fitted(wanted: _WantedFiltering, shape: tuple[int, ...], level: int) -> list[LevelFilter]:
    """Taps for each axis, on this level or the first finer one where all fit. On level 0 they always do."""
    readers = []
    for filters, length in zip(wanted.filters, shape, strict=True):
        taps = fit_taps(filters, phases(length, level, wanted.halvings))
        if taps is None:
            return _fitted(wanted, shape, level - 1)
        readers.append(LevelFilter(level, taps, wanted.halvings))
    return readers


def _cost(filtering: Filtering) -> int:
    """The multiply-adds of a filtering, summed over both orders in which the axes may be taken."""
    filters = filtering[0].taps.weights.shape[1]
    # The first pass applies each filter once. A later one applies a cosine and a sine to each result but
    # the Gaussian's. A lone filter waits on memory rather than on arithmetic, so it counts as two.
    first_products, later_products = max(filters, 2), max(2 * filters - 1, 2)
    inputs, total = math.prod([operator.inputs for operator in filtering]), 0
    for passes in (filtering, filtering[::-1]):
        size, products = inputs, first_products
        for operator in passes:
            size = size // operator.inputs * operator.outputs
            total += size * products * len(operator.taps.offsets)
            products = later_products
    return total
