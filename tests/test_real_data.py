"""The quick rows of the published results, against the figures that they must reach."""

import pytest

from tests.commands import scat_json, sets


@pytest.mark.parametrize(
    ("data", "config", "settings", "limit"),
    [
        ("mnist", "table1", {"split.train_size": 300}, 5.93),
        ("mnist", "mnist-best", {"split.train_size": 300}, 1.9),
        ("usps", "usps", {}, 2.9),
        ("kth-tips", "kth-tips", {"split.train_per_class": 20}, 100 - 95.5),
        ("kth-tips", "kth-tips-best", {"split.train_per_class": 5}, 100 - 80),
        ("ixi", "ixi", {}, 8.6),
    ],
)
def test_a_bundled_config_reaches_its_figure(real_data, data, config, settings, limit):
    real_data(data)
    results = scat_json("evaluate", config, *sets(settings))
    (row,) = results["rows"]
    assert row["metrics"][results["metric"]] <= limit


@pytest.mark.parametrize("cohort", ["ixi", "abide"])
def test_scattering_helps_ridge(real_data, cohort):
    real_data(cohort)
    settings = {"model.kind": "ridge", "search": {}, "sweep": {"transform.kind": ["covariance", "none"]}}
    scattering, raw = scat_json("evaluate", cohort, *sets(settings))["rows"]
    assert scattering["metrics"]["mae"] < raw["metrics"]["mae"]
