import numpy as np
import pytest

from scatcli import ScatteringClassifier, load_model
from tests.commands import scat, scat_json, sets


def chosen_pooling(tmp_path, images, labels):
    np.savez(tmp_path / "set.npz", images=images, labels=labels)
    (row,) = scat_json("evaluate", tmp_path / "set.npz", "--set", "split.repeats=1")["rows"]
    assert row["metrics"]["error_percent"] < 10
    return row["runs"][0]["chosen"]["transform.pooling"]


def test_classes_that_differ_in_place_get_a_grid(tmp_path):
    images, labels = np.random.default_rng(0).random((60, 32, 32)), np.arange(60) % 2
    images[labels == 0, 8:12, 8:12] = images[labels == 1, 20:24, 20:24] = 2
    assert chosen_pooling(tmp_path, images, labels) == "grid"


def test_a_pattern_that_can_be_anywhere_gets_global_pooling(tmp_path):
    # Too few images for a grid to see each pattern in each place.
    random, (rows, columns) = np.random.default_rng(0), np.indices((12, 12))
    images, labels = np.zeros((60, 128, 128)), np.arange(60) % 12
    for image, angle in zip(images, np.pi * labels / 12, strict=True):
        top, left = random.integers(8, 108, size=2)
        image[top : top + 12, left : left + 12] = np.sin(rows * np.cos(angle) + columns * np.sin(angle))
    assert chosen_pooling(tmp_path, images, labels) == "global"


@pytest.mark.parametrize("kind", ["images", "signals"])
def test_one_label_a_class_is_enough_for_plain_classes(tmp_path, kind):
    samples, labels = np.random.default_rng(0).random((40, 32, 32)), np.arange(40) % 2
    samples[labels == 0, 8:12, 8:12] = samples[labels == 1, 20:24, 20:24] = 2
    if kind == "signals":
        samples = samples[:, :4].reshape(40, -1) + np.sin(np.outer(0.3 + labels, np.arange(128)))
    np.savez(tmp_path / "set.npz", X=samples, y=labels)
    options = sets({"dataset.kind": kind, "split.train_per_class": 1, "split.repeats": 2})
    (row,) = scat_json("evaluate", tmp_path / "set.npz", *options)["rows"]
    assert row["metrics"]["error_percent"] < 10
    weights = [member["weight"] for member in row["runs"][0]["members"]]
    assert weights == [1 / len(weights)] * len(weights)

    scat("fit", tmp_path / "set.npz", *options, "-o", tmp_path / "model.h5")
    predicted = load_model(tmp_path / "model.h5").predict(tmp_path / "set.npz")
    assert np.mean(predicted == labels.astype(str)) > 0.9
    with pytest.raises(ValueError, match="no probabilities"):
        ScatteringClassifier(kind).fit(samples[:2], labels[:2]).predict_proba(samples)
