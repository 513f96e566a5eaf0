"""The public data sets of signals, each with its published protocol."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from scatcli.modalities.signals import reader
from scatcli.modalities.signals.recordings import Signals
from scatcli.sources.dataset import DatasetSpec
from scatcli.sources.reader import allow_only
from scatcli.sources.registry import fetch

_FSDD_TEST_TAKES = 5
# After two columns of time, each of nine sensors has 13. The last four, a quaternion, can jump in sign.
_REALDISP_CHANNELS = [str(3 + 13 * sensor + column) for sensor in range(9) for column in range(9)]
_DESCRIPTIONS: dict[str, dict[str, Any]] = {
    "fsdd": {"pattern": "{label}_{site}_{}.wav"},
    "esc10": {"pattern": "{site}-{subject}-{}.ogg"},
    "realdisp": {
        "pattern": "subject{subject}_{site}.log",
        "columns": _REALDISP_CHANNELS,
        "target": "120",
        "missing": [0],
        "sample_rate": 50,
        "window": {"length": 128},
    },
}


def read(name: str, spec: DatasetSpec, data_dir: Path) -> Signals:
    """The speakers of fsdd, the folds of esc10 and the sensor placements of realdisp are their groups."""
    allow_only(spec, ("name", "window", "sample_rate", *(["columns"] if name == "realdisp" else [])), name)
    keys = _DESCRIPTIONS[name] | spec.model_dump(exclude={"name"}, exclude_none=True)
    data = reader.read(DatasetSpec.model_validate(keys | {"path": fetch(name, data_dir)}))
    data = replace(data, notes=[note for note in data.notes if not note.startswith("File names")])
    if name == "realdisp":  # mutual4 to mutual7 are one kind of placement
        return replace(data, groups=np.char.rstrip(np.asarray(data.groups), "0123456789"))
    if name == "esc10":
        return data
    takes = np.array([int(id.rpartition("_")[2].partition(".")[0]) for id in data.ids.tolist()])
    return replace(data, official_test=takes < _FSDD_TEST_TAKES)
