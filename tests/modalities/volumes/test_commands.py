"""Volumes through the commands: the default search, saved models, exports and the report."""

import io

import h5py
import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy.ndimage import zoom

from scatcli import WaveletScattering3D
from scatcli.experiment.plan.near_copies import near_copies
from scatcli.modalities.volumes.preview import three_slices
from scatcli.modalities.volumes.sketch import sketch_volumes
from scatcli.modalities.volumes.summaries import path_ratios
from tests.commands import refusal, scat, scat_json, sets
from tests.modalities.volumes.scans import save_scan, texture

SMOOTHING = {"fine": 1.0, "coarse": 2.0}


def predictions(model, *arguments):
    output = model.with_name("predictions.csv")
    scat("predict", model, *arguments, "-o", output)
    return pd.read_csv(output)


def error_percent(results):
    return results["rows"][0]["metrics"]["error_percent"]


@pytest.fixture
def scans(tmp_path):
    """Two textures, in scans of different sizes and brightness."""
    random = np.random.default_rng(0)
    for seed in range(20):
        name = list(SMOOTHING)[seed % 2]
        voxels = texture(random.integers(14, 18, 3), SMOOTHING[name], seed) * random.uniform(1, 2)
        save_scan(tmp_path / f"scans/{name}/{seed}.nii.gz", voxels, (2, 2, 2))
    return tmp_path / "scans"


def test_the_default_search_learns_and_the_model_remembers_its_spacing(scans, tmp_path):
    model = tmp_path / "model.scat"
    scat("fit", scans, "-o", model)
    # At 1 mm, the fine texture spans as many voxels as the coarse one does in training.
    for seed in range(100, 106):
        name = list(SMOOTHING)[seed % 2]
        save_scan(tmp_path / f"new/{name}/{seed}.nii", 1.5 * texture((32, 32, 30), 2 * SMOOTHING[name], seed))
    assert predictions(model, tmp_path / "new").prediction.tolist() == ["coarse"] * 3 + ["fine"] * 3
    assert error_percent(scat_json("evaluate", tmp_path / "new", "--model", model)) == 0


@pytest.mark.parametrize("shape", [(3, 24, 24), (10, 10, 10, 2)])
def test_the_default_search_sees_the_sign_of_a_measurement(tmp_path, shape):
    labels = np.arange(24) % 2
    samples = np.random.default_rng(0).normal(size=(24, *shape)).T * 20 + np.where(labels, -100, 100)
    np.savez(tmp_path / "ct.npz", X=samples.T, y=labels)
    settings = {"dataset.kind": "volumes", "split.repeats": 1}
    assert error_percent(scat_json("evaluate", tmp_path / "ct.npz", *sets(settings))) == 0


def test_volumes_unlike_the_training_ones_stop_or_are_resized(tmp_path):
    labels = np.arange(12) % 2
    samples = np.stack([texture((12, 12, 12), 1 + label, seed) for seed, label in enumerate(labels)])
    np.savez(tmp_path / "set.npz", X=samples, y=labels)
    model, new = tmp_path / "model.scat", tmp_path / "new.npy"
    settings = {"transform.J": 2, "transform.order": 1, "model.kind": "ridge", "search": {}}
    scat("fit", tmp_path / "set.npz", "-o", model, *sets(settings))
    expected = predictions(model, tmp_path / "set.npz").prediction.tolist()

    np.save(new, zoom(samples, (1, 2, 2, 2), grid_mode=True, mode="reflect"))
    assert "has 24x24x24 voxels" in refusal("predict", model, new)
    assert predictions(model, new, "--resize").prediction.tolist() == expected
    np.save(new, samples / 255)
    assert "on the same scale" in refusal("predict", model, new)
    np.save(new, np.stack([samples, samples], axis=1))
    assert "has 2 channel(s)" in refusal("predict", model, new)


def test_scans_of_different_sizes_export_in_one_command(scans, tmp_path):
    scat("features", scans, "-o", tmp_path / "features.h5")
    with h5py.File(tmp_path / "features.h5") as file:
        assert file["features"].shape == (20, 547, 3, 3, 3)
        assert (file["paths"].shape, file["spacing"][()]) == ((547, 2, 2), 2)


def test_an_export_holds_the_transform_of_the_scan_in_any_orientation(tmp_path):
    voxels = texture()
    save_scan(tmp_path / "scans/a.nii", voxels)
    save_scan(tmp_path / "scans/b.mgz", voxels.T[::-1], affine=np.diag([1, 1, -1, 1])[:, [2, 1, 0, 3]])
    scat("features", tmp_path / "scans", "-o", tmp_path / "features.h5", "--set", "transform.J=2")
    with h5py.File(tmp_path / "features.h5") as file:
        np.testing.assert_array_equal(file["features"], WaveletScattering3D(J=2).coefficients([voxels] * 2))


def test_only_the_first_layer_of_the_ratios_follows_the_contrast():
    estimator = WaveletScattering3D(J=2, wavelet="solid_harmonic", pooling="global")
    coefficients = estimator.coefficients([texture(), 3 * texture()])[..., 0, 0, 0]
    plain, bright = path_ratios(coefficients, estimator.settings)
    is_first_mean = (estimator.paths[1:, 1, 0] < 0) & (estimator.powers[1:] == 1)
    np.testing.assert_allclose(bright - plain, np.log(3) * is_first_mean, atol=1e-4)
    assert not path_ratios(0 * coefficients, estimator.settings).any()


def test_near_copies_link_and_strangers_do_not():
    strangers = np.stack([texture((24, 24, 24), 1.5, seed) for seed in range(60)])
    noisy = 3 * strangers[0] + 500 + texture((24, 24, 24), 0, 99) / 2
    turned = np.rot90(strangers[1], axes=(0, 2))[:, ::-1]
    finer = zoom(strangers[2], 1.5, grid_mode=True, mode="reflect")
    stacks = [strangers, noisy[None], turned[None], finer[None]]
    sketches = np.concatenate([sketch_volumes(stack) for stack in stacks])
    pairs = near_copies(sketches, np.ones(len(sketches), bool))
    assert sorted(pairs.tolist()) == [[0, 60], [1, 61], [2, 62]]


def test_a_preview_shows_three_slices_through_a_small_organ_near_a_corner():
    volume = np.zeros((40, 30, 20), np.uint8)
    volume[2:6, 24:28, 3:6] = 1
    picture = np.asarray(Image.open(io.BytesIO(three_slices(volume))))
    for left in (0, 100, 200):
        panel = picture[:, left : left + 96]
        assert panel.max() > 200 and np.median(panel) == 0
