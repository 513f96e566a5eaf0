"""Freezes an experiment at submission, so that a queued task runs that one or none."""

import os
from pathlib import Path

from scatcli import __version__
from scatcli.config.user import UserConfig
from scatcli.config.yaml_text import dump, parse
from scatcli.errors import ScatError
from scatcli.experiment.plan.experiment import Experiment
from scatcli.store import FEATURES_VERSION, RUNS_VERSION
from scatcli.store.atomic import write_bytes
from scatcli.store.folders import cache_dir, data_dir, results_dir

_FILE = "frozen.yaml"
_VERSION = f"{__version__} (features {FEATURES_VERSION}, runs {RUNS_VERSION})"


def freeze(experiment: Experiment, folder: Path) -> None:
    folders = {"SCAT_DATA": data_dir(), "SCAT_CACHE": cache_dir(), "SCAT_RESULTS": results_dir()}
    frozen = {
        "version": _VERSION,
        "fingerprint": experiment.fingerprint,
        "folders": {name: str(path.absolute()) for name, path in folders.items()},
        "results": experiment.folder.name,
        "source": vars(experiment.user),
        "resolved": experiment.resolved,
    }
    write_bytes(folder / _FILE, dump(frozen).encode())


def thaw(folder: Path, device: str) -> Experiment:
    """The frozen experiment. This process takes on its folders, and will download nothing."""
    frozen = parse((folder / _FILE).read_bytes(), str(folder / _FILE))
    if frozen["version"] != _VERSION:
        raise ScatError(f"scatcli was {frozen['version']} at submission and is now {_VERSION}: submit again")
    os.environ.update(frozen["folders"], SCAT_OFFLINE="1")
    experiment = Experiment(UserConfig(**frozen["source"]), device)
    if experiment.fingerprint != frozen["fingerprint"]:
        raise ScatError("the data changed after submission: restore it, or submit again")
    if experiment.folder.name != frozen["results"]:
        raise ScatError("scatcli's defaults changed after submission: submit again")
    return experiment
