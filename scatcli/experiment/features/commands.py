"""What `scat features` does with an experiment: fill the cache, or export one setting."""

from pathlib import Path

import numpy as np

from scatcli.arrays import Array
from scatcli.config.recipe import Recipe
from scatcli.errors import InputError
from scatcli.experiment.features.export import LATER_KEYS, export_features
from scatcli.experiment.plan.experiment import Experiment
from scatcli.experiment.plan.rows import Expansion, Row, set_options
from scatcli.modalities.encoder import Encoder
from scatcli.store.documents import digest


def shard_rows(samples: int, shard: int = 0, shards: int = 1) -> Array:
    """A fixed part of the sample list, whatever the cache holds."""
    return np.arange(samples * shard // shards, samples * (shard + 1) // shards)


def cached_encoders(experiment: Experiment) -> list[Encoder]:
    """Those of every candidate, without training copies. Empty where nothing is worth caching."""
    return _encoders_of(experiment, experiment.rows)


def encoders_to_prepare(experiment: Experiment) -> list[Encoder]:
    """Those of a later search, and those of a later export, which never uses the default search."""
    plain = Expansion(experiment.user, experiment.modality, experiment.task, experiment.store, search=False)
    return list(dict.fromkeys(_encoders_of(experiment, [*plain.rows, *experiment.rows])))


def _encoders_of(experiment: Experiment, rows: list[Row]) -> list[Encoder]:
    encodings = (experiment.store.encoding(c.recipe) for row in rows for c in row.candidates)
    return [encoder for encoding in encodings for encoder in encoding.encoders() if encoder.IS_CACHED]


def only_setting(experiment: Experiment) -> Recipe:
    settings: dict[str, tuple[Recipe, dict[str, object]]] = {}
    for row in experiment.rows:
        for candidate in row.candidates:
            recipe, chosen = candidate.recipe, row.settings | candidate.settings
            # A fitted transform also depends on the training rows.
            sections = set(type(recipe).model_fields) - LATER_KEYS | (
                {"split"} if experiment.modality.steps(recipe) else set()
            )
            relevant = {key: value for key, value in chosen.items() if key.partition(".")[0] in sections}
            identity = [part.model_dump(include=sections) for part in (recipe, row.config)]
            settings.setdefault(digest(identity), (recipe, relevant))
    if len(settings) > 1:
        options = set_options([chosen for _, chosen in settings.values()])
        raise InputError(f"-o exports one setting, and the config has {len(settings)}: add {options}")
    return next(iter(settings.values()))[0]


def export(experiment: Experiment, recipe: Recipe, path: Path) -> tuple[int, ...]:
    # Sweeping the training size does not alter an encoder's output; the first row's split is marked.
    splitter = experiment.splitter(experiment.rows[0].config.split)
    parts = splitter.parts() if splitter.usable.any() else splitter.everything()
    pipeline = experiment.modality.pipeline(recipe, experiment.task, experiment.device)
    return export_features(experiment.store, experiment.dataset, pipeline, parts, path)
