"""The answer with no config, on images that once misled it."""

import h5py
import numpy as np
import pytest
import tifffile
from PIL import Image
from scipy.ndimage import gaussian_filter, rotate, zoom

from scatcli import WaveletScattering
from scatcli.experiment.plan.experiment import Experiment
from scatcli.modalities.images import curvature
from tests.commands import refusal, scat, scat_json, sets

ONCE = sets({"split.repeats": 1})
GLOBAL = sets({"transform.pooling": "global"})


def grating(label, random, height=32, width=32):
    wave = np.sin(np.arange(width) * 2 * np.pi / (3, 6, 12)[label] + random.uniform(0, 7))
    return np.clip(0.5 + 0.25 * wave + random.normal(0, 0.1, (height, width)), 0, 1)


def save(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray((255 * np.clip(pixels, 0, 1)).astype(np.uint8)).save(path)


def write_gratings(folder, count=8, **size):
    random = np.random.default_rng(0)
    for label in range(3):
        for number in range(count):
            save(folder / f"c{label}/{number}.png", grating(label, random, **size))
    return folder


def scored(path, *options):
    return scat_json("evaluate", path, *ONCE, *options)["rows"][0]


def arrays(tmp_path, **named):
    np.savez(tmp_path / "set.npz", **named)
    return tmp_path / "set.npz"


@pytest.mark.parametrize("channels", [2, 4, 7])
@pytest.mark.parametrize("options", [[], sets({"search": {}, "transform.pooling": "global"})])
def test_the_last_of_any_number_of_channels_is_used(tmp_path, channels, options):
    random, labels = np.random.default_rng(0), np.arange(45) % 3
    images = random.random((45, channels, 32, 32)) * 0.3
    images[:, -1] = [grating(label, random) for label in labels]
    path = arrays(tmp_path, images=(4095 * images).astype(np.uint16), labels=labels)
    assert scored(path, *options)["metrics"]["error_percent"] == 0


def test_a_file_with_other_channels_is_named(tmp_path):
    for number in range(6):
        (tmp_path / f"set/c{number % 2}").mkdir(parents=True, exist_ok=True)
        pixels = np.random.default_rng(number).integers(
            255, size=(16, 16, 5 if number == 3 else 2), dtype=np.uint8
        )
        tifffile.imwrite(
            tmp_path / f"set/c{number % 2}/{number}.tif",
            pixels,
            photometric="minisblack",
            planarconfig="contig",
        )
    assert "c1/3.tif has 5 channel(s)" in refusal("evaluate", tmp_path / "set")


def test_thin_images_keep_their_short_side(tmp_path):
    thin = write_gratings(tmp_path / "thin", 5, height=32, width=4200)
    assert scat_json("config", thin)["preprocess"]["scale"] == 1
    assert scored(thin)["metrics"]["error_percent"] == 0
    assert scat_json("config", thin, "--set", "preprocess.max_side=5000")


def test_one_odd_strip_decides_nothing_for_the_rest(tmp_path):
    folder = write_gratings(tmp_path / "set", height=96, width=96)
    before = scat_json("config", folder, *GLOBAL)
    save(folder / "c0/strip.png", grating(0, np.random.default_rng(1), 12, 3000))
    assert scat_json("config", folder, *GLOBAL) == before
    assert scored(folder, *GLOBAL)["metrics"]["error_percent"] == 0


@pytest.mark.parametrize("side", [64, 400])
def test_a_model_applies_the_scale_that_it_was_trained_at(tmp_path, side):
    crops = write_gratings(tmp_path / "crops", 4, height=side, width=side)
    fields = write_gratings(tmp_path / "fields", 1, height=768, width=768)
    scat("fit", crops, *GLOBAL, "--all", "-o", model := tmp_path / "m.h5")
    assert [line["prediction"] for line in scat_json("predict", model, fields)["predictions"]] == [
        "c0",
        "c1",
        "c2",
    ]


def test_a_grid_model_asks_what_a_much_larger_image_shows(tmp_path):
    crops = write_gratings(tmp_path / "crops")
    scat("fit", crops, *sets({"transform.pooling": "grid"}), "--all", "-o", model := tmp_path / "m.h5")
    Image.open(crops / "c2/0.png").resize((160, 160), Image.Resampling.LANCZOS).save(
        large := tmp_path / "large.png"
    )
    assert "--tile 32" in refusal("predict", model, large)
    assert scat_json("predict", model, large, "--resize")["predictions"][0]["prediction"] == "c2"


def test_faint_detail_on_a_bright_ground_keeps_its_accuracy(tmp_path):

    images = 60_000 + np.random.default_rng(0).integers(-3, 4, (2, 64, 64))
    path = arrays(tmp_path, images=images.astype(np.uint16), labels=[0, 1])
    scat("features", path, *sets({"transform.J": 5}), "-o", tmp_path / "f.h5")
    expected = WaveletScattering(J=5).coefficients(images - 60_000)[:, 1:] / 65535
    with h5py.File(tmp_path / "f.h5") as file:
        errors = np.linalg.norm(file["features"][:, 1:] - expected, axis=(2, 3))
    assert (errors / np.linalg.norm(expected, axis=(2, 3))).max() < 1e-3


def test_most_of_a_rare_class_is_found(tmp_path):
    random, labels = np.random.default_rng(0), np.arange(420) % 21 == 0
    flaws = 0.06 * np.sin(1.5 * np.arange(16) + random.uniform(0, 7, (420, 1, 1))) * labels[:, None, None]
    path = arrays(tmp_path, images=random.normal(0.5, 0.15, (420, 16, 16)) + flaws, labels=labels.astype(int))
    row = scat_json("evaluate", path, *sets({"split": {"by": "folds", "folds": 3}}))["rows"][0]
    assert min(entry["sensitivity_percent"] for entry in row["classes"]) > 65
    assert row["metrics"]["chance_error_percent"] == pytest.approx(100 / 21)


def test_classes_that_differ_only_in_tint_are_told_apart(tmp_path):
    random, labels = np.random.default_rng(0), np.arange(30) % 2
    images = np.repeat(gaussian_filter(random.random((30, 32, 32, 1)), (0, 1, 1, 0)), 3, axis=3)
    images *= random.uniform(0.5, 1.5, (30, 1, 1, 1))
    images[..., 0] += 0.03 * labels[:, None, None]
    assert scored(arrays(tmp_path, images=images, labels=labels))["metrics"]["error_percent"] == 0


def test_textures_are_known_at_new_angles_and_distances(tmp_path):
    random = np.random.default_rng(0)

    def texture(label, angle, factor):
        field = gaussian_filter(random.normal(size=(200, 200)), ((1.5, 1.5), (1, 4), (1.5, 1.5))[label])
        field = np.maximum(field / field.std() - 1, 0) if label == 2 else field / field.std()
        return 0.5 + 0.1 * zoom(rotate(field, angle, reshape=False, order=1), factor, order=1)[30:126, 30:126]

    train, test = np.arange(9) % 3, np.arange(18) % 3
    parts = {"x_train": [texture(label, 0, 1) for label in train], "y_train": train, "y_test": test}
    parts["x_test"] = [texture(label, random.uniform(0, 180), random.uniform(0.8, 1.2)) for label in test]
    settings = {"search": {}, "summary": "rotation_invariant", "augment": {"scales": [0.71], "average": True}}
    assert (
        scored(arrays(tmp_path, **parts), *sets(settings | {"transform.J": 4}))["metrics"]["error_percent"]
        == 0
    )


def summary_of(tmp_path, images, name):
    experiment = Experiment.open(str(arrays(tmp_path, images=images)), ("search={}", f"summary={name}"))
    encoding = experiment.store.encoding(experiment.rows[0].candidates[0].recipe)
    values = experiment.store.load(encoding, np.arange(len(images)))[:, 0, :, 0]
    assert values.shape[1] == experiment.store.width(encoding.encoders())
    return values


def test_the_invariant_summary_ignores_quarter_turns_flips_and_gain(tmp_path):
    image = gaussian_filter(np.random.default_rng(0).random((65, 65)), (1, 3))
    first, *others = summary_of(
        tmp_path, np.array([image, np.rot90(image), image[::-1], 3 * image]), "rotation_invariant"
    )
    for other in others:
        np.testing.assert_allclose(other[1:], first[1:], atol=2e-3)
    oriented = summary_of(tmp_path, np.array([image, np.rot90(image)]), "oriented")
    assert np.abs(oriented[0] - oriented[1]).max() > 0.5


@pytest.mark.parametrize("name", ["oriented", "rotation_invariant", "statistics", "brightness"])
def test_blank_signed_and_impulse_images_have_finite_summaries(tmp_path, name):
    images = np.zeros((4, 16, 16))
    images[1], images[2, 8, 8], images[3] = -1000, 1, np.random.default_rng(0).normal(size=(16, 16))
    assert np.isfinite(summary_of(tmp_path, images, name)).all()


def test_curvature_is_the_hessian_of_the_log_brightness():
    rows, columns = np.indices((41, 41)) - 20.0
    logs = 3 + 0.002 * rows**2 - 0.001 * columns**2
    image = np.expm1(logs)
    reference = np.log1p(image / (0.1 * image.mean()))
    yy, xx = (np.median(np.diff(reference, 2, axis=axis)) for axis in (0, 1))
    medians = curvature.spots(image[None].astype(np.float32), 1).reshape(2, 5, 9)[1, :, 4]
    np.testing.assert_allclose(medians[:4], [yy, xx, xx, yy], rtol=0.1)
