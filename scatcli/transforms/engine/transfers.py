"""The kernel's loops that copy between the arena and the caller's arrays."""

from typing import Any

from scatcli.transforms.engine import blocks
from scatcli.transforms.engine.compiling import helper
from scatcli.transforms.engine.simd import FLOAT, LANES, VECTOR


@helper
def transpose(source: int, stride: int, rows: int, columns: int, target: int, target_stride: int) -> None:
    """Transpose a matrix of floats, touching nothing outside it."""
    if rows < LANES or columns < LANES:
        for row in range(rows):
            for column in range(columns):
                blocks.copy_float(
                    source + row * stride + column * FLOAT, target + column * target_stride + row * FLOAT
                )
        return
    for top in range(0, rows, LANES):
        for left in range(0, columns, LANES):
            row, column = min(top, rows - LANES), min(left, columns - LANES)  # the last tiles overlap
            tile = target + column * target_stride + row * FLOAT
            blocks.transpose_tile(source + row * stride + column * FLOAT, stride, tile, target_stride)


@helper
def load(samples: int, sample_count: int, target: int, target_map: Any, lines_in_lanes: bool) -> None:
    """Copy one sample into a map or, with samples in lanes, up to LANES of them."""
    lines, length = target_map.lines, target_map.length
    row_bytes = length * FLOAT
    lines_per_vector = LANES if lines_in_lanes else 1
    lane_step = row_bytes if lines_in_lanes else target_map.slices * lines * row_bytes
    for slice_number in range(target_map.slices):
        line = target + slice_number * target_map.slice_bytes
        for row in range(0, lines, lines_per_vector):
            lanes = min(LANES, lines - row) if lines_in_lanes else sample_count
            transpose(
                samples + (slice_number * lines + row) * row_bytes, lane_step, lanes, length, line, VECTOR
            )
            blocks.clear_vector(line + length * VECTOR)
            line += target_map.line_bytes


@helper
def store_path(source: int, source_map: Any, output: int, path: int) -> None:
    """Copy a map with lines in lanes to one path of a sample's output."""
    lines, length = source_map.lines, source_map.length
    for slice_number in range(source_map.slices):
        line = source + slice_number * source_map.slice_bytes
        target = output + (path * source_map.slices + slice_number) * lines * length * FLOAT
        for first_line in range(0, lines, LANES):
            lanes = min(LANES, lines - first_line)
            if source_map.transposed:  # each vector is then a piece of a row of the output
                _copy_lanes(line, VECTOR, length, lanes, target + first_line * FLOAT, lines * FLOAT)
            else:
                transpose(line, VECTOR, length, lanes, target + first_line * length * FLOAT, length * FLOAT)
            line += source_map.line_bytes


@helper
def load_path(output: int, path: int, target: int, target_map: Any) -> None:
    """The reverse of `store_path`, for a map of one slice."""
    lines, length = target_map.lines, target_map.length
    source = output + path * lines * length * FLOAT
    for first_line in range(0, lines, LANES):
        lanes = min(LANES, lines - first_line)
        if target_map.transposed:
            _copy_lanes(source + first_line * FLOAT, lines * FLOAT, length, lanes, target, VECTOR)
        else:
            transpose(source + first_line * length * FLOAT, length * FLOAT, lanes, length, target, VECTOR)
        target += target_map.line_bytes


@helper
def _copy_lanes(source: int, stride: int, count: int, lanes: int, target: int, target_stride: int) -> None:
    """Copy the first `lanes` floats of each of `count` vectors."""
    for number in range(count):
        vector, row = source + number * stride, target + number * target_stride
        if lanes == LANES:
            blocks.copy_vector(vector, row)
        else:
            for lane in range(lanes):
                blocks.copy_float(vector + lane * FLOAT, row + lane * FLOAT)
