"""The compiled interpreter that runs a recorded cascade.

A signal is a list of lines, and a line is a list of vectors that ends in a zero vector. The lanes of
a vector hold the same pixel of LANES images or, `within_image`, of LANES neighbouring lines.
A filtering first runs along the lines, into a scratch line, and then along that. Its result is
therefore transposed. Both layouts do the same arithmetic, so they give the same bits.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import numpy as np
import xxhash
from numba.extending import register_jitable

from scatcli.arrays import Array
from scatcli.transforms.engine import simd
from scatcli.transforms.engine.simd import FLOAT, LANES, VECTOR
from scatcli.transforms.wavelet2d import blocks
from scatcli.transforms.wavelet2d.blocks import GROUP, LINES, MOST_FILTERS, PAIR, POSITIONS

FILTER, ANGULAR, LOAD, STORE, STORE_TRANSPOSED = range(5)

# `source` and `target` are offsets into the arena, the input or the output; tables are addresses.
INSTRUCTION = np.dtype(
    [
        (name, np.int64)
        for name in (
            *("kind", "source", "lines", "stride", "target", "target_stride", "target_step", "zero_slot"),
            *("first_index", "first_weights", "first_pairs", "first_outputs"),
            *("second_index", "second_weights", "second_pairs", "second_inputs", "second_outputs"),
            *("filters", "constants", "map_stride", "imaginary_offset", "scratch", "rows", "columns"),
        )
    ]
)

_helper = register_jitable(error_model="numpy", forceinline=True)


def _cached(function: Callable[..., None]) -> Any:
    # Numba notices changes to this file alone, so the cache is named after the inlined ones too.
    sources = b"".join(Path(str(module.__file__)).read_bytes() for module in (blocks, simd))
    function.__qualname__ += f"_{xxhash.xxh32_hexdigest(sources)}"
    try:
        return numba.njit(nogil=True, cache=True, error_model="numpy")(function)
    except RuntimeError:  # neither the installation nor the home folder can be written to
        return numba.njit(nogil=True, error_model="numpy")(function)


@_helper
def _row(index: int, output: int, pairs: int) -> int:
    """Where an output's offsets start in an index table."""
    return index + ((output & -GROUP) * pairs + (output & GROUP - 1)) * PAIR


@_helper
def _smooth(op: Any, arena: int, lines_per_vector: int) -> None:
    """Apply a single filter along both axes."""
    # Read once: after each store, the compiler would have to assume that `op` had changed.
    source, lines, stride, scratch = arena + op.source, op.lines, op.stride, arena + op.scratch
    index, weights, pairs, outputs = op.first_index, op.first_weights, op.first_pairs, op.first_outputs
    second_index, second_weights, second_pairs = op.second_index, op.second_weights, op.second_pairs
    positions, zero, zero_slot = op.second_outputs, scratch + op.second_inputs * VECTOR, op.zero_slot
    target, target_stride, step, tile = (
        arena + op.target,
        op.target_stride,
        op.target_step,
        lines_per_vector * VECTOR,
    )
    for first in range(0, outputs, lines_per_vector):
        for line in range(0, lines, GROUP):
            for lane in range(min(lines_per_vector, outputs - first)):
                row, part = _row(index, first + lane, pairs), scratch + line * tile + lane * VECTOR
                blocks.smooth_lines(source + line * stride, stride, row, weights, pairs, part, tile)
            if lines_per_vector > 1:
                _turn_tiles(scratch + line * tile, min(GROUP, lines - line), 1)
        blocks.clear_vector(zero)
        last = target + (positions - 1) * step
        for position in range(0, positions, GROUP):
            row = _row(second_index, position, second_pairs)
            blocks.smooth_positions(
                scratch, row, second_weights, second_pairs, target + position * step, step, last
            )
        if zero_slot:
            blocks.clear_vector(target + zero_slot)
        target += target_stride


@_helper
def _first_pass(op: Any, arena: int, first: int, lines_per_vector: int) -> None:
    """Apply a bank's filters to every line, at the outputs from `first` that share a vector."""
    source, lines, stride, scratch = arena + op.source, op.lines, op.stride, arena + op.scratch
    index, weights, pairs, filters = op.first_index, op.first_weights, op.first_pairs, op.filters
    step, lanes = filters * VECTOR, min(lines_per_vector, op.first_outputs - first)
    tile, zero = step * lines_per_vector, scratch + op.second_inputs * step
    for line in range(0, lines, LINES):
        for lane in range(lanes):
            row, target, done = _row(index, first + lane, pairs), scratch + line * tile + lane * step, 0
            while done < filters:
                # Whole cosine and sine pairs, so that each block starts on a cosine.
                size = filters - done if filters - done <= MOST_FILTERS else MOST_FILTERS - 1
                taps, part = weights + done * FLOAT, target + done * VECTOR
                blocks.filter_lines(
                    source + line * stride, stride, row, taps, pairs, filters, size, part, tile
                )
                done += size
        if lines_per_vector > 1:
            _turn_tiles(scratch + line * tile, min(LINES, lines - line), filters)
    for number in range(filters):
        blocks.clear_vector(zero + number * VECTOR)


@_helper
def _turn_tiles(start: int, count: int, filters: int) -> None:
    """Within one image, the lanes must change over from the second axis to the first."""
    step = filters * VECTOR
    for tile in range(start, start + count * LANES * step, LANES * step):
        for part in range(tile, tile + step, VECTOR):
            blocks.transpose_tile(part, step, part, step)


@_helper
def _second_pass(op: Any, arena: int, target: int) -> None:
    """Filter the scratch line into one line of each of a bank's maps."""
    index, weights, pairs, filters = op.second_index, op.second_weights, op.second_pairs, op.filters
    scratch, maps, imaginary, zero = (
        arena + op.scratch,
        op.map_stride,
        op.imaginary_offset,
        target + op.zero_slot,
    )
    sign, corrections, means = op.constants, op.constants + FLOAT, scratch - GROUP * VECTOR
    for position in range(0, op.second_outputs, POSITIONS):
        row, out = _row(index, position, pairs), target + position * VECTOR
        blocks.axial_wavelets(scratch, row, weights, pairs, filters, corrections, means, out, maps, imaginary)
        for pair in range(1, filters >> 1):
            source, taps = scratch + 2 * pair * VECTOR, weights + 2 * pair * FLOAT
            correction, out = corrections + (pair + 1) * FLOAT, out + 2 * maps
            blocks.oblique_wavelets(
                source, row, taps, pairs, filters, correction, means, out, maps, imaginary, sign
            )
    for number in range(filters - 1):
        blocks.clear_vector(zero + number * maps)


@_helper
def _transpose(source: int, stride: int, rows: int, columns: int, target: int, target_stride: int) -> None:
    if rows < LANES or columns < LANES:
        for row in range(rows):
            for column in range(columns):
                blocks.copy_float(
                    source + row * stride + column * FLOAT, target + column * target_stride + row * FLOAT
                )
        return
    for top in range(0, rows, LANES):
        for left in range(0, columns, LANES):
            row, column = min(top, rows - LANES), min(left, columns - LANES)
            tile = target + column * target_stride + row * FLOAT
            blocks.transpose_tile(source + row * stride + column * FLOAT, stride, tile, target_stride)


@_helper
def _move(op: Any, arena: int, images: int, output: int, count: int, within_image: bool) -> None:
    """Copy between the arena and the caller's arrays. `rows` counts lanes, over all lines."""
    for line in range(op.lines):
        lanes = min(LANES, op.rows - line * LANES) if within_image else count
        source, target = op.source + line * op.stride, op.target + line * op.target_stride
        if op.kind == LOAD:
            _transpose(images + source, op.target_step, lanes, op.columns, arena + target, VECTOR)
            blocks.clear_vector(arena + target + op.zero_slot)
        elif op.kind == STORE_TRANSPOSED:
            _transpose(arena + source, VECTOR, op.columns, lanes, output + target, op.target_step)
        else:
            for position in range(op.columns):
                vector, row = arena + source + position * VECTOR, output + target + position * op.target_step
                if lanes == LANES:
                    blocks.copy_vector(vector, row)
                else:
                    for lane in range(lanes):
                        blocks.copy_float(vector + lane * FLOAT, row + lane * FLOAT)


@_cached
def run(
    program: Array,
    arena: int,
    images: int,
    image_bytes: int,
    output: int,
    output_bytes: int,
    count: int,
    within_image: bool,
) -> None:
    """Run `program` on `count` images. All three arrays are given by address."""
    images_per_vector, lines_per_vector = (1, LANES) if within_image else (LANES, 1)
    for start in range(0, count, images_per_vector):
        for op in program:
            if op.kind == FILTER and op.filters == 1:
                # Two calls, so that the compiler strips the other layout's loops from each.
                if within_image:
                    _smooth(op, arena, LANES)
                else:
                    _smooth(op, arena, 1)
            elif op.kind == FILTER:
                target = arena + op.target
                for first in range(0, op.first_outputs, lines_per_vector):
                    if within_image:
                        _first_pass(op, arena, first, LANES)
                    else:
                        _first_pass(op, arena, first, 1)
                    _second_pass(op, arena, target)
                    target += op.target_stride
            elif op.kind == ANGULAR:
                index, weights, pairs, target = (
                    op.first_index,
                    op.first_weights,
                    op.first_pairs,
                    arena + op.target,
                )
                for offset in range(0, op.columns * VECTOR, GROUP * VECTOR):
                    blocks.angular_modulus(arena + offset, index, weights, pairs, target + offset)
            else:
                present = min(images_per_vector, count - start)
                _move(
                    op,
                    arena,
                    images + start * image_bytes,
                    output + start * output_bytes,
                    present,
                    within_image,
                )
