"""Short names for settings and result rows."""

import json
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


def shown(value: Any) -> str:
    return (
        value if isinstance(value, str) else f"{value:g}" if isinstance(value, float) else json.dumps(value)
    )


def short_key(dotted: str) -> str:
    """`J` for `transform.J`, and `model` for `model.kind`."""
    return dotted.removesuffix(".kind").rpartition(".")[2]


def describe(settings: dict[str, Any]) -> str:
    return ", ".join(f"{short_key(key)} {shown(value)}" for key, value in settings.items())


def row_label(settings: dict[str, Any], *omitted: str) -> str:
    """Such as `monic + ridge, J 5`, from a row's swept keys."""
    rest = {key: value for key, value in settings.items() if key not in (*omitted, "split.repeats")}
    kind = rest.pop("transform.kind", None)
    parts = rest.pop("transform.wavelet", "raw" if kind == "none" else kind), rest.pop("model.kind", None)
    method = " + ".join(str(part) for part in parts if part)
    return ", ".join(filter(None, (method, describe(rest))))


def is_baseline(settings: dict[str, Any]) -> bool:
    """Whether a row's swept keys take the scattering out."""
    model = MODELS.get(settings.get("model.kind", ""))
    return settings.get("transform.kind") in ("none", "pca", "network") or bool(model and model.READS_COLUMNS)
