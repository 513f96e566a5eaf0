"""The cascade of oriented wavelets in the plane, plain or rotation-invariant."""

from collections.abc import Sequence
from typing import Protocol

from scatcli.transforms.engine.cascade import Backend, Cascade, Maps
from scatcli.transforms.engine.operators import Operator
from scatcli.transforms.engine.settings import WaveletPath
from scatcli.transforms.wavelet2d.settings import Settings
from scatcli.transforms.wavelet2d.wavelets import angular_wave


class PlaneBackend(Backend[Maps], Protocol[Maps]):
    def wavelet_modulus(self, maps: Maps, bank: int) -> Maps:
        """|map * psi| for each map and, within it, each orientation."""

    def wavelet_parts(self, maps: Maps, bank: int) -> tuple[Maps, Maps]:
        """The real and the imaginary parts of map * psi, in the same order."""

    def angular_modulus(self, maps: Maps, orbits: Sequence[Sequence[int]], wave: Operator) -> Maps:
        """The modulus of each orbit's product with a complex wave. An orbit lists places in `maps`."""


class PlaneCascade(Cascade[Maps]):
    settings: Settings
    backend: PlaneBackend[Maps]

    def follow_wavelets(self, maps: Maps, paths: Sequence[WaveletPath], bank: int, scale: int) -> None:
        children = [(*path, (scale, angle)) for path in paths for angle in range(self.settings.orientations)]
        self.follow(self.backend.wavelet_modulus(maps, bank), children)

    def follow(self, all_maps: Maps, all_paths: Sequence[WaveletPath]) -> None:
        if self.settings.rotation_invariant and all_paths[0]:
            self._follow_over_angles(all_maps, all_paths[0])
        else:
            super().follow(all_maps, all_paths)

    def _follow_over_angles(self, moduli: Maps, first_path: WaveletPath) -> None:
        """Combined scattering of one scale's moduli, seen as a signal over position and angle.

        Turning the image shifts that signal along the angle, which changes only the phase of its
        angular Fourier coefficients.
        """
        count, first_scale = self.settings.orientations, first_path[0][0]
        for frequency in range(count // 2 + 1):
            self._emit_angular(moduli, [range(count)], 2 * frequency, [((first_scale, frequency),)])
        stage = self.settings.stage(first_path)
        pyramid = self.pyramid(moduli, self.filterings[stage])
        # Along an orbit both wavelets turn together, so the second keeps a fixed angle to the first.
        orbits = [[(angle - turn) % count * count + angle for angle in range(count)] for turn in range(count)]
        for scale, (bank, level) in zip(stage.scales, self.filterings[stage].banks, strict=True):
            with self.backend.scope():
                # Half a turn conjugates a wavelet, so the real part holds the even frequencies
                # and the imaginary part the odd ones.
                parts = self.backend.wavelet_parts(pyramid[level], bank)
                for cycles in range(count + 1):
                    children = [((first_scale, cycles), (scale, turn)) for turn in range(count)]
                    self._emit_angular(parts[cycles % 2], orbits, cycles, children)

    def _emit_angular(
        self, maps: Maps, orbits: Sequence[Sequence[int]], cycles: int, paths: Sequence[WaveletPath]
    ) -> None:
        last_stage = self.settings.stage(paths[0])._replace(scales=range(0))
        with self.backend.scope():
            wave = angular_wave(self.settings.orientations, cycles)
            moduli = self.backend.angular_modulus(maps, orbits, wave)
            self.emit(moduli, self.filterings[last_stage].average, paths)
