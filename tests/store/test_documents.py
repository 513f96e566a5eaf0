import h5py
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from scatcli.errors import InputError
from scatcli.store.documents import digest, load_document, save_document

shares_a_folder = settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=100)
numbers = arrays.arrays(
    st.sampled_from(["?", "u1", "i8", "f4", ">f8", "S16"]), arrays.array_shapes(min_dims=0, min_side=0)
)
texts = st.lists(st.text()).map(lambda items: np.array(items, str))
trees = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text() | numbers | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=6,
)


def comparable(tree):
    if isinstance(tree, dict):
        return {name: comparable(value) for name, value in tree.items()}
    if isinstance(tree, list):
        return [comparable(value) for value in tree]
    return (tree.dtype, tree.shape, tree.tobytes()) if isinstance(tree, np.ndarray) else repr(tree)


@pytest.fixture
def saved(tmp_path):
    save_document(tmp_path / "a.h5", "test", 2, {"weights": np.arange(50.0), "count": np.int64(3)})
    return tmp_path / "a.h5"


@shares_a_folder
@given(trees)
def test_a_tree_comes_back_exactly(tmp_path, tree):
    save_document(tmp_path / "a.h5", "test", 1, tree)
    assert comparable(load_document(tmp_path / "a.h5", "test", 1)) == comparable(tree)


@shares_a_folder
@given(st.floats(0, 1, exclude_max=True), st.integers(0, 7), st.sampled_from(["cut", "flip", "extend"]))
def test_any_alteration_is_refused_by_name(saved, place, bit, change):
    content = bytearray(saved.read_bytes())
    at = int(place * len(content))
    flipped = content[:at] + bytes([content[at] ^ 1 << bit]) + content[at + 1 :]
    altered = saved.with_name("altered.h5")
    altered.write_bytes({"cut": content[:at], "flip": flipped, "extend": content + b"\0"}[change])
    with pytest.raises(InputError, match=r"altered\.h5"):
        load_document(altered, "test", 2)


def test_other_kinds_and_later_versions_are_refused(saved):
    assert load_document(saved, "test", 3)["count"] == 3
    with pytest.raises(InputError, match="not a model file"):
        load_document(saved, "model", 2)
    with pytest.raises(InputError, match="upgrade"):
        load_document(saved, "test", 1)
    with pytest.raises(InputError, match="cannot read"):
        load_document(saved.parent, "test", 2)


def test_a_document_is_plain_hdf5_and_holds_no_objects(saved):
    with pytest.raises(TypeError):
        save_document(saved, "test", 2, np.array([{}], object))
    with h5py.File(saved) as file:
        assert file["arrays/0"][()].tolist() == list(range(50))


def test_a_digest_ignores_the_order_of_keys_only():
    assert digest({"a": 1, "b": 2}) == digest({"b": 2, "a": 1}) != digest({"a": 2, "b": 1})
