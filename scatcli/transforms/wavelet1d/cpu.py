"""Runs the CPU kernel over the pieces of many signals, on every allowed thread."""

from functools import lru_cache

import numpy as np

from scatcli.arrays import Array
from scatcli.transforms.engine.simd import FLOAT, LANES, VECTOR
from scatcli.transforms.wavelet1d import kernel
from scatcli.transforms.wavelet1d.pieces import Piece
from scatcli.transforms.wavelet1d.program import Program
from scatcli.transforms.wavelet1d.settings import Settings

_SHORTEST_PROGRAM = 2**13
_program = lru_cache(maxsize=64)(Program)


def scatter_piece(settings: Settings, piece: Piece, samples: Array, output: Array) -> None:
    """Write the piece's columns of `output`, given its (n, length) float32 samples."""
    # One program serves every length up to a power of two.
    program = _program(settings, max(1 << (samples.shape[1] - 1).bit_length(), _SHORTEST_PROGRAM))
    memory = np.empty(program.arena_floats + LANES, np.float32)
    arena = memory[-memory.ctypes.data % VECTOR // FLOAT :]
    # Numba would compile once more for writable samples than for a read-only memory map.
    samples = samples.view()
    samples.flags.writeable = False
    kernel.run(
        program.instructions, arena, samples, output,
        piece.columns.start, piece.first_centre, piece.hop, piece.frames, piece.weight,
    )  # fmt: skip
