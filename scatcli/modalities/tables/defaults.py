"""The candidates that are tried on a table where the config has no search."""

from scatcli.config.schema import Choices
from scatcli.sources.dataset import Task

_MOST_SVM_ROWS = 12_000  # its time grows with the square


def default_search(rows: int, columns: int, task: Task) -> list[Choices]:
    linear = "affine" if task == "classification" else "ridge"
    return [
        {
            "model.kind": [linear, "svm"] if rows <= _MOST_SVM_ROWS else [linear],
            "transform.wavelet": ["diffusion", "hann_warped"],
            "transform.operator": ["normalized", "inverted"],
        }
    ]
