"""Files that an earlier release wrote still open, and still give the values stored beside them."""

import io
import json

import h5py
import numpy as np
import pandas as pd
import pytest

from scatcli.config.user import read_config
from scatcli.modalities.registry import every_key
from tests.commands import scat, scat_json, sets
from tests.fixtures.make_format_1 import EXPORTS, FOLDER, MODELS

RESULTS = sorted([*FOLDER.glob("results/*"), *FOLDER.with_name("results-v1").iterdir()])


@pytest.mark.parametrize("name", MODELS)
def test_a_model_predicts_its_stored_values(monkeypatch, name):
    monkeypatch.chdir(FOLDER)
    fresh = pd.read_csv(io.StringIO(scat("predict", f"{name}.h5", MODELS[name][0]).stdout))
    stored = pd.read_csv(f"{name}.csv")
    pd.testing.assert_frame_equal(fresh[stored.columns], stored, atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize("name", EXPORTS)
def test_an_export_keeps_its_layout_and_values(tmp_path, name):
    data, settings = EXPORTS[name]
    scat("features", FOLDER / data, *sets(settings), "-o", tmp_path / "features.h5")
    with h5py.File(FOLDER / f"{name}.h5") as stored, h5py.File(tmp_path / "features.h5") as fresh:
        assert stored.attrs.keys() <= fresh.attrs.keys()
        np.testing.assert_allclose(fresh["features"], stored["features"], rtol=1e-4)
        for dataset in stored.keys() - {"features", "split"}:
            np.testing.assert_array_equal(fresh[dataset], stored[dataset])
        assert fresh["split"].shape == stored["split"].shape


@pytest.mark.parametrize("folder", RESULTS, ids=lambda folder: folder.name)
def test_the_config_in_a_results_folder_keeps_its_values(folder):
    stored = read_config(str(folder / "config.yaml"), (), every_key()).tree
    resolved = scat_json("config", folder / "config.yaml")
    for section in ("split", "transform", "model"):
        assert stored[section].items() <= resolved[section].items()


def test_results_by_held_out_site_are_reported(tmp_path):
    (folder,) = FOLDER.glob("results/*")
    (row,) = json.loads((folder / "results.json").read_text())["rows"]
    scat("report", folder, "-o", tmp_path / "report")
    (sites,) = tmp_path.glob("report/**/*sites.csv")
    table = pd.read_csv(sites)
    for run in row["runs"]:
        line = table[table.iloc[:, 0] == run["group"]].select_dtypes("number")
        assert np.isclose(line, run["metrics"]["mae"], atol=0.005).any()
