"""Work is done once, and only where it is needed."""

import json
import shutil
import subprocess
import sys

import h5py
import numpy as np
import pytest

from scatcli.experiment.features.commands import cached_encoders
from scatcli.experiment.plan.experiment import Experiment
from scatcli.experiment.run.learner import Learner
from scatcli.modalities.images.encoder import ImageEncoder
from scatcli.pipeline.pipeline import Pipeline
from tests.commands import scat, scat_json, sets
from tests.synthetic import stack, write_photos

SEARCH = sets({"search": {"transform.J": [1, 2]}, "split.repeats": 3})


@pytest.fixture
def photos(tmp_path):
    return write_photos(tmp_path / "photos")


@pytest.fixture
def batch_sizes(monkeypatch):
    sizes, transform = [], ImageEncoder.__call__
    monkeypatch.setattr(ImageEncoder, "__call__", lambda *a: sizes.append(len(a[1].keys)) or transform(*a))
    return sizes


@pytest.mark.parametrize(
    "arguments", [["evaluate", *SEARCH], ["cv", *SEARCH], ["cv", *sets({"search": {}, "model.beta": 0.1})]]
)
def test_a_cached_run_computes_nothing(photos, monkeypatch, arguments):
    scat("fit", photos, *arguments[1:])
    first = scat_json(arguments[0], photos, *arguments[1:])
    monkeypatch.delattr(ImageEncoder, "__call__")
    monkeypatch.delattr(Pipeline, "fit_features")
    assert scat_json(arguments[0], photos, *arguments[1:]) == first


def test_a_small_draw_transforms_only_itself_and_the_test_part(tmp_path, batch_sizes):
    images, labels = stack(99)
    np.savez(tmp_path / "s.npz", x_train=images[9:], y_train=labels[9:], x_test=images[:9], y_test=labels[:9])
    scat("evaluate", tmp_path / "s.npz", *SEARCH, *sets({"split": {"train_size": 12, "repeats": 1}}))
    assert sum(batch_sizes) == 2 * 12 + 9


def test_only_a_new_or_changed_photo_is_computed(photos, tmp_path):
    assert scat_json("features", photos)["computed"] == 30
    (photos / "slant/0-00.png").rename(photos / "slant/renamed.png")
    assert scat_json("features", photos)["computed"] == 0
    write_photos(photos, (1,), seed=1)
    assert scat_json("features", photos)["computed"] == 1
    other = write_photos(tmp_path / "other", (1,), seed=2) / "across/2-00.png"
    shutil.copyfile(other, photos / "across/0-01.png")
    assert scat_json("features", photos)["computed"] == 1


@pytest.mark.parametrize("settings", [{}, {"preprocess": {"deskew": True, "standardize": True}}])
def test_features_do_not_depend_on_shard_boundaries(photos, tmp_path, settings):
    exported = []
    for shards in (1, 4, 30):
        scat("cache", "clear")
        for shard in range(shards):
            scat("features", photos, "--shard", f"{shard}/{shards}", *sets(settings))
        assert scat_json("features", photos, "-o", tmp_path / "f.h5", *sets(settings))["computed"] == 0
        with h5py.File(tmp_path / "f.h5") as file:
            exported.append(file["features"][()])
    np.testing.assert_array_equal(exported[0], exported[1])
    np.testing.assert_array_equal(exported[0], exported[2])


def test_shards_prepare_every_candidate_of_the_default_search(photos):
    for shard in range(2):
        scat("features", photos, "--shard", f"{shard}/2")
    experiment = Experiment.open(str(photos))
    assert len(encoders := set(cached_encoders(experiment))) > 1
    assert experiment.store.compute(encoders, np.arange(30)) == 0


def test_sharded_runs_gather_to_the_plain_result(photos, monkeypatch):
    plain = scat_json("evaluate", photos, *SEARCH)
    scat("cache", "clear")
    assert [scat_json("evaluate", photos, *SEARCH, "--shard", f"{i}/2")["runs"] for i in (0, 1)] == [2, 1]
    monkeypatch.delattr(Pipeline, "fit_features")
    assert scat_json("evaluate", photos, *SEARCH) == plain


def test_enlarged_images_are_transformed_a_few_at_a_time(photos, batch_sizes, monkeypatch):
    monkeypatch.setattr("scatcli.experiment.features.store._VALUES_PER_THREAD", 4 * 64 * 64)
    settings = {"preprocess.size": 64, "transform.pooling": "global", "search": {}}
    scat("features", photos, "--threads", 1, *sets(settings))
    assert max(batch_sizes) == 4


def libraries_loaded_by(*arguments):
    script = "import sys; from scatcli.cli import main; main(standalone_mode=False); print(*sys.modules)"
    output = subprocess.run(
        [sys.executable, "-c", script, *arguments], capture_output=True, check=True
    ).stdout
    return set(output.decode().splitlines()[-1].split())


def test_short_commands_load_only_what_they_need(photos, tmp_path):
    scat("evaluate", photos, *SEARCH)
    scat("fit", photos, *SEARCH, "-o", tmp_path / "m.h5")
    never = {"torch", "matplotlib", "pooch", "jinja2", "openpyxl"}
    assert not libraries_loaded_by("--help") & {"numpy", "pydantic"}
    assert not libraries_loaded_by("evaluate", photos, *SEARCH) & {*never, "sklearn", "numba", "pandas"}
    assert not libraries_loaded_by("predict", tmp_path / "m.h5", photos / "slant/0-00.png") & never


@pytest.mark.parametrize("normalize", ["none", "path"])  # without a fitted step, the folds share their work
def test_a_hold_out_is_the_first_fold_and_caches_no_bulky_loser(photos, batch_sizes, normalize):
    settings = {"search": {"transform.J": [1, 2]}, "transform.oversampling": 1, "model.beta": 0.1}
    settings |= {"model.kind": "affine", "average": 1, "normalize": normalize}
    folds = Experiment.open(photos, [f"{key}={json.dumps(value)}" for key, value in settings.items()])
    run, learner = folds.first_run(), Learner(folds.store, folds.dataset)
    parts, recipe = run.parts(), run.row.candidates[0].recipe
    first, *others = run.splitter.folds(parts, run.seed)

    held_out = scat_json("cv", photos, *sets(settings | {"split.hold_out": True}))
    assert set(batch_sizes[-4:]) == {len(first.train), len(first.test)}
    assert not folds.store.holds(folds.store.encoding(recipe).encoders()[0], parts.train).any()
    assert len(held_out["candidates"]) == 2
    alone = learner.refitted_scores(recipe, parts, [first], None)
    among_all = learner.refitted_scores(recipe, parts, [first, *others], None)
    np.testing.assert_allclose(alone, among_all[:, : len(first.test)], rtol=1e-4)
