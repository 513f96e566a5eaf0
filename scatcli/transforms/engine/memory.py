"""Keeps the kernel's large arrays for the next call.

Fresh memory costs a page fault for every 4 kB, which can take a quarter as long as the transform.
"""

import math
import weakref
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import numpy as np

from scatcli.arrays import Array
from scatcli.transforms.engine.simd import FLOAT, VECTOR

_LARGEST_KEPT_ARENA = 2**28  # in bytes, like the next two
_LEAST_KEPT_OUTPUT = 2**22  # the allocator itself reuses smaller ones
_LARGEST_KEPT_OUTPUT = 2**27

_spare_arenas: list[Array] = []
_spare_output: deque[Array] = deque(maxlen=1)


@contextmanager
def borrowed_arena(size: int) -> Iterator[Array]:
    """Memory in which a kernel can align `size` bytes."""
    try:
        arena = _spare_arenas.pop()
    except IndexError:
        arena = np.empty(0, np.uint8)
    if len(arena) < size + VECTOR:
        arena = np.zeros(size + VECTOR, np.uint8)
    yield arena
    if len(arena) <= _LARGEST_KEPT_ARENA:
        _spare_arenas.append(arena)


def new_output(shape: tuple[int, ...]) -> Array:
    """An empty float32 array. It takes the memory of the last one of its size that the caller let go of."""
    count = math.prod(shape)
    if not _LEAST_KEPT_OUTPUT <= count * FLOAT <= _LARGEST_KEPT_OUTPUT:
        return np.empty(shape, np.float32)
    memory = np.empty(0, np.float32)
    with suppress(IndexError):
        memory = _spare_output.pop()
    if len(memory) != count:
        memory = np.empty(count, np.float32)
    # Every view of `values` keeps `values` alive. Without the buffer between them, views would skip it.
    values = np.frombuffer(memory.data, np.float32)
    weakref.finalize(values, _spare_output.append, memory)
    return values.reshape(shape)
