"""The kernel's loop that averages three powers of a volume across its slices."""

from typing import Any

from scatcli.transforms.engine.blocks import GROUP, OFFSET, PAIR, POSITIONS
from scatcli.transforms.engine.compiling import helper
from scatcli.transforms.engine.simd import FLOAT, VECTOR, Int, Vector, inlined


@inlined
def _power_sums(
    source: Int, slice_bytes: Int, index: Int, weights: Int, pairs: Int, target: Int, map_stride: Int
) -> None:
    """A block of positions of the weighted sums of the square roots, the values and the squares."""

    def add_pair(pair: Int, totals: list[Vector]) -> list[Vector]:
        entry, weight = index + pair * (GROUP * PAIR), (weights + pair * FLOAT).broadcast()
        slices = [source + (entry + side * OFFSET).load_int() * slice_bytes for side in range(2)]
        terms: list[Vector] = []
        for position in range(POSITIONS):
            left, right = ((start + position * VECTOR).load() for start in slices)
            terms += left.sqrt() + right.sqrt(), left + right, (left * left).plus_product(right, right)
        return [total.plus_product(weight, term) for total, term in zip(totals, terms, strict=True)]

    for number, total in enumerate(pairs.repeat(3 * POSITIONS, add_pair)):
        position, power = divmod(number, 3)
        (target + map_stride * power + position * VECTOR).store(total)


@helper
def means_across_slices(source: int, source_map: Any, operator: Any, target: int, map_bytes: int) -> None:
    """Fill three maps of one slice. The operator is a mean, so it has one output and one filter."""
    index, weights, pairs = operator.index_address, operator.weights_address, operator.pairs
    slice_bytes = source_map.slice_bytes
    for offset in range(0, source_map.vector_lines * source_map.line_bytes, POSITIONS * VECTOR):
        _power_sums(source + offset, slice_bytes, index, weights, pairs, target + offset, map_bytes)
