import csv
import io
import json
import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import h5py
import numpy as np
import pytest
from PIL import Image

from tests.commands import refusal, scat, scat_json, sets
from tests.synthetic import cohort, write_freesurfer, write_photos, write_table

AGE = {"dataset.target": "age", "search": {}}
IMAGE_RECIPES = [
    {"model.kind": "affine", "augment.copies": 1, "preprocess.deskew": True},
    {"model.kind": "ridge", "normalize": "path", "preprocess.color": "channels"},
    {"model.kind": "kernel_ridge", "normalize": "log", "transform.rotation_invariant": True},
    {"model.kind": "svm", "components": 5},
    {"model.kind": "svm", "model.kernel": "polynomial", "transform.kind": "none"},
    {"transform.kind": "pca"},
]
TABLE_RECIPES = [
    {"model.log_target": True, "transform.wavelet": "monic", "transform.prune": 0.1},
    {"model.kind": "svm", "transform.wavelet": "hann_warped", "transform.aggregation": "mean"},
    {"model.kind": "kernel_ridge", "transform.kind": "pca"},
    {"search": {"transform.kind": ["none", "covariance"], "model.kind": ["ridge", "svm"]}, "average": 3},
    {"dataset.target": "site", "transform.wavelet": "hann"},
    *([{"model.kind": "vnn", "model.epochs": 3}] if find_spec("torch") else []),
]


def records(text):
    return list(csv.DictReader(io.StringIO(text)))


def column(rows, name):
    return np.array([float(row[name]) for row in rows])


@pytest.fixture
def fitted(tmp_path):
    def fit(data, settings, *options):
        scat("fit", data, *sets(settings), *options, "-o", tmp_path / "model.h5")
        return tmp_path / "model.h5"

    return fit


def test_every_kind_of_model_predicts_in_a_new_process_what_its_run_did(tmp_path):
    photos, table = (
        write_photos(tmp_path / "photos", colour=True),
        write_table(tmp_path / "t.csv", cohort(40)),
    )
    cases = [(photos, {"search": {}} | recipe) for recipe in IMAGE_RECIPES]
    cases += [(table, AGE | recipe) for recipe in TABLE_RECIPES]
    calls, expected = [], []
    for number, (data, settings) in enumerate(cases):
        options = sets(settings | {"split.repeats": 1, "split.folds": 2})
        folder = Path(scat_json("evaluate", data, *options)["folder"])
        model = scat_json("fit", data, *options)["model"]
        expected.append(
            (records((folder / "predictions.csv").read_text()), scat("predict", model, data).stdout)
        )
        calls.append(["predict", model, str(data), "-o", str(tmp_path / f"{number}.csv")])
    script = (
        "import json, sys; from scatcli.cli import main\n"
        "for call in json.loads(sys.argv[1]): main(call, standalone_mode=False)\n"
        "assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script, json.dumps(calls)], check=True)
    for number, (tested, printed) in enumerate(expected):
        assert (tmp_path / f"{number}.csv").read_text() == printed
        predicted = {row["id"].removeprefix(f"{photos}/"): row["prediction"] for row in records(printed)}
        assert [predicted[row["id"]] for row in tested] == [row["prediction"] for row in tested]


def test_predict_takes_files_and_folders_and_scores_the_likeliest_class_highest(tmp_path, fitted):
    model = fitted(write_photos(tmp_path / "photos"), {})
    new = write_photos(tmp_path / "new", (2, 2, 2), seed=1, shape=(18, 17))
    result = scat("predict", model, new / "upright/1-00.png", new)
    rows = records(result.stdout)
    scores, shares = (
        [f"{kind}_{name}" for name in ("across", "slant", "upright")] for kind in ("score", "probability")
    )
    assert list(rows[0]) == ["id", "prediction", *scores, *shares, "novelty"]
    np.testing.assert_allclose(sum(column(rows, name) for name in shares), 1, rtol=1e-6)
    assert [row["prediction"] for row in rows] == [Path(row["id"]).parent.name for row in rows]
    for names in (scores, shares):
        largest = [max(names, key=lambda name: float(row[name])) for row in rows]
        assert [name.partition("_")[2] for name in largest] == [row["prediction"] for row in rows]
    assert len(rows) == 7


def test_another_image_size_follows_the_models_rule_or_is_refused(tmp_path, fitted):
    write_photos(tmp_path / "photos")
    larger = write_photos(tmp_path / "larger", (1,), shape=(32, 32))
    (config := tmp_path / "c.yaml").write_text("dataset: {path: photos}\ntransform: {J: 2}")
    assert "is 32x32 and the model takes 16x16" in refusal("predict", fitted(config, {}), larger)
    assert "1 image(s) are resized" in scat("predict", fitted(config, {"preprocess.size": 16}), larger).stderr


def test_a_nan_pixel_is_an_error_that_names_the_image(tmp_path, fitted):
    model = fitted(photos := write_photos(tmp_path / "photos"), {"search": {}})
    Image.fromarray(np.full((16, 16), np.nan, np.float32)).save(photos / "slant/odd.tif")
    assert "odd.tif" in refusal("predict", model, photos)
    assert "odd.tif" in refusal("features", photos)


def test_a_new_cohort_gets_ages_and_gaps_without_the_age_bias(tmp_path, fitted):
    settings = AGE | {"transform.kind": "none", "model.alpha": 100}  # shrunk hard, and so biased
    model = fitted(write_table(tmp_path / "t.csv", cohort(100)), settings, "--all")
    new = cohort(80, seed=1)
    new["age"][0] = np.nan
    files = write_freesurfer(tmp_path / "new", dict(reversed(new.items())))
    unknown, *rows = records(scat("predict", model, *reversed(files)).stdout)
    assert unknown["prediction"] and not unknown["gap"]
    np.testing.assert_allclose(ages := column(rows, "target"), new["age"][1:])
    np.testing.assert_allclose(column(rows, "gap"), column(rows, "prediction") - ages, atol=1e-5)
    assert np.polyfit(ages, column(rows, "gap"), 1)[0] < -0.4
    assert abs(np.polyfit(ages, column(rows, "gap_corrected"), 1)[0]) < 0.1
    assert list(records(scat("predict", model, *files[:2]).stdout)[0]) == [
        "id",
        "prediction",
        "lower",
        "upper",
    ]
    assert "rh_cuneus_thickness" in refusal("predict", model, files[0])


def test_ids_stay_text_in_the_csv(tmp_path, fitted):
    columns = cohort(20)
    columns["participant_id"][:2] = "=1+1", "007"
    table = write_table(tmp_path / "t.csv", columns)
    assert [row["id"] for row in records(scat("predict", fitted(table, AGE), table).stdout)[:2]] == [
        "'=1+1",
        "007",
    ]


def test_a_saved_model_scores_as_its_run_did_and_refuses_what_it_saw(tmp_path, fitted):
    photos, settings = write_photos(tmp_path / "photos"), {"search": {}}
    model = fitted(photos, settings)
    run = scat_json("evaluate", photos, *sets(settings))["rows"][0]["runs"][0]
    assert scat_json("evaluate", photos, "--model", model)["rows"][0]["runs"] == [run]
    assert "trained on" in refusal("evaluate", photos, "--model", model, "--set", "split.seed=1")
    copy = shutil.copytree(photos, tmp_path / "copy")
    assert "6 of the 6" in refusal("evaluate", copy, "--model", fitted(photos, settings, "--all"))


def test_a_saved_model_needs_no_pin_where_the_test_part_is_fixed(tmp_path, fitted):
    write_photos(tmp_path / "photos/train", (5, 5))
    test = write_photos(tmp_path / "photos/test", (3,), seed=1)
    sweep = {"search": {}, "sweep": {"split.train_size": [4, 6]}}
    model = fitted(tmp_path / "photos", sweep | {"split.train_size": 6})
    for arguments in ([tmp_path / "photos", *sets(sweep)], [test]):
        (row,) = scat_json("evaluate", *arguments, "--model", model)["rows"]
        assert (row["settings"], row["runs"][0]["test_count"]) == ({}, 3)
    assert "--set split.train_size=4" in refusal(
        "evaluate", tmp_path / "photos/train", *sets(sweep), "--model", model
    )


def named(columns, name, ids):
    rest = {key: values for key, values in columns.items() if key not in ("participant_id", "site")}
    return rest if name is None else {name: ids} | rest


@pytest.mark.parametrize(
    ("name", "ids", "is_refused"),
    [
        (None, None, False),
        ("", range(30), False),
        ("id", range(1, 31), False),
        ("id", range(101, 131), True),
        ("subject", range(1, 31), True),
        ("participant_id", [f"sub-{number}" for number in range(30)], True),
    ],
)
def test_subjects_are_known_again_but_row_numbers_are_not_subjects(tmp_path, fitted, name, ids, is_refused):
    old, new = (write_table(tmp_path / f"{seed}.csv", named(cohort(30, seed), name, ids)) for seed in (0, 1))
    arguments = "--model", fitted(old, AGE, "--all"), *sets(AGE)
    if is_refused:
        assert "subjects" in refusal("evaluate", new, *arguments)
    else:
        assert scat_json("evaluate", new, *arguments)["rows"][0]["runs"][0]["test_count"] == 30
    assert "trained on" in refusal("evaluate", old, *arguments)


def test_seen_rows_are_known_under_new_ids_but_equal_answers_are_not_one_person(tmp_path, fitted):
    columns = cohort(30)
    model = fitted(write_table(tmp_path / "a.csv", columns), AGE, "--all")
    renamed = dict(reversed((columns | {"participant_id": cohort(30, 1)["participant_id"]}).items()))
    assert "trained on" in refusal(
        "evaluate", write_table(tmp_path / "b.csv", renamed), "--model", model, *sets(AGE)
    )
    answers = {f"q{number}": np.arange(30) >> number % 5 & 1 for number in range(10)}
    old, new = (
        write_table(
            tmp_path / f"{seed}.csv", answers | {k: cohort(30, seed)[k] for k in ("participant_id", "age")}
        )
        for seed in (0, 1)
    )
    assert scat_json("evaluate", new, "--model", fitted(old, AGE, "--all"), *sets(AGE))["rows"]


def test_a_cut_or_altered_model_is_refused(tmp_path, fitted):
    table = write_table(tmp_path / "t.csv", cohort(20))
    model = fitted(table, AGE)
    whole, rng = model.read_bytes(), np.random.default_rng(0)
    for place in [0, 1, 30, 511, 512, len(whole) - 1, *rng.integers(len(whole), size=40)]:
        altered = whole[:place] + bytes([whole[place] ^ 1 << rng.integers(8)]) + whole[place + 1 :]
        for content in (whole[:place], altered):
            model.write_bytes(content)
            assert str(model) in refusal("predict", model, table)


def test_a_model_is_plain_hdf5_and_outputs_never_replace_other_files(tmp_path, fitted):
    table = write_table(tmp_path / "t.csv", cohort(20))
    with h5py.File(model := fitted(table, AGE)) as file:
        assert dict(file.attrs) == {"format": "scat model", "format_version": 2}
        assert json.loads(file["tree"][()].tobytes())["predictor"]["task"] == "regression"
    assert "choose another name" in refusal("fit", table, *sets(AGE), "-o", table)
    assert "choose another name" in refusal("features", table, "-o", model)
    assert "choose another name" in refusal("predict", model, table, "-o", table)


@pytest.mark.parametrize("target", ["age", "site"])
def test_predictions_replace_only_earlier_predictions(tmp_path, fitted, target):
    model = fitted(write_table(tmp_path / "t.csv", cohort(20)), AGE | {"dataset.target": target})
    *_, ages = write_freesurfer(tmp_path / "new", cohort(5, seed=1))
    before = ages.read_bytes()
    os.mkfifo(pipe := tmp_path / "pipe")
    for other in (ages, tmp_path / "t.csv", model, pipe):
        assert "choose another name" in refusal("predict", model, tmp_path / "new", "-o", other)
    assert ages.read_bytes() == before and pipe.is_fifo()
    (link := tmp_path / "link.csv").symlink_to(tmp_path / "out.csv")
    for options in ([], ["--json"], [], []):
        scat("predict", model, tmp_path / "new", "-o", link, *options)
    assert link.is_symlink() and len(records((tmp_path / "out.csv").read_text())) == 5


def test_predict_says_which_samples_the_model_was_trained_on(tmp_path, fitted):
    table, photos = write_table(tmp_path / "t.csv", cohort(20)), write_photos(tmp_path / "photos")
    model = fitted(table, AGE)
    assert "trained on 16 of these" in scat("predict", model, table).stderr
    assert "trained on" not in scat("predict", model, write_table(table, cohort(5, seed=1))).stderr
    assert "trained on 24 of these" in scat("predict", fitted(photos, {"search": {}}), photos).stderr


def test_a_model_is_not_scored_on_classes_that_it_has_never_heard_of(tmp_path):
    images = np.random.default_rng(0).random((3, 12, 8, 8))
    for name, own, labels in zip(("old", "other", "partly"), images, ("ab", "AB", "aB"), strict=True):
        np.savez(tmp_path / f"{name}.npz", images=own, labels=list(labels) * 6)
    scat("fit", tmp_path / "old.npz", "--set", "search={}", "-o", model := tmp_path / "m.h5")
    assert "knows none of these classes" in refusal("evaluate", tmp_path / "other.npz", "--model", model)
    assert "does not know class B" in scat("evaluate", tmp_path / "partly.npz", "--model", model).stderr
