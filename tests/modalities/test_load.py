import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from scatcli.errors import InputError
from scatcli.modalities.images.reader import read_new
from scatcli.modalities.registry import modality_of
from scatcli.modalities.tables.reader import resolve_spec
from scatcli.sources.dataset import DatasetSpec
from tests.modalities.samples import load, load_dataset, noise, pixels, real_data, write_images


def holds_table(spec):
    return modality_of(spec).name == "tables"


def test_digits_need_no_files(tmp_path):
    dataset = load_dataset(DatasetSpec(name="digits"), tmp_path)
    assert (pixels(dataset).shape, pixels(dataset).max()) == ((1797, 8, 8), 1)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("name", "count", "tested", "first", "white"),
    [("mnist", 70_000, 10_000, "504", np.uint8(255)), ("usps", 9298, 2007, "654", np.float32(1))],
)
def test_real_digits(name, count, tested, first, white):
    dataset = load_dataset(DatasetSpec(name=name), real_data(name))
    images = pixels(dataset)
    assert (len(images), dataset.official_test.sum(), "".join(dataset.targets[:3])) == (count, tested, first)
    assert (images.min(), images.max(), images.dtype) == (0, white, white.dtype)


def test_real_kth_tips():
    dataset = load_dataset(DatasetSpec(name="kth-tips"), real_data("kth-tips"))
    assert np.unique(dataset.targets, return_counts=True)[1].tolist() == [81] * 10
    assert sum(image.shape != (200, 200) for image in pixels(dataset)) == 63


@pytest.mark.parametrize(("name", "labelled"), [("ixi", 556), ("abide", 1035)])
def test_real_cohorts(name, labelled):
    assert load_dataset(DatasetSpec(name=name), real_data(name)).labelled.sum() == labelled


def test_set_keys_override_a_cohorts_defaults(tmp_path):
    atlas = "lh.aparc.a2009s_table_thickness.tsv"
    spec = resolve_spec(DatasetSpec(name="abide", target="DX_GROUP", path=[atlas]), tmp_path)
    assert (spec.target, spec.group, spec.path) == ("DX_GROUP", "SITE_ID", [tmp_path / "abide" / atlas])
    assert resolve_spec(spec, tmp_path) == spec


def test_a_restricted_cohort_is_read_from_its_path_or_its_folder(tmp_path):
    with pytest.raises(InputError, match="scat fetch ppmi --from"):
        load_dataset(DatasetSpec(name="ppmi"), tmp_path)
    table = tmp_path / "ppmi" / "mine.csv"
    table.parent.mkdir()
    table.write_text("id,lh_cuneus,rh_cuneus,age\na,2.1,2.2,60.5\nb,2.3,2.4,70.5\n")
    for dataset in (
        load_dataset(DatasetSpec(name="ppmi"), tmp_path),
        load_dataset(DatasetSpec(name="ppmi", path=table), tmp_path / "elsewhere"),
    ):
        assert dataset.targets.tolist() == [60.5, 70.5]


def test_tables_are_told_from_images(tmp_path):
    write_images(tmp_path, "photos/a.png")
    (tmp_path / "photos/list.csv").write_text("path,label\na.png,cat\n")
    (tmp_path / "tables").mkdir()
    (tmp_path / "tables/t.csv").write_text("id,lh_cuneus_thickness,snapshot\na,2.5,a.png\n")
    paths = ("photos", "photos/list.csv", "tables", "tables/t.csv")
    assert [holds_table(DatasetSpec(path=tmp_path / path)) for path in paths] == [False, False, True, True]
    assert [holds_table(DatasetSpec(name=name)) for name in ("curet", "adni")] == [False, True]


def test_keys_that_would_be_ignored_are_refused(tmp_path):
    write_images(tmp_path, "cat/a.png")
    with pytest.raises(InputError, match=r"dataset\.target does not apply"):
        load(tmp_path, target="age")
    with pytest.raises(InputError, match=r"dataset\.axes only names"):
        load(tmp_path, axes="HWC")


def test_any_mix_of_inputs_for_prediction(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_images(tmp_path, "a.png", "new/deep/b.png", "c.png")
    np.save("s.npy", noise(2, 6, 5, seed=9))
    (tmp_path / "list.csv").write_text("path\nc.png\n")
    inputs = [(tmp_path / name).relative_to(tmp_path) for name in ("a.png", "s.npy", "new", "list.csv")]
    dataset = read_new(inputs)
    assert dataset.ids.tolist() == ["a.png", "s.npy[0]", "s.npy[1]", "new/deep/b.png", "c.png"]
    expected = [noise(6, 5), *noise(2, 6, 5, seed=9), noise(6, 5, seed=1), noise(6, 5, seed=2)]
    rows = np.array([4, 2, 0, 3, 1, 4])
    assert_array_equal(dataset.samples.read(rows), np.array(expected)[rows])


def test_importing_the_loader_loads_no_heavy_library():
    code = "import sys, scatcli.modalities.registry; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"pandas", "sklearn", "PIL", "pooch", "imagecodecs"} & set(loaded.split())
