"""The candidates that are stacked on signals where the config has no search.

They depend on the signals' length, rate, channels, number and range of sizes, and on nothing else.
"""

import math

import numpy as np

from scatcli.config.schema import Choices
from scatcli.modalities.base import Data
from scatcli.modalities.signals.new_signals import size_range
from scatcli.modalities.signals.recipe import SignalRecipe
from scatcli.modalities.signals.recordings import Form
from scatcli.sources.dataset import Task

_LOWEST_SOUND_RATE = 4000  # hertz
_SHORTEST_CLIP = 2048  # samples; from here a signal may be told by its texture, as sound is
_LONGEST_SERIES = 16_384  # beyond, its shape from instant to instant is not tried
_MOST_FRAMES = 512  # of a series
_LONGEST_RAW = 512
_MOST_KERNEL_SAMPLES = 70_000  # its time grows with the square
_MOST_RAW_VALUES = 4096
_UNEVEN_SIZES = 2  # the ratio of the greatest standard deviation to the least
_FEW_CHANNELS = 12


def default_search(base: SignalRecipe, chosen: set[str], data: Data, form: Form, task: Task) -> list[Choices]:
    survey = data.survey
    count, channels = len(survey.keys), int(survey.shapes[0, 0])
    length = int(np.median(survey.shapes[:, 1]))
    kernel, linear = _models(count, task)
    is_sound = (form.rate or 0) >= _LOWEST_SOUND_RATE
    blocks = []
    if length >= _SHORTEST_CLIP or (is_sound and length >= _SHORTEST_CLIP // 4):
        blocks += _clips(length, form.rate if is_sound else None)
    if not blocks or (length <= _LONGEST_SERIES and not is_sound):
        series = _series(length, channels)
        blocks += series
        least, greatest = size_range(data.dataset.samples, np.arange(count))
        if channels <= 2 and greatest > _UNEVEN_SIZES * least:
            # Size would hide shape, so the leading candidates are also tried without it.
            blocks += [block | {"preprocess.standardize": True} for block in series[:3]]
    if channels > 2:
        # Among sensors, much is told by each channel's level, and by how the channels move together.
        levels = {
            "transform.kind": "none",
            "pool.statistic": "quantiles",
            "pool.quantiles": 9,
            "pool.scale": "rank",
        }
        blocks += [levels, {"transform.kind": "covariance"}]
    if "transform.kind" in chosen:
        blocks = [block for block in blocks if block["transform.kind"] == base.transform.kind]
    if not blocks or "transform.pooling" in chosen or any(key.startswith("pool.") for key in chosen):
        # The user has said how frames become features, which leaves the transform's size and the model.
        size = {k: v for block in blocks[:1] for k, v in block.items() if k.startswith("transform.")}
        return [size | kernel, size | linear]
    return [block | kernel for block in blocks]


def _clips(length: int, rate: float | None) -> list[Choices]:
    """Loudness is left out, but for one candidate."""
    octaves = int(math.log2(length))
    # Frames last about 30 ms of sound, and there are at least 8 of them.
    frame = min(round(math.log2(0.032 * rate)) if rate else max(octaves - 6, 6), octaves - 3, 16)
    widest = int(np.clip(octaves - 4, frame, frame + 3))
    wavelet = {
        "transform.kind": "wavelet",
        "transform.J": min(widest, 16),
        "transform.Q": 4,
        "transform.T": 2**frame,
    }
    levelled = wavelet | {"preprocess.standardize": True}
    course = {"pool.statistic": "mean", "pool.spacing": "loudness", "pool.scale": "log"}
    return [
        levelled | {"pool.statistic": "spread", "pool.scale": "ratio"},
        levelled | course | {"pool.scale": "ratio"},
        levelled | course | {"pool.cells": [[8]]},
        levelled | course | {"pool.cells": [[8]], "transform.Q": 2},
        wavelet | {"pool.statistic": "quantiles", "pool.scale": "log"},
    ]


def _series(length: int, channels: int) -> list[Choices]:
    """Short series differ in shape, so these keep signs and phases."""
    octaves = int(math.log2(length))
    frame = 2 ** max(math.ceil(math.log2(length / _MOST_FRAMES)), 0)
    is_narrow = channels <= _FEW_CHANNELS  # many channels leave no room for many features of each
    wavelet = {"transform.kind": "wavelet", "transform.J": int(np.clip(octaves - 1, 2, 12))}
    wavelet |= {"transform.T": frame, "transform.phases": 8 if is_narrow else 0}
    haar = {
        "transform.kind": "haar",
        "transform.J": max(octaves - 2, 0),
        "transform.Q": 2 if is_narrow else 1,
    }
    ranks: Choices = {"pool.statistic": "quantiles", "pool.scale": "rank"}
    whole = ranks | {"pool.quantiles": 17 if is_narrow else 7}
    parts = ranks | {"pool.cells": [[1, 2, 4] if is_narrow else [1]]}
    blocks = [wavelet | parts, haar | whole]
    if is_narrow:
        blocks += [
            haar | parts | {"pool.quantiles": 9},
            haar | whole | {"transform.smooth": False},
            haar | whole | {"preprocess.differences": [[1]]},
            wavelet | {"pool.statistic": "mean", "pool.cells": [[1, 4, 16]], "pool.scale": "root"},
        ]
    raw_length = min(length, _LONGEST_RAW, max(_MOST_RAW_VALUES // channels, 8))
    return [*blocks, {"transform.kind": "none", "preprocess.length": raw_length}]


def _models(count: int, task: Task) -> tuple[Choices, Choices]:
    linear: Choices = {"model.kind": "ridge"}
    if count > _MOST_KERNEL_SAMPLES:
        return linear, linear
    return {"model.kind": "kernel_ridge", "model.gamma": 0.2, "model.alpha": [0.005, 0.5]}, linear
