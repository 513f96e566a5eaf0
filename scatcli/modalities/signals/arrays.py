"""Signals in array files: many in one file, or one in each."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from scatcli.arrays import Array
from scatcli.errors import InputError
from scatcli.modalities.signals.recordings import Recording, check_size, checked_signal, without_padding
from scatcli.sources.arrayfiles import open_arrays
from scatcli.sources.failures import reading
from scatcli.sources.scanning import FileType
from scatcli.sources.stacks import Stack, StackedSamples

ARRAY_FILES = FileType("recording", (".npy",))


class StackedSignals(StackedSamples):
    def __init__(self, stacks: Mapping[str, Stack], axes: str) -> None:
        super().__init__(stacks, axes)
        length, channels = (*self.sample_shape, 1)[:2]
        check_size(f"each signal of {next(iter(stacks))}", length, channels)
        self._is_padded = self.dtype.kind == "f" and any(
            np.isnan(block[:, -1]).any() for block in self.stored_blocks()
        )
        if self._is_padded:
            self.notes.append("NaN at the end of a signal is read as padding.")

    def convert(self, samples: Array, name: str, rows: Array) -> Array:
        with np.errstate(over="ignore"):
            signals = samples.reshape(*samples.shape[:2], -1).astype(np.float32)
        for place in np.flatnonzero(~np.isfinite(signals).all(axis=(1, 2))):
            checked_signal(f"signal {rows[place]} of {name}", without_padding(signals[place]))
        return signals

    def read(self, rows: Array) -> Any:
        signals = super().read(rows)
        return [without_padding(signal) for signal in signals] if self._is_padded else signals


def read_array_recording(path: Path, axes: str | None) -> Recording:
    """Time is the longer axis, unless `axes` says otherwise."""
    stack = open_arrays(path)["data"].open()
    if len(stack.shape) not in (1, 2) or stack.dtype.kind not in "buif":
        raise InputError(
            f"{path} holds {stack.dtype} of shape {stack.shape}, and a recording is real numbers "
            "by time and channels: save it so, or remove it"
        )
    is_time_last = axes.upper().endswith("T") if axes else stack.shape[0] < stack.shape[-1]
    check_size(path, *(*stack.shape[:: -1 if is_time_last else 1], 1)[:2])
    with reading(path):
        values = stack[:]
    return Recording(checked_signal(path, without_padding(values.T if is_time_last else values)))
