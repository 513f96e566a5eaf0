"""A damaged file gives an error that names it, or else the right result."""

import h5py
import imagecodecs
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from PIL import Image

from scatcli.errors import InputError
from scatcli.modalities.images.reader import read_new
from tests.modalities.samples import load, noise, pixels, write_idx

pytestmark = pytest.mark.filterwarnings("ignore")  # Pillow and NumPy warn of the damage too
seeded = settings(max_examples=50, deadline=None, derandomize=True, database=None)

CHECKSUMMED = ["a.png", "deep.png", "a.npz", "a-idx3-ubyte.gz"]
UNCHECKED = ["a.jpg", "a.bmp", "a.tif", "deep.tif", "a.npy", "a-idx3-ubyte"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("intact")
    (folder / "damaged").mkdir()
    for name in ("a.png", "a.jpg", "a.bmp", "a.tif"):
        Image.fromarray(noise(9, 8, 3)).save(folder / name)
    for name in ("deep.png", "deep.tif"):
        imagecodecs.imwrite(folder / name, noise(9, 8, 3, dtype=np.uint16))
    stack = noise(4, 6, 5)
    np.save(folder / "a.npy", stack)
    np.savez(folder / "a.npz", images=stack, labels=[0, 1, 0, 1])
    write_idx(folder / "a-idx3-ubyte", stack)
    write_idx(folder / "a-idx3-ubyte.gz", stack)
    with h5py.File(folder / "a.h5", "w") as file:
        file["images"] = stack
    return folder


def read_damaged(folder, name, data):
    """The pixels, or None after an error that names the file."""
    path = folder / "damaged" / name
    path.write_bytes(data)
    try:
        return pixels(load(path) if name == "a.npz" else read_new([path]))
    except InputError as error:
        assert name in str(error)
        return None


@pytest.mark.parametrize("name", [*CHECKSUMMED, *UNCHECKED, "a.h5"])
@seeded
@given(st.data())
def test_truncation_is_never_misread(folder, name, data):
    intact = (folder / name).read_bytes()
    images = read_damaged(folder, name, intact[: data.draw(st.integers(0, len(intact) - 1))])
    if images is not None:
        assert_array_equal(images, pixels(read_new([folder / name])))


@pytest.mark.parametrize("name", CHECKSUMMED + UNCHECKED)
@seeded
@given(st.data())
def test_an_altered_byte_is_caught_where_the_format_allows(folder, name, data):
    altered = bytearray((folder / name).read_bytes())
    altered[data.draw(st.integers(0, len(altered) - 1))] ^= data.draw(st.integers(1, 255))
    images = read_damaged(folder, name, altered)
    if images is not None and name in CHECKSUMMED:
        assert_array_equal(images, pixels(read_new([folder / name])))
    elif images is not None:
        assert all(image.ndim in (2, 3) and np.isfinite(image).all() for image in images)
