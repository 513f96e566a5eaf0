"""Samples that are nearly the same stay on one side of every split."""

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy.ndimage import gaussian_filter, rotate

from scatcli.experiment.plan import near_copies
from scatcli.experiment.plan.experiment import Experiment
from scatcli.modalities.images.sketch import sketch_images
from scatcli.modalities.tables.sketch import sketch_rows
from tests.commands import refusal, scat, scat_json, sets
from tests.synthetic import write_photos

QUICK = sets({"search": {}, "model": {"kind": "kernel_ridge", "gamma": 1.0, "alpha": 0.01}})


def scenes(count, side=32, seed=0):
    fields = gaussian_filter(np.random.default_rng(seed).normal(size=(count, side, side)), (0, 1.5, 1.5))
    return 0.4 + 0.12 * fields / fields.std()


def exposures(count, each=4):
    """(count * each, 32, 32) images, and each one's specimen."""
    specimens, random = np.repeat(np.arange(count), each), np.random.default_rng(1)
    images = scenes(count)[specimens] * random.uniform(0.6, 1.5, (len(specimens), 1, 1))
    return (255 * (images + random.normal(0, 0.01, images.shape)).clip(0, 1)).astype(np.uint8), specimens


def units_of(sketches):
    pairs = near_copies.near_copies(sketches, np.ones(len(sketches), bool))
    return near_copies.joined_units(np.arange(len(sketches)), pairs, np.zeros(len(sketches), int))


def share_found(units, specimens):
    """Of the specimens that lie in one unit."""
    return np.mean([len(set(units[specimens == specimen])) == 1 for specimen in np.unique(specimens)])


def test_exposures_with_meaningless_labels_score_at_chance_and_the_output_says_so(tmp_path):
    images, specimens = exposures(60)
    np.savez(path := tmp_path / "s.npz", images=images, labels=specimens % 2)
    result = scat("evaluate", path, *QUICK)
    assert "240 samples form 60 sets of near copies" in result.stderr
    assert "no better than" in result.stdout
    assert "60 sets of near copies" in scat("evaluate", path, *QUICK).stderr  # from the cache too
    assert scat_json("evaluate", path, *QUICK)["rows"][0]["metrics"]["error_percent"] > 35
    leaky = scat_json("evaluate", path, *QUICK, "--set", "split.link_similar=false")["rows"][0]
    assert leaky["metrics"]["error_percent"] < 10


@pytest.mark.parametrize("split", ["{}", "{train_per_class: 5}", "{test_size: 0.3}", "{by: folds}"])
def test_no_split_or_fold_parts_a_specimen(tmp_path, split):
    images, specimens = exposures(30)
    np.savez(path := tmp_path / "s.npz", images=images, labels=specimens % 2)
    for run in Experiment.open(str(path), (f"split={split}",)).runs:
        parts = run.parts()
        assert len(parts.train) == 10 or "per_class" not in split
        for division in (parts, *run.splitter.folds(parts, run.seed)):
            assert len(division.test)
            assert not set(specimens[division.train]) & set(specimens[division.test])


@pytest.mark.parametrize("each", [2, 6, 20, 50, 100])
def test_series_of_any_length_are_found(each):
    images, specimens = exposures(12, each)
    units = units_of(sketch_images(images))
    assert share_found(units, specimens) == 1
    assert len(set(units)) == 12


def test_flipped_turned_resized_and_recompressed_copies_are_found(tmp_path):
    originals, sketches = (255 * scenes(20, 64)).astype(np.uint8), []
    for image in originals:
        Image.fromarray(image).resize((45, 45)).save(tmp_path / "small.jpg", quality=60)
        copies = image, image[::-1], np.rot90(image), np.asarray(Image.open(tmp_path / "small.jpg"))
        sketches += [sketch_images(copy[None]) for copy in copies]
    assert share_found(units_of(np.concatenate(sketches)), np.arange(80) // 4) == 1


def test_the_frames_of_a_moving_camera_are_found():
    frames = [
        scene[step : step + 48, 2 * step : 2 * step + 48] for scene in scenes(30, 64) for step in range(8)
    ]
    units = units_of(sketch_images(np.array(frames)))
    assert share_found(units, np.arange(240) // 8) == 1
    assert len(set(units)) >= 28


def test_copies_that_are_turned_by_any_angle_shifted_and_flipped_are_found():
    random, copies = np.random.default_rng(0), []
    for scene in scenes(30, 96):
        for number in range(6):
            top, left = random.integers(21, 28, 2)
            turned = rotate(scene, random.uniform(-180, 180), reshape=False, order=1)
            copies.append(turned[top : top + 48, left : left + 48][:: (-1) ** number])
    units = units_of(sketch_images(np.array(copies)))
    assert share_found(units, np.arange(180) // 6) > 0.9
    assert len(set(units)) >= 28


def test_distinct_images_and_blank_ones_are_seldom_linked():
    images = scenes(300)
    images[:20] = np.arange(20)[:, None, None]
    assert len(set(units_of(sketch_images(images)))) >= 295


def test_copies_are_found_without_comparing_every_pair(monkeypatch):
    monkeypatch.setattr(near_copies, "_COMPARED_AT_ONCE", 400)
    monkeypatch.setattr(near_copies, "_CELL_ROWS", 200)
    images, specimens = exposures(500, 3)
    units = units_of(sketch_images(images))
    assert share_found(units, specimens) > 0.98
    assert len(set(units)) > 450


def test_a_class_of_look_alikes_is_still_learned_and_tested(tmp_path):
    random, labels = np.random.default_rng(0), np.arange(24) % 4
    images = scenes(4)[labels] + random.normal(0, 0.002, (24, 32, 32))
    np.savez(path := tmp_path / "s.npz", images=images, labels=labels)
    assert scat_json("evaluate", path, *QUICK)["rows"][0]["metrics"]["error_percent"] == 0


@pytest.mark.parametrize("split", ["{}", "{test_size: 0.2}"])
def test_large_sets_of_look_alikes_leave_every_class_its_share_of_the_test(tmp_path, split):
    random, specimens = np.random.default_rng(0), np.repeat(np.arange(12), [14, 14, 1, 1] * 3)
    images = scenes(12)[specimens] + random.normal(0, 0.005, (90, 32, 32))
    np.savez(path := tmp_path / "s.npz", images=images, labels=specimens // 4)
    for run in Experiment.open(str(path), (f"split={split}",)).runs:
        parts = run.parts()
        assert not set(specimens[parts.train]) & set(specimens[parts.test])
        assert (
            min(np.bincount(specimens[rows] // 4, minlength=3).min() for rows in (parts.train, parts.test))
            >= 3
        )


@pytest.mark.parametrize("counts", [(2, 2, 2), (3, 3), (40, 2), (2,) * 10])
def test_the_default_split_tests_every_class_that_has_two_samples(tmp_path, counts):
    labels = np.repeat(np.arange(len(counts)), counts)
    np.savez(path := tmp_path / "s.npz", images=scenes(len(labels)), labels=labels)
    for run in Experiment.open(str(path)).runs:
        assert set(labels[run.parts().train]) == set(labels[run.parts().test]) == set(labels)


def test_no_fold_is_empty_where_units_are_few_and_a_class_has_only_one(tmp_path):
    np.savez(path := tmp_path / "s.npz", images=scenes(5), labels=[0, 0, 1, 1, 2])
    runs = Experiment.open(str(path), ("split.by=folds",)).runs
    assert sorted(run.parts(needs_test=True).test.tolist() for run in runs) == [[0], [1], [2], [3]]


def test_a_given_test_part_stays_and_the_copies_across_it_are_counted(tmp_path):
    images, specimens = exposures(30, 2)
    is_test, labels = (np.arange(60) % 2 == 1) & (specimens < 10), specimens % 2
    parts = {"x_train": images[~is_test], "y_train": labels[~is_test]}
    np.savez(path := tmp_path / "s.npz", **parts, x_test=images[is_test], y_test=labels[is_test])
    assert "10 pair(s) of near copies lie across the given test part" in scat("evaluate", path, *QUICK).stderr
    (run,) = scat_json("evaluate", path, *QUICK)["rows"][0]["runs"]
    assert (run["train_count"], run["test_count"]) == (50, 10)


def test_folds_that_replace_a_given_test_part_keep_its_copies_together(tmp_path):
    images, specimens = exposures(30, 2)
    parts = {"x_train": images[::2], "y_train": np.arange(30) % 2}
    np.savez(path := tmp_path / "s.npz", **parts, x_test=images[1::2], y_test=np.arange(30) % 2)
    specimens = np.concatenate([specimens[::2], specimens[1::2]])
    for run in Experiment.open(str(path), ("split.by=folds",)).runs:
        assert not set(specimens[run.parts().train]) & set(specimens[run.parts().test])


def test_public_data_sets_are_linked_only_on_request():
    assert not Experiment.open("digits").runs[0].splitter.links_near_copies
    assert Experiment.open("digits", ("split.link_similar=true",)).runs[0].splitter.links_near_copies


def test_two_scans_of_a_person_are_found_from_their_values(tmp_path):
    random, people = np.random.default_rng(0), np.repeat(np.arange(80), 2)
    values = random.normal(size=(80, 1))[people] + random.normal(size=(80, 40))[people]
    table = pd.DataFrame(values + random.normal(0, 0.25, values.shape)).add_prefix("region")
    assert share_found(units_of(sketch_rows(table.to_numpy())), people) == 1
    table.assign(diagnosis=np.where(people % 2, "case", "control")).to_csv(tmp_path / "t.csv", index=False)
    (row,) = scat_json("evaluate", tmp_path / "t.csv", *QUICK, "--set", "dataset.target=diagnosis")["rows"]
    assert row["metrics"]["error_percent"] > 35


def test_a_narrow_table_or_one_of_answers_is_not_linked():
    random = np.random.default_rng(0)
    assert len(set(units_of(sketch_rows(random.normal(size=(2000, 7)).round(1))))) == 2000
    assert sketch_rows(random.integers(2, size=(200, 40)).astype(float)) is None


def test_a_narrow_table_in_which_most_rows_repeat_is_linked():
    random, people = np.random.default_rng(0), np.repeat(np.arange(80), 3)
    values = random.normal(size=(80, 6))[people] + random.normal(0, 0.03, (240, 6))
    assert share_found(units_of(sketch_rows(values)), people) > 0.95


def test_a_saved_model_knows_recompressed_copies_of_its_training_images(tmp_path):
    for number, image in enumerate((255 * scenes(40, 64)).astype(np.uint8)):
        for folder, suffix, wanted in (
            ("old", "png", number < 20),
            ("again", "jpg", number < 20),
            ("mixed", "jpg", number >= 16),
        ):
            if wanted:
                (tmp_path / folder / f"c{number % 2}").mkdir(parents=True, exist_ok=True)
                Image.fromarray(image).save(
                    tmp_path / folder / f"c{number % 2}/{number}.{suffix}", quality=90
                )
    scat("fit", tmp_path / "old", *QUICK, "--all", "-o", model := tmp_path / "m.h5")
    assert "near copies of 20 of the 20" in refusal("evaluate", tmp_path / "again", "--model", model)
    assert "near copies" in refusal("evaluate", tmp_path / "again", "--model", model, "--set", "split.seed=1")
    assert (
        scat_json("evaluate", tmp_path / "mixed", "--model", model)["rows"][0]["runs"][0]["test_count"] == 20
    )


def test_a_class_that_copies_another_stops(tmp_path):
    photos = write_photos(tmp_path / "photos")
    (photos / "latest").symlink_to("slant")
    said = refusal("evaluate", photos)
    assert "latest" in said and "slant" in said


def test_a_few_identical_images_with_different_labels_are_left_out_and_named(tmp_path):
    photos = write_photos(tmp_path / "photos")
    (photos / "across/copy.png").write_bytes((photos / "slant/0-00.png").read_bytes())
    assert "across/copy.png, slant/0-00.png" in scat("evaluate", photos, *QUICK).stderr
    run = scat_json("evaluate", photos, *QUICK, "--set", "split.link_similar=false")["rows"][0]["runs"][0]
    assert run["train_count"] + run["test_count"] == 29
