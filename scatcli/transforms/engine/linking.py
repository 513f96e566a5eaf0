"""Fits a program to one size of sample: it gives each map a place, and each operator its tables."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from scatcli.arrays import Array
from scatcli.transforms.engine import blocks, instructions, simd
from scatcli.transforms.engine.blocks import BAND, GROUP
from scatcli.transforms.engine.compiling import compiled, helper
from scatcli.transforms.engine.filters import Taps
from scatcli.transforms.engine.operators import Operator
from scatcli.transforms.engine.planning import Filtering
from scatcli.transforms.engine.recorder import Program
from scatcli.transforms.engine.simd import LANES, VECTOR


class Table(NamedTuple):
    """An array that the kernel reads by its address. Whoever holds the address must hold the array."""

    values: Array
    address: int


class LinkedProgram(NamedTuple):
    instructions: Array
    maps: Array
    operators: Array
    constant_addresses: Array
    listed_offsets: Array  # the offsets of the program's listed maps
    results_offset: int
    result_count: int  # the coefficients of one sample
    arena_bytes: int
    lines_in_lanes: bool
    tables: list[Table]  # all that the addresses point at


def link(
    program: Program, filterings: Sequence[Filtering], shape: tuple[int, ...], output_shape: tuple[int, ...]
) -> LinkedProgram:
    """Fit a program to the filterings of a plan for samples of `shape`."""
    is_volume = len(shape) == 3
    extents = list(shape) if is_volume else [1, *shape]
    operators, most_filters = [], GROUP  # a lone filter fills a group of scratch lines
    tables: list[Table] = []
    for filtering, axis, reads in program.operator_uses:
        operator = filterings[filtering][axis]
        pairs, filters = operator.taps.weights.shape
        # In the scratch line, each position holds one vector for each filter of the first pass.
        step = {"line": VECTOR, "scratch": filters * VECTOR, "slices": 1}[reads]
        index, weights = _index_table(operator, step), _weights_table(operator.taps)
        tables += index, weights
        band_fields = 0, 0, 0
        if reads != "slices" and filters == 1:
            starts, bands = _band_tables(operator)
            tables += starts, bands
            band_fields = starts.address, bands.address, bands.values.shape[1]
        operators.append((index.address, weights.address, pairs, filters, operator.outputs, *band_fields))
        extents.append(operator.outputs)
        most_filters = max(most_filters, filters)
    extents.append(1)
    constants = [_table(make(filterings).astype(np.float32, order="C")) for make in program.constants]

    # The first pass fills the scratch line in whole blocks, which may reach beyond the map's last line.
    scratch_bytes = (max(extents) + GROUP * LANES) * most_filters * VECTOR
    results_offset = instructions.SCRATCH + scratch_bytes
    result_count = program.path_count * math.prod(output_shape)
    stack_offset = results_offset + (0 if program.lines_in_lanes else result_count * VECTOR)
    maps = np.empty(len(program.map_recipes), instructions.MAP)
    lines_per_vector = LANES if program.lines_in_lanes else 1
    arena_bytes = _place_maps(
        maps, program.map_recipes, np.array(extents), stack_offset, lines_per_vector, is_volume
    )
    return LinkedProgram(
        program.instructions,
        maps,
        np.array(operators, instructions.OPERATOR),
        np.array([table.address for table in constants], np.int64),
        maps["offset"][program.listed_maps],
        results_offset,
        result_count,
        arena_bytes,
        program.lines_in_lanes,
        tables + constants,
    )


def _table(values: Array) -> Table:
    return Table(values, values.ctypes.data)


@lru_cache(maxsize=512)
def _index_table(operator: Operator, step: int) -> Table:
    return _table(operator.index(GROUP, step))


@lru_cache(maxsize=512)
def _band_tables(operator: Operator) -> tuple[Table, Table]:
    starts, bands = operator.bands(BAND, GROUP)
    return _table(starts * VECTOR), _table(bands)


@lru_cache(maxsize=1024)
def _weights_table(taps: Taps) -> Table:
    return _table(taps.weights.astype(np.float32, order="C"))


@helper
def _whole_groups(count: int) -> int:
    return -(-count // GROUP) * GROUP


@compiled(blocks, simd)
def _place_maps(
    maps: Array, recipes: Array, extents: Array, start: int, lines_per_vector: int, is_volume: bool
) -> int:
    """Fill in the table of maps, for a stack that begins at `start`. Return the size of the arena."""
    end = start
    for number, recipe in enumerate(recipes):
        row = maps[number]
        row.slices = extents[recipe.slices_from]
        row.lines = extents[recipe.lines_from]
        row.length = extents[recipe.length_from]
        row.transposed = recipe.transposed
        row.vector_lines = -(-row.lines // lines_per_vector)
        # Odd numbers of vectors keep lines, and slices, from competing for the same sets of the cache.
        line_vectors = _whole_groups(row.length) + 1
        row.line_bytes = line_vectors * VECTOR
        row.slice_bytes = (_whole_groups(row.vector_lines * line_vectors) + 1) * VECTOR
        row.total_bytes = (row.slices + 1 if is_volume else 1) * row.slice_bytes
        row.offset = start
        if recipe.below >= 0:
            row.offset = maps[recipe.below].offset + maps[recipe.below].total_bytes
        # A block reads a whole group of lines, and so may read past the end of the map.
        end = max(end, row.offset + row.total_bytes + (GROUP - 1) * row.line_bytes)
    return end
