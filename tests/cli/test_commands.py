import json
from pathlib import Path

import numpy as np
import pytest

from scatcli.cli import main
from scatcli.pipeline.pipeline import Pipeline
from tests.commands import refusal, scat, scat_json, sets
from tests.synthetic import cohort, stack, write_freesurfer, write_photos, write_table

QUICK = sets({"search": {"transform.J": [1, 2]}, "split.repeats": 2})


@pytest.fixture
def photos(tmp_path):
    return write_photos(tmp_path / "photos")


def test_a_bare_folder_is_learned_and_the_choice_is_shown(photos):
    result = scat("evaluate", photos, "--set", "split.repeats=1")
    assert "0.00" in result.stdout and "pooling" in result.stdout
    assert "Results are in" in result.stderr


def test_evaluate_prints_a_row_for_each_swept_value(tmp_path):
    images, labels = stack(60, noise=300)
    np.savez(data := tmp_path / "s.npz", images=images, labels=labels)
    result = scat("evaluate", data, *QUICK, "--set", "sweep.split.train_size=[9, 30]", "--json", "--quiet")
    rows = json.loads(result.stdout)["rows"]
    assert not result.stderr
    assert [row["settings"] for row in rows] == [{"split.train_size": 9}, {"split.train_size": 30}]
    for row in rows:
        errors = [run["metrics"]["error_percent"] for run in row["runs"]]
        assert [run["seed"] for run in row["runs"]] == [0, 1]
        assert set(row["runs"][0]["chosen"]) == {"transform.J", "model.beta"}
        assert row["metrics"]["error_percent"] == pytest.approx(np.mean(errors))
        assert row["metrics"]["error_percent_std"] == pytest.approx(np.std(errors, ddof=1))


def test_cv_fit_and_evaluate_make_the_same_choice(tmp_path):
    table, options = (
        write_table(tmp_path / "t.csv", cohort(40)),
        sets({"dataset.target": "age", "split.repeats": 1}),
    )
    validation = scat_json("cv", table, *options)
    assert validation["chosen"] in [candidate["settings"] for candidate in validation["candidates"]]
    scat("cache", "clear")
    (row,) = scat_json("evaluate", table, *options)["rows"]
    assert validation["chosen"] == row["runs"][0]["chosen"] == scat_json("fit", table, *options)["chosen"]
    assert row["metrics"]["mae"] < 6 and row["metrics"]["mae_std"] is None


def test_freesurfer_tables_are_joined_to_a_workbook_of_ages(tmp_path):
    write_freesurfer(tmp_path, cohort(40))
    (config := tmp_path / "c.yaml").write_text(
        "dataset: {path: [lh.tsv, rh.tsv, ages.xlsx], target: age}\nsearch: {}"
    )
    result = scat("evaluate", config, "--json")
    assert json.loads(result.stdout)["rows"][0]["metrics"]["mae"] < 6
    assert "12 feature column(s)" in result.stderr


def test_each_site_is_held_out_once_even_if_it_has_one_class(tmp_path):
    columns = cohort(30)
    columns["label"] = np.where((columns["site"] == "north") & (columns["age"] > 40), "old", "young")
    columns["label"][2] = "old"
    settings = {"dataset": {"target": "label", "group": "site"}, "split.by": "group", "model.kind": "svm"}
    (row,) = scat_json("evaluate", write_table(tmp_path / "t.csv", columns), *sets(settings))["rows"]
    assert [(run["group"], run["test_count"]) for run in row["runs"]] == [
        ("north", 10),
        ("south", 10),
        ("west", 10),
    ]


def test_a_different_run_gets_its_own_folder(photos):
    first = Path(scat_json("evaluate", photos, *QUICK)["folder"])
    before = {path.name: path.read_bytes() for path in first.iterdir()}
    assert {"config.yaml", "results.json", "predictions.csv"} <= before.keys()
    folders = {first, Path(scat_json("evaluate", photos, *QUICK, "--set", "split.seed=1")["folder"])}
    (photos / "slant/0-00.png").rename(photos / "across/moved.png")
    folders.add(Path(scat_json("evaluate", photos, *QUICK)["folder"]))
    assert len(folders) == 3
    assert {path.name: path.read_bytes() for path in first.iterdir()} == before


def test_train_and_test_folders_are_the_split(tmp_path):
    write_photos(tmp_path / "photos/train", (5, 5))
    write_photos(tmp_path / "photos/test", (2, 2, 1), seed=1)
    result = scat("evaluate", tmp_path / "photos", "--set", "search={}", "--json")
    (run,) = json.loads(result.stdout)["rows"][0]["runs"]
    assert (run["train_count"], run["test_count"], run["metrics"]["error_percent"]) == (10, 5, 20)
    assert "No training sample is of class upright" in result.stderr


@pytest.mark.parametrize("kind", ["affine", "svm", "kernel_ridge", "ridge"])
@pytest.mark.parametrize("counts", [(8, 2, 1), (2, 2), (2, 1, 1)])
def test_classes_of_one_or_two_images_are_learned(tmp_path, counts, kind):
    photos = write_photos(tmp_path / "photos", counts)
    result = scat("fit", photos, *QUICK, "--set", f"model.kind={kind}", "-o", tmp_path / "m.h5")
    assert ("upright" in result.stderr) == (len(counts) == 3)
    columns = scat_json("predict", tmp_path / "m.h5", photos)["predictions"][0]
    assert sum(name.startswith("score_") for name in columns) == len(counts)
    assert scat_json("evaluate", photos, *QUICK, "--set", f"model.kind={kind}")["rows"]


@pytest.mark.parametrize(
    ("counts", "options", "message"),
    [
        ((1, 1, 1), [], "across, slant, upright"),
        ((5,), [], "two classes"),
        ((5, 2), ["--set", "split.train_per_class=3"], "'slant' has only 2"),
        ((5, 5), ["--set", "split.train_size=11"], "only 10"),
        ((5, 5), ["--set", "split.train_size=1.0"], "left to test on"),
        ((5, 5), ["--set", "split.train_per_class=5"], "left to test on: lower split.train_per_class"),
        ((5, 5), ["--set", "split.by=group"], "dataset.group"),
        ((5, 5), ["--set", "transform.J=9"], "the largest J is 4"),
        ((5, 5), ["--set", "transform.J"], "KEY=VALUE"),
        ((5, 5), ["--shard", "2/2"], "I/N"),
        ((5, 5), ["--threads", "0"], "--threads"),
        ((5, 5), ["--model", "absent.h5"], "absent.h5"),
    ],
)
def test_bad_input_exits_with_2_and_names_the_cause(tmp_path, counts, options, message):
    assert message in refusal("evaluate", write_photos(tmp_path / "photos", counts), *options)


def test_a_choice_that_could_not_be_validated_is_reported(tmp_path):
    assert "untested" in scat("fit", photos := write_photos(tmp_path / "photos", (1, 1))).stderr
    assert "too few training samples" in refusal("cv", photos)


def test_a_covariance_tree_beyond_the_limit_is_refused_before_any_download():
    assert "the limit is" in refusal(
        "evaluate", "ixi", *sets({"transform": {"J": 16, "order": 8, "prune": None}})
    )


def test_a_missing_config_or_target_is_named(tmp_path):
    assert "did you mean digits?" in refusal("evaluate", "digit")
    assert "dataset.target" in refusal("evaluate", write_table(tmp_path / "t.csv", cohort(9)))


def test_other_failures_exit_with_1_and_no_traceback(photos, monkeypatch):
    assert "scat fetch mnist --from" in scat("fetch", "mnist", status=1).stderr
    monkeypatch.delattr(Pipeline, "fit_features")
    (line,) = scat("evaluate", photos, *QUICK, "--quiet", status=1).stderr.splitlines()
    assert "SCAT_DEBUG" in line


def test_fetch_and_config_list_what_is_known():
    assert {"digits", "mnist", "ixi"} <= {entry["name"] for entry in scat_json("fetch")["datasets"]}
    assert {"digits", "table1"} <= {entry["name"] for entry in scat_json("config")["configs"]}


@pytest.mark.parametrize("name", ["features", "cv", "fit", "evaluate", "config"])
def test_the_shared_options_follow_each_command(name):
    options = {option for parameter in main.commands[name].params for option in parameter.opts}
    assert {"--set", "--json", "--threads", "--quiet"} <= options
