"""From stored signals to raw coefficients: stretch, standardise, differentiate, scatter, pool."""

from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from scatcli.arrays import Array
from scatcli.modalities.encoder import Batch, Encoder, Encoding, SampleShape
from scatcli.modalities.signals.haar import haar_maps
from scatcli.modalities.signals.pooling import pooled, rescaled
from scatcli.modalities.signals.recipe import Haar, Pool, SignalRecipe
from scatcli.transforms.engine.stacks import Stack
from scatcli.transforms.wavelet1d.settings import Settings

INSTANTS = 32  # of each signal, that covariance scattering across channels looks at
_VALUES_AT_ONCE = 2**22


@dataclass(frozen=True)
class SignalEncoder(Encoder):
    length: int | None
    standardize: bool
    difference: int
    wavelet: Settings | None
    haar: Haar | None  # with neither kind of wavelet, the samples are passed on
    pool: Pool
    device: str = field(default="cpu", compare=False)

    @property
    def settings(self) -> dict[str, Any]:
        other = self.haar.model_dump() if self.haar else {"kind": "none"}
        return {
            "data": "signals",
            "transform": {"kind": "wavelet", **asdict(self.wavelet)} if self.wavelet else other,
            "preprocess": [self.length, self.standardize, self.difference],
            "pool": self.pool.model_dump(mode="json"),
        }

    @property
    def _path_count(self) -> int:
        transform = self.wavelet or self.haar
        return transform.path_count if transform else 1

    def output_shape(self, shape: SampleShape) -> tuple[int, ...]:
        channels, length = shape[0], self.length or shape[1]
        frames = self.wavelet.output_shape(length)[0] if self.wavelet else length
        return channels * self._path_count, frames if self.pool.statistic == "none" else self.pool.width

    def held_values(self, shapes: Array) -> Array:
        wavelet, lengths = self.wavelet, np.maximum(shapes[:, 1], self.length or 0)
        growth = (
            0 if wavelet and wavelet.pools_globally else self._path_count / (wavelet.hop if wavelet else 1)
        )
        return shapes[:, 0] * lengths * max(growth, 1)

    def __call__(self, batch: Batch) -> Array:
        name = "frames", self.length, self.standardize, self.difference, self.wavelet, self.haar
        frames = batch.shared(name, lambda: batch.each_stack(lambda n: self.frames(batch.stacks[n])))
        return batch.in_order(batch.each_stack(lambda number: self._pooled(frames[number])))

    def frames(self, stack: Array) -> Array:
        signals = stack.transpose(0, 2, 1)
        if self.length:
            signals = stretched(signals, self.length)
        if self.difference:
            # The first value is repeated, so that the length stays.
            lacking = min(self.difference, signals.shape[2] - 1)
            signals = np.pad(np.diff(signals, lacking), ((0, 0), (0, 0), (lacking, 0)), "edge")
        if self.wavelet:
            frames = self._scattered(signals, self.wavelet)
        else:
            frames = haar_maps(signals, self.haar) if self.haar else np.array(signals, order="C")
        if self.standardize:
            self._standardize(frames, stack)
        return frames

    def _scattered(self, signals: Array, wavelet: Settings) -> Array:
        from scatcli.transforms.wavelet1d.batches import scatter  # loads Numba

        return scatter(wavelet, [Stack(signals, np.arange(len(signals)))], self.device)[0]

    def _standardize(self, frames: Array, stack: Array) -> None:
        """Every path is proportional to the signal, so a long recording need not be copied to scale it."""
        means = stack.mean(axis=1, keepdims=True, dtype=np.float64)
        step = max(_VALUES_AT_ONCE // stack[:, 0].size, 1)
        blocks = (stack[:, start : start + step] - means for start in range(0, stack.shape[1], step))
        squares = np.sum([np.einsum("ntc,ntc->n", block, block) for block in blocks], axis=0)
        if not self.difference:  # only the path of order 0 sees an offset
            frames[:, :: frames.shape[1] // stack.shape[2]] -= means.transpose(0, 2, 1)
        frames /= np.where(squares > 0, np.sqrt(squares / stack[0].size), 1)[:, None, None]

    def _pooled(self, frames: Array) -> Array:
        values = frames.copy() if self.pool.statistic == "none" else pooled(frames, self.pool, self.wavelet)
        return rescaled(values, self.pool, self.wavelet)


@dataclass(frozen=True)
class Instants(Encoder):
    """All the channels at evenly spaced instants, for a step that works across them."""

    signals: SignalEncoder

    @property
    def settings(self) -> dict[str, Any]:
        return self.signals.settings | {"instants": INSTANTS}

    def output_shape(self, shape: SampleShape) -> tuple[int, ...]:
        return shape[0], INSTANTS

    def __call__(self, batch: Batch) -> Array:
        def instants(number: int) -> Array:
            values = self.signals.frames(batch.stacks[number])
            return values[:, :, np.linspace(0, values.shape[2] - 1, INSTANTS).round().astype(int)]

        return batch.in_order(batch.each_stack(instants))


def stretched(signals: Array, length: int) -> Array:
    """(n, channels, length). Shrinking averages the samples that merge, and stretching interpolates."""
    stored = signals.shape[2]
    if stored == length:
        return signals
    if stored >= 2 * length:
        starts = np.arange(length) * stored // length
        return np.add.reduceat(signals, starts, axis=2) / np.diff(starts, append=stored).astype(np.float32)
    places = np.linspace(0, stored - 1, length)
    before = places.astype(int)
    shares = (places - before).astype(np.float32)
    return signals[:, :, before] * (1 - shares) + signals[:, :, np.minimum(before + 1, stored - 1)] * shares


def signal_encoding(recipe: SignalRecipe, device: str) -> Encoding:
    preprocess, pool = recipe.preprocess, recipe.pool
    if pool.scale == "rank":  # ranks are learned, so a step takes them
        pool = pool.model_copy(update={"scale": "none"})
    encoders = [
        SignalEncoder(
            preprocess.length, preprocess.standardize, difference, recipe.wavelet, recipe.haar, pool, device
        )
        for difference in preprocess.differences
    ]
    is_across_channels = recipe.transform.kind == "covariance"
    return Encoding((tuple(map(Instants, encoders)) if is_across_channels else tuple(encoders),))
