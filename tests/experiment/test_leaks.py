"""Nothing about the test part may reach a choice or a fitted step."""

import numpy as np
import pytest

from scatcli.experiment.plan.experiment import Experiment
from scatcli.experiment.run.evaluate import select, train
from scatcli.pipeline.pipeline import Pipeline
from tests.commands import scat, scat_json, sets
from tests.synthetic import cohort, stack, write_table


def opened(path, *overrides):
    return Experiment.open(str(path), overrides)


def divisions(experiment):
    """Every split of every run, and each of its folds."""
    for run in experiment.runs:
        parts = run.parts()
        yield parts
        yield from run.splitter.folds(parts, run.seed)


def learned(experiment):
    run = experiment.runs[0]
    parts = run.parts()
    selection = select(experiment, run, parts)
    states = [member.pipeline.state() for member in train(experiment, run, parts, selection).members]
    return parts, selection.as_record(), states


@pytest.mark.parametrize(
    "split", ["{}", "{train_size: 21}", "{test_size: 0.3, train_size: 24}", "{by: group}"]
)
def test_a_subject_or_site_is_on_one_side_of_every_split_and_fold(tmp_path, split):
    columns = cohort(30, scans=3)
    columns["age"][::4] = np.nan
    path = write_table(tmp_path / "t.csv", columns)
    experiment = opened(path, "dataset={target: age, group: site}", f"split={split}")
    names = columns["site"] if "group" in split else np.repeat(np.arange(30), 3)
    found = list(divisions(experiment))
    assert sum(len(parts.unlabelled) for parts in found) > 0
    for parts in found:
        assert len(parts.test)
        assert not set(names[parts.test]) & {*names[parts.train], *names[parts.unlabelled]}


def test_identical_images_are_on_one_side_of_every_split_and_fold(tmp_path):
    images, labels = stack(30)
    np.savez(tmp_path / "s.npz", images=np.tile(images, (2, 1, 1)), labels=np.tile(labels, 2))
    for parts in divisions(opened(tmp_path / "s.npz")):
        assert len(parts.test)
        assert not set(parts.test % 30) & set(parts.train % 30)


def test_a_training_image_that_repeats_an_official_test_image_is_left_out(tmp_path):
    images, labels = stack(30)
    np.savez(
        tmp_path / "s.npz", x_train=images[:24], y_train=labels[:24], x_test=images[21:], y_test=labels[21:]
    )
    assert next(divisions(opened(tmp_path / "s.npz"))).train.max() == 20
    assert "3 training sample(s) repeat" in scat("fit", tmp_path / "s.npz", "--set", "search={}").stderr


@pytest.mark.parametrize("recipe", [[], ["transform.kind=pca", "normalize=path", "model.kind=ridge"]])
def test_a_tables_test_rows_and_their_unlabelled_scans_change_nothing(tmp_path, recipe):
    columns = cohort(30, scans=2)
    columns["age"][1::4] = np.nan
    columns["lh_cuneus_thickness"][::7] = np.nan
    before = learned(opened(write_table(tmp_path / "a.csv", columns), "dataset.target=age", *recipe))
    tested = np.isin(np.arange(60) // 2, before[0].test // 2)
    assert np.isnan(columns["age"][tested]).any()
    for name in columns.keys() - {"participant_id", "site"}:
        columns[name][tested] *= 1.7
    after = learned(opened(write_table(tmp_path / "b.csv", columns), "dataset.target=age", *recipe))
    np.testing.assert_equal(after[1:], before[1:])


@pytest.mark.parametrize("recipe", [[], ["normalize=path", "components=5", "search.transform.J=[1, 2]"]])
def test_test_images_and_labels_change_nothing(tmp_path, recipe):
    images, labels = stack(24, noise=200)
    results = []
    for seed in (1, 2):
        test_images, test_labels = stack(6, seed)
        path = tmp_path / f"{seed}.npz"
        np.savez(path, x_train=images, y_train=labels, x_test=test_images, y_test=np.roll(test_labels, seed))
        results.append(learned(opened(path, *recipe))[1:])
    np.testing.assert_equal(*results)


def test_augmented_copies_stay_in_their_originals_fold(tmp_path, monkeypatch):
    images, labels = stack(30)
    sizes, fit_features = [], Pipeline.fit_features
    monkeypatch.setattr(Pipeline, "fit_features", lambda *a: sizes.append(len(a[1])) or fit_features(*a))
    # With shuffled labels, only a near copy in the training rows could do better than chance.
    np.savez(tmp_path / "s.npz", images=images, labels=np.random.default_rng(3).permutation(labels))
    settings = {
        "augment": {"copies": 3, "distortion": 0.001, "rotation": 0, "shift": 0},
        "split": {"train_size": 24, "folds": 4},
        "search": {"model.kind": ["kernel_ridge"]},
    }
    candidates = scat_json("cv", tmp_path / "s.npz", *sets(settings))["candidates"]
    assert sizes == [18 * 4] * 4
    assert min(candidate["metrics"]["error_percent"] for candidate in candidates) > 40


@pytest.mark.parametrize("scans", [1, 3])
def test_shuffled_targets_score_at_chance(tmp_path, scans):
    columns = cohort(60, scans=scans)
    columns["age"] = np.repeat(np.random.default_rng(3).permutation(columns["age"][::scans]), scans)
    chance = np.abs(columns["age"] - np.median(columns["age"])).mean()
    arguments = (
        write_table(tmp_path / "t.csv", columns),
        *sets({"dataset.target": "age", "model.kind": "svm"}),
    )
    assert scat_json("evaluate", *arguments)["rows"][0]["metrics"]["mae"] > 0.85 * chance
    assert min(trial["metrics"]["mae"] for trial in scat_json("cv", *arguments)["candidates"]) > 0.8 * chance


def test_rows_outside_train_where_are_only_predicted(tmp_path):
    columns = cohort(30)
    path = write_table(tmp_path / "t.csv", columns)
    for parts in divisions(opened(path, "dataset.target=age", "dataset.train_where.site=[north, south]")):
        assert "west" not in columns["site"][np.concatenate([parts.train, parts.test, parts.unlabelled])]
