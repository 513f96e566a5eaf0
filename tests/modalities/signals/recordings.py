"""Generated sound and sensor recordings, and a short way to read them."""

import numpy as np
import pandas as pd
import soundfile

from scatcli.modalities.registry import modality_of
from scatcli.sources.dataset import DatasetSpec

PITCHES = {"low": 300, "high": 900}
PACES = {"walk": 0.04, "run": 0.11}  # cycles a sample


def read(path, **keys):
    spec = DatasetSpec(path=path, **keys)
    assert modality_of(spec).name == "signals"
    return modality_of(spec).read(spec, None)


def signals_of(dataset):
    return dataset.samples.read(np.arange(len(dataset)))


def tone(hertz, rate=8000, seconds=0.4, seed=0):
    times = np.arange(round(rate * seconds)) / rate
    random = np.random.default_rng(seed)
    return 0.4 * np.sin(2 * np.pi * hertz * random.uniform(0.95, 1.05) * times) + random.normal(
        0, 0.02, len(times)
    )


def write_sound(path, values, rate=8000, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, values, rate, **options)
    return path


def write_tones(folder, count=8):
    for number, (label, hertz) in enumerate(PITCHES.items()):
        for take in range(count):
            values = tone(hertz, seconds=0.4 + take / 100, seed=100 * number + take)
            write_sound(folder / label / f"{take}.wav", values)
    return folder


def motion(labels=("walk", "", "run"), length=300, seed=0):
    """Three channels, with an activity on each row."""
    random = np.random.default_rng(seed)
    activity = np.repeat(labels, length)
    phase = 2 * np.pi * np.cumsum([PACES.get(label, 0.01) for label in activity]) + random.uniform(0, 6)
    values = np.sin(phase[:, None] + np.arange(3)) + random.normal(0, 0.1, (len(phase), 3)) + [0, 0, 9.8]
    return pd.DataFrame(values.round(3), columns=["x", "y", "z"]).assign(activity=activity)


def write_motion(folder, count=6, name="recording{}.csv", **options):
    folder.mkdir(parents=True, exist_ok=True)
    for seed in range(count):
        motion(seed=seed).to_csv(folder / name.format(seed), **{"index": False} | options)
    return folder
