"""Holding out each site, or each fold, in turn."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import r2_score

from tests.commands import scat_json, sets
from tests.synthetic import cohort, write_table

BY_SITE = {"dataset": {"target": "age", "group": "site"}, "split.by": "group", "search": {}}


def evaluated(tmp_path, columns, settings):
    results = scat_json("evaluate", write_table(tmp_path / "t.csv", columns), *sets(settings))
    return results["rows"][0], pd.read_csv(Path(results["folder"]) / "predictions.csv")


def test_a_tiny_site_weighs_as_much_as_its_samples(tmp_path):
    columns = cohort(60) | {"site": np.repeat(["a", "b", "c"], [30, 29, 1])}
    columns["age"][-1] = 95
    row, lines = evaluated(tmp_path, columns, BY_SITE)
    assert row["metrics"]["mae"] == pytest.approx((lines.target - lines.prediction).abs().mean())
    assert row["metrics"]["r2"] == pytest.approx(r2_score(lines.target, lines.prediction))
    assert [(run["group"], run["test_count"]) for run in row["runs"]] == [("a", 30), ("b", 29), ("c", 1)]


def test_patients_are_predicted_once_by_the_model_that_held_out_their_site(tmp_path):
    columns = cohort(60) | {"diagnosis": np.where(np.arange(60) < 45, "control", "patient")}
    columns["site"][-1] = "east"  # which has no controls
    row, lines = evaluated(tmp_path, columns, BY_SITE | {"dataset.train_where.diagnosis": "control"})
    assert sorted(lines.id) == sorted(columns["participant_id"])
    held_out = lines.seed.map({run["seed"]: run["group"] for run in row["runs"]})
    sites = lines.id.map(dict(zip(columns["participant_id"], columns["site"], strict=True)))
    assert ((held_out == sites) | (sites == "east")).all()
    assert (lines.part == "predicted").sum() == 15


def test_repeats_go_through_every_site_again(tmp_path):
    row, _ = evaluated(tmp_path, cohort(45), BY_SITE | {"split.repeats": 2, "split.train_size": 20})
    assert [run["group"] for run in row["runs"]] == ["north", "south", "west"] * 2
    assert row["metrics"]["mae_std"] > 0


def test_switching_a_files_random_splits_to_sites_drops_their_number(tmp_path):
    write_table(tmp_path / "t.csv", cohort(30))
    (config := tmp_path / "c.yaml").write_text(
        "dataset: {path: t.csv, target: age, group: site}\nsplit: {repeats: 10}"
    )
    assert scat_json("config", config, "--set", "split.by=group")["split"]["repeats"] is None
    assert (
        scat_json("config", config, *sets({"split.repeats": 2, "split.by": "group"}))["split"]["repeats"] == 2
    )
