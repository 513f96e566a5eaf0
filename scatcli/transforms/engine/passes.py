"""The kernel's loops that filter one slice of a map, or across the slices.

A filtering of a slice takes two passes. For one output position, the first pass filters along every
line, which fills the scratch line. The second pass filters along the scratch line, which gives one line
of the result. The result is therefore transposed, and what lies between the passes stays in the cache.

Arguments that end in `_map` or `operator` are rows of the tables in `instructions`. Their fields are
read once before each loop, because the compiler must assume that any store may have changed them.
"""

from typing import Any

from scatcli.transforms.engine import blocks
from scatcli.transforms.engine.blocks import (
    BAND,
    GROUP,
    LINES,
    MOST_FILTERS,
    MOST_SLICE_FILTERS,
    OFFSET,
    PAIR,
    POSITIONS,
)
from scatcli.transforms.engine.compiling import helper
from scatcli.transforms.engine.instructions import SCRATCH
from scatcli.transforms.engine.simd import FLOAT, LANES, VECTOR


@helper
def index_entry(index: int, output: int, pairs: int) -> int:
    """The address of an output's first pair in an index table."""
    member = output & (GROUP - 1)  # the remainder, since GROUP is a power of two
    return index + ((output - member) * pairs + member) * PAIR


@helper
def transpose_tiles(start: int, count: int, filters: int) -> None:
    """With lines in lanes, make the scratch line's lanes hold output positions in place of lines."""
    step = filters * VECTOR
    for tile in range(start, start + count * LANES * step, LANES * step):
        for part in range(tile, tile + step, VECTOR):
            blocks.transpose_tile(part, step, part, step)


@helper
def _smooth_along(
    source: int,
    source_map: Any,
    operator: Any,
    first_output: int,
    count: int,
    scratch: int,
    gap: int,
    lines_per_vector: int,
) -> None:
    """The first pass of a single filter, at `count` outputs."""
    lines, line_bytes, tile = source_map.vector_lines, source_map.line_bytes, lines_per_vector * VECTOR
    starts, bands, width = operator.starts_address, operator.bands_address, operator.band_width
    for line in range(0, lines, GROUP):
        for output in range(first_output, first_output + count, BAND):
            start = starts + output // BAND * OFFSET
            band, place = (
                bands + output * width * FLOAT,
                scratch + line * tile + (output - first_output) * gap,
            )
            blocks.smooth_lines(
                source + line * line_bytes, line_bytes, GROUP - 1, start, band, width, place, tile, gap
            )
        if lines_per_vector > 1:
            transpose_tiles(scratch + line * tile, min(GROUP, lines - line), 1)


@helper
def smooth(
    source: int,
    source_map: Any,
    first_operator: Any,
    second_operator: Any,
    scratch: int,
    target: int,
    line_step: int,
    position_step: int,
    ends_in_zero: bool,
    lines_per_vector: int,
) -> None:
    """Both passes of a single filter. The steps are the bytes between the result's lines and values."""
    starts, bands, width = (
        second_operator.starts_address,
        second_operator.bands_address,
        second_operator.band_width,
    )
    positions, outputs = second_operator.outputs, first_operator.outputs
    # The first pass's outputs go to neighbouring lanes or, with samples in lanes, to a scratch line each.
    gap = VECTOR if lines_per_vector > 1 else (source_map.lines + GROUP) * VECTOR
    at_once = max(lines_per_vector, GROUP)
    for first_output in range(0, outputs, at_once):
        count = min(at_once, outputs - first_output)
        _smooth_along(source, source_map, first_operator, first_output, count, scratch, gap, lines_per_vector)
        lines = 1 if lines_per_vector > 1 else count
        for position in range(0, positions, BAND * (GROUP if lines_per_vector > 1 else 1)):
            start, band = starts + position // BAND * OFFSET, bands + position * width * FLOAT
            place = target + position * position_step
            if lines_per_vector > 1:  # the result is then a map, whose values are a vector apart
                blocks.smooth_bands(scratch, start, band, width, place, target + (positions - 1) * VECTOR)
            else:
                # A last band of one output repeats it, so both copies can go to one place.
                step = position_step if position + 1 < positions else 0
                blocks.smooth_lines(scratch, gap, count - 1, start, band, width, place, line_step, step)
        for _ in range(lines):
            if ends_in_zero:
                blocks.clear_vector(target + positions * position_step)
            target += line_step


@helper
def fill_scratch(
    source: int,
    source_map: Any,
    operator: Any,
    first_filter: int,
    count: int,
    scratch: int,
    first_output: int,
    lines_per_vector: int,
) -> None:
    """The first pass of `count` filters, at the outputs from `first_output` that share a vector."""
    lines, line_bytes = source_map.vector_lines, source_map.line_bytes
    index, weights = operator.index_address, operator.weights_address + first_filter * FLOAT
    pairs, filters = operator.pairs, operator.filters
    step, lanes = count * VECTOR, min(lines_per_vector, operator.outputs - first_output)
    tile, scratch_zero = step * lines_per_vector, scratch + source_map.lines * step
    for line in range(0, lines, LINES):
        start = source + line * line_bytes
        for lane in range(lanes):
            entry, done = index_entry(index, first_output + lane, pairs), 0
            while done < count:
                # Every block but the last takes an even number, so that each starts at a symmetric filter.
                size = count - done if count - done <= MOST_FILTERS else MOST_FILTERS - 1
                taps, place = weights + done * FLOAT, scratch + line * tile + lane * step + done * VECTOR
                blocks.filter_lines(start, line_bytes, entry, taps, pairs, filters, size, place, tile)
                done += size
        if lines_per_vector > 1:
            transpose_tiles(scratch + line * tile, min(LINES, lines - line), count)
    for number in range(count):
        blocks.clear_vector(scratch_zero + number * VECTOR)


@helper
def wavelets_from_scratch(
    scratch: int, operator: Any, constants: int, target: int, target_map: Any, imaginary_offset: int
) -> None:
    """The second pass of a bank of plane wavelets, which gives one line of each wavelet's map.

    The constants are the sign of the mirrored wavelets' imaginary parts, and then the multiples of the
    local mean that bring the two axial wavelets, and each oblique pair, to zero mean.
    """
    index, weights = operator.index_address, operator.weights_address
    pairs, filters = operator.pairs, operator.filters
    map_bytes, zero = target_map.total_bytes, target + target_map.length * VECTOR
    sign, corrections, means = constants, constants + FLOAT, scratch - SCRATCH
    # A block's roots are taken after the next block. Straight away, they would wait for their squares.
    squares = 0
    for position in range(0, operator.outputs, POSITIONS):
        entry, place = index_entry(index, position, pairs), target + position * VECTOR
        blocks.axial_wavelets(
            scratch, entry, weights, pairs, filters, corrections, means, place, map_bytes, imaginary_offset
        )
        if squares:
            blocks.take_roots(squares, map_bytes)
        squares = 0 if imaginary_offset else place
        for pair in range(1, filters >> 1):
            source, taps = scratch + 2 * pair * VECTOR, weights + 2 * pair * FLOAT
            correction, place = corrections + (pair + 1) * FLOAT, place + 2 * map_bytes
            blocks.oblique_wavelets(
                source, entry, taps, pairs, filters, correction, means, place, map_bytes,
                imaginary_offset, sign,
            )  # fmt: skip
            if squares:
                blocks.take_roots(squares, map_bytes)
                squares = place
    if squares:
        blocks.take_roots(squares, map_bytes)
    for number in range(filters - 1):
        blocks.clear_vector(zero + number * map_bytes)
        if imaginary_offset:
            blocks.clear_vector(zero + number * map_bytes + imaginary_offset)


@helper
def copy_from_scratch(scratch: int, count: int, target: int, target_map: Any) -> None:
    """Instead of a second pass: copy the scratch line and its zero to one line of each filter's map."""
    length, map_bytes = target_map.length, target_map.total_bytes
    for number in range(count):
        source, line = scratch + number * VECTOR, target + number * map_bytes
        for position in range(length + 1):
            blocks.copy_vector(source + position * count * VECTOR, line + position * VECTOR)


@helper
def filter_slices(
    source: int,
    source_map: Any,
    operator: Any,
    first_filter: int,
    count: int,
    target: int,
    target_map: Any,
    first_output: int,
) -> None:
    """Apply `count` filters across the slices, until the target is full. Every slice is laid out alike."""
    index, weights = operator.index_address, operator.weights_address + first_filter * FLOAT
    pairs, filters = operator.pairs, operator.filters
    slice_bytes, used_bytes = source_map.slice_bytes, source_map.vector_lines * source_map.line_bytes
    spare_slice = source + source_map.slices * slice_bytes
    if first_output == 0:
        for offset in range(0, used_bytes, VECTOR):
            blocks.clear_vector(spare_slice + offset)
    map_bytes = target_map.total_bytes
    for output in range(target_map.slices):
        entry = index_entry(index, first_output + output, pairs)
        for done in range(0, count, MOST_SLICE_FILTERS):
            size, taps = min(MOST_SLICE_FILTERS, count - done), weights + done * FLOAT
            place = target + done * map_bytes + output * slice_bytes
            for offset in range(0, used_bytes, POSITIONS * VECTOR):
                blocks.filter_slices(
                    source + offset, slice_bytes, entry, taps, pairs, filters, size, place + offset, map_bytes
                )
