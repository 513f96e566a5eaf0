"""The scattering cascade, written once over the few operations that a backend supplies."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from itertools import count
from typing import Generic, NamedTuple, Protocol, TypeAlias, TypeVar

from scatcli.arrays import Array
from scatcli.transforms.engine.planning import Filtering, Outline
from scatcli.transforms.engine.settings import CascadeSettings, Stage, WaveletPath

Maps = TypeVar("Maps")  # a backend's ordered collection of maps of one size

# Computes constants from a plan's filterings, on whose fitted taps they may depend.
Constants: TypeAlias = Callable[[Sequence[Filtering]], Array]


class Backend(Protocol[Maps]):
    """A cascade never sees a size. It names each filtering by its number in the plan."""

    def smooth(self, maps: Maps, filtering: int) -> Maps:
        """Apply a single symmetric filter along every axis."""

    def filter_axis(self, maps: Maps, filtering: int, axis: int, filters: range) -> list[Maps]:
        """Apply some of a filtering's filters along one axis. The result has the maps of each filter.

        Of the last two axes, only `line_axis(maps)` may be asked for.
        """

    def line_axis(self, maps: Maps) -> int:
        """Which of the last two axes must be filtered next. The other one may follow it."""

    def norm_of_sums(self, terms: Sequence[Sequence[Maps]], weights: Constants) -> Maps:
        """The root of the sum over i of (the sum over k of weights[i, k] * terms[i][k])^2."""

    def join(self, collections: Sequence[Maps]) -> Maps:
        """The maps of all the collections, in order."""

    def emit(self, maps: Maps, average: int, paths: Sequence[WaveletPath]) -> None:
        """Average the maps into the output."""

    def batches(
        self, maps: Maps, paths: Sequence[WaveletPath]
    ) -> Iterable[tuple[Maps, Sequence[WaveletPath]]]:
        """Split the maps into groups, each of which is followed to the end before the next."""

    def scope(self) -> AbstractContextManager[object]:
        """Maps that are made inside it may not be used once it has ended."""


class StageFilterings(NamedTuple):
    """The numbers of a stage's filterings, and the levels of the pyramid that they read."""

    halvings: list[int]
    banks: list[tuple[int, int]]  # the number and the level, for each further scale
    average: int
    average_level: int


class Cascade(ABC, Generic[Maps]):
    """S[p] = U[p] * phi, and U[p + (j, l)] = |U[p] * psi_(j,l)|. A subclass supplies the wavelets psi."""

    def __init__(self, settings: CascadeSettings, outline: Outline, backend: Backend[Maps]) -> None:
        self.settings, self.backend = settings, backend
        self.filterings: dict[Stage, StageFilterings] = {}
        numbers = count()
        for stage, levels in zip(settings.stages(), outline, strict=True):
            halvings = [next(numbers) for _ in range(max(levels))]
            banks = [(next(numbers), level) for level in levels[:-1]]
            self.filterings[stage] = StageFilterings(halvings, banks, next(numbers), levels[-1])

    @abstractmethod
    def follow_wavelets(self, maps: Maps, paths: Sequence[WaveletPath], bank: int, scale: int) -> None:
        """Take the moduli of the maps' products with the wavelets of one scale, and `follow` them."""

    def scatter(self, sample: Maps) -> None:
        self.follow(sample, [()])

    def follow(self, all_maps: Maps, all_paths: Sequence[WaveletPath]) -> None:
        """Emit the averages of these maps, which belong to one stage, and of all their descendants."""
        stage = self.settings.stage(all_paths[0])
        filterings = self.filterings[stage]
        for maps, paths in self.backend.batches(all_maps, all_paths):
            with self.backend.scope():
                pyramid = self.pyramid(maps, filterings)
                self.emit(pyramid[filterings.average_level], filterings.average, paths)
                for scale, (bank, level) in zip(stage.scales, filterings.banks, strict=True):
                    with self.backend.scope():
                        self.follow_wavelets(pyramid[level], paths, bank, scale)

    def pyramid(self, maps: Maps, filterings: StageFilterings) -> list[Maps]:
        levels = [maps]
        for halving in filterings.halvings:
            levels.append(self.backend.smooth(levels[-1], halving))
        return levels

    def emit(self, maps: Maps, average: int, paths: Sequence[WaveletPath]) -> None:
        if len(paths[0]) >= self.settings.min_order:
            self.backend.emit(maps, average, paths)
