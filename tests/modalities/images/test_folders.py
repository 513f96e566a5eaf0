import numpy as np
import pytest
import xxhash
from numpy.testing import assert_array_equal

from scatcli.arrays import KEY
from scatcli.errors import InputError
from tests.modalities.samples import load, noise, write_images


def test_class_folders_with_litter(tmp_path):
    names = ["chat noir/1 é.JPG", "chat noir/more/2.png", "dog/1.tiff"]
    write_images(tmp_path, *names, ".ipynb_checkpoints/1.png")
    for litter in (".DS_Store", "dog/._1.png", "dog/Thumbs.db", "notes.txt"):
        (tmp_path / litter).write_text("litter")
    (tmp_path / "dog/loop").symlink_to(tmp_path)
    dataset = load(tmp_path)
    assert dataset.ids.tolist() == names
    assert dataset.targets.tolist() == ["chat noir", "chat noir", "dog"]
    assert dataset.official_test is None
    assert "Passed over 5" in dataset.notes[0]
    assert_array_equal(
        dataset.samples.read(np.array([2, 1, 2])), [noise(6, 5, seed=seed) for seed in (2, 1, 2)]
    )
    digests = [xxhash.xxh3_128_digest((tmp_path / name).read_bytes()) for name in names]
    assert_array_equal(dataset.samples.file_keys(), np.array(digests, KEY), strict=True)


@pytest.mark.parametrize(
    ("folders", "classes", "test"),
    [
        (["Test/A", "Train/a", "Train/b"], ["a", "a", "b"], [True, False, False]),
        (["test/a", "train/a", "val/a"], ["a", "a", "a"], [True, False, False]),
        (["train/a", "valid/a"], ["a", "a"], [False, True]),
        (["test", "train/a", "train/b"], ["", "a", "b"], None),
        (["test", "train/a", "val/a"], ["", "a", "a"], [True, False, True]),
        (["train/a", "train/b"], ["a", "b"], None),
        (["archive/testing/a", "archive/training/a"], ["a", "a"], [True, False]),
        (["bus", "train"], ["bus", "train"], None),
        (["control", "test"], ["control", "test"], None),
        (["seg_test/seg_test/a", "seg_train/seg_train/a"], ["a", "a"], [True, False]),
        (["Test Set/a", "TrainingSet/a"], ["a", "a"], [True, False]),
        (["a/test", "a/train", "b/train"], ["a", "a", "b"], [True, False, False]),
        (["test_tube", "train_station"], ["test_tube", "train_station"], None),
        (["."], [""], None),
        ([".", "a", "b"], ["", "a", "b"], None),
    ],
)
def test_layouts(tmp_path, folders, classes, test):
    write_images(tmp_path, *(f"{folder}/1.png" for folder in folders))
    dataset = load(tmp_path)
    assert dataset.targets.tolist() == classes
    assert (None if dataset.official_test is None else dataset.official_test.tolist()) == test


def test_an_unreadable_format_is_refused_until_it_is_converted(tmp_path):
    write_images(tmp_path, "a/1.png")
    (tmp_path / "a/2.HEIC").write_bytes(b"ftypheic")
    with pytest.raises(InputError, match=r"a/2\.HEIC: convert"):
        load(tmp_path)
    write_images(tmp_path, "a/2.jpg")
    assert load(tmp_path).ids.tolist() == ["a/1.png", "a/2.jpg"]


def test_an_empty_folder_is_refused(tmp_path):
    with pytest.raises(InputError, match="holds no images"):
        load(tmp_path)


@pytest.mark.parametrize(
    ("pattern", "count", "subjects"),
    [
        ("{label}/{label}-slide{number}", 4, 8),
        ("{label}/patient{number}", 6, 6),
        ("{label}/mouse{number}", 3, 6),
        ("patient{number}/{label}", 6, 6),
        ("{label}/{number}00X", 4, None),
        ("{label}/batch{number}", 2, None),
    ],
)
def test_nested_folders_are_subjects_where_they_are_many(tmp_path, pattern, count, subjects):
    folders = {pattern.format(label=label, number=n): label for label in "ab" for n in range(count)}
    write_images(tmp_path, *(f"{folder}/{take}.png" for folder in folders for take in range(2)))
    dataset = load(tmp_path)
    assert dataset.targets.tolist() == [folders[name.rpartition("/")[0]] for name in dataset.ids]
    assert (None if dataset.subjects is None else len(set(dataset.subjects))) == subjects
