"""Stored models and results of format 2 still open, and still give the values stored beside them."""

import io
import json

import pandas as pd
import pytest

from tests.commands import scat
from tests.fixtures.make_format_2 import FOLDER, MODELS


@pytest.mark.parametrize("name", MODELS)
def test_a_model_predicts_its_stored_values(monkeypatch, name):
    monkeypatch.chdir(FOLDER)
    fresh = pd.read_csv(io.StringIO(scat("predict", f"{name}.h5", MODELS[name][0]).stdout))
    stored = pd.read_csv(f"{name}.csv")
    pd.testing.assert_frame_equal(fresh[stored.columns], stored, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize(("name", "metric"), [("images", "error_percent"), ("table", "mae")])
def test_results_are_reported_with_their_stored_figures(tmp_path, name, metric):
    (folder,) = FOLDER.glob(f"results/{name}-*")
    (row,) = json.loads((folder / "results.json").read_text())["rows"]
    scat("report", folder, "-o", tmp_path / "report")
    (page,) = tmp_path.glob("report/*.html")
    for figure in (row["metrics"][metric], row["metrics"][f"chance_{metric}"]):
        assert f"{figure:.2f}" in page.read_text()
