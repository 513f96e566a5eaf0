"""The default search on tables, and the step and models that only it needs."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import skew
from sklearn.datasets import make_friedman1
from sklearn.kernel_ridge import KernelRidge
from sklearn.tree import ExtraTreeRegressor

from scatcli.modalities.tables import defaults
from scatcli.modalities.tables.columns import Unskew
from scatcli.modalities.tables.recipe import TableRecipe
from scatcli.models import relevance
from scatcli.models.parameters import MODELS
from scatcli.pipeline.step import Context
from scatcli.sources.dataset import Dataset, Table
from tests.commands import scat_json


def blocks_for(rows, columns, targets):
    dataset = Dataset(Table(np.empty((rows, 0)), []), np.arange(rows).astype(str), np.resize(targets, rows))
    base = TableRecipe.model_validate({"transform": {"kind": "covariance"}, "model": {"kind": "ridge"}})
    return defaults.default_search(base, set(), dataset, columns)


def test_the_candidates_follow_the_shape_and_the_target():
    assert "kernel_ridge" not in {block["model.kind"] for block in blocks_for(20_000, 20, [1.0, 5.0])}
    assert {block["transform.kind"] for block in blocks_for(200, 20_000, [1.0, 5.0])} == {"none"}
    for targets, has_log in (
        ([1.0, 5.0], True),
        ([0.0, 5.0], False),
        ([-5.0, -1.0], False),
        (["a", "b"], False),
    ):
        assert any("model.log_target" in block for block in blocks_for(100, 10, targets)) == has_log


def test_a_power_law_is_learned_and_stays_sane_far_from_the_training_rows(tmp_path):
    random = np.random.default_rng(0)
    table = pd.DataFrame(np.exp(random.normal(size=(120, 6))), columns=list("abcdef"))
    table["price"] = table.a**1.5 / table.b * np.exp(0.05 * random.normal(size=120))
    table.to_csv(tmp_path / "t.csv", index=False)
    options = tmp_path / "t.csv", "--set", "dataset.target=price", "--set", "split.repeats=1"
    (row,) = scat_json("evaluate", *options)["rows"]
    assert row["metrics"]["mae"] < 0.2 * row["metrics"]["chance_mae"]
    scat_json("fit", *options, "-o", tmp_path / "m.h5")
    new = table.drop(columns="price").head(20)
    new.loc[0, "a"], new.loc[1, "b"] = 1e9, -1e9
    new.to_csv(tmp_path / "new.csv", index=False)
    predicted = [
        row["prediction"]
        for row in scat_json("predict", tmp_path / "m.h5", tmp_path / "new.csv")["predictions"]
    ]
    assert np.max(np.abs(predicted)) < 1000 * table.price.max()


def test_unskewing_keeps_the_order_and_the_gaps():
    normal = np.random.default_rng(0).normal(size=500)
    X = np.column_stack([np.exp(normal), -np.exp(normal), normal, np.ones(500), np.full(500, np.nan)])
    X[0] = np.nan
    found = Unskew().fit(X, Context()).transform(X.copy(), Context())
    np.testing.assert_array_equal(np.isnan(found), np.isnan(X))
    assert np.abs(skew(found[1:, :3])).max() < 0.3
    assert np.abs(np.corrcoef(found[1:, :3].T, normal[1:])[-1]).min() > 0.99


def test_with_no_rounds_relevance_is_kernel_ridge_also_on_landmarks(monkeypatch):
    X, y = make_friedman1(400, 5, random_state=0)
    rows = (X - X.mean(axis=0)) / np.sqrt(X.var(axis=0).sum())
    expected = KernelRidge(0.1, kernel="rbf", gamma=0.2).fit(rows, y - y.mean()).predict(rows) + y.mean()
    model = MODELS["relevance"].build("regression", gamma=0.2, alpha=0.1, rounds=0)
    np.testing.assert_allclose(model.fit(X, y).predict(X), expected, atol=1e-8)
    monkeypatch.setattr(relevance, "_FEWEST_LANDMARKS", 200)
    np.testing.assert_allclose(model.fit(X, y).predict(X), expected, atol=0.02)
    assert len(model.support_) == 200


def test_relevance_finds_the_features_that_matter():
    X, y = make_friedman1(300, 30, noise=0.5, random_state=0)
    assert set(np.argsort(MODELS["relevance"].build("regression").fit(X, y).gain_)[-5:]) == set(range(5))


@pytest.mark.parametrize("count", [1, 7])
def test_the_stored_trees_predict_as_scikit_learn_does(count):
    X, y = make_friedman1(200, 6, random_state=0)
    expected, random = np.full(200, y.mean()), np.random.RandomState(0)
    for _ in range(count):
        tree = ExtraTreeRegressor(max_depth=5, min_samples_leaf=5, random_state=random)
        expected += 0.1 * tree.fit(X, y - expected).predict(X)
    np.testing.assert_allclose(
        MODELS["trees"].build("regression", trees=count).fit(X, y).predict(X), expected
    )
