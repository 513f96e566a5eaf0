"""Writes a results folder, and reads one back."""

import json
import platform
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from scatcli import __version__
from scatcli.config.yaml_text import dump
from scatcli.errors import InputError
from scatcli.experiment.results.schema import RESULTS_VERSION, EvaluationResults, StudyResults
from scatcli.store.atomic import write_bytes

RESULTS_FILE, CONFIG_FILE, PREDICTIONS_FILE = "results.json", "config.yaml", "predictions.csv"
_LIBRARIES = ("numpy", "scipy", "numba", "scikit-learn", "h5py", "pillow")

Results = EvaluationResults | StudyResults


def versions() -> dict[str, str]:
    return {"scatcli": __version__, "python": platform.python_version()} | {
        name: version(name) for name in _LIBRARIES
    }


def write_results(
    folder: Path, results: Results, config: dict[str, Any], predictions: str | None = None
) -> None:
    """The results file comes last, so a folder that has one is complete."""
    if predictions is not None:
        write_bytes(folder / PREDICTIONS_FILE, predictions.encode())
    write_bytes(folder / CONFIG_FILE, dump(config).encode())
    write_bytes(folder / RESULTS_FILE, results.model_dump_json().encode())


def read_results(folder: Path) -> Results:
    file, mend = folder / RESULTS_FILE, "run the command that made it again, or leave this folder out"
    try:
        tree = json.loads(content := file.read_bytes())
    except (ValueError, RecursionError) as error:
        raise InputError(f"{file} is damaged, as it is not valid JSON: {mend}") from error
    found = tree.get("format_version") if isinstance(tree, dict) else None
    if not isinstance(found, int):
        raise InputError(f"{file} was not written by scat: leave this folder out")
    if found > RESULTS_VERSION:
        raise InputError(
            f"{file} is in format {found}, and this scat reads up to {RESULTS_VERSION}: upgrade scatcli"
        )
    try:
        return (StudyResults if "study" in tree else EvaluationResults).model_validate_json(
            content, strict=True
        )
    except ValidationError as failure:
        fault = failure.errors()[0]
        reason = ": ".join(filter(None, (".".join(map(str, fault["loc"])), fault["msg"])))
        raise InputError(f"{file} is damaged ({reason}): {mend}") from failure


def finished_results(folder: Path) -> EvaluationResults | None:
    """An evaluation's results, or None unless its folder is complete and sound."""
    if all((folder / name).exists() for name in (RESULTS_FILE, CONFIG_FILE, PREDICTIONS_FILE)):
        with suppress(InputError):
            results = read_results(folder)
            return results if isinstance(results, EvaluationResults) else None
    return None


def summary(results: Results, folder: Path) -> dict[str, Any]:
    """What a command prints with `--json`."""
    hidden: dict[str, Any] = dict.fromkeys(("format_version", "data", "versions", "details"), True)
    hidden["rows"] = {"__all__": {"contrast": {"groups": {"__all__": {"gaps"}}}}}
    return results.model_dump(mode="json", exclude=hidden) | {"folder": str(folder)}
