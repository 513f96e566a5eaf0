"""What defines the scattering of signals, and the paths and sizes that follow from it."""

from dataclasses import dataclass, fields
from functools import cached_property, lru_cache
from operator import attrgetter
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, TypeAlias

import numpy as np
from pydantic import Field

from scatcli.arrays import Array
from scatcli.errors import InputError
from scatcli.parameters import Count, Parameters, Whole, parameter
from scatcli.transforms.wavelet1d.filters import Wavelet, bank

PerOctave: TypeAlias = Annotated[int, Field(strict=True, ge=1, le=64)]

MAX_PATHS = 20_000


class Path(NamedTuple):
    filters: tuple[int, ...]  # each layer's wavelet, numbered from the highest frequency down
    phase: int | None = None  # on a phase-aware path, the number of its phase

    @property
    def name(self) -> str:
        """Such as `n3_n5`, `n3_p2` for a phase, or `mean`."""
        phase = "" if self.phase is None else f"_p{self.phase}"
        return "_".join(f"n{number}" for number in self.filters) + phase or "mean"


@dataclass(eq=False, repr=False)
class SignalWaveletParameters(Parameters):
    """Wavelet scattering of signals."""

    KIND: ClassVar[str] = "wavelet"

    J: Count = parameter(6, "The widest wavelet spans about 2^J samples.", le=16)
    Q: PerOctave | tuple[PerOctave, PerOctave] = parameter(
        1, "Wavelets an octave in the first layer. Later layers have 1, or the second of a pair."
    )
    T: Count | None = parameter(None, "The samples that each frame averages. Default: 2^J.", le=2**18)
    order: Whole = parameter(2, "The longest path.", le=6)
    oversampling: Whole = parameter(0, "Take 2^oversampling times more frames, from finer envelopes.", le=18)
    pooling: Literal["grid", "global"] = parameter("grid", "A frame every T samples, or one mean a path.")
    boundary: Literal["reflect", "zero", "periodic"] = parameter(
        "reflect", "How signals continue past their ends."
    )
    phases: Whole = parameter(
        0, "Add each first wavelet's rectified real part at this many phases, which keeps shape.", le=32
    )

    @property
    def settings(self) -> "Settings":
        """The present values, checked. Each set of plain values is checked only once."""
        values = _values_of(self)
        if all(isinstance(value, int | str | None) for value in values):
            return _checked_settings(*values)
        return _checked_settings(*self.checked().parameters().values())

    def check_together(self) -> None:
        count = Settings(*_values_of(self)).path_count
        if count > MAX_PATHS:
            raise InputError(
                f"these settings give {count:,} paths and the limit is {MAX_PATHS:,}: lower order, J or Q"
            )


_values_of = attrgetter(*(field.name for field in fields(SignalWaveletParameters)))


@lru_cache(maxsize=128, typed=True)
def _checked_settings(*values: Any) -> "Settings":
    return Settings(**SignalWaveletParameters(*values).checked().parameters())


@dataclass(unsafe_hash=True)
class Settings(SignalWaveletParameters):
    """Checked parameters, and the paths and sizes that follow from them. Caches are keyed by them."""

    # For `PreparedSamples`. A piece holds any zeros of its boundary, so an offset is the same all along it.
    SAMPLE_NAME: ClassVar[str] = "signal"
    min_order: ClassVar[int] = 0
    ignores_offsets: ClassVar[bool] = True
    path_powers: ClassVar[tuple[int]] = (1,)

    @property
    def pools_globally(self) -> bool:
        return self.pooling == "global"

    @property
    def span(self) -> int:
        """T, or its default."""
        return self.T or 2**self.J

    @property
    def hop(self) -> int:
        """The samples from one frame of the grid to the next."""
        return max(self.span >> self.oversampling, 1)

    @property
    def layers(self) -> int:
        """The wavelets on the longest path. Phase-aware paths have one, whatever the order."""
        return max(self.order, min(self.phases, 1))

    def bank(self, layer: int) -> tuple[Wavelet, ...]:
        """The wavelets of a layer, counted from 0."""
        first, later = self.Q if isinstance(self.Q, tuple) else (self.Q, 1)
        return bank(self.J, later if layer else first)

    def last_wavelet(self, path: Path) -> Wavelet:
        return self.bank(len(path.filters) - 1)[path.filters[-1]]

    def next_wavelets(self, filters: tuple[int, ...]) -> dict[int, Wavelet]:
        """The wavelets, by number, with which a path continues."""
        layer = len(filters)
        if layer == self.order:
            return {}
        octave = self.bank(layer - 1)[filters[-1]].octave if filters else -1
        return {number: wavelet for number, wavelet in enumerate(self.bank(layer)) if wavelet.octave > octave}

    @cached_property
    def path_count(self) -> int:
        """Counted without listing the paths, so that too many are refused at once."""
        total, octaves, endings = 1 + self.phases * len(self.bank(0)), np.array([-1]), np.array([1])
        for layer in range(self.order):
            following = np.array([wavelet.octave for wavelet in self.bank(layer)])
            octaves, endings = following, (following[:, None] > octaves) @ endings
            total += int(endings.sum())
        return total

    @cached_property
    def paths(self) -> list[Path]:
        """Kymatio's paths, by length and then by filter numbers, and after them the phase-aware ones."""
        layer = [Path(())]
        paths = list(layer)
        for _ in range(self.order):
            layer = [Path((*filters, n)) for filters, _ in layer for n in self.next_wavelets(filters)]
            paths += layer
        return paths + [Path((n,), phase) for n in range(len(self.bank(0))) for phase in range(self.phases)]

    def frequencies(self) -> Array:
        """(paths, layers): each wavelet's centre frequency in cycles a sample, padded with NaN."""
        centres = np.full((self.path_count, self.layers), np.nan)
        for row, path in zip(centres, self.paths, strict=True):
            row[: len(path.filters)] = [self.bank(layer)[n].xi for layer, n in enumerate(path.filters)]
        return centres

    def output_shape(self, length: int) -> tuple[int]:
        """The frames of each path, for signals of `length`. Frame k is centred on sample k * hop."""
        return (1 if self.pools_globally else -(-length // self.hop),)
