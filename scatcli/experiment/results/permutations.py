"""Whether the held-out predictions match the targets better than they match shuffled targets."""

from collections.abc import Callable
from functools import partial

import numpy as np

from scatcli.arrays import Array
from scatcli.experiment.results import metrics
from scatcli.experiment.results.outcome import Tested
from scatcli.experiment.results.schema import PermutationTest

# Where each run tests what others trained on, a chance likeness of two samples counts twice, once in each
# direction. That can double the variance which shuffling finds under fixed predictions.
_CROSSED_WIDENING = np.sqrt(2)


class Shuffler:
    """Exchanges the targets of whole units within a site, and shuffles them within each unit.

    Units with one target are all exchangeable. One with several is exchanged with another of its size.
    """

    def __init__(self, targets: Array, units: Array, sites: Array | None) -> None:
        self.targets = targets
        _, firsts, self.units, self.sizes = np.unique(units, True, True, True)
        is_mixed = np.bincount(self.units, targets != targets[firsts][self.units]) > 0
        site_numbers = (
            np.zeros(len(firsts), int) if sites is None else np.unique(sites, return_inverse=True)[1][firsts]
        )
        self.pools = np.unique(
            site_numbers * (len(targets) + 1) + is_mixed * self.sizes, return_inverse=True
        )[1]
        self.by_pool, self.by_unit = np.argsort(self.pools), np.argsort(self.units)
        self.starts, self.has_mixed = np.cumsum(self.sizes) - self.sizes, bool(is_mixed.any())
        # Each sample's place within its unit, where that matters.
        self.places = (np.argsort(self.by_unit) - self.starts[self.units]) * is_mixed[self.units]

    def __call__(self, random: np.random.Generator) -> Array:
        donors = np.empty(len(self.pools), int)
        donors[self.by_pool] = np.argsort(self.pools + random.random(len(self.pools)))
        rows = np.argsort(self.units + random.random(len(self.units))) if self.has_mixed else self.by_unit
        return self.targets[rows[self.starts[donors[self.units]] + self.places]]


def permutation_test(
    tested: Tested, units: Array, sites: Array | None, count: int, seed: int, is_crossed: bool
) -> PermutationTest:
    """No model is trained again. A sample that several runs tested gets one shuffled target in all."""
    rows, firsts, places = np.unique(tested.rows, return_index=True, return_inverse=True)
    shuffled = Shuffler(tested.truth[firsts], units[rows], None if sites is None else sites[rows])
    random, scorers = np.random.default_rng(seed), _scorers(tested)
    draws = (shuffled(random)[places] for _ in range(count))
    by_metric = np.array([[score(truth) for score in scorers.values()] for truth in draws]).T
    p_values, means = {}, {}
    for (name, score), values in zip(scorers.items(), by_metric, strict=True):
        losses, observed = metrics.shortfall(name, values), metrics.shortfall(name, score(tested.truth))
        if is_crossed:
            losses = losses.mean() + _CROSSED_WIDENING * (losses - losses.mean())
        p_values[name] = (1 + int(np.sum(losses <= observed * (1 + 1e-9)))) / (count + 1)
        means[name] = float(values.mean())
    return PermutationTest(count=count, within_sites=sites is not None, p_values=p_values, shuffled=means)


def _scorers(tested: Tested) -> dict[str, Callable[[Array], float]]:
    scorers: dict[str, Callable[[Array], float]] = {
        name: partial(metrics.OF_PREDICTIONS[name], predictions=tested.predictions)
        for name in metrics.headline_metrics(tested.has_classes)
    }
    if not tested.has_classes or np.ptp(tested.truth) == 0:
        return scorers
    from scipy.stats import rankdata

    ranks = rankdata(tested.evidence, axis=0)

    def mean_auc(truth: Array) -> float:
        """From the ranks, which no shuffle changes."""
        counts, sums = np.bincount(truth), np.bincount(truth, ranks[np.arange(len(truth)), truth])
        members, sums = counts[counts > 0], sums[counts > 0]
        return float(np.mean((sums / members - (members + 1) / 2) / np.maximum(len(truth) - members, 1)))

    return scorers | {"auc": mean_auc}
