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
from scatcli.transforms.wavelet3d.cascade import VolumeCascade, consecutive, wavelet_terms
from scatcli.transforms.wavelet3d.settings import POWERS, Settings
from scatcli.transforms.wavelet3d.wavelets import Product, Wavelet, bank_filters


class _VolumeRecorder(Recorder):
    """The cascade hands a recorder one map at a time."""

    def wavelet_moduli(self, maps: MapNumbers, wavelets: Sequence[Wavelet]) -> list[MapNumbers]:
        *_, shape = self._plane_operators(maps, wavelets[0].bank)
        slices_from = SAMPLE_EXTENTS + self._operator(wavelets[0].bank, 0, "slices")
        moduli = self.allocate(shape._replace(slices_from=slices_from), len(wavelets))
        with self.slice_by_slice(moduli[0]):
            for wavelet, terms, target in zip(
                wavelets, wavelet_terms(self, maps, wavelets), moduli, strict=True
            ):
                sources = tuple(source for component in terms for (source,) in component)
                self.combine(instructions.NORM_OF_SUMS, sources, wavelet, len(terms), len(terms[0]), target)
        return [[modulus] for modulus in moduli]

    def plane_products(self, maps: MapNumbers, bank: int, wanted: set[Product]) -> dict[Product, MapNumbers]:
        first, second, shape = self._plane_operators(maps, bank)
        along, across = self.line_axis(maps), 3 - self.line_axis(maps)
        # A second pass applies a symmetric filter and the antisymmetric one after it, or one of the two.
        passes: dict[tuple[int, int], list[Product]] = {}
        for term in sorted(wanted):
            passes.setdefault((term[along], term[across] // 2), []).append(term)
        products = {term: self.allocate(shape) for terms in passes.values() for term in terms}
        for filters in consecutive(term[along] for term in wanted):
            start = filters.start - filters.start % 2  # the first pass starts at a symmetric filter
            following = [terms for (number, _), terms in passes.items() if number in filters]
            self.record(
                instructions.FIRST_PASS,
                source=maps[0],
                first_operator=first,
                second_operator=second,
                first_filter=start,
                filter_count=filters.stop - start,
                sum_count=len(following),
            )
            for terms in following:
                self.record(
                    instructions.SECOND_PASS,
                    target=products[terms[0]][0],
                    scratch_filter=terms[0][along] - start,
                    first_filter=terms[0][across],
                    filter_count=len(terms),
                )
        return products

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

    def _plane_operators(self, maps: MapNumbers, bank: int) -> tuple[int, int, MapShape]:
        """A bank's operators along and across the lines, and the shape of their transposed result."""
        shape, along = self.shape(maps[0]), self.line_axis(maps)
        first, second = (self._operator(bank, axis, "line") for axis in (along, 3 - along))
        return (
            first,
            second,
            MapShape(
                shape.slices_from, SAMPLE_EXTENTS + first, SAMPLE_EXTENTS + second, not shape.transposed
            ),
        )


def _record(settings: Settings, outline: Outline, lines_in_lanes: bool, part: int, parts: int) -> Program:
    recorder = _VolumeRecorder(settings.paths, 3, lines_in_lanes, part, parts)
    VolumeCascade(settings, outline, recorder).scatter(recorder.sample)
    return recorder.finish()


TRANSFORM = CpuTransform(bank_filters, _record)
