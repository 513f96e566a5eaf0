"""The exported file, read as a user would: with plain h5py."""

import json

import h5py
import numpy as np
import pytest

from scatcli import CovarianceScattering, WaveletScattering
from tests.commands import refusal, scat, scat_json, sets
from tests.synthetic import cohort, stack, write_photos, write_table


@pytest.fixture
def exported(tmp_path):
    def export(data, settings):
        scat("features", data, "-o", tmp_path / "features.h5", *sets(settings))
        with h5py.File(tmp_path / "features.h5") as file:
            arrays = {
                name: (item.asstr() if item.dtype == object else item)[()] for name, item in file.items()
            }
            return arrays, dict(file.attrs)

    return export


@pytest.mark.parametrize(
    ("transform", "shape"),
    [
        ({"J": 2}, (49, 4, 4)),
        ({"J": 4, "order": 0}, (1, 1, 1)),
        ({"J": 3, "orientations": 4, "order": 3, "pooling": "global"}, (125, 1, 1)),
    ],
)
def test_images_give_the_estimators_raw_coefficients(tmp_path, exported, transform, shape):
    images, labels = stack(15)
    labels[:3] = ""
    np.savez(tmp_path / "s.npz", images=images, labels=labels)
    arrays, attributes = exported(tmp_path / "s.npz", {"transform": transform, "normalize": "log"})
    scattering = WaveletScattering(**transform)
    assert arrays["features"].shape == (15, *shape)
    np.testing.assert_allclose(arrays["features"], scattering.coefficients(images / 255), atol=1e-6)
    np.testing.assert_array_equal(arrays["paths"], scattering.paths)
    assert arrays["labels"].tolist() == labels.tolist()
    assert (arrays["split"][:3].sum(), arrays["split"].sum()) == (0, 9)  # 3 of each class's 4
    assert attributes["format_version"] == 1
    assert json.loads(attributes["settings"])["transform"]["J"] == attributes["J"] == transform["J"]


def test_colour_repeats_the_paths_by_channel(tmp_path, exported):
    np.save(tmp_path / "s.npy", images := np.random.default_rng(0).random((4, 13, 17, 3)))
    arrays, _ = exported(tmp_path / "s.npy", {"preprocess.color": "channels", "transform.J": 2})
    green = WaveletScattering(J=2).coefficients(images[..., 1])
    np.testing.assert_allclose(arrays["features"][:, arrays["channels"] == 1], green, atol=1e-6)
    assert len(arrays["paths"]) == 3 * green.shape[1]
    assert arrays["labels"].tolist() == [""] * 4


def test_a_folder_of_mixed_images_with_accents_in_its_names(tmp_path, exported):
    photos = write_photos(write_photos(tmp_path / "photos", (3, 3)), (1,), 1, (30, 20), colour=True)
    (photos / "slant").rename(photos / "café crème")
    arrays, _ = exported(photos, {})
    assert arrays["features"].shape == (7, 127, 2, 2)
    assert (arrays["ids"][-1], arrays["labels"][-1]) == ("café crème/0-02.png", "café crème")


@pytest.mark.parametrize("normalize", ["log", "sqrt", "path"])
def test_blank_images_and_impulses_give_finite_scores(tmp_path, normalize):
    images, labels = stack(15)
    images[:6] = 0
    images[3:6, 8, [3, 8, 12]] = np.eye(3) * 255
    np.savez(data := tmp_path / "s.npz", images=images, labels=labels)
    settings = {"normalize": normalize, "preprocess": {"standardize": True, "deskew": True}, "search": {}}
    rows = scat_json("predict", scat_json("fit", data, "--all", *sets(settings))["model"], data)[
        "predictions"
    ]
    assert np.isfinite([row["score_slant"] for row in rows]).all()


@pytest.mark.parametrize(("settings", "fitted_rows"), [({"dataset.target": "age"}, 16), ({}, 20)])
def test_a_tables_transform_is_fitted_on_the_marked_rows_alone(tmp_path, exported, settings, fitted_rows):
    columns = cohort(20)
    arrays, _ = exported(write_table(tmp_path / "t.csv", columns), settings)
    values = np.transpose([columns[name] for name in arrays["columns"]])
    scattering = CovarianceScattering().fit(values[arrays["split"] == 1])
    assert arrays["split"].sum() == fitted_rows
    np.testing.assert_allclose(arrays["features"], scattering.coefficients(values), atol=1e-9)
    np.testing.assert_array_equal(arrays["paths"], scattering.paths_)
    assert arrays["ids"].tolist() == columns["participant_id"].tolist()


def test_every_searched_candidate_is_cached_and_can_be_cleared(tmp_path):
    arguments = "features", write_photos(tmp_path / "photos", (2, 2)), "--set", "search.transform.J=[1, 2]"
    scat(*arguments)
    assert "--set transform.J=1" in refusal(*arguments, "-o", tmp_path / "f.h5")
    assert len(scat_json("cache", "list", "features")["entries"]) == 2
    assert scat_json("cache", "clear", "J=2")["removed"] == 1
    assert [scat_json(*arguments, "--set", f"transform.J={J}")["computed"] for J in (1, 2)] == [0, 4]
