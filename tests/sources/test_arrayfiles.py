"""An array comes back from its file, whatever its shape, type and layout."""

import gzip
import struct

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes
from numpy.testing import assert_array_equal

from scatcli.sources.arrayfiles import open_arrays

IDX_CODES = {"u1": 0x08, "i1": 0x09, ">i2": 0x0B, ">i4": 0x0C, ">f4": 0x0D, ">f8": 0x0E}
shapes = array_shapes(max_dims=4, max_side=4)


def counting(shape, dtype):
    return np.arange(np.prod(shape)).reshape(shape).astype(dtype)


def assert_holds(path, array):
    (stored,) = open_arrays(path).values()
    assert stored.shape() == array.shape
    assert_array_equal(stored.open()[0 : len(array)], array)


@given(shapes, st.sampled_from(sorted(IDX_CODES)), st.booleans())
def test_an_idx_file_gives_its_array(tmp_path_factory, shape, dtype, is_zipped):
    array, path = counting(shape, dtype), tmp_path_factory.mktemp("idx") / "a-idx3-ubyte"
    content = struct.pack(f">HBB{len(shape)}I", 0, IDX_CODES[dtype], len(shape), *shape) + array.tobytes()
    path.write_bytes(gzip.compress(content) if is_zipped else content)
    assert_holds(path, array)


@given(
    shapes,
    st.sampled_from(["u1", "<u2", ">i4", "<f2", ">f8", "U3"]),
    st.sampled_from("CF"),
    st.sampled_from([(np.save, "a.npy"), (np.savez, "a.npz"), (np.savez_compressed, "a.npz")]),
)
def test_a_numpy_file_gives_its_array(tmp_path_factory, shape, dtype, order, saving):
    save, name = saving
    array, path = counting(shape, dtype).copy(order), tmp_path_factory.mktemp("numpy") / name
    save(path, array)
    assert_holds(path, array)
