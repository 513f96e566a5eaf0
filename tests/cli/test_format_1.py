"""Files that an earlier release wrote still open, and still give the values stored beside them."""

import io

import h5py
import numpy as np
import pandas as pd
import pytest

from tests.commands import scat, sets
from tests.fixtures.make_format_1 import FOLDER, MODELS, SMALL


@pytest.mark.parametrize("name", MODELS)
def test_a_model_predicts_its_stored_values(monkeypatch, name):
    monkeypatch.chdir(FOLDER)
    printed = scat("predict", f"{name}.h5", MODELS[name][0]).stdout
    pd.testing.assert_frame_equal(
        pd.read_csv(io.StringIO(printed)), pd.read_csv(f"{name}.csv"), atol=1e-4, rtol=1e-3
    )


def test_an_export_keeps_its_layout_and_values(tmp_path):
    scat("features", FOLDER / "images.npz", *sets(SMALL), "-o", tmp_path / "features.h5")
    with h5py.File(FOLDER / "features.h5") as stored, h5py.File(tmp_path / "features.h5") as fresh:
        assert stored.attrs.keys() <= fresh.attrs.keys()
        np.testing.assert_allclose(fresh["features"], stored["features"], rtol=1e-4)
        for name in ("ids", "labels", "paths"):
            np.testing.assert_array_equal(fresh[name], stored[name])
        assert fresh["split"].shape == stored["split"].shape
