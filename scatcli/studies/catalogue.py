"""Each study's settings, and the way from a CONFIG to its results folder."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from scatcli.config.choices import as_blocks
from scatcli.config.keys import Tree, lookup
from scatcli.config.resolve import dataset_spec
from scatcli.config.user import UserConfig, overridden, read_config
from scatcli.errors import InputError
from scatcli.experiment.plan.experiment import Experiment
from scatcli.experiment.results.folder import versions, write_results
from scatcli.experiment.results.gather import data_summary
from scatcli.experiment.results.schema import StudyResults
from scatcli.modalities.images.sizes import WORKING_SIDE
from scatcli.modalities.registry import every_key, modality_of
from scatcli.models.parameters import MODELS
from scatcli.store.documents import digest
from scatcli.studies import approximation, properties, pruning, stability, variance
from scatcli.studies.findings import Findings


@dataclass(frozen=True)
class Study:
    title: str
    measure: Callable[[Experiment], Findings]
    data: str  # the default CONFIG
    settings: Tree
    fixed: dict[str, Any]  # dotted keys that the measurement depends on
    kind: str = "images"  # of the data that it takes


_PAPER = {"wavelet": "gabor", "orientations": 6, "order": 2, "oversampling": 1}
_LOCAL_MAPS = {"transform.kind": "wavelet", "transform.pooling": "grid", "preprocess.color": "grey"}
_READING_COLUMNS = [kind for kind, model in MODELS.items() if model.READS_COLUMNS]
_TEN_SPLITS = {"split": {"repeats": 10}, "model": {"kind": "ridge"}}

STUDIES = {
    "approximation": Study(
        "Affine models: intra-class against outer-class error (Figure 2)",
        approximation.measure,
        "mnist",
        {
            "preprocess": {"max_side": WORKING_SIDE},
            "transform": _PAPER | {"J": 3, "boundary": "zero"},
            "normalize": "none",
            "model": {"kind": "affine", "beta": 0, "max_dimension": 100},
        },
        {"model.kind": "affine"},
    ),
    "variance": Study(
        "Variance of texture coefficients as J grows (Figure 4)",
        variance.measure,
        "kth-tips",
        {"preprocess": {"max_side": WORKING_SIDE, "standardize": True}, "transform": _PAPER | {"J": 6}},
        _LOCAL_MAPS,
    ),
    "properties": Study(
        "Frame bounds, energy, contraction, invariance and stability",
        properties.measure,
        "mnist",
        {
            "preprocess": {"max_side": 32},
            "transform": {"J": 3, "order": 3, "oversampling": 1, "boundary": "zero"},
        },
        _LOCAL_MAPS | {"transform.boundary": "zero", "transform.min_order": 0},
    ),
    "stability": Study(
        "Stability to a covariance from fewer rows",
        stability.measure,
        "ixi",
        _TEN_SPLITS
        | {
            "sweep": [
                {"model.kind": _READING_COLUMNS, "transform.kind": "none"},
                {"transform.kind": "pca"},
                {
                    "transform.kind": "covariance",
                    "transform.wavelet": ["diffusion", "hann", "hann_warped", "monic"],
                },
            ]
        },
        {"average": 1},
        kind="tables",
    ),
    "pruning": Study(
        "Pruning: error, time and size against the threshold",
        pruning.measure,
        "ixi",
        _TEN_SPLITS
        | {
            "sweep": {
                "transform.wavelet": ["diffusion", "hann_warped", "monic"],
                pruning.THRESHOLD: [0.0, 0.05, 0.15, 0.25, 0.35, 0.5, 0.7, 0.9],
            }
        },
        {"transform.kind": "covariance", "average": 1},
        kind="tables",
    ),
}


def run_study(name: str, config: str | None, overrides: tuple[str, ...]) -> tuple[StudyResults, Path]:
    """Measure, and write the results folder."""
    if name not in STUDIES:
        raise InputError(f"there is no study {name!r}: choose from {', '.join(STUDIES)}")
    study = STUDIES[name]
    user = _with_study(name, read_config(config or study.data, (), every_key()), overrides)
    if modality_of(dataset_spec(user.tree)).name != study.kind:
        raise InputError(f"the {name} study needs {study.kind}, as in `scat study {name} {study.data}`")
    experiment = Experiment(user)
    _check_rows(name, experiment)
    measurements, charts = study.measure(experiment)
    results = StudyResults(
        title=experiment.resolved["title"],
        study=name,
        measurements=[
            {key: np.asarray(value).tolist() for key, value in line.items()} for line in measurements
        ],
        charts=charts,
        data=data_summary(experiment),
        versions=versions(),
    )
    folder = experiment.folder.with_name(f"{user.name}-{digest([name, experiment.folder.name])[:10]}")
    write_results(folder, results, experiment.resolved)
    return results, folder


def _with_study(name: str, user: UserConfig, overrides: tuple[str, ...]) -> UserConfig:
    """CONFIG gives the data and the split, the study gives the rest, and `--set` changes either."""
    study, keys, split = STUDIES[name], every_key(), user.tree.get("split", {})
    own_split = study.settings.get("split", {}) if split.get("by", "random") == "random" else {}
    tree = study.settings | {
        "title": f"{study.title}, on {user.name}",
        "dataset": user.tree["dataset"],
        "split": own_split | split,
        "sweep": as_blocks("sweep", study.settings.get("sweep"), keys),
    }
    return UserConfig(f"{name}-{user.name}", overridden(tree, overrides, keys), automatic=False)


def _check_rows(name: str, experiment: Experiment) -> None:
    study = STUDIES[name]
    trees = [
        candidate.recipe.as_tree() | {"average": row.config.average}
        for row in experiment.rows
        for candidate in row.candidates
    ]
    if len(trees) > 1 and "sweep" not in study.settings:
        raise InputError(f"the {name} study takes one setting: remove the search and the sweep")
    for tree in trees:
        for dotted, value in study.fixed.items():
            if lookup(tree, dotted) != value:
                raise InputError(f"the {name} study needs {dotted}: {value}")
