"""A search's findings beside what guessing would score on the same folds."""

import numpy as np

from scatcli.arrays import Array
from scatcli.experiment.plan.experiment import Experiment
from scatcli.experiment.results.metrics import measure, shortfall
from scatcli.experiment.results.schema import Member, Trial, Validation
from scatcli.experiment.run.evaluate import select
from scatcli.experiment.run.search import search_limit, searched_parts

_STANDARD_ERRORS = 2  # by which the choice must beat guessing


def validate(experiment: Experiment, use_all: bool = False) -> Validation:
    """Of the first run. A search that was done before is not repeated."""
    run, targets = experiment.first_run(), experiment.dataset.targets
    parts = run.parts(use_all)
    selection = select(experiment, run, parts, always=True)
    chance = beats_chance = None
    if selection.score is not None:
        searched = searched_parts(run, parts, search_limit(run.row, targets[parts.train]))
        held_out = [fold.test for fold in run.splitter.folds(searched, run.seed)]
        chance = _chance(run.metric, targets[np.concatenate(held_out)])
        lead = shortfall(run.metric, chance) - shortfall(run.metric, selection.score)
        spread = selection.trials[selection.picks[0].trial].spread or 0.0
        beats_chance = bool(lead > _STANDARD_ERRORS * spread / np.sqrt(len(held_out)))
    members = [Member(**member) for member in selection.members(run.row)]
    return Validation(
        metric=run.metric,
        score=selection.score,
        chance=chance,
        beats_chance=beats_chance,
        chosen=members[0].settings,
        members=members,
        candidates=[Trial(**trial) for trial in selection.validation(run.row, run.metric)],
    )


def _chance(metric: str, truth: Array) -> float:
    """The score of always answering the median, or the commonest class."""
    if truth.dtype.kind == "f":
        return measure(metric, truth, np.full((len(truth), 1), np.median(truth)))
    _, numbers, counts = np.unique(truth, return_inverse=True, return_counts=True)
    scores = np.append(counts, 0)  # a class that never wins gives even a lone class a rival
    return measure(metric, numbers, np.broadcast_to(scores, (len(truth), len(scores))))
