import numpy as np

from tests.commands import scat_json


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
