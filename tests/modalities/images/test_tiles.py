import csv
import io

import numpy as np
import pytest
from PIL import Image

from scatcli.modalities.images import reader
from tests.commands import refusal, scat, sets
from tests.synthetic import ANGLES, stripes, write_photos

GRID = {"search": {}, "transform.J": 2}
GLOBAL = GRID | {"transform.pooling": "global"}
LAYOUT = [["across", "slant", "upright"], ["upright", "across", "slant"]]


def fit(tmp_path, settings, data=None):
    data = data or write_photos(tmp_path / "photos")
    scat("fit", data, *sets(settings), "--all", "-o", tmp_path / "model.h5")
    return tmp_path / "model.h5"


def predicted(*arguments):
    return list(csv.DictReader(io.StringIO(scat("predict", *arguments).stdout)))


def mosaic(side):
    rng = np.random.default_rng(1)
    return np.block([[stripes(label, rng, (side, side)) for label in line] for line in LAYOUT])


def saved(path, pixels):
    Image.fromarray(pixels).save(path)
    return path


@pytest.mark.parametrize("settings", [GRID, GLOBAL])
def test_a_tile_gets_the_answer_of_its_crop_and_the_edges_are_covered(tmp_path, settings):
    model, pixels = fit(tmp_path, settings), mosaic(16)[:, :41]
    rows = predicted(model, saved(tmp_path / "wide.png", pixels), "--tile", 16)
    corners = [(int(row["top"]), int(row["left"])) for row in rows]
    assert corners == [(top, left) for top in (0, 16) for left in (0, 16, 25)]
    crops = [saved(tmp_path / f"{t}-{n}.png", pixels[t : t + 16, n : n + 16]) for t, n in corners]
    for tile, crop in zip(rows, predicted(model, *crops), strict=True):
        assert tile["prediction"] == crop["prediction"]
        for name in crop.keys() - {"id", "prediction"}:
            assert float(tile[name]) == pytest.approx(float(crop[name]), abs=1e-4)


@pytest.mark.parametrize("settings", [GRID, GLOBAL, GLOBAL | {"preprocess.size": 16}])
def test_tiles_of_any_size_keep_the_scale(tmp_path, settings):
    model, wide = fit(tmp_path, settings), saved(tmp_path / "wide.png", mosaic(56))
    assert [row["prediction"] for row in predicted(model, wide, "--tile", 56)] == np.ravel(LAYOUT).tolist()
    small = predicted(model, wide, "--tile", "8x14")
    assert len(small) == 14 * 12
    truth = [LAYOUT[int(row["top"]) // 56][int(row["left"]) // 56] for row in small]
    assert np.mean([row["prediction"] for row in small] == np.array(truth)) > 0.9


def test_resize_brings_each_tile_to_the_training_size(tmp_path):
    finer = saved(tmp_path / "finer.png", mosaic(16).repeat(3, 0).repeat(3, 1))
    rows = predicted(fit(tmp_path, GRID), finer, "--tile", 48, "--resize")
    assert [row["prediction"] for row in rows] == np.ravel(LAYOUT).tolist()


@pytest.mark.parametrize("settings", [GRID, GLOBAL])
def test_an_image_smaller_than_a_tile_is_one_tile(tmp_path, settings):
    small = saved(tmp_path / "small.png", stripes("upright", np.random.default_rng(0), (11, 14)))
    (row,) = predicted(fit(tmp_path, settings), small, "--tile", 500)
    assert (row["prediction"], row["height"], row["width"]) == ("upright", "11", "14")


def test_each_image_is_decoded_once(tmp_path, monkeypatch):
    model, decoded, decode = fit(tmp_path, GRID), [], reader.read_image
    monkeypatch.setattr(reader, "read_image", lambda path, axes: decoded.append(path) or decode(path, axes))
    files = [saved(tmp_path / f"{side}.png", mosaic(side)) for side in (16, 32)]
    assert len(predicted(model, *files, "--tile", 16, "--map", tmp_path / "map.png")) == 6 + 24
    assert decoded == files


def test_numbers_are_predicted_and_drawn(tmp_path):
    rng, labels = np.random.default_rng(0), list(ANGLES) * 10
    images = np.array([stripes(label, rng) for label in labels])
    np.savez(tmp_path / "angles.npz", X=images, y=[ANGLES[label] for label in labels])
    model = fit(
        tmp_path, GLOBAL | {"dataset.task": "regression", "preprocess.size": 16}, tmp_path / "angles.npz"
    )
    wide = saved(tmp_path / "wide.png", mosaic(32))
    rows = predicted(model, wide, "--tile", 32, "--map", tmp_path / "map.png")
    expected = [ANGLES[label] for label in np.ravel(LAYOUT)]
    assert [float(row["prediction"]) for row in rows] == pytest.approx(expected, abs=0.2)
    assert Image.open(tmp_path / "map.png").format == "PNG"


def test_outputs_replace_only_their_own_kind_and_silly_sizes_are_refused(tmp_path):
    model, wide = fit(tmp_path, GRID), saved(tmp_path / "wide.png", mosaic(16))
    command, before = ("predict", model, wide), wide.read_bytes()
    for _ in range(2):
        scat(*command, "--tile", 16, "-o", tmp_path / "tiles.csv", "--map", tmp_path / "map.png")
    assert "not a scat map" in refusal(*command, "--tile", 16, "--map", wide)
    assert wide.read_bytes() == before
    assert "add --tile" in refusal(*command, "--map", tmp_path / "map.png")
    assert ".png" in refusal(*command, "--tile", 16, "--map", tmp_path / "map.jpg")
    for size in (0, 1, 10**8):
        assert "try --tile 16x16" in refusal(*command, "--tile", size)
    for size in ("-4", "big", "1.5"):
        assert "such as 200" in refusal(*command, "--tile", size)


@pytest.mark.parametrize("options", [(), ("--tile", 16)])
def test_images_on_another_scale_are_refused_and_dark_ones_are_not(tmp_path, options):
    model, pixels = fit(tmp_path, GLOBAL), mosaic(16)[:16, :16]
    twelve = saved(tmp_path / "twelve.png", pixels.astype(np.uint16) * 16)
    floats = saved(tmp_path / "floats.tif", pixels.astype(np.float32))
    fourteen = saved(tmp_path / "fourteen.png", pixels.astype(np.uint16) * 64)
    for file in (twelve, fourteen, floats):
        assert "8-bit training images reach" in refusal("predict", model, file, *options)
    full = saved(tmp_path / "full.png", pixels.astype(np.uint16) * 257)
    for files in (
        [saved(tmp_path / "dark.png", pixels // 40)],
        [saved(tmp_path / "blank.png", np.full((16, 16), 9, np.uint16))],
        [saved(tmp_path / "unit.tif", pixels.astype(np.float32) / 255)],
        [full, twelve],
    ):
        assert len(predicted(model, *files, *options)) == len(files)
    model = fit(tmp_path, GLOBAL | {"preprocess.standardize": True})
    for file in (twelve, floats):
        assert predicted(model, file, *options)[0]["prediction"] == "across"


def test_floats_up_to_1_are_refused_by_a_model_of_floats_up_to_255(tmp_path):
    rng, labels = np.random.default_rng(0), list(ANGLES) * 5
    images = np.array([stripes(label, rng) for label in labels], np.float32)
    np.savez(tmp_path / "floats.npz", X=images, y=labels)
    model = fit(tmp_path, GLOBAL, tmp_path / "floats.npz")
    assert "reach only" in refusal("predict", model, saved(tmp_path / "unit.tif", images[0] / 255))
    assert len(predicted(model, saved(tmp_path / "dark.tif", images[0] / 20))) == 1


def test_8_bit_images_are_refused_by_a_model_of_14_bits_in_16(tmp_path):
    rng, labels = np.random.default_rng(0), list(ANGLES) * 5
    images = np.array([stripes(label, rng) for label in labels], np.uint8)
    np.savez(tmp_path / "deep.npz", X=images * np.uint16(64), y=labels)
    model = fit(tmp_path, GLOBAL, tmp_path / "deep.npz")
    assert "16-bit training images reach" in refusal("predict", model, saved(tmp_path / "8.png", images[0]))
    assert len(predicted(model, saved(tmp_path / "14.png", images[0] * np.uint16(64)))) == 1
