"""The compiled interpreter that runs a linked program. `instructions` describes its tables and memory.

It works on raw addresses and checks no bounds. The tests run the same programs in a NumPy interpreter
that does: change the two together.
"""

from typing import Any

from scatcli.arrays import Array
from scatcli.transforms.engine import blocks, instructions, passes, powers, products, simd, transfers
from scatcli.transforms.engine.blocks import GROUP, OFFSET
from scatcli.transforms.engine.compiling import compiled, spliced
from scatcli.transforms.engine.instructions import SCRATCH
from scatcli.transforms.engine.linking import LinkedProgram
from scatcli.transforms.engine.simd import FLOAT, LANES, VECTOR


def run(program: LinkedProgram, arena: Array, samples: Array, output: Array) -> None:
    """Transform contiguous float32 samples into `output`. The arena needs VECTOR bytes to spare."""
    aligned_arena = aligned(arena)
    run_instructions(
        program.instructions,
        program.maps,
        program.operators,
        program.constant_addresses,
        program.listed_offsets.ctypes.data,
        aligned_arena,
        aligned_arena + program.results_offset,
        program.result_count,
        samples.ctypes.data,
        samples[0].nbytes,
        len(samples),
        output.ctypes.data,
        program.lines_in_lanes,
    )


def aligned(arena: Array) -> int:
    """The first address in the arena that is a whole number of vectors."""
    return -(-arena.ctypes.data // VECTOR) * VECTOR


@compiled(blocks, instructions, passes, powers, products, simd, transfers, nogil=True)
def run_instructions(
    program: Array,
    maps: Array,
    operators: Array,
    constant_addresses: Array,
    listed_offsets: int,
    arena: int,
    results: int,
    result_count: int,
    samples: int,
    sample_bytes: int,
    sample_count: int,
    all_output: int,
    lines_in_lanes: bool,
) -> None:
    samples_per_vector = 1 if lines_in_lanes else LANES
    for start in range(0, sample_count, samples_per_vector):
        present = min(samples_per_vector, sample_count - start)
        output = all_output + start * result_count * FLOAT
        position, present_slice = 0, 0
        while position < len(program):
            instruction = program[position]
            position += 1
            kind, source_map, target_map = (
                instruction.kind,
                maps[instruction.source],
                maps[instruction.target],
            )
            first, second = operators[instruction.first_operator], operators[instruction.second_operator]
            source, target = arena + source_map.offset, arena + target_map.offset
            if kind in (instructions.SMOOTH, instructions.SMOOTH_INTO_RESULTS):
                _smooth(instruction, source_map, target_map, first, second, arena, results, lines_in_lanes)
            elif kind in (instructions.PLANE_WAVELETS, instructions.FILTER_LINES):
                constants, imaginary_offset = 0, 0
                if kind == instructions.PLANE_WAVELETS:
                    constants = constant_addresses[instruction.constants]
                    imaginary_offset = maps[instruction.imaginary_target].offset - target_map.offset
                _filter_lines(
                    instruction, source_map, target_map, first, second,
                    constants, imaginary_offset, arena, lines_in_lanes,
                )  # fmt: skip
            elif kind == instructions.FIRST_PASS:
                lines_per_vector = LANES if lines_in_lanes else 1
                products.both_passes(program, position - 1, maps, first, second, arena, lines_per_vector)
                position += instruction.sum_count
            elif kind == instructions.FILTER_SLICES:
                first_filter, count = instruction.first_filter, instruction.filter_count
                passes.filter_slices(
                    source, source_map, first, first_filter, count, target, target_map, present_slice
                )
            elif kind in (instructions.ANGULAR_MODULUS, instructions.NORM_OF_SUMS):
                map_offsets = listed_offsets + instruction.map_list * OFFSET
                weights = constant_addresses[instruction.constants]
                target += present_slice * target_map.slice_bytes
                _combine(instruction, map_offsets, weights, source_map, target, arena)
            elif kind == instructions.NEXT_SLICE:
                present_slice = (present_slice + 1) % target_map.slices
                if present_slice:
                    position = instruction.loop_start
            elif kind == instructions.POWER_MEANS:
                powers.means_across_slices(source, source_map, first, target, target_map.total_bytes)
            elif kind == instructions.LOAD:
                transfers.load(samples + start * sample_bytes, present, target, target_map, lines_in_lanes)
            elif kind == instructions.STORE_PATH:
                transfers.store_path(source, source_map, output, instruction.path)
            elif kind == instructions.STORE_RESULTS:
                transfers.transpose(results, VECTOR, result_count, present, output, result_count * FLOAT)


@spliced
def _smooth(
    instruction: Any,
    source_map: Any,
    target_map: Any,
    first: Any,
    second: Any,
    arena: int,
    results: int,
    lines_in_lanes: bool,
) -> None:
    into_map = instruction.kind == instructions.SMOOTH
    if into_map:
        target, slice_step = arena + target_map.offset, target_map.slice_bytes
        line_step, step = target_map.line_bytes, VECTOR
    else:
        # The results have no padding, and are never transposed.
        slice_step = first.outputs * second.outputs * VECTOR
        target = results + instruction.path * source_map.slices * slice_step
        line_step, step = VECTOR, first.outputs * VECTOR
        if source_map.transposed:
            line_step, step = second.outputs * VECTOR, VECTOR
    source, scratch = arena + source_map.offset, arena + SCRATCH
    for _ in range(source_map.slices):
        # With a constant as the last argument, the compiler strips the other layout's loops from each call.
        if lines_in_lanes:
            passes.smooth(
                source, source_map, first, second, scratch, target, line_step, step, into_map, LANES
            )
        else:
            passes.smooth(source, source_map, first, second, scratch, target, line_step, step, into_map, 1)
        source += source_map.slice_bytes
        target += slice_step


@spliced
def _filter_lines(
    instruction: Any,
    source_map: Any,
    target_map: Any,
    first: Any,
    second: Any,
    constants: int,
    imaginary_offset: int,
    arena: int,
    lines_in_lanes: bool,
) -> None:
    """The first pass of a bank, followed by the second pass of plane wavelets or by a plain copy."""
    scratch, first_filter, count = arena + SCRATCH, instruction.first_filter, instruction.filter_count
    for slice_number in range(source_map.slices):
        source = arena + source_map.offset + slice_number * source_map.slice_bytes
        target = arena + target_map.offset + slice_number * target_map.slice_bytes
        for output in range(0, first.outputs, LANES if lines_in_lanes else 1):
            if lines_in_lanes:
                passes.fill_scratch(source, source_map, first, first_filter, count, scratch, output, LANES)
            else:
                passes.fill_scratch(source, source_map, first, first_filter, count, scratch, output, 1)
            if instruction.kind == instructions.PLANE_WAVELETS:
                passes.wavelets_from_scratch(scratch, second, constants, target, target_map, imaginary_offset)
            else:
                passes.copy_from_scratch(scratch, count, target, target_map)
            target += target_map.line_bytes


@spliced
def _combine(
    instruction: Any, map_offsets: int, weights: int, source_map: Any, target: int, arena: int
) -> None:
    """Make a map from the same places of listed maps. Their zeros give the target its zeros."""
    sums, terms = instruction.sum_count, instruction.term_count
    used_bytes = source_map.vector_lines * source_map.line_bytes
    for slice_number in range(source_map.slices):
        start = slice_number * source_map.slice_bytes
        if instruction.kind == instructions.ANGULAR_MODULUS:
            for offset in range(start, start + used_bytes, GROUP * VECTOR):
                blocks.angular_modulus(arena + offset, map_offsets, weights, terms, target + offset)
        else:
            for offset in range(start, start + used_bytes, GROUP * VECTOR):
                blocks.norm_of_sums(arena + offset, map_offsets, weights, sums, terms, target + offset)
