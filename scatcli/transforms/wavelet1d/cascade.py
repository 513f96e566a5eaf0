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
from typing import TypeAlias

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


@dataclass(frozen=True, eq=False)
class Filtering:
    """The modulus of source * weights. A rectified map is mirrored as it is, since it has a direction."""

    source: Map
    target: Map
    weights: Array  # Hermitian
    phase: float | None = None  # if given, the real part is taken at this angle and rectified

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
        pyramid = {signal.level: signal}
        smoother = filters.halving(_ENVELOPE_HALVING_REACH if signal.layer else _INPUT_HALVING_REACH)

        def descend_to(level: int) -> Iterator[Step]:
            for coarser in range(max(pyramid) + 1, level + 1):
                pyramid[coarser] = Map(signal.layer, coarser)
                yield Halving(pyramid[coarser - 1], pyramid[coarser], smoother)

        for child in _children(settings, path):
            wavelet = settings.bank(signal.layer)[child.filters[-1]]
            target = Map(signal.layer + 1, max(_sampling_level(settings, child), signal.level))
            level = max(min(_band_level(wavelet), target.level), signal.level)
            phase = None if child.phase is None else 2 * math.pi * child.phase / settings.phases
            yield from descend_to(level)
            yield Filtering(pyramid[level], target, filters.wavelet_weights(wavelet, level), phase)
            yield from propagate(target, child)
        level = max(_average_level(settings), signal.level)
        yield from descend_to(level)
        yield Averaging(pyramid[level], filters.average(settings.span, level), rows[path])

    return list(propagate(INPUT, Path(())))


def margins(steps: list[Step], lanes: int = 2) -> dict[Map, int]:
    """The samples that each map needs beyond either end, if smoothers are read `lanes` at a time."""
    needed: dict[Map, int] = defaultdict(int)
    for step in reversed(steps):
        if isinstance(step, Filtering):
            reach = step.reach + step.stride * (needed[step.target] if step.phase is None else 1)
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


def _sampling_level(settings: Settings, path: Path) -> int:
    """The level at which a path's map is sampled. A modulus has a wider band than its wavelet."""
    wavelet = settings.bank(len(path.filters) - 1)[path.filters[-1]]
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
    return max(level - settings.oversampling, 0)


def _band_level(wavelet: Wavelet) -> int:
    """The coarsest level of a pyramid that holds the wavelet's band."""
    return _level_of((wavelet.xi + 2 * wavelet.sigma) / _PASSBAND)


def _average_level(settings: Settings) -> int:
    return _level_of(2 / settings.span)


def _level_of(rate: float) -> int:
    """The coarsest level with at least `rate` samples for each of the input's."""
    return max(math.floor(-math.log2(rate)), 0)
