"""Each study's settings, and the way from a CONFIG to its results folder."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from scatcli.config.blocks import as_blocks
from scatcli.config.keys import Tree, lookup
from scatcli.config.resolve import dataset_spec
from scatcli.config.source import Source, load_source, overridden
from scatcli.errors import InputError
from scatcli.experiment import results
from scatcli.experiment.defaults import MAX_SIDE
from scatcli.experiment.plan import Experiment
from scatcli.modalities.load import holds_table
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
    on_table: bool = False


_PAPER = {"wavelet": "gabor", "orientations": 6, "order": 2, "oversampling": 1}
_LOCAL_MAPS = {"transform.kind": "wavelet", "transform.pooling": "grid", "preprocess.color": "grey"}
_TEN_SPLITS = {"split": {"repeats": 10}, "model": {"kind": "ridge"}}

STUDIES = {
    "approximation": Study(
        "Affine models: intra-class against outer-class error (Figure 2)",
        approximation.measure,
        "mnist",
        {
            "preprocess": {"max_side": MAX_SIDE},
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
        {"preprocess": {"max_side": MAX_SIDE, "standardize": True}, "transform": _PAPER | {"J": 6}},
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
                {"model.kind": "vnn", "transform.kind": "none"},
                {"transform.kind": "pca"},
                {
                    "transform.kind": "covariance",
                    "transform.wavelet": ["diffusion", "hann", "hann_warped", "monic"],
                },
            ]
        },
        {"average": 1},
        on_table=True,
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
        on_table=True,
    ),
}


def run_study(name: str, config: str | None, overrides: tuple[str, ...]) -> dict[str, Any]:
    """Measure, write the folder, and return what it holds."""
    if name not in STUDIES:
        raise InputError(f"there is no study {name!r}: choose from {', '.join(STUDIES)}")
    study = STUDIES[name]
    source = _source(name, load_source(config or study.data), overrides)
    if holds_table(dataset_spec(source.tree)) != study.on_table:
        kind = "a table" if study.on_table else "images"
        raise InputError(f"the {name} study needs {kind}, as in `scat study {name} {study.data}`")
    experiment = Experiment(source)
    _check_rows(name, experiment)
    measurements, charts = study.measure(experiment)
    summary = {
        "title": experiment.resolved["title"],
        "study": name,
        "measurements": measurements,
        "charts": [chart.model_dump() for chart in charts],
    }
    folder = experiment.folder.with_name(f"{source.name}-{digest([name, experiment.folder.name])[:10]}")
    results.write_results(folder, experiment, summary)
    return summary | {"folder": str(folder)}


def _source(name: str, config: Source, overrides: tuple[str, ...]) -> Source:
    """CONFIG gives the data and the split, the study gives the rest, and `--set` changes either."""
    study = STUDIES[name]
    tree = study.settings | {
        "title": f"{study.title}, on {config.name}",
        "dataset": config.tree["dataset"],
        "split": study.settings.get("split", {}) | config.tree.get("split", {}),
        "sweep": as_blocks("sweep", study.settings.get("sweep")),
    }
    for override in overrides:
        tree = overridden(tree, override)
    return Source(f"{name}-{config.name}", tree, automatic=False)


def _check_rows(name: str, experiment: Experiment) -> None:
    study = STUDIES[name]
    configs = [candidate.config for row in experiment.rows for candidate in row.candidates]
    if len(configs) > 1 and not study.on_table:
        raise InputError(f"the {name} study takes one setting: remove the search and the sweep")
    for config in configs:
        for dotted, value in study.fixed.items():
            if lookup(config.recipe_keys() | {"average": config.average}, dotted) != value:
                raise InputError(f"the {name} study needs {dotted}: {value}")
