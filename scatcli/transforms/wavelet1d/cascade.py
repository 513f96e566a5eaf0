"""The scattering cascade as a list of steps, which each backend carries out. It suits every length.

Each filter runs on the coarsest level of a pyramid that holds its band. A map covers the signal and a
margin at either end. The wavelets are Hermitian, so a reflected signal gives reflected moduli: margins
are mirrored at each level, and the signal itself needs no padding.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import ClassVar, TypeAlias

from scatcli.arrays import Array
from scatcli.transforms.wavelet1d import filters
from scatcli.transforms.wavelet1d.filters import Smoother, Wavelet
from scatcli.transforms.wavelet1d.settings import Path, Settings

# The input may hold faint bands beside loud ones, so its halvings stop more than those of envelopes.
_INPUT_HALVING_REACH, _ENVELOPE_HALVING_REACH = 20, 12
_PASSBAND = 0.32  # of a halved map's sample rate

# Least sample rates, in widths of the wavelet. They set both the accuracy and the speed.
_LEAST_RATE = 12
_RATE_AT_AVERAGE_WIDTH = 22
_CONTINUED_RATE = 16
_INTERPOLATED_RATE = 64
_RECTIFIED_SAMPLES_A_CYCLE = 32
_MOST_OVERSAMPLING = 3  # beyond it, finer envelopes cost time and gain no accuracy


@dataclass(frozen=True, eq=False)
class Map:
    """A signal inside the cascade. Only the latest map of each layer and level is still needed."""

    layer: int
    level: int  # it keeps every 2^level-th sample


@dataclass(frozen=True, eq=False)
class Halving:
    source: Map
    target: Map
    smoother: Smoother
    stride: ClassVar[int] = 2

    @property
    def weights(self) -> Array:
        return self.smoother.table[0, :-1]


@dataclass(frozen=True, eq=False)
class Filtering:
    """The modulus of source * weights. A rectified map is mirrored as it is, since it has a direction."""

    source: Map
    target: Map
    weights: Array  # Hermitian
    phase: float | None = None  # if given, the real part is taken at this angle and rectified
    # If given, a backend may compute every other complex output, and interpolate the rest with these.
    midpoint_weights: Array | None = None

    @property
    def reach(self) -> int:
        return len(self.weights) // 2

    @property
    def stride(self) -> int:
        return 2 ** (self.target.level - self.source.level)


@dataclass(frozen=True, eq=False)
class Averaging:
    source: Map
    smoother: Smoother
    path: int  # the row of the output


Step: TypeAlias = Halving | Filtering | Averaging

INPUT = Map(layer=0, level=0)


@lru_cache(maxsize=32)
def plan(settings: Settings) -> list[Step]:
    """The steps, depth first, from `INPUT` to every path."""
    rows = {path: row for row, path in enumerate(settings.paths)}

    def propagate(signal: Map, path: Path) -> Iterator[Step]:
        children = _children(settings, path)
        levels = [_levels(settings, child, signal.level) for child in children]
        average_level = max(_average_level(settings), signal.level)
        halving = filters.halving(_ENVELOPE_HALVING_REACH if signal.layer else _INPUT_HALVING_REACH)
        pyramid = {signal.level: signal}
        for level in range(signal.level + 1, max([average_level, *(source for source, _ in levels)]) + 1):
            pyramid[level] = Map(signal.layer, level)
            yield Halving(pyramid[level - 1], pyramid[level], halving)
        yield Averaging(pyramid[average_level], filters.average(settings.span, average_level), rows[path])
        for child, (source_level, level) in zip(children, levels, strict=True):
            target = Map(signal.layer + 1, level)
            yield _filtering(settings, child, pyramid[source_level], target)
            yield from propagate(target, child)

    return list(propagate(INPUT, Path(())))


def margins(steps: list[Step], lanes: int = 2) -> dict[Map, int]:
    """The samples that each map needs beyond either end, if smoothers are read `lanes` at a time."""
    needed: dict[Map, int] = defaultdict(int)
    for step in reversed(steps):
        if isinstance(step, Filtering):
            outputs = needed[step.target] if step.phase is None else 1
            if step.midpoint_weights is not None:
                outputs += 2 * len(step.midpoint_weights) + 2
            reach = step.reach + step.stride * outputs
        else:
            reach = padded_reach(step.smoother, lanes) + 1  # a centre may be rounded up
        needed[step.source] = max(needed[step.source], reach)
    return dict(needed)


def padded_reach(smoother: Smoother, lanes: int) -> int:
    return smoother.reach + -smoother.reach % (lanes // 2)


def _children(settings: Settings, path: Path) -> list[Path]:
    if path.phase is not None:
        return []
    children = [Path((*path.filters, number)) for number in settings.next_wavelets(path.filters)]
    if not path.filters:
        children += [child for child in settings.paths if child.phase is not None]
    return children


def _filtering(settings: Settings, path: Path, source: Map, target: Map) -> Filtering:
    wavelet = settings.last_wavelet(path)
    weights = filters.wavelet_weights(wavelet, source.level)
    if path.phase is not None:
        return Filtering(source, target, weights, phase=2 * math.pi * path.phase / settings.phases)
    # Interpolation pays for a long filter. Half the target's rate must hold its band, well clear of 0.
    is_narrow = wavelet.xi > 4.5 * wavelet.sigma and _level_of(12 * wavelet.sigma) > target.level
    if is_narrow and len(weights) > 64:
        return Filtering(
            source, target, weights, midpoint_weights=filters.midpoint_weights(wavelet, target.level)
        )
    return Filtering(source, target, weights)


def _levels(settings: Settings, path: Path, parent_level: int) -> tuple[int, int]:
    """The levels that a path's last wavelet reads and writes."""
    level = max(_sampling_level(settings, path), parent_level)
    return max(min(_band_level(settings.last_wavelet(path)), level), parent_level), level


def _sampling_level(settings: Settings, path: Path) -> int:
    """The level at which a path's map is sampled. A modulus has a wider band than its wavelet."""
    wavelet = settings.last_wavelet(path)
    if path.phase is not None:
        level = _level_of(_RECTIFIED_SAMPLES_A_CYCLE * (wavelet.xi + 2 * wavelet.sigma))
    else:
        # A modulus's power falls as the fifth power of frequency. The less of its aliases the
        # average removes, the higher the rate must be.
        kept = min(filters.AVERAGE_WIDTH / settings.span / wavelet.sigma, 1)
        level = min(
            _level_of(max(_RATE_AT_AVERAGE_WIDTH * kept**0.2, _LEAST_RATE) * wavelet.sigma),
            max(_average_level(settings), _level_of(_INTERPOLATED_RATE * wavelet.sigma)),
        )
        for following in settings.next_wavelets(path.filters).values():
            # The aliases must also be faint in the next wavelet's band.
            rate = _CONTINUED_RATE * wavelet.sigma + 3 * following.xi
            level = min(level, _band_level(following), _level_of(rate))
    return max(level - min(settings.oversampling, _MOST_OVERSAMPLING), 0)


def _band_level(wavelet: Wavelet) -> int:
    """The coarsest level of a pyramid that holds the wavelet's band."""
    return _level_of((wavelet.xi + 2 * wavelet.sigma) / _PASSBAND)


def _average_level(settings: Settings) -> int:
    return _level_of(2 / settings.span)


def _level_of(rate: float) -> int:
    """The coarsest level with at least `rate` samples for each of the input's."""
    return max(math.floor(-math.log2(rate)), 0)
