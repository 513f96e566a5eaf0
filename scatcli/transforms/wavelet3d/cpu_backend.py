"""Records the wavelets of volumes as instructions for the kernel."""

from collections.abc import Sequence

from scatcli.transforms.engine import instructions
from scatcli.transforms.engine.cpu import CpuTransform
from scatcli.transforms.engine.planning import Outline
from scatcli.transforms.engine.recorder import (
    ONE_SLICE,
    SAMPLE_EXTENTS,
    MapNumbers,
    MapShape,
    Program,
    Recorder,
)
from scatcli.transforms.engine.settings import WaveletPath
from scatcli.transforms.wavelet3d.cascade import VolumeCascade, wavelet_terms
from scatcli.transforms.wavelet3d.settings import POWERS, Settings
from scatcli.transforms.wavelet3d.wavelets import Wavelet, bank_filters


class _VolumeRecorder(Recorder):
    """The cascade hands a recorder one map at a time."""

    def wavelet_moduli(self, maps: MapNumbers, wavelets: Sequence[Wavelet]) -> list[MapNumbers]:
        moduli = self.allocate(self._filtered_shape(maps, wavelets[0].bank), len(wavelets))
        with self.slice_by_slice(moduli[0]):
            for wavelet, terms, target in zip(
                wavelets, wavelet_terms(self, maps, wavelets), moduli, strict=True
            ):
                sources = tuple(source for component in terms for (source,) in component)
                self.combine(instructions.NORM_OF_SUMS, sources, wavelet, len(terms), len(terms[0]), target)
        return [[modulus] for modulus in moduli]

    def emit_powers(self, maps: MapNumbers, average: int, paths: Sequence[WaveletPath]) -> None:
        (source,) = maps
        with self.scope():
            means = self.allocate(self.shape(source)._replace(slices_from=ONE_SLICE), len(POWERS))
            operator = self._operator(average, 0, "slices")
            self.record(instructions.POWER_MEANS, source=source, target=means[0], first_operator=operator)
            self.emit(means, average, paths)

    def _smooth_slices(self, maps: MapNumbers, filtering: int) -> MapNumbers:
        has_one_slice = self.shape(maps[0]).slices_from == ONE_SLICE  # as the means of powers have
        return maps if has_one_slice else super()._smooth_slices(maps, filtering)

    def _filtered_shape(self, maps: MapNumbers, bank: int) -> MapShape:
        """Each of the two passes along lines transposes a map, so together they leave it as it lies."""
        line_axis = self.line_axis(maps)
        return MapShape(
            SAMPLE_EXTENTS + self._operator(bank, 0, "slices"),
            SAMPLE_EXTENTS + self._operator(bank, 3 - line_axis, "line"),
            SAMPLE_EXTENTS + self._operator(bank, line_axis, "line"),
            self.shape(maps[0]).transposed,
        )


def _record(settings: Settings, outline: Outline, lines_in_lanes: bool, part: int, parts: int) -> Program:
    recorder = _VolumeRecorder(settings.paths, 3, lines_in_lanes, part, parts)
    VolumeCascade(settings, outline, recorder).scatter(recorder.sample)
    return recorder.finish()


TRANSFORM = CpuTransform(bank_filters, _record)
