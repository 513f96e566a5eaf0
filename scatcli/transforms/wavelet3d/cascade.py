"""The cascade of wavelets in space."""

from collections.abc import Iterable, Sequence
from typing import Protocol

from scatcli.transforms.engine.cascade import Backend, Cascade, Maps
from scatcli.transforms.engine.settings import WaveletPath
from scatcli.transforms.wavelet3d.settings import Settings
from scatcli.transforms.wavelet3d.wavelets import Product, Wavelet

# Each modulus may be as large as the volume. The directions to a cube's faces and corners make one
# group of this size, and those to its edges another. The two share few products.
_MOST_MODULI = 7


class VolumeBackend(Backend[Maps], Protocol[Maps]):
    def wavelet_moduli(self, maps: Maps, wavelets: Sequence[Wavelet]) -> list[Maps]:
        """For each of some wavelets of one bank, the moduli of its products with the maps."""

    def plane_products(self, maps: Maps, bank: int, wanted: set[Product]) -> dict[Product, Maps]:
        """The wanted products, from maps that already have their common filter along the first axis."""

    def emit_powers(self, maps: Maps, average: int, paths: Sequence[WaveletPath]) -> None:
        """Average each map to each of the `POWERS` into the output. There is a path for each of both."""


class VolumeCascade(Cascade[Maps]):
    settings: Settings
    backend: VolumeBackend[Maps]

    def follow_wavelets(self, maps: Maps, paths: Sequence[WaveletPath], bank: int, scale: int) -> None:
        family = self.settings.wavelet
        wavelets = [Wavelet(family, number, bank) for number in self.settings.next_wavelets(paths[0])]
        for start in range(0, len(wavelets), _MOST_MODULI):
            group = wavelets[start : start + _MOST_MODULI]
            children = [[(*path, (scale, wavelet.number)) for path in paths] for wavelet in group]
            with self.backend.scope():
                moduli = self.backend.wavelet_moduli(maps, group)
                if family == "morlet":
                    self.follow(self.backend.join(moduli), [path for each in children for path in each])
                else:  # each degree has a second layer of its own
                    for degree_moduli, degree_paths in zip(moduli, children, strict=True):
                        self.follow(degree_moduli, degree_paths)

    def emit(self, maps: Maps, average: int, paths: Sequence[WaveletPath]) -> None:
        if paths[0] and self.settings.pools_powers:
            pooled = [each for path in paths for each in self.settings.pooled_paths(path)]
            self.backend.emit_powers(maps, average, pooled)
        else:
            super().emit(maps, average, paths)


def wavelet_terms(
    backend: VolumeBackend[Maps], maps: Maps, wavelets: Sequence[Wavelet]
) -> list[list[list[Maps]]]:
    """The maps filtered with each wavelet's `terms`. Products that begin alike share those passes."""
    wanted = {term for wavelet in wavelets for terms in wavelet.terms for term in terms}
    bank = wavelets[0].bank
    products: dict[Product, Maps] = {}
    for filters in consecutive(term[0] for term in wanted):
        for number, result in zip(filters, backend.filter_axis(maps, bank, 0, filters), strict=True):
            products |= backend.plane_products(result, bank, {term for term in wanted if term[0] == number})
    return [[[products[term] for term in terms] for terms in wavelet.terms] for wavelet in wavelets]


def consecutive(numbers: Iterable[int]) -> list[range]:
    """The numbers as ranges of consecutive ones."""
    runs: list[range] = []
    for number in sorted(set(numbers)):
        start = runs.pop().start if runs and runs[-1].stop == number else number
        runs.append(range(start, number + 1))
    return runs
