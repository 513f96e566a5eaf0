"""The kernel's two passes within a slice of a volume, which give products of any of a bank's filters.

A pass applies few filters, so a block takes several lines or positions to keep the processor busy.
"""

from collections.abc import Callable, Sequence
from typing import Any

from scatcli.arrays import Array
from scatcli.transforms.engine import blocks
from scatcli.transforms.engine.blocks import GROUP, PAIR, folded_sums
from scatcli.transforms.engine.compiling import helper, spliced
from scatcli.transforms.engine.instructions import SCRATCH
from scatcli.transforms.engine.passes import index_entry, transpose_tiles
from scatcli.transforms.engine.simd import FLOAT, VECTOR, Int, inlined

# A block applies a symmetric filter, an antisymmetric one, or one of each. These are their parities.
_BLOCK_FILTERS = ([False], [True], [False, True])
_SYMMETRIC, _BOTH = 0, 2


def _store_sums(
    inputs: Sequence[tuple[Sequence[Int], Int]],
    spread: Int | int,
    weights: Int,
    pairs: Int,
    filters: Int,
    choice: Int,
    address: Callable[[int, int], Int],
) -> None:
    """Filter each input with one choice of `_BLOCK_FILTERS`. A sum goes to `address(input, filter)`."""
    for number, parities in enumerate(_BLOCK_FILTERS):
        with choice.when_equal(number):
            taps = [(weights + place * FLOAT, is_odd) for place, is_odd in enumerate(parities)]
            products = [(0, place) for place in range(len(taps))]
            sums = folded_sums(inputs, taps, filters * FLOAT, pairs, products, index_scale=spread)
            for member, totals in enumerate(sums):
                for place, total in enumerate(totals):
                    address(member, place).store(total)


@inlined
def _filter_lines(
    source: Int,
    stride: Int,
    index: Int,
    weights: Int,
    pairs: Int,
    filters: Int,
    choice: Int,
    target: Int,
    step: Int,
) -> None:
    """One output position of one choice of `_BLOCK_FILTERS`, on a group of lines."""
    inputs = [([source + stride * line], index) for line in range(GROUP)]
    _store_sums(
        inputs, 1, weights, pairs, filters, choice, lambda line, place: target + step * line + place * VECTOR
    )


@inlined
def _filter_positions(
    source: Int,
    spread: Int,
    index: Int,
    weights: Int,
    pairs: Int,
    filters: Int,
    choice: Int,
    target: Int,
    map_stride: Int,
) -> None:
    """A group of output positions of one choice of `_BLOCK_FILTERS`. Inputs are `spread` vectors apart."""
    inputs = [([source], index + position * PAIR) for position in range(GROUP)]
    _store_sums(
        inputs,
        spread,
        weights,
        pairs,
        filters,
        choice,
        lambda position, place: target + map_stride * place + position * VECTOR,
    )


@helper
def _first_pass(
    instruction: Any,
    source: int,
    source_map: Any,
    operator: Any,
    scratch: int,
    first_output: int,
    lines_per_vector: int,
) -> None:
    """Fill the scratch line, at the outputs from `first_output` that share a vector."""
    lines, line_bytes, count = source_map.vector_lines, source_map.line_bytes, instruction.filter_count
    index, pairs, filters = operator.index_address, operator.pairs, operator.filters
    weights = operator.weights_address + instruction.first_filter * FLOAT
    step, lanes = count * VECTOR, min(lines_per_vector, operator.outputs - first_output)
    tile, scratch_zero = step * lines_per_vector, scratch + source_map.lines * step
    for line in range(0, lines, GROUP):
        start = source + line * line_bytes
        for done in range(0, count, 2):
            choice, taps = (_BOTH if count - done > 1 else _SYMMETRIC), weights + done * FLOAT
            for lane in range(lanes):
                entry, place = (
                    index_entry(index, first_output + lane, pairs),
                    scratch + line * tile + lane * step + done * VECTOR,
                )
                _filter_lines(start, line_bytes, entry, taps, pairs, filters, choice, place, tile)
        if lines_per_vector > 1:
            transpose_tiles(scratch + line * tile, min(GROUP, lines - line), count)
    for number in range(count):
        blocks.clear_vector(scratch_zero + number * VECTOR)


@helper
def _second_pass(
    instruction: Any, scratch: int, spread: int, operator: Any, target: int, target_map: Any
) -> None:
    """Carry out a SECOND_PASS for one line of its targets. The scratch line has `spread` filters."""
    index, pairs, filters = operator.index_address, operator.pairs, operator.filters
    source, count, map_bytes = (
        scratch + instruction.scratch_filter * VECTOR,
        instruction.filter_count,
        target_map.total_bytes,
    )
    weights = operator.weights_address + instruction.first_filter * FLOAT
    choice, outputs = (_BOTH if count == 2 else instruction.first_filter & 1), operator.outputs
    for position in range(0, outputs, GROUP):
        entry, place = index_entry(index, position, pairs), target + position * VECTOR
        _filter_positions(source, spread, entry, weights, pairs, filters, choice, place, map_bytes)
    for number in range(count):
        blocks.clear_vector(target + number * map_bytes + outputs * VECTOR)


@spliced
def both_passes(
    program: Array, position: int, maps: Array, first: Any, second: Any, arena: int, lines_per_vector: int
) -> None:
    """Carry out the FIRST_PASS at `position` and the second passes after it, on a map of one slice."""
    instruction, scratch = program[position], arena + SCRATCH
    source_map = maps[instruction.source]
    for line, output in enumerate(range(0, first.outputs, lines_per_vector)):
        _first_pass(
            instruction, arena + source_map.offset, source_map, first, scratch, output, lines_per_vector
        )
        for number in range(position + 1, position + 1 + instruction.sum_count):
            target_map = maps[program[number].target]
            target = arena + target_map.offset + line * target_map.line_bytes
            _second_pass(program[number], scratch, instruction.filter_count, second, target, target_map)
