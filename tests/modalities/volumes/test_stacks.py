"""TIFF stacks and arrays: which are volumes, and what their axes and spacing are."""

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal

from scatcli.errors import InputError
from tests.modalities.volumes.scans import kind_of, load, volumes


def noise(*shape):
    return np.random.default_rng(0).integers(0, 4096, shape, np.uint16)


def named(style, axes, **metadata):
    return {style: True, "metadata": {"axes": axes, **metadata}}


@pytest.mark.parametrize(
    ("shape", "options", "order"),
    [
        ((12, 16, 20), {}, (0, 1, 2)),
        ((12, 16, 20), {"metadata": None, "compression": "zlib"}, (0, 1, 2)),
        ((2, 16, 20), named("imagej", "ZYX"), (0, 1, 2)),
        ((5, 16, 20), named("imagej", "ZYX") | {"truncate": True}, (0, 1, 2)),
        ((5, 2, 16, 20), named("imagej", "ZCYX"), (0, 2, 3, 1)),
        ((2, 5, 16, 20), named("ome", "CZYX"), (1, 2, 3, 0)),
        ((12, 16, 20, 3), {"photometric": "rgb"}, (0, 1, 2, 3)),
    ],
)
def test_a_stack_is_a_volume_with_its_channels_last(tmp_path, shape, options, order):
    tifffile.imwrite(tmp_path / "a.tif", noise(*shape), **options)
    assert kind_of(tmp_path) == "volumes"
    assert_array_equal(volumes(tmp_path)[0], noise(*shape).transpose(order))


def test_slices_that_were_appended_one_at_a_time_are_a_stack(tmp_path):
    for plane in noise(12, 16, 20):
        tifffile.imwrite(tmp_path / "a.tif", plane, append=True)
    assert_array_equal(volumes(tmp_path)[0], noise(12, 16, 20))


@pytest.mark.parametrize(
    ("shape", "options"),
    [
        ((16, 20), {}),
        ((16, 20, 3), {}),
        ((64, 64, 5), {}),
        ((64, 64, 12), {}),
        ((5, 16, 20), {}),
        ((2, 16, 20), named("imagej", "CYX")),
        ((12, 16, 20), named("ome", "CYX")),
    ],
)
def test_an_image_of_any_number_of_channels_is_not_claimed(tmp_path, shape, options):
    tifffile.imwrite(tmp_path / "a.tif", noise(*shape), **options)
    assert kind_of(tmp_path) == "images"


def test_a_few_unnamed_planes_are_slices_once_the_kind_is_given(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", noise(5, 16, 20))
    with pytest.raises(InputError, match=r"dataset\.kind=volumes"):
        volumes(tmp_path)
    assert_array_equal(volumes(tmp_path, kind="volumes")[0], noise(5, 16, 20))


@pytest.mark.parametrize(
    "options",
    [
        named("imagej", "ZYX", spacing=1.5, unit="um") | {"resolution": (2, 2)},
        named("ome", "ZYX", PhysicalSizeX=0.5, PhysicalSizeY=0.5, PhysicalSizeZ=1500, PhysicalSizeZUnit="nm"),
    ],
)
def test_a_stack_is_resampled_from_its_spacing(tmp_path, options):
    tifffile.imwrite(tmp_path / "a.tif", noise(5, 16, 20), **options)
    assert load(tmp_path).samples.spacing == 0.0005
    assert volumes(tmp_path)[0].shape == (15, 16, 20)


@pytest.mark.parametrize(
    ("shape", "options", "message"),
    [
        ((3, 5, 16, 20), named("imagej", "TZYX"), "is a time series of 3 frames.*CDHW"),
        ((2, 12, 16, 20), {}, "does not say which axis is the depth"),
        ((16, 20), {}, "holds one image"),
        ((2, 16, 20), named("ome", "CYX"), "holds one image"),
    ],
)
def test_what_is_not_one_volume_is_named(tmp_path, shape, options, message):
    tifffile.imwrite(tmp_path / "odd.tif", noise(*shape), **options)
    with pytest.raises(InputError, match=rf"odd\.tif .*{message}"):
        load(tmp_path, kind="volumes")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("options", [{}, {"metadata": None}, named("imagej", "ZYX"), named("ome", "ZYX")])
def test_a_cut_stack_never_loses_slices_silently(tmp_path, options):
    path, stack = tmp_path / "cut.tif", noise(5, 6, 7)
    tifffile.imwrite(path, stack, **options)
    intact = path.read_bytes()
    for length in range(0, len(intact), 23):
        path.write_bytes(intact[:length])
        try:
            assert_array_equal(volumes(tmp_path, kind="volumes")[0], stack)
        except InputError as error:
            assert "cut.tif" in str(error)


@pytest.mark.parametrize(("shape", "order"), [((), (0, 1, 2, 3)), ((2,), (0, 2, 3, 4, 1))])
def test_arrays_in_the_layout_of_medmnist(tmp_path, shape, order):
    samples, labels = noise(6, *shape, 10, 12, 14), np.arange(6)[:, None] % 2
    parts = {"train": slice(3), "val": slice(3, 4), "test": slice(4, 6)}
    arrays = {f"{part}_images": samples[rows] for part, rows in parts.items()}
    np.savez(
        tmp_path / "set.npz", **arrays, **{f"{part}_labels": labels[rows] for part, rows in parts.items()}
    )
    assert load(tmp_path / "set.npz").official_test.tolist() == [False] * 4 + [True] * 2
    assert_array_equal(volumes(tmp_path / "set.npz"), samples.transpose(order))


def test_a_nan_in_an_array_names_its_volume(tmp_path):
    samples = noise(4, 10, 10, 10).astype(float)
    samples[2, 1, 1, 1] = np.nan
    np.save(tmp_path / "set.npy", samples)
    with pytest.raises(InputError, match=r"volume 2 of .*set\.npy has a voxel that is NaN"):
        volumes(tmp_path / "set.npy")


def test_a_folder_may_hold_one_array_a_volume(tmp_path):
    for name, shape in (("a", (10, 12, 14)), ("b", (11, 9, 13))):
        (tmp_path / name).mkdir()
        np.save(tmp_path / name / "1.npy", noise(*shape))
    assert [volume.shape for volume in volumes(tmp_path)] == [(10, 12, 14), (11, 9, 13)]
