"""Records and runs the programs that give an image's gradient, as `gradient_kernel` describes."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from scatcli.arrays import Array
from scatcli.threads import parallel_map
from scatcli.transforms.engine import gradient_kernel, instructions
from scatcli.transforms.engine.cpu import CpuTransform, task_size
from scatcli.transforms.engine.memory import borrowed_arena
from scatcli.transforms.engine.planning import Outline
from scatcli.transforms.engine.recorder import MapNumbers, Program
from scatcli.transforms.engine.samples import PreparedSamples
from scatcli.transforms.engine.settings import WaveletPath
from scatcli.transforms.engine.stacks import Stack
from scatcli.transforms.wavelet2d.cascade import PlaneCascade
from scatcli.transforms.wavelet2d.cpu_backend import PlaneRecorder
from scatcli.transforms.wavelet2d.settings import Settings
from scatcli.transforms.wavelet2d.wavelets import bank_filters


class _GradientRecorder(PlaneRecorder):
    def __init__(self, settings: Settings) -> None:
        self._to_undo: list[tuple[int, dict[str, int]]] = []
        self._is_averaging = False
        super().__init__(settings, lines_in_lanes=True, part=0, parts=1)

    def record(self, kind: int, **fields: int) -> None:
        self._to_undo.append((kind, fields))
        if not self._is_averaging:
            super().record(kind, **fields)

    @contextmanager
    def scope(self) -> Iterator[None]:
        earlier = len(self._to_undo)
        with super().scope():
            yield
        self._undo_all_but(earlier)

    def finish(self) -> Program:
        self._undo_all_but(0)
        return super().finish()

    def emit(self, maps: MapNumbers, average: int, paths: Sequence[WaveletPath]) -> None:
        self._is_averaging = True  # a gradient does not depend on the averages' values
        super().emit(maps, average, paths)
        self._is_averaging = False

    def wavelet_modulus(self, maps: MapNumbers, bank: int) -> MapNumbers:
        (source,) = maps
        real, _ = self.wavelets(source, bank, take_modulus=False)
        moduli = self.allocate(self.shape(real[0]), len(real))
        self.record(instructions.MODULI, source=real[0], target=moduli[0], filter_count=len(real))
        return self.by_orientation(moduli)

    def _undo_all_but(self, count: int) -> None:
        while len(self._to_undo) > count:
            kind, fields = self._to_undo.pop()
            super().record(instructions.BACKWARD + kind, **fields)


def _record(settings: Settings, outline: Outline, *_: int) -> Program:
    recorder = _GradientRecorder(settings)
    PlaneCascade(settings, outline, recorder).scatter(recorder.sample)
    return recorder.finish()


GRADIENTS = CpuTransform(bank_filters, _record)


def gradients(settings: Settings, stack: Stack, of_output: Array) -> Array:
    """The gradient of (n, H, W) images, given that of their coefficients. Not for rotation invariance."""
    count, shape = len(stack.samples), stack.samples.shape[1:]
    program, of_images = GRADIENTS.program(settings, shape, True), np.empty(stack.samples.shape, np.float32)
    step = math.ceil(task_size(stack.samples.size) / math.prod(shape))

    def run_part(start: int) -> None:
        # Neither the offset nor the factor that this takes out changes the gradient.
        images, part = PreparedSamples(settings, stack.part(start, step)).values, slice(start, start + step)
        given = np.require(of_output[part], np.float32, ["C", "A"])
        with borrowed_arena(2 * program.arena_bytes) as arena:
            gradient_kernel.run(program, arena, images, given, of_images[part])

    parallel_map(run_part, range(0, count, step))
    return of_images
