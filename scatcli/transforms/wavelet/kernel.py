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
from scatcli.transforms.wavelet import blocks, simd
from scatcli.transforms.wavelet.blocks import LINES, MOST_FILTERS, POSITIONS, SMOOTHED
from scatcli.transforms.wavelet.simd import FLOAT, LANES, VECTOR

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

_helper = register_jitable(error_model="numpy")


def _cached(function: Callable[..., None]) -> Any:
    # Numba notices changes to this file alone, so the cache is named after the inlined ones too.
    sources = b"".join(Path(str(module.__file__)).read_bytes() for module in (blocks, simd))
    function.__qualname__ += f"_{xxhash.xxh32_hexdigest(sources)}"
    try:
        return numba.njit(nogil=True, cache=True, error_model="numpy")(function)
    except RuntimeError:  # neither the installation nor the home folder can be written to
        return numba.njit(nogil=True, error_model="numpy")(function)


@_helper
def _first_pass(op: Any, arena: int, first_output: int, count: int, lines_per_vector: int) -> None:
    """Filter every line at `count` output positions, into the scratch line."""
    source, scratch, filters, pairs = arena + op.source, arena + op.scratch, op.filters, op.first_pairs
    step, last, stride, weights = filters * VECTOR, op.lines - 1, op.stride, op.first_weights
    line_step, block = step * lines_per_vector, SMOOTHED if filters == 1 else LINES
    first_index = op.first_index + first_output * pairs * 16
    for line in range(0, op.lines, block):
        for output in range(count):
            index, target = first_index + output * pairs * 16, scratch + output * step
            if filters == 1:
                blocks.smooth_lines(source, stride, line, last, index, weights, pairs, target, line_step)
                continue
            done = 0
            while done < filters:
                # Whole cosine and sine pairs, so that each block starts on a cosine.
                size = filters - done if filters - done <= MOST_FILTERS else MOST_FILTERS - 1
                taps, part = weights + done * FLOAT, target + done * VECTOR
                blocks.filter_lines(
                    source, stride, line, last, index, taps, pairs, filters, size, part, line_step
                )
                done += size
        if lines_per_vector > 1:
            for finished in range(line, min(line + block, last + 1)):
                for number in range(filters):
                    tile = scratch + finished * line_step + number * VECTOR
                    blocks.transpose_tile(tile, step, tile, step)
    for number in range(filters):
        blocks.clear_vector(scratch + op.second_inputs * step + number * VECTOR)


@_helper
def _second_pass(op: Any, arena: int, line: int) -> None:
    """Filter the scratch line into one line of each output map."""
    scratch, target, last = (
        arena + op.scratch,
        arena + op.target + line * op.target_stride,
        op.second_outputs - 1,
    )
    index, weights, pairs, filters = op.second_index, op.second_weights, op.second_pairs, op.filters
    if filters == 1:
        for first in range(0, last + 1, SMOOTHED):
            blocks.smooth_positions(scratch, first, last, index, weights, pairs, target, op.target_step)
    else:
        sign, corrections, maps, imaginary = (
            op.constants,
            op.constants + FLOAT,
            op.map_stride,
            op.imaginary_offset,
        )
        means, parts = scratch - (last + 1) * VECTOR, int(imaginary != 0)
        for first in range(0, last + 1, POSITIONS):
            blocks.axial_wavelets(
                scratch,
                first,
                last,
                index,
                weights,
                pairs,
                filters,
                corrections,
                means,
                target,
                maps,
                imaginary,
                parts,
            )
            for pair in range(1, filters // 2):
                source, taps = scratch + 2 * pair * VECTOR, weights + 2 * pair * FLOAT
                correction, out = corrections + (pair + 1) * FLOAT, target + 2 * pair * maps
                blocks.oblique_wavelets(
                    source,
                    first,
                    last,
                    index,
                    taps,
                    pairs,
                    filters,
                    correction,
                    means,
                    out,
                    maps,
                    imaginary,
                    parts,
                    sign,
                )
    if op.zero_slot:
        for number in range(max(filters - 1, 1)):
            blocks.clear_vector(target + number * op.map_stride + op.zero_slot)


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
            if op.kind == FILTER:
                for first in range(0, op.first_outputs, lines_per_vector):
                    _first_pass(
                        op, arena, first, min(lines_per_vector, op.first_outputs - first), lines_per_vector
                    )
                    _second_pass(op, arena, first // lines_per_vector)
            elif op.kind == ANGULAR:
                last, target = op.columns - 1, arena + op.target
                for first in range(0, last + 1, SMOOTHED):
                    blocks.angular_modulus(
                        arena, first, last, op.first_index, op.first_weights, op.first_pairs, target
                    )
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
