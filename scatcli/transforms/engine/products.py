"""The kernel's second pass for volumes: any of a bank's filters, on any result of the first pass."""

from typing import Any

from scatcli.transforms.engine import blocks
from scatcli.transforms.engine.blocks import GROUP, PAIR, folded_sums
from scatcli.transforms.engine.compiling import helper
from scatcli.transforms.engine.passes import index_entry
from scatcli.transforms.engine.simd import FLOAT, VECTOR, Int, inlined

# A block applies a symmetric filter, an antisymmetric one, or one of each. These are their parities.
_BLOCK_FILTERS = ([False], [True], [False, True])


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
    for number, parities in enumerate(_BLOCK_FILTERS):
        with choice.when_equal(number):
            taps = [(weights + place * FLOAT, is_odd) for place, is_odd in enumerate(parities)]
            products = [(0, place) for place in range(len(taps))]
            sums = folded_sums(inputs, taps, filters * FLOAT, pairs, products, index_scale=spread)
            for position, totals in enumerate(sums):
                for place, total in enumerate(totals):
                    (target + map_stride * place + position * VECTOR).store(total)


@helper
def second_pass(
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
    choice, outputs = (2 if count == 2 else instruction.first_filter & 1), operator.outputs
    for position in range(0, outputs, GROUP):
        entry, place = index_entry(index, position, pairs), target + position * VECTOR
        _filter_positions(source, spread, entry, weights, pairs, filters, choice, place, map_bytes)
    for number in range(count):
        blocks.clear_vector(target + number * map_bytes + outputs * VECTOR)
