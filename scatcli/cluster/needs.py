"""Which coefficients the unfinished runs will need, and which of those the cache lacks."""

from collections import defaultdict

import numpy as np

from scatcli.arrays import Array
from scatcli.experiment.features.store import FeatureStore
from scatcli.experiment.plan.experiment import Run
from scatcli.experiment.run.search import search_limit, searched_parts
from scatcli.modalities.encoder import Encoder, training_encoders


def needed_features(store: FeatureStore, runs: list[Run]) -> dict[Encoder, Array]:
    """For each cached encoder, a mask of the samples that at least one run is expected to need.

    A search needs every candidate, but only its winner meets the test part. So a test sample is done
    ahead only if it is in as many runs as there are encodings to choose from; otherwise its run does it.
    """
    uses: dict[Encoder, Array] = defaultdict(lambda: np.zeros(len(store.samples)))

    def expect(encoders: list[Encoder], rows: Array, chance: float) -> None:
        for encoder in set(encoders):
            if encoder.IS_CACHED:
                uses[encoder][rows] += chance

    for run in runs:
        recipes = [candidate.recipe for candidate in run.row.candidates]
        encodings = {store.encoding(recipe) for recipe in recipes}
        parts, chance = run.parts(), 1 if run.row.config.average == "auto" else 1 / len(encodings)
        limit = search_limit(run.row, run.splitter.dataset.targets[parts.train])
        searched = searched_parts(run, parts, limit).train
        expect(training_encoders(encodings, len(searched), limit), searched, 1)
        expect(training_encoders(encodings, len(parts.train)), parts.train, chance)
        for encoding in encodings:
            copies = encoding.copy_count(len(parts.train)) if encoding.scores_copies else 0
            expect(encoding.encoders(copies), parts.test, chance)
        with_steps = {store.encoding(recipe) for recipe in recipes if store.modality.steps(recipe)}
        expect(
            [encoder for encoding in with_steps for encoder in encoding.encoders()], parts.unlabelled, chance
        )
    return {encoder: expected.round(6) >= 1 for encoder, expected in uses.items()}


def lacking_features(store: FeatureStore, runs: list[Run]) -> dict[Encoder, Array]:
    """`needed_features`, less those that a sound shard holds."""
    needed = needed_features(store, runs)
    for encoder, mask in needed.items():
        mask[mask] = ~store.holds(encoder, np.flatnonzero(mask))
    return needed
