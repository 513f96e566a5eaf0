"""Runs the CPU kernel over a stack of images, on every allowed thread."""

from functools import lru_cache

import numpy as np

from scatcli.arrays import Array
from scatcli.threads import parallel_map, thread_count
from scatcli.transforms.engine.simd import LANES, VECTOR
from scatcli.transforms.wavelet2d import kernel
from scatcli.transforms.wavelet2d.pixels import as_float32
from scatcli.transforms.wavelet2d.program import Program
from scatcli.transforms.wavelet2d.settings import Settings, Shape

_LARGEST_BATCHED = 64 * 64  # pixels; LANES larger images at once would spill from the cache
_TASK_PIXELS = 2**18  # a few milliseconds of work
_LEAST_TASK_PIXELS = 2**15  # below this, starting a thread costs more than it saves
_LEAST_SHARED_PIXELS = 2**16  # from this size, threads share a lone image
_SHARED_ARENA_BYTES = 1_300_000_000
_LARGEST_KEPT_ARENA = 2**28

_program = lru_cache(maxsize=128)(Program)
_spare_arenas: list[Array] = []  # fresh memory would cost a page fault for every 4 kB


def scatter(settings: Settings, images: Array) -> Array:
    """(n, H, W) real images to (n, paths, h, w) float32 coefficients."""
    count, height, width = images.shape
    shape: Shape = height, width
    output = np.empty((count, settings.path_count, *settings.output_shape(shape)), np.float32)
    within_image = height * width > _LARGEST_BATCHED or count < LANES // 2
    program = _program(settings, shape, within_image)

    parts = [program]
    if (
        count == 1
        and height * width >= _LEAST_SHARED_PIXELS
        and settings.order > 1
        and not settings.rotation_invariant
    ):
        sharers = min(thread_count(), settings.orientations, _SHARED_ARENA_BYTES // program.arena_bytes)
        parts = [_program(settings, shape, True, part, sharers) for part in range(sharers)] or parts

    unit = 1 if within_image else LANES
    share = np.clip(images.size / thread_count(), _LEAST_TASK_PIXELS, _TASK_PIXELS)
    size = unit * int(np.ceil(share / (unit * height * width)))

    def run_task(start: int) -> None:
        pixels, gains = as_float32(images[start : start + size], start)
        parallel_map(lambda part: _run(part, pixels, output[start : start + size]), parts)
        if gains is not None:
            output[start : start + size] *= gains[:, None, None, None]

    parallel_map(run_task, range(0, count, size))
    return output


def _run(program: Program, images: Array, output: Array) -> None:
    try:
        arena = _spare_arenas.pop()
    except IndexError:
        arena = np.empty(0, np.uint8)
    if len(arena) < program.arena_bytes + VECTOR:
        arena = np.zeros(program.arena_bytes + VECTOR, np.uint8)
    aligned = -(-arena.ctypes.data // VECTOR) * VECTOR
    kernel.run(
        program.instructions, aligned, images.ctypes.data, images[0].nbytes,
        output.ctypes.data, output[0].nbytes, len(images), program.within_image,
    )  # fmt: skip
    if len(arena) <= _LARGEST_KEPT_ARENA:
        _spare_arenas.append(arena)
