"""Which coefficients the unfinished runs will need, and which of those the cache lacks."""

from collections import defaultdict
from functools import cache

import numpy as np

from scatcli.arrays import Array
from scatcli.config.schema import Config
from scatcli.experiment.image_step import ImageStep
from scatcli.experiment.inputs import ImageInputs
from scatcli.experiment.plan import Experiment, Run
from scatcli.experiment.search import copy_count, search_limit


def needed_features(experiment: Experiment, runs: list[Run]) -> dict[ImageStep, Array]:
    """For each step, a mask of the images that at least one run is expected to need.

    A search needs every candidate, but only its winner meets the test part. So a test image is done
    ahead only if it is in as many runs as there are steps to choose from; otherwise its run does it.
    """
    if experiment.is_table:
        return {}
    splitter = experiment.splitter
    uses: dict[ImageStep, Array] = defaultdict(lambda: np.zeros(len(experiment.dataset)))
    parts_of = cache(splitter.parts)  # sweep rows often share their splits

    def steps(recipes: list[Config], copies_of: int = 0, limit: int | None = None) -> set[ImageStep]:
        found = set()
        for recipe in recipes:
            step = ImageStep.of(recipe, experiment.device)
            copies = copy_count(recipe, copies_of, limit) if copies_of else 0
            found |= {step, *step.copies(recipe.augment)[:copies]}
        return found

    for run in runs:
        recipes = [candidate.config for candidate in run.row.candidates]
        parts, limit = parts_of(run.row.config.split, run.repeat), search_limit(experiment, run.row)
        searched, chance = splitter.thinned(parts, limit, run.seed).train, 1 / len(steps(recipes))
        for step in steps(recipes, len(searched), limit):
            uses[step][searched] += 1
        for step in steps(recipes, len(parts.train)):
            uses[step][parts.train] += chance
        for step in steps(recipes):
            uses[step][parts.test] += chance
        for step in steps([recipe for recipe in recipes if experiment.pipeline(recipe).steps]):
            uses[step][parts.unlabelled] += chance
    return {step: expected.round(6) >= 1 for step, expected in uses.items()}


def lacking_features(experiment: Experiment, runs: list[Run]) -> dict[ImageStep, Array]:
    """`needed_features`, less those that a sound shard holds."""
    inputs, needed = experiment.inputs, needed_features(experiment, runs)
    if isinstance(inputs, ImageInputs):
        for step, mask in needed.items():
            mask[mask] = ~inputs.holds(step, np.flatnonzero(mask))
    return needed
