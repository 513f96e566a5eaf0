"""Records the plane's wavelets as instructions for the kernel."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from scatcli.arrays import Array
from scatcli.transforms.engine import instructions
from scatcli.transforms.engine.cpu import CpuTransform
from scatcli.transforms.engine.operators import Operator
from scatcli.transforms.engine.planning import Filtering, Outline
from scatcli.transforms.engine.recorder import MapNumbers, Program, Recorder
from scatcli.transforms.engine.stacks import Stack
from scatcli.transforms.wavelet2d.cascade import PlaneCascade
from scatcli.transforms.wavelet2d.settings import Settings
from scatcli.transforms.wavelet2d.wavelets import bank_filters, mean_corrections, oblique_pairs


@dataclass(frozen=True)
class _BankConstants:
    """The constants that `passes.wavelets_from_scratch` needs."""

    wavelet: str
    bank: int
    transposed: bool

    def __call__(self, filterings: Sequence[Filtering]) -> Array:
        rows, columns = filterings[self.bank]
        first, second = (rows, columns) if self.transposed else (columns, rows)
        # A mirrored wavelet is reversed along the column axis, which is the first or the second pass.
        sign = 1.0 if self.transposed else -1.0
        return np.concatenate([[sign], -mean_corrections(self.wavelet, first.taps, second.taps)])


@dataclass(frozen=True)
class _WaveWeights:
    wave: Operator

    def __call__(self, filterings: Sequence[Filtering]) -> Array:
        return self.wave.taps.weights


class PlaneRecorder(Recorder):
    def __init__(self, settings: Settings, lines_in_lanes: bool, part: int, parts: int) -> None:
        super().__init__(settings.paths, 2, lines_in_lanes, part, parts)
        self._settings = settings

    def wavelet_modulus(self, maps: MapNumbers, bank: int) -> MapNumbers:
        moduli = [self.wavelets(source, bank, take_modulus=True)[0] for source in maps]
        return self.join([self.by_orientation(some) for some in moduli])

    def wavelet_parts(self, maps: MapNumbers, bank: int) -> tuple[MapNumbers, MapNumbers]:
        parts = [map(self.by_orientation, self.wavelets(source, bank, take_modulus=False)) for source in maps]
        real, imaginary = zip(*parts, strict=True)
        return self.join(real), self.join(imaginary)

    def angular_modulus(
        self, maps: MapNumbers, orbits: Sequence[Sequence[int]], wave: Operator
    ) -> MapNumbers:
        paired_angles, pairs = wave.index().ravel().tolist(), len(wave.taps.offsets)
        results = []
        for orbit in orbits:
            sources = tuple(maps[orbit[angle]] for angle in paired_angles)
            results.append(self.combine(instructions.ANGULAR_MODULUS, sources, _WaveWeights(wave), 1, pairs))
        return results

    def wavelets(self, source: int, bank: int, take_modulus: bool) -> tuple[MapNumbers, MapNumbers]:
        """The real and the imaginary parts, in the kernel's order; or else the moduli, twice."""
        count = 2 + 2 * len(oblique_pairs(self._settings.orientations))
        transposed = self.shape(source).transposed
        first, second, shape = self.plane_passes(source, bank)
        real = self.allocate(shape, count)
        imaginary = real if take_modulus else self.allocate(shape, count)
        self.record(
            instructions.PLANE_WAVELETS,
            source=source,
            target=real[0],
            imaginary_target=imaginary[0],
            first_operator=first,
            second_operator=second,
            filter_count=count + 1,
            constants=self.constants(_BankConstants(self._settings.wavelet, bank, transposed)),
        )
        return real, imaginary

    def by_orientation(self, maps: MapNumbers) -> MapNumbers:
        """Put the maps that `wavelets` gives in the order of their angles."""
        count = self._settings.orientations
        # The kernel writes the wave along the source's lines, the wave across them, and then the oblique
        # pairs. An odd count has no orientation of a quarter turn, so that map goes unused.
        angles = [0, count / 2] if self.shape(maps[0]).transposed else [count / 2, 0]
        for angle in oblique_pairs(count):
            angles += angle, count - angle
        return [maps[angles.index(angle)] for angle in range(count)]


def _record(settings: Settings, outline: Outline, lines_in_lanes: bool, part: int, parts: int) -> Program:
    recorder = PlaneRecorder(settings, lines_in_lanes, part, parts)
    PlaneCascade(settings, outline, recorder).scatter(recorder.sample)
    return recorder.finish()


TRANSFORM = CpuTransform(bank_filters, _record)


def scatter(settings: Settings, stacks: Sequence[Stack]) -> list[Array]:
    """The (n, paths, h, w) float32 coefficients of each stack of (n, H, W) images."""
    # Threads that share an image divide its second layer, which rotation invariance needs whole.
    can_share = settings.order > 1 and not settings.rotation_invariant
    return TRANSFORM.scatter(settings, stacks, most_parts=settings.orientations if can_share else 1)
