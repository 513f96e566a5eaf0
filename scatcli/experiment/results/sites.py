"""How much of a score the site alone would give, and each site's own error."""

import numpy as np

from scatcli.arrays import Array
from scatcli.experiment.results import metrics
from scatcli.experiment.results.outcome import Outcome, Tested
from scatcli.experiment.results.schema import SiteScores
from scatcli.experiment.results.statistics import beats_chance


def site_alone(
    outcomes: list[Outcome], targets: Array, sites: Array, units: Array, can_train: Array
) -> dict[str, float]:
    """The scores of answering each site's median or commonest class, among the untested samples.

    Empty unless that is clearly better than one answer for all sites.
    """
    has_classes = targets.dtype.kind != "f"
    targets = np.unique(targets, return_inverse=True)[1] if has_classes else targets
    sites = np.unique(sites, return_inverse=True)[1]

    tested, answers = [], []
    for outcome in outcomes:
        rows = outcome.rows[: outcome.test_count]
        known = np.flatnonzero(can_train & ~np.isin(units, units[rows]))
        if not len(known):
            return {}
        known = known[np.argsort(sites[known])]
        present, starts = np.unique(sites[known], return_index=True)
        by_site = np.full(sites.max() + 1, metrics.usual_answer(targets[known]))
        by_site[present] = [metrics.usual_answer(values) for values in np.split(targets[known], starts[1:])]
        tested.append(rows)
        answers.append(by_site[sites[rows]])
    rows, guesses = np.concatenate(tested), np.concatenate(answers)
    if not any(beats_chance(targets[rows], guesses, units[rows]).values()):
        return {}
    names = metrics.headline_metrics(has_classes)
    return {name: metrics.OF_PREDICTIONS[name](targets[rows], guesses) for name in names}


def site_scores(tested: Tested, sites: Array) -> list[SiteScores]:
    """For numbers, over the test samples of all runs."""
    scores, own_sites = [], sites[tested.rows]
    for name in np.unique(own_sites).tolist():
        own = own_sites == name
        found = metrics.number_metrics(tested.truth[own], tested.predictions[own])
        scores.append(SiteScores(name=name, tested=len(np.unique(tested.rows[own])), metrics=found))
    return scores
