"""The scattering cascade, written once over the few operations that a backend supplies."""

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from typing import Generic, Protocol, TypeVar

from scatcli.transforms.wavelet2d.operators import Filtering, Operator, Stage, angular_wave, plan_stage
from scatcli.transforms.wavelet2d.settings import Path, Settings, Shape

Maps = TypeVar("Maps")  # a backend's ordered collection of equally sized 2-D signals


class Backend(Protocol[Maps]):
    def smooth(self, maps: Maps, filtering: Filtering) -> Maps: ...

    def wavelet_modulus(self, maps: Maps, bank: Filtering) -> Maps:
        """|map * psi| for each map and, within it, each orientation."""

    def wavelet_parts(self, maps: Maps, bank: Filtering) -> tuple[Maps, Maps]:
        """The real and the imaginary parts of map * psi, in the same order."""

    def angular_modulus(self, maps: Maps, orbits: Sequence[Sequence[int]], wave: Operator) -> Maps:
        """For each orbit of map numbers, the modulus of its product with a complex wave."""

    def emit(self, maps: Maps, average: Filtering, paths: Sequence[Path]) -> None:
        """Average the maps into the output."""

    def batches(self, maps: Maps, paths: Sequence[Path]) -> Iterable[tuple[Maps, Sequence[Path]]]:
        """Split the maps into the groups that this backend likes to follow to the end."""

    def scope(self) -> AbstractContextManager[object]:
        """Maps made inside are dead once it ends."""


class Cascade(Generic[Maps]):
    def __init__(self, settings: Settings, shape: Shape, backend: Backend[Maps]) -> None:
        self.settings, self.shape, self.backend = settings, shape, backend

    def scatter(self, image: Maps) -> None:
        self._propagate(image, [()])

    def _propagate(self, signals: Maps, signal_paths: Sequence[Path]) -> None:
        """S[p] = U[p] * phi, and U[p + (j, l)] = |U[p] * psi_(j,l)|, for paths with equal scales."""
        backend, angles = self.backend, range(self.settings.orientations)
        scales = self.settings.next_scales(signal_paths[0])
        stage = self._stage(signal_paths[0], scales)
        descend = self._propagate_orbit if self.settings.rotation_invariant else self._propagate
        for maps, paths in backend.batches(signals, signal_paths):
            with backend.scope():
                pyramid = self._pyramid(maps, stage)
                self._emit(pyramid[stage.average.level], stage.average, paths)
                for scale, bank in zip(scales, stage.banks, strict=True):
                    with backend.scope():
                        moduli = backend.wavelet_modulus(pyramid[bank.level], bank)
                        descend(moduli, [(*path, (scale, angle)) for path in paths for angle in angles])

    def _propagate_orbit(self, moduli: Maps, paths: Sequence[Path]) -> None:
        """Combined scattering of one scale's moduli, seen as a signal over position and angle.

        Turning the image shifts that signal along the angle, which changes only the phase of its
        angular Fourier coefficients.
        """
        count, first_scale = self.settings.orientations, paths[0][0][0]
        for frequency in range(count // 2 + 1):
            self._emit_angular(moduli, [range(count)], 2 * frequency, [((first_scale, frequency),)])
        scales = self.settings.next_scales(paths[0])
        stage = self._stage(paths[0], scales)
        pyramid = self._pyramid(moduli, stage)
        # Along an orbit, the second wavelet keeps a fixed angle to the first.
        orbits = [[(angle - turn) % count * count + angle for angle in range(count)] for turn in range(count)]
        for scale, bank in zip(scales, stage.banks, strict=True):
            with self.backend.scope():
                # Half a turn conjugates a wavelet, so the real part holds the even frequencies
                # and the imaginary part the odd ones.
                parts = self.backend.wavelet_parts(pyramid[bank.level], bank)
                for cycles in range(count + 1):
                    children = [((first_scale, cycles), (scale, turn)) for turn in range(count)]
                    self._emit_angular(parts[cycles % 2], orbits, cycles, children)

    def _emit_angular(
        self, maps: Maps, orbits: Sequence[Sequence[int]], cycles: int, paths: Sequence[Path]
    ) -> None:
        with self.backend.scope():
            moduli = self.backend.angular_modulus(
                maps, orbits, angular_wave(self.settings.orientations, cycles)
            )
            self._emit(moduli, self._stage(paths[0], range(0)).average, paths)

    def _emit(self, maps: Maps, average: Filtering, paths: Sequence[Path]) -> None:
        if len(paths[0]) >= self.settings.min_order:
            self.backend.emit(maps, average, paths)

    def _stage(self, path: Path, scales: range) -> Stage:
        resolution = self.settings.resolution(path[-1][0]) if path else 0
        return plan_stage(self.settings, self.shape, resolution, scales)

    def _pyramid(self, maps: Maps, stage: Stage) -> list[Maps]:
        levels = [maps]
        for halving in stage.halvings:
            levels.append(self.backend.smooth(levels[-1], halving))
        return levels
