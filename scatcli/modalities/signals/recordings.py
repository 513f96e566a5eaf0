"""Signals as the engine reads them: (time, channels) float32, at one rate for a whole data set."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields
from typing import Self

import numpy as np

from scatcli.arrays import Array
from scatcli.errors import InputError
from scatcli.sources.dataset import Dataset, Samples, Window

MAX_VALUES = 2**29  # in one recording: 2 GiB, or 100 minutes of stereo at 44.1 kHz
MAX_CHANNELS = 1024
MAX_UPSAMPLING = 50
_HELD_BYTES = 2**29
_SLOW_SHARE = 0.05
_CHECKED_AT_ONCE = 2**20


@dataclass(frozen=True)
class Form:
    """What the signals of one data set have in common. A model brings new ones to it."""

    rate: float | None = None  # in hertz
    channels: int | None = None
    is_sound: bool = False
    columns: list[str] | None = None  # the channels' names in sensor tables
    window: Window | None = None


@dataclass(frozen=True)
class Signals(Dataset):
    form: Form = field(default_factory=Form)

    @classmethod
    def of(cls, dataset: Dataset, form: Form) -> Self:
        return cls(**{each.name: getattr(dataset, each.name) for each in fields(Dataset)}, form=form)


@dataclass(frozen=True)
class Recording:
    values: Array  # (time, channels)
    marks: dict[str, Array] = field(default_factory=dict)  # by role, such as target: a text for each instant
    stored_step: float = 1.0  # the file's own samples for each of these, where it was resampled


class Recordings(Samples):
    """Recordings that are decoded on demand. The latest are held, as many windows may read each."""

    def __init__(self, count: int, decode: Callable[[int], Recording]) -> None:
        self._count, self._decode = count, decode
        self._held: OrderedDict[int, Recording] = OrderedDict()
        self._held_bytes, self._lock = 0, threading.Lock()

    @classmethod
    def of(cls, *sources: Samples) -> "Recordings":
        """The signals of all the sources, one after another."""
        if len(sources) == 1 and isinstance(sources[0], Recordings):
            return sources[0]
        places = [(source, row) for source in sources for row in range(len(source))]

        def decode(place: int) -> Recording:
            source, row = places[place]
            if isinstance(source, Recordings):
                return source._decode(row)
            return Recording(source.read(np.array([row]))[0])

        return cls(len(places), decode)

    def __len__(self) -> int:
        return self._count

    def read(self, rows: Array) -> list[Array]:
        return [self.recording(row).values for row in rows.tolist()]

    def recording(self, row: int) -> Recording:
        with self._lock:  # two threads must not each decode the same long file
            if row not in self._held:
                while self._held_bytes > _HELD_BYTES:
                    self._held_bytes -= self._held.popitem(last=False)[1].values.nbytes
                self._held[row] = self._decode(row)
                self._held_bytes += self._held[row].values.nbytes
            self._held.move_to_end(row)
            return self._held[row]


def check_size(name: object, length: int, channels: int) -> None:
    if length < 1 or channels < 1:
        raise InputError(f"{name} is empty: replace or remove it")
    if channels > MAX_CHANNELS:
        raise InputError(
            f"{name} has {channels:,} channels and the limit is {MAX_CHANNELS:,}: "
            "check which axis is time, or keep fewer"
        )
    if length * channels > MAX_VALUES:
        raise InputError(
            f"{name} has {length * channels:,} values and the limit is {MAX_VALUES:,}: cut it into parts"
        )


def checked_signal(name: object, values: Array) -> Array:
    """(time,) or (time, channels) numbers as a finite (time, channels) float32 signal."""
    with np.errstate(over="ignore"):
        signal = np.ascontiguousarray(values[:, None] if values.ndim == 1 else values, np.float32)
    check_size(name, *signal.shape)
    for start in range(0, len(signal), _CHECKED_AT_ONCE):
        if not (is_finite := np.isfinite(signal[start : start + _CHECKED_AT_ONCE])).all():
            instant = start + int(is_finite.all(axis=1).argmin())
            raise InputError(
                f"{name} has a missing or infinite value at sample {instant:,}: fill the gap, or remove it"
            )
    return signal


def without_padding(values: Array) -> Array:
    """Signals of unequal lengths share an array by ending in NaN."""
    filled = np.flatnonzero(~np.isnan(values).all(axis=tuple(range(1, values.ndim))))
    return values[: filled[-1] + 1] if len(filled) else values[:0]


def common_rate(rates: Sequence[float]) -> float:
    """The lowest rate, but for a few stray files.

    Raising a rate leaves the top band empty, and a model would learn which files that happened to.
    """
    return float(np.quantile(rates, _SLOW_SHARE, method="lower"))


def resampled(signal: Array, rate: float, new_rate: float, name: object) -> Array:
    import soxr

    if new_rate > MAX_UPSAMPLING * rate:
        raise InputError(
            f"{name} is at {rate:g} Hz and cannot be raised over {MAX_UPSAMPLING} times, to {new_rate:g} Hz: "
            "check its rate and dataset.sample_rate"
        )
    length = max(round(len(signal) * new_rate / rate), 1)
    check_size(f"{name}, at {new_rate:g} Hz,", length, signal.shape[1])
    # The resampler continues a signal with zeros, so an offset such as gravity would ring at both ends.
    ends = signal[[0, -1]]
    if np.abs(ends).max() <= 3 * signal[:_CHECKED_AT_ONCE].std(axis=0).min() and length > 1:
        return np.asarray(soxr.resample(signal, rate, new_rate))
    rest = soxr.resample(signal - _line(ends, len(signal)), rate, new_rate)
    return rest + _line(ends, len(rest)) if len(rest) else signal[:1]


def _line(ends: Array, length: int) -> Array:
    return np.linspace(ends[0], ends[1], length, dtype=np.float32)


def with_channels(signal: Array, channels: int, name: object) -> Array:
    """Sound is mixed down to one channel, or one is repeated."""
    found = signal.shape[1]
    if found == channels:
        return signal
    if channels == 1:
        return signal.mean(axis=1, keepdims=True)
    if (found, channels) == (1, 2):
        return np.repeat(signal, 2, axis=1)
    raise other_channels(name, found, channels)


def other_channels(name: object, found: int, channels: int) -> InputError:
    return InputError(f"{name} has {found} channel(s), and {channels} are needed: give signals with the same")
