"""The public data sets of signals, each with its published protocol."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from scatcli.modalities.signals import reader
from scatcli.modalities.signals.recordings import Signals
from scatcli.sources.dataset import DatasetSpec, Window
from scatcli.sources.reader import allow_only
from scatcli.sources.registry import fetch

_FSDD_TEST_TAKES = 5
# Each of REALDISP's nine sensors has 13 columns, after two of time. The last four, a quaternion, jump in sign.
_REALDISP_CHANNELS = [str(3 + 13 * sensor + column) for sensor in range(9) for column in range(9)]
_DESCRIPTIONS = {
    "fsdd": DatasetSpec(pattern="{label}_{site}_{}.wav"),
    "esc10": DatasetSpec(pattern="{site}-{subject}-{}.ogg"),
    "realdisp": DatasetSpec(
        pattern="subject{subject}_{site}.log",
        columns=_REALDISP_CHANNELS,
        target="120",
        missing=[0],
        sample_rate=50,
        window=Window(length=128),
    ),
}


def read(name: str, spec: DatasetSpec, data_dir: Path) -> Signals:
    """The speakers of fsdd, the folds of esc10 and the sensor placements of realdisp are their groups."""
    allow_only(spec, ("name", "window", "sample_rate", *(["columns"] if name == "realdisp" else [])), name)
    chosen = spec.model_dump(include={"sample_rate", "columns"}, exclude_none=True)
    chosen |= {"window": spec.window} if spec.window else {}
    data = reader.read(_DESCRIPTIONS[name].model_copy(update=chosen | {"path": fetch(name, data_dir)}))
    data = replace(data, notes=[note for note in data.notes if not note.startswith("File names")])
    if name == "realdisp":  # mutual4 to mutual7 are one kind of placement
        return replace(data, groups=np.char.rstrip(np.asarray(data.groups), "0123456789"))
    if name == "esc10":
        return data
    takes = np.array([int(id.rpartition("_")[2].partition(".")[0]) for id in data.ids.tolist()])
    return replace(data, official_test=takes < _FSDD_TEST_TAKES)
