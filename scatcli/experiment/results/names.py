"""Short names for metrics, settings and result rows."""

import json
import math
from collections import Counter
from collections.abc import Iterable
from typing import Any

from scatcli.models.parameters import MODELS

HEADINGS = {
    "error_percent": "error %",
    "balanced_accuracy_percent": "balanced accuracy %",
    "auc": "AUC",
    "mean_dimension": "mean dimension",
    "mae": "MAE",
    "rmse": "RMSE",
    "r2": "R²",
    "correlation": "correlation",
}
ABSENT = "-"  # stands in a table for a figure that is undefined, or a setting that does not apply

_DEFAULTS = "the defaults"
_DECIMALS = {"mean_dimension": 0, "auc": 3, "r2": 3, "correlation": 3}
_MOST_DECIMALS = 12


def heading(name: str) -> str:
    """Of a metric, its spread or its chance level. Any other name stays as it is."""
    if name.removesuffix("_std") in HEADINGS and name.endswith("_std"):
        return f"standard deviation of {HEADINGS[name.removesuffix('_std')]}"
    if name.removeprefix("chance_") in HEADINGS and name.startswith("chance_"):
        return f"chance {HEADINGS[name.removeprefix('chance_')]}"
    return HEADINGS.get(name, name)


def decimals(metric: str, value: float) -> int:
    if metric in ("mae", "rmse") and 0 < abs(value) < 0.1:  # in the target's own units, which may be tiny
        return min(1 - math.floor(math.log10(abs(value))), _MOST_DECIMALS)
    return _DECIMALS.get(metric, 2)


def formatted(metric: str, value: float | None, sign: str = "") -> str:
    """`sign` is as in a format specification."""
    return ABSENT if value is None else f"{value:{sign}.{decimals(metric, value)}f}"


def shown(value: Any) -> str:
    return (
        value if isinstance(value, str) else f"{value:g}" if isinstance(value, float) else json.dumps(value)
    )


def short_key(dotted: str) -> str:
    """`J` for `transform.J`, and `model` for `model.kind`."""
    return dotted.removesuffix(".kind").rpartition(".")[2]


def short_keys(keys: Iterable[str]) -> dict[str, str]:
    """Each key's short form, or the whole key where two would share one."""
    short = {key: short_key(key) for key in keys}
    uses = Counter(short.values())
    return {key: name if uses[name] == 1 else key for key, name in short.items()}


def describe(settings: dict[str, Any]) -> str:
    return ", ".join(f"{name} {shown(settings[key])}" for key, name in short_keys(settings).items())


def name_of(settings: dict[str, Any]) -> str:
    """As `describe`, but never empty."""
    return describe(settings) or _DEFAULTS


def shared_settings(alternatives: list[dict[str, Any]]) -> dict[str, Any]:
    return {
        key: value
        for key, value in alternatives[0].items()
        if all(key in other and other[key] == value for other in alternatives)
    }


def without_shared(alternatives: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Each set of settings, less those that all of them have in common."""
    shared = shared_settings(alternatives)
    return [{key: value for key, value in own.items() if key not in shared} for own in alternatives]


def row_label(settings: dict[str, Any], *omitted: str) -> str:
    """Such as `monic + ridge, J 5`, from a row's swept keys. Only `omitted` keys can leave it empty."""
    rest = {key: value for key, value in settings.items() if key not in (*omitted, "split.repeats")}
    kind = rest.pop("transform.kind", None)
    parts = rest.pop("transform.wavelet", "raw" if kind == "none" else kind), rest.pop("model.kind", None)
    method = " + ".join(str(part) for part in parts if part)
    label = ", ".join(filter(None, (method, describe(rest))))
    return label if label or omitted else _DEFAULTS


def is_baseline(settings: dict[str, Any]) -> bool:
    """Whether a row's swept keys take the scattering out."""
    model = MODELS.get(settings.get("model.kind", ""))
    return settings.get("transform.kind") in ("none", "pca", "network") or bool(model and model.READS_COLUMNS)
