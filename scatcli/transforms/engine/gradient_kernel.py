"""The compiled interpreter of programs that give the gradient of an image.

Such a program runs the cascade again and, as each scope ends, undoes the scope's instructions in
reverse order. The arena is twice the usual size: a map's gradient has the map's place in the second half.
"""

from typing import Any

from scatcli.arrays import Array
from scatcli.transforms.engine import adjoints, blocks, instructions, kernel, passes, powers, simd, transfers
from scatcli.transforms.engine.compiling import compiled, spliced
from scatcli.transforms.engine.instructions import BACKWARD, SCRATCH
from scatcli.transforms.engine.kernel import run_instructions
from scatcli.transforms.engine.linking import LinkedProgram
from scatcli.transforms.engine.simd import FLOAT, LANES, VECTOR


def run(program: LinkedProgram, arena: Array, images: Array, of_output: Array, of_images: Array) -> None:
    """Fill `of_images` with the gradient that follows from `of_output`. All are contiguous float32."""
    _run(
        program.instructions,
        program.maps,
        program.operators,
        program.constant_addresses,
        kernel.aligned(arena),
        program.arena_bytes,
        program.result_count,
        images.ctypes.data,
        images[0].nbytes,
        len(images),
        of_output.ctypes.data,
        of_images.ctypes.data,
    )


@compiled(adjoints, blocks, instructions, kernel, passes, powers, simd, transfers, nogil=True)
def _run(
    program: Array,
    maps: Array,
    operators: Array,
    constant_addresses: Array,
    arena: int,
    to_gradient: int,
    result_count: int,
    images: int,
    image_bytes: int,
    image_count: int,
    of_output: int,
    of_images: int,
) -> None:
    for image in range(image_count):
        for position in range(len(program)):
            instruction = program[position]
            kind, source_map, target_map = (
                instruction.kind,
                maps[instruction.source],
                maps[instruction.target],
            )
            source, target = arena + source_map.offset, arena + target_map.offset
            if kind in (instructions.MODULI, BACKWARD + instructions.MODULI):
                size = instruction.filter_count * target_map.total_bytes
                _moduli(source, size, target, to_gradient, kind >= BACKWARD)
            elif kind < BACKWARD:
                run_instructions(
                    program[position : position + 1], maps, operators, constant_addresses,
                    0, arena, 0, 0, images + image * image_bytes, image_bytes, 1, 0, True,
                )  # fmt: skip
                adjoints.clear(target + to_gradient, target_map.total_bytes)
            elif kind == BACKWARD + instructions.STORE_PATH:
                coefficients = of_output + image * result_count * FLOAT
                transfers.load_path(coefficients, instruction.path, source + to_gradient, source_map)
            elif kind == BACKWARD + instructions.LOAD:
                transfers.store_path(target + to_gradient, target_map, of_images, image)
            else:
                _filter_backward(instruction, maps, operators, constant_addresses, arena, to_gradient)


@spliced
def _moduli(real: int, size: int, target: int, to_gradient: int, is_backward: bool) -> None:
    """The imaginary parts lie directly above the real ones."""
    for offset in range(0, size, VECTOR):
        place, part = target + offset, real + offset
        if is_backward:
            adjoints.modulus_gradient(part, part + size, place, place + to_gradient)
        else:
            adjoints.modulus(part, part + size, place)
            blocks.clear_vector(place + to_gradient)


@spliced
def _filter_backward(
    instruction: Any, maps: Array, operators: Array, constant_addresses: Array, arena: int, to_gradient: int
) -> None:
    source_map, target_map = maps[instruction.source], maps[instruction.target]
    first, second = operators[instruction.first_operator], operators[instruction.second_operator]
    scratch, line = arena + SCRATCH, arena + target_map.offset
    for output in range(0, first.outputs, LANES):
        adjoints.clear(scratch, (source_map.vector_lines * LANES + 1) * first.filters * VECTOR)
        if instruction.kind == BACKWARD + instructions.SMOOTH:
            adjoints.smoothed_to_scratch(scratch, second, line + to_gradient)
        else:  # the moduli have left the parts' gradients in place of the parts
            constants = constant_addresses[instruction.constants]
            to_imaginary = maps[instruction.imaginary_target].offset - target_map.offset
            adjoints.wavelets_to_scratch(
                scratch, second, constants, line, target_map.total_bytes, to_imaginary
            )
        adjoints.scratch_to_lines(scratch, first, output, arena + source_map.offset + to_gradient, source_map)
        line += target_map.line_bytes
