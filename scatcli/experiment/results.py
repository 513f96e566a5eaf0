"""Gathers finished runs into a results folder, which holds all that a report needs."""

import base64
import io
import json
import platform
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from scatcli import __version__
from scatcli.config.schema import Published
from scatcli.config.yaml_text import dump
from scatcli.experiment import CONFIG_FILE, RESULTS_FILE, RESULTS_VERSION
from scatcli.experiment.evaluation import Piece, evaluate_run, evaluate_saved
from scatcli.experiment.metrics import MAIN_METRIC, paired_difference, summarise
from scatcli.experiment.plan import Experiment, Row
from scatcli.experiment.predictor import Predictor
from scatcli.modalities.images import preprocess
from scatcli.progress import progress
from scatcli.sources.dataset import Samples
from scatcli.store.atomic import write_bytes
from scatcli.store.csv_text import csv_text
from scatcli.store.documents import digest

_LIBRARIES = ("numpy", "scipy", "numba", "scikit-learn", "h5py", "pillow")
_MISTAKES, _THUMBNAIL_SIDE = 24, 96

Finished = list[tuple[Row, list[Piece]]]


def evaluate(experiment: Experiment) -> dict[str, Any]:
    """Do the runs that are missing, write the folder, and return the summary."""
    finished: Finished = []
    with progress(len(experiment.runs), experiment.name, "run") as bar:
        for run in experiment.runs:
            if not run.repeat:
                finished.append((run.row, []))
            finished[-1][1].append(evaluate_run(experiment, run))
            bar.update()
    return _gather(experiment, finished, experiment.folder)


def evaluate_model(experiment: Experiment, predictor: Predictor) -> dict[str, Any]:
    piece = evaluate_saved(experiment, predictor)
    name = f"{experiment.folder.name}-model-{digest([piece['chosen'], piece['predictions'].tolist()])[:8]}"
    return _gather(experiment, [(experiment.scoring_run().row, [piece])], experiment.folder.with_name(name))


def _gather(experiment: Experiment, finished: Finished, folder: Path) -> dict[str, Any]:
    summary = {
        "title": experiment.resolved["title"] or experiment.name,
        "metric": MAIN_METRIC[experiment.task],
        "rows": [_row(row, pieces) for row, pieces in finished],
        "comparisons": _comparisons(finished, MAIN_METRIC[experiment.task]),
    }
    if not _holds(folder, summary):
        write_bytes(folder / "predictions.csv", _predictions(experiment, finished).encode())
        details = [_details(experiment, pieces) for _, pieces in finished]
        write_results(folder, experiment, summary | {"details": details})
    return summary | {"folder": str(folder)}


def write_results(folder: Path, experiment: Experiment, results: dict[str, Any]) -> None:
    """Write the results with their origins: the config, the data's fingerprint and the versions."""
    write_bytes(folder / CONFIG_FILE, dump(experiment.resolved).encode())
    data = {
        "samples": len(experiment.dataset),
        "fingerprint": experiment.fingerprint,
        "notes": experiment.dataset.notes,
    }
    versions = {"scatcli": __version__, "python": platform.python_version()} | {
        name: version(name) for name in _LIBRARIES
    }
    tree = {"format_version": RESULTS_VERSION, **results, "data": data, "versions": versions}
    text = json.dumps(tree, default=lambda value: value.tolist(), separators=(",", ":"), allow_nan=False)
    write_bytes(folder / RESULTS_FILE, text.encode())


def saved_summary(folder: Path) -> dict[str, Any] | None:
    """The summary in a results folder, or None unless the folder is complete."""
    try:
        saved = json.loads((folder / RESULTS_FILE).read_bytes())
        summary = {name: saved[name] for name in ("title", "metric", "rows", "comparisons")}
    except (OSError, ValueError, KeyError):
        return None
    return summary if all((folder / name).exists() for name in (CONFIG_FILE, "predictions.csv")) else None


def _holds(folder: Path, summary: dict[str, Any]) -> bool:
    return (saved_summary(folder) or {}).get("rows") == summary["rows"]


def _row(row: Row, pieces: list[Piece]) -> dict[str, Any]:
    shown = ("seed", "group", "chosen", "metrics", "train_count", "test_count")
    published = [
        {"label": entry.label, "metric": entry.metric, "value": value}
        for entry in row.config.published
        if (value := _published_value(entry, row)) is not None
    ]
    return {
        "settings": row.settings,
        "metrics": summarise([piece["metrics"] for piece in pieces]),
        "runs": [{name: piece[name] for name in shown if name in piece} for piece in pieces],
        "published": published,
    }


def _published_value(entry: Published, row: Row) -> float | None:
    if not isinstance(entry.values, dict):
        return entry.values
    return {str(key): value for key, value in entry.values.items()}.get(str(row.settings.get(entry.by or "")))


def _comparisons(finished: Finished, metric: str) -> list[dict[str, Any]]:
    """Each row against the best of those with the same splits."""
    errors = [[piece["metrics"][metric] for piece in pieces] for _, pieces in finished]
    comparisons = []
    for number, (row, pieces) in enumerate(finished):
        rivals = [
            other for other, (rival, _) in enumerate(finished) if rival.config.split == row.config.split
        ]
        best = min(rivals, key=lambda other: float(np.mean(errors[other])))
        if best != number:
            ratio = float(np.mean([piece["test_count"] / piece["train_count"] for piece in pieces]))
            comparisons.append(
                {"row": number, "best": best} | paired_difference(errors[number], errors[best], ratio)
            )
    return comparisons


def _predictions(experiment: Experiment, finished: Finished) -> str:
    dataset, lines = experiment.dataset, []
    for number, (_, pieces) in enumerate(finished):
        for piece in pieces:
            columns = (dataset.ids[piece["rows"]], dataset.targets[piece["rows"]], piece["predictions"])
            for place, cells in enumerate(zip(*(column.tolist() for column in columns), strict=True)):
                lines.append(
                    (number, piece["seed"], "test" if place < piece["test_count"] else "predicted", *cells)
                )
    return csv_text(("row", "seed", "part", "id", "target", "prediction"), lines)


def _details(experiment: Experiment, pieces: list[Piece]) -> dict[str, Any]:
    """The figures' data for one row."""
    rows = np.concatenate([piece["rows"][: piece["test_count"]] for piece in pieces])
    predictions = np.concatenate([piece["predictions"][: piece["test_count"]] for piece in pieces])
    truth = experiment.dataset.targets[rows]
    details = {name: pieces[0][name] for name in ("validation", "spectrum") if name in pieces[0]}
    if experiment.task == "regression":
        tested, places = np.unique(rows, return_inverse=True)
        means = np.bincount(places, predictions) / np.bincount(places)
        return details | {
            "scatter": {"target": experiment.dataset.targets[tested].round(4), "prediction": means.round(4)}
        }
    classes, numbers = np.unique([truth, predictions], return_inverse=True)
    counts = np.zeros((len(classes), len(classes)), int)
    np.add.at(counts, tuple(numbers.reshape(2, -1)), 1)
    return details | {
        "confusion": {"classes": classes, "counts": counts},
        "mistakes": _worst_mistakes(experiment, pieces[0]),
    }


def _worst_mistakes(experiment: Experiment, piece: Piece) -> list[dict[str, Any]]:
    dataset, count = experiment.dataset, piece["test_count"]
    wrong = np.flatnonzero(piece["predictions"][:count] != dataset.targets[piece["rows"][:count]])
    mistakes = []
    for place in wrong[np.argsort(piece["margins"][wrong], kind="stable")[:_MISTAKES]]:
        row = piece["rows"][place]
        mistakes.append(
            {
                "id": dataset.ids[row],
                "target": dataset.targets[row],
                "prediction": piece["predictions"][place],
            }
        )
        if isinstance(dataset.samples, Samples):
            mistakes[-1]["png"] = _thumbnail(dataset.samples, row)
    return mistakes


def _thumbnail(images: Samples, row: int) -> str:
    from PIL import Image

    image = images.read(np.array([row]))[0]
    planes = preprocess.to_planes(image[None], "channels" if image.ndim == 3 else "grey")[0]
    planes = preprocess.resize(planes, preprocess.resized_shape(image.shape[:2], None, _THUMBNAIL_SIDE))
    levels = 255 * (planes - planes.min()) / (np.ptp(planes) or 1)
    buffer = io.BytesIO()
    Image.fromarray(
        np.dstack(levels).astype(np.uint8) if image.ndim == 3 else levels[0].astype(np.uint8)
    ).save(buffer, "png")
    return base64.b64encode(buffer.getvalue()).decode()
