from concurrent.futures import ThreadPoolExecutor

import h5py
import numpy as np
import psutil
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from scatcli.errors import InputError
from scatcli.modalities.images.reader import read, read_new, recognises
from scatcli.sources.dataset import DatasetSpec
from tests.modalities.samples import load, noise, pixels, write_idx

IMAGES = noise(6, 7, 5)


def write_hdf5(path, **arrays):
    with h5py.File(path, "w") as file:
        file.update(arrays)


@pytest.fixture(params=[("a.npz", np.savez), ("a.npz", np.savez_compressed), ("a.h5", write_hdf5)])
def saved(request, tmp_path):
    name, write = request.param

    def save(**arrays):
        write(tmp_path / name, **arrays)
        return tmp_path / name

    return save


@pytest.fixture
def npy(tmp_path):
    def save(array, name="a.npy"):
        np.save(tmp_path / name, array)
        return tmp_path / name

    return save


def test_images_and_labels(saved):
    dataset = load(saved(X=IMAGES, y=np.arange(6) % 3, subjects=np.array(list("aabbcc"), "S")))
    assert dataset.ids.tolist() == list("012345")
    assert dataset.targets.tolist() == list("012012")
    assert dataset.subjects.tolist() == list("aabbcc")
    assert_array_equal(pixels(dataset), IMAGES, strict=True)


def test_parts_with_one_hot_and_column_labels(saved):
    dataset = load(saved(x_test=IMAGES[4:], y_test=[[1], [0]], x_train=IMAGES[:4], y_train=np.eye(4)))
    assert dataset.targets.tolist() == list("012310")
    assert dataset.official_test.tolist() == [False] * 4 + [True] * 2
    assert_array_equal(dataset.samples.read(np.array([5, 0, 4, 0])), IMAGES[[5, 0, 4, 0]])


def test_whole_number_ages_are_numbers(saved):
    ages = [30, 41, 52, 63, 74, 85]
    assert_array_equal(
        load(saved(images=IMAGES, age=ages), target="age").targets, np.float64(ages), strict=True
    )


def test_unknown_names_are_listed(saved):
    with pytest.raises(InputError, match="it holds first, second"):
        load(saved(first=IMAGES, second=IMAGES))


def test_labels_must_match_the_images(saved):
    with pytest.raises(InputError, match="needs 6 values"):
        load(saved(images=IMAGES, labels=[0, 1]))


def test_labels_in_a_second_file(npy):
    assert load([npy(IMAGES), npy(list("ababab"), "b.npy")]).targets.tolist() == list("ababab")


@pytest.mark.parametrize(
    ("stored", "expected"),
    [
        (np.asfortranarray(IMAGES), IMAGES),
        (IMAGES[..., None], IMAGES),
        (IMAGES.astype(np.int64), IMAGES),
        (IMAGES.astype(">u2"), IMAGES.astype(np.uint16)),
        (IMAGES.astype(np.float16), IMAGES.astype(np.float32)),
        (IMAGES > 99, (IMAGES > 99) * np.uint8(255)),
        (np.moveaxis(noise(2, 7, 5, 3), -1, 1), noise(2, 7, 5, 3)),
        (noise(2, 7, 5, 4), noise(2, 7, 5, 4)),
    ],
)
def test_layouts_and_types(npy, stored, expected):
    assert_array_equal(pixels(load(npy(stored))), expected, strict=True)


def test_one_scale_serves_a_whole_integer_array(npy):
    images = IMAGES.astype(np.int16)
    images[5, 0, 0] = -3000
    assert_allclose(load(npy(images)).samples.read(np.array([0])), IMAGES[:1] / 65535, rtol=1e-6)


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.array([{}, {}]), "pickled"),
        (noise(6, 784), "reshape flattened"),
        (noise(32, 32, 3), r"image\[None\]"),
        (noise(0, 7, 5), "has shape"),
        (IMAGES * 1j, "real numbers"),
        (np.where(np.arange(6)[:, None, None] == 4, np.nan, IMAGES), r"image 4 of .*a\.npy has a pixel"),
    ],
)
def test_faulty_arrays_are_refused(npy, array, message):
    with pytest.raises(InputError, match=message):
        pixels(load(npy(array)))


def test_headers_that_claim_too_many_images(tmp_path):
    shape = (10**12, 28, 28)
    with (tmp_path / "a.npy").open("wb") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "|u1", "fortran_order": False, "shape": shape})
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("images", shape, np.int32, chunks=(1, 28, 28))
    write_idx(tmp_path / "a-idx3-ubyte.gz", IMAGES, (2**32 - 1, 28, 28))
    for name in ("a.npy", "a.h5", "a-idx3-ubyte.gz"):
        with pytest.raises(InputError, match="limit of 50,000,000"):
            load(tmp_path / name)


@pytest.mark.parametrize("suffix", ["", ".gz"])
def test_idx_folder(tmp_path, suffix):
    for part, rows in (("train", slice(4)), ("t10k", slice(4, 6))):
        write_idx(tmp_path / f"{part}-images-idx3-ubyte{suffix}", IMAGES[rows])
        write_idx(tmp_path / f"{part}-labels-idx1-ubyte{suffix}", np.arange(6, dtype=np.uint8)[rows])
    dataset = load(tmp_path)
    assert_array_equal(pixels(dataset), IMAGES)
    assert dataset.targets.tolist() == list("012345")
    assert dataset.official_test.tolist() == [False] * 4 + [True] * 2
    (tmp_path / f"t10k-labels-idx1-ubyte{suffix}").unlink()
    with pytest.raises(InputError, match="lacks t10k-labels"):
        load(tmp_path)


def test_scattered_rows_from_several_threads(saved):
    stack = noise(300, 64, 64)
    images = load(saved(images=stack)).samples
    batches = np.random.default_rng(0).integers(300, size=(16, 9))
    with ThreadPoolExecutor(4) as pool:
        assert_array_equal(list(pool.map(images.read, batches)), stack[batches])


def test_reading_a_large_array_leaves_memory_flat(tmp_path):
    np.lib.format.open_memmap(tmp_path / "a.npy", "w+", np.uint8, (2000, 256, 256))  # 131 MB, sparse
    images, process = load(tmp_path / "a.npy").samples, psutil.Process()
    before = process.memory_info().rss
    for rows in np.split(np.arange(2000), 40):
        images.read(rows)
    assert process.memory_info().rss - before < 40e6


@pytest.mark.parametrize("count", [2, 4, 5])
@pytest.mark.parametrize("axes", ["NHWC", "NCHW", "HWCN", "NCWH"])
def test_any_channels_in_any_order(saved, count, axes):
    images = noise(6, 20, 16, count, dtype=np.uint16)
    path = saved(images=images.transpose(["NHWC".index(axis) for axis in axes]), labels=np.arange(6) % 2)
    assert_array_equal(pixels(load(path, axes=axes)), images)
    assert_array_equal(pixels(read_new([path], axes)), images)
    if axes in ("NHWC", "NCHW"):
        assert_array_equal(pixels(load(path)), images)


@pytest.mark.parametrize(
    ("shape", "recognised"), [((6, 12, 1000), False), ((6, 20, 20, 20), False), ((6, 32, 500), True)]
)
def test_other_shapes_are_images_only_if_called_so(saved, shape, recognised):
    path = saved(X=noise(*shape))
    assert recognises(DatasetSpec(path=path)) == recognised
    with pytest.raises(InputError, match=r"dataset\.kind, or dataset\.axes"):
        read(DatasetSpec(path=path), path.parent)
    assert recognises(DatasetSpec(path=path, kind="images"))
    assert_array_equal(pixels(load(path, kind="images")), noise(*shape))


def test_axes_must_fit_the_array(npy):
    with pytest.raises(InputError, match="one letter for each axis"):
        load(npy(IMAGES), axes="NCHW")
    assert_array_equal(pixels(read_new([npy(IMAGES)], "NCHW")), IMAGES)


def test_new_integer_arrays_take_the_white_of_the_training_data(npy):
    white = load(npy(IMAGES.astype(np.int32) * 9)).samples.integer_white
    assert_allclose(pixels(read_new([npy(IMAGES.astype(np.int32), "b.npy")], None, white)), IMAGES / 65535)


def test_missing_codes_and_train_where(saved):
    path = saved(X=IMAGES, age=[30.5, 999, 50, 60, 70, 80], healthy=[1, 1, 1, 0, 1, 0])
    dataset = load(path, target="age", missing=[999], train_where={"healthy": True})
    assert_array_equal(dataset.targets, [30.5, np.nan, 50, 60, 70, 80])
    assert dataset.trainable.tolist() == [True, True, True, False, True, False]
    with pytest.raises(InputError, match="an array named sex"):
        load(path, target="age", missing=[999], train_where={"sex": "f"})


@pytest.mark.parametrize("name", ["patient_ids", "PatientID", "groups", "fold"])
def test_arrays_that_link_samples(saved, name):
    units = np.arange(24) // 3
    dataset = load(saved(X=noise(24, 7, 5), y=units % 2, **{name: units}))
    assert_array_equal(dataset.subjects, units.astype(str))


def test_a_split_array_fixes_the_test_part(saved):
    dataset = load(saved(X=IMAGES, y=np.arange(6) % 2, split=np.array(["train"] * 4 + ["test"] * 2, "S")))
    assert dataset.official_test.tolist() == [False] * 4 + [True] * 2


def test_a_far_out_code_in_the_target_stops(saved):
    path = saved(X=IMAGES, age=[30.5, 999, 50, 60, 999, 80])
    with pytest.raises(InputError, match=r"holds 999.*dataset\.missing"):
        load(path, target="age")
    assert load(path, target="age", missing=[]).targets[1] == 999
