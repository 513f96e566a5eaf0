"""Covariance scattering against one plain float64 product a layer, and its memory on a large table.

Run `python benchmarks/covariance.py`; set OMP_NUM_THREADS=1 for one thread.
"""

import resource
import sys
from functools import partial
from time import perf_counter

import numpy as np
from timing import median_seconds

from scatcli.arrays import Array
from scatcli.threads import thread_count
from scatcli.transforms.covariance import CovarianceScattering

ROUNDS = 11


def thickness_like(rows: int, regions: int) -> Array:
    """One strong common factor, as in cortical thickness."""
    generator = np.random.default_rng(0)
    return generator.normal(2.5, 0.15, (rows, regions)) + generator.normal(0, 0.15, (rows, 1))


def plain_transform(model: CovarianceScattering, values: Array) -> Array:
    rows, regions = values.shape
    bank = np.hstack(list(model.filters_))
    layers = [(values - model.mean_) * model.gain_]
    for _ in range(model.order):
        layers.append(np.abs(layers[-1].reshape(-1, regions) @ bank).reshape(rows, -1))
    return np.hstack(layers)


def large_table() -> None:
    values = thickness_like(50_000, 400)
    start = perf_counter()
    CovarianceScattering(J=4, order=2, aggregation="mean").fit_transform(values)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(f"50,000 x 400, J 4, order 2, mean: {perf_counter() - start:.1f} s, peak {peak / 1e9:.2f} GB")


def side_by_side() -> None:
    values = thickness_like(1035, 68)
    model = CovarianceScattering(J=7, order=3).fit(values)
    pruned = CovarianceScattering(J=7, order=3, prune=0.1).fit(values)
    np.testing.assert_allclose(model.transform(values[:20]), plain_transform(model, values[:20]), atol=1e-10)
    seconds = median_seconds(
        {
            "plain float64": partial(plain_transform, model, values),
            "float64": partial(model.transform, values),
            "float32": partial(model.transform, values.astype(np.float32)),
            f"float64, pruned to {len(pruned.paths_)} paths": partial(pruned.transform, values),
        },
        ROUNDS,
    )
    print(f"1,035 x 68, J 7, order 3, median of {ROUNDS} rounds:")
    for name, time in seconds.items():
        print(f"  {name:30} {1e3 * time:7.1f} ms  {seconds['plain float64'] / time:5.1f}x")
    fold = median_seconds({"fold": lambda: CovarianceScattering().fit_transform(values)})["fold"]
    print(f"1,035 x 68, defaults, fit and transform: {1e3 * fold:.1f} ms")


if __name__ == "__main__":
    print(f"{thread_count()} thread(s)")
    large_table()  # first, since the peak covers the whole life of the process
    side_by_side()
