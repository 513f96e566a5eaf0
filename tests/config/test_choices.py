"""Which rows and candidates a config unfolds into."""

import shlex
from importlib.util import find_spec

import pytest

from scatcli.experiment.plan import rows
from scatcli.experiment.plan.experiment import Experiment
from tests.commands import refusal, scat, scat_json
from tests.synthetic import cohort, write_photos, write_table


@pytest.fixture
def photos(tmp_path):
    return write_photos(tmp_path / "photos", (4, 4))


@pytest.fixture
def table(tmp_path):
    return write_table(tmp_path / "table.csv", cohort(20))


def opened(config, *overrides):
    return Experiment.open(str(config), overrides)


def recipes(experiment):
    return [[candidate.recipe.as_tree() for candidate in row.candidates] for row in experiment.rows]


def test_set_pins_a_searched_or_swept_key():
    config = scat_json("config", "table1", "--set", "transform.J=4", "--set", "split.train_size=20000")
    assert config["search"]["transform.J"] == [4]
    assert config["sweep"]["split.train_size"] == [20000]


def test_a_size_for_each_class_replaces_a_swept_size(photos):
    (row,) = opened(photos, "sweep.split.train_size=[4, 6]", "split.train_per_class=1").rows
    assert (row.config.split.train_size, row.config.split.train_per_class) == (None, 1)


@pytest.mark.parametrize(
    ("section", "name", "value"),
    [
        ("transform", "J", 2),
        ("transform", "pooling", "global"),
        ("transform", "equal_scales", False),
        ("transform", "min_order", 2),
        ("preprocess", "deskew", True),
        ("preprocess", "standardize", False),
        ("model", "kind", "svm"),
        ("model", "beta", 0.5),
        ("model", "C", 2.0),
    ],
)
def test_the_default_search_leaves_a_set_key_alone(photos, section, name, value):
    (candidates,) = recipes(opened(photos, f"{section}.{name}={value}"))
    assert {recipe[section][name] for recipe in candidates} == {value}


def test_a_key_in_a_file_is_left_alone_too(table, tmp_path):
    config = tmp_path / "config.yaml"
    config.write_text("dataset: {path: table.csv, target: age}\nnormalize: log\nmodel: {kind: ridge}")
    (candidates,) = recipes(opened(config))
    assert {(recipe["normalize"], recipe["model"]["kind"]) for recipe in candidates} == {("log", "ridge")}


def test_a_searched_key_of_another_kind_is_reported(photos):
    assert "passes over model.C" in scat("config", photos, "--set", "search.model.C=[1, 2]").stderr


@pytest.mark.parametrize(
    ("data", "overrides"),
    [
        ("photos", []),
        ("photos", ["transform.min_order=2"]),
        ("photos", ["sweep.split.train_size=[4, 6]"]),
        ("photos", ["sweep.preprocess.size=[8, 64]", "transform.order=1"]),
        ("photos", ["search.transform.rotation_invariant=[false, true]"]),
        ("table", ["dataset.target=age"]),
        ("table", ["dataset.target=site"]),
        pytest.param(
            "table",
            ["dataset.target=age", "search={}", "sweep.model.kind=[ridge, vnn]"],
            marks=pytest.mark.skipif(not find_spec("torch"), reason="needs the torch extra"),
        ),
        ("table", ["dataset.target=age", "sweep.transform.kind=[none, covariance]"]),
    ],
)
@pytest.mark.parametrize("most_features", [500, 50_000])
def test_a_printed_config_is_the_same_experiment(request, monkeypatch, data, overrides, most_features):
    monkeypatch.setattr(rows, "MAX_FEATURES", most_features)
    path = request.getfixturevalue(data)
    printed = path.with_name("printed.yaml")
    printed.write_text(scat("config", path, *(f"--set={override}" for override in overrides)).stdout)
    original, again = opened(path, *overrides), opened(printed)
    assert recipes(again) == recipes(original)
    assert [run.row.config.split for run in again.runs] == [run.row.config.split for run in original.runs]


@pytest.mark.parametrize(
    ("command", "choices"),
    [
        ("fit", "sweep={split.train_size: [4, 6], normalize: [log, sqrt]}"),
        ("features", "search={transform.J: [1, 2], preprocess.size: [[8, 12], 8], normalize: [log, sqrt]}"),
    ],
)
def test_the_options_that_a_refusal_names_mend_it(photos, tmp_path, command, choices):
    arguments = [command, photos, "--set", choices, "-o", tmp_path / "out.h5"]
    scat(*arguments, *shlex.split(refusal(*arguments).partition(" add ")[2]))
    assert (tmp_path / "out.h5").exists()
