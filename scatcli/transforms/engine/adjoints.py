"""The transposes of the kernel's filterings, which carry a gradient from a result back to its source.

They use the operators' own tables. Where a filter reads two inputs and adds their weighted sum to an
output, its transpose reads the output and adds to the two inputs. What falls beyond the edge lands on
the line's zero, which no gradient is read from. Maps have their lines in lanes.
"""

from collections.abc import Sequence
from functools import reduce
from typing import Any

from scatcli.transforms.engine import blocks
from scatcli.transforms.engine.blocks import GROUP, MOST_FILTERS, OFFSET, PAIR
from scatcli.transforms.engine.compiling import helper
from scatcli.transforms.engine.instructions import SCRATCH
from scatcli.transforms.engine.passes import index_entry, transpose_tiles
from scatcli.transforms.engine.simd import FLOAT, LANES, VECTOR, Int, Vector, inlined

# The modulus has no derivative at 0. Adding this to it makes the derivative 0 there. It is about the
# least number whose square float32 holds.
_LEAST_MODULUS = 1e-18


def _spread(
    lines: Sequence[tuple[Int, Sequence[Vector]]], index: Int, weights: Int, pairs: Int, filters: Int
) -> None:
    """Add to each line what is due from one output, given the gradients of consecutive filters' results."""

    def add_pair(pair: Int, _: list[Vector]) -> list[Vector]:
        entry, taps = index + pair * (GROUP * PAIR), weights + pair * filters * FLOAT
        offsets = entry.load_int(), (entry + OFFSET).load_int()
        factors = [(taps + number * FLOAT).broadcast() for number in range(len(lines[0][1]))]
        for line, gradients in lines:
            terms = list(zip(factors, gradients, strict=True))
            before = after = _dot(terms[::2])
            if len(terms) > 1:
                antisymmetric = _dot(terms[1::2])
                before, after = before + antisymmetric, after - antisymmetric
            for offset, share in zip(offsets, (before, after), strict=True):
                (line + offset).store((line + offset).load() + share)
        return []

    pairs.repeat(0, add_pair)


def _dot(terms: Sequence[tuple[Vector, Vector]]) -> Vector:
    return reduce(lambda total, term: total.plus_product(*term), terms[1:], terms[0][0] * terms[0][1])


@inlined
def _spread_filters(
    line: Int, index: Int, weights: Int, pairs: Int, filters: Int, count: Int, gradients: Int
) -> None:
    for size in range(1, MOST_FILTERS + 1):  # each size has its own unrolled loop
        with count.when_equal(size):
            values = [(gradients + number * VECTOR).load() for number in range(size)]
            _spread([(line, values)], index, weights, pairs, filters)


def _two_wavelets(gradients: Int, map_stride: Int, imaginary_offset: Int) -> list[Vector]:
    places = gradients, gradients + map_stride
    return [part.load() for place in places for part in (place, place + imaginary_offset)]


@inlined
def _oblique_wavelets(
    line: Int,
    index: Int,
    weights: Int,
    pairs: Int,
    filters: Int,
    correction: Int,
    mean: Int,
    gradients: Int,
    map_stride: Int,
    imaginary_offset: Int,
    sign: Int,
) -> None:
    """The transpose of `blocks.oblique_wavelets` at one position. It adds to the local mean's gradient."""
    real, imaginary, mirrored_real, mirrored = _two_wavelets(gradients, map_stride, imaginary_offset)
    shared, mirrored = real + mirrored_real, mirrored * sign.broadcast()
    mean.store(mean.load().plus_product(correction.broadcast(), shared))
    cosines, sines = [shared, imaginary - mirrored], [imaginary + mirrored, mirrored_real - real]
    _spread([(line, cosines), (line + VECTOR, sines)], index, weights, pairs, filters)


@inlined
def _axial_wavelets(
    line: Int,
    index: Int,
    weights: Int,
    pairs: Int,
    filters: Int,
    corrections: Int,
    mean: Int,
    gradients: Int,
    map_stride: Int,
    imaginary_offset: Int,
) -> None:
    """The transpose of `blocks.axial_wavelets` at one position."""
    real, imaginary, *second_wave = _two_wavelets(gradients, map_stride, imaginary_offset)
    total = mean.load().plus_product(corrections.broadcast(), real)
    total = total.plus_product((corrections + FLOAT).broadcast(), second_wave[0])
    gaussian = filters + -1
    smoothed = [(line, [real]), (line + VECTOR, [imaginary]), (line + gaussian * VECTOR, [total])]
    _spread(smoothed, index, weights + gaussian * FLOAT, pairs, filters)
    _spread([(line + gaussian * VECTOR, second_wave)], index, weights, pairs, filters)


@inlined
def modulus(real: Int, imaginary: Int, target: Int) -> None:
    target.store(real.load().hypot(imaginary.load()))


@inlined
def modulus_gradient(real: Int, imaginary: Int, modulus: Int, gradient: Int) -> None:
    """Overwrite both parts with their gradients, given the gradient of their modulus."""
    length = modulus.load()
    inverse = length.filled(1) / (length + length.filled(_LEAST_MODULUS))
    for part in (real, imaginary):
        part.store(part.load() * inverse * gradient.load())


@helper
def clear(start: int, size: int) -> None:
    for place in range(start, start + size, VECTOR):
        blocks.clear_vector(place)


@helper
def smoothed_to_scratch(scratch: int, operator: Any, gradients: int) -> None:
    """The transpose of a single filter's second pass, from one line of gradients."""
    index, weights, pairs = operator.index_address, operator.weights_address, operator.pairs
    for position in range(operator.outputs):
        entry = index_entry(index, position, pairs)
        _spread_filters(scratch, entry, weights, pairs, 1, 1, gradients + position * VECTOR)


@helper
def wavelets_to_scratch(
    scratch: int, operator: Any, constants: int, gradients: int, map_bytes: int, imaginary_offset: int
) -> None:
    """The transpose of `passes.wavelets_from_scratch`."""
    index, weights = operator.index_address, operator.weights_address
    pairs, filters = operator.pairs, operator.filters
    sign, corrections, mean = constants, constants + FLOAT, scratch - SCRATCH
    for position in range(operator.outputs):
        entry, place = index_entry(index, position, pairs), gradients + position * VECTOR
        blocks.clear_vector(mean)
        for pair in range(1, filters >> 1):
            _oblique_wavelets(
                scratch + 2 * pair * VECTOR, entry, weights + 2 * pair * FLOAT, pairs, filters,
                corrections + (pair + 1) * FLOAT, mean, place + 2 * pair * map_bytes, map_bytes,
                imaginary_offset, sign,
            )  # fmt: skip
        _axial_wavelets(
            scratch, entry, weights, pairs, filters, corrections, mean, place, map_bytes, imaginary_offset
        )


@helper
def scratch_to_lines(scratch: int, operator: Any, first_output: int, source: int, source_map: Any) -> None:
    """The transpose of `passes.fill_scratch`, for all of the operator's filters."""
    index, weights = operator.index_address, operator.weights_address
    pairs, filters, line_bytes = operator.pairs, operator.filters, source_map.line_bytes
    step, lanes = filters * VECTOR, min(LANES, operator.outputs - first_output)
    for number in range(source_map.vector_lines):
        tile, line = scratch + number * LANES * step, source + number * line_bytes
        transpose_tiles(tile, 1, filters)
        for lane in range(lanes):
            entry, done = index_entry(index, first_output + lane, pairs), 0
            while done < filters:
                size = filters - done if filters - done <= MOST_FILTERS else MOST_FILTERS - 1
                gradients = tile + lane * step + done * VECTOR
                _spread_filters(line, entry, weights + done * FLOAT, pairs, filters, size, gradients)
                done += size
