import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from scatcli.arrays import KEY
from scatcli.errors import ScatError
from scatcli.store.shards import Shards

# Zero bytes are the awkward ones, as NumPy drops them from the end of a byte string.
KEYS = np.array([bytes([n % 3] * 8 + [n // 3] + [0] * 7) for n in range(20)], KEY)
ROWS = np.arange(20 * 6, dtype=np.float32).reshape(20, 2, 3)
numbers = st.lists(st.integers(0, 19), min_size=1)


def shards_in(folder, J=1):
    return Shards(folder, "features", {"J": J})


@given(st.lists(numbers, max_size=4), numbers)
def test_readers_see_the_union_of_what_was_written(tmp_path_factory, writes, asked):
    folder = tmp_path_factory.mktemp("cache")
    reader = shards_in(folder)
    for written in writes:
        shards_in(folder).write(KEYS[written], ROWS[written])
    is_held = [any(number in written for written in writes) for number in asked]
    assert reader.holds(KEYS[asked]).tolist() == is_held
    held = np.array(asked)[is_held]
    assert reader.read(KEYS[held]).tolist() == ROWS[held].tolist()
    assert not shards_in(folder, J=2).holds(KEYS).any()


def test_damage_anywhere_in_a_shard_loses_that_shard_only(tmp_path):
    shards_in(tmp_path).write(KEYS[:10], ROWS[:10])
    (path,) = tmp_path.glob("*/*.h5")
    shards_in(tmp_path).write(KEYS[10:], ROWS[10:])
    content = path.read_bytes()
    for at in range(0, len(content), 13):
        for damaged in (content[:at], content[:at] + bytes([content[at] ^ 1 << at % 8]) + content[at + 1 :]):
            path.write_bytes(damaged)
            assert shards_in(tmp_path).holds(KEYS).tolist() == [False] * 10 + [True] * 10
            assert not path.exists()


def test_a_cache_that_is_cleared_while_in_use_gives_an_error(tmp_path):
    shards = shards_in(tmp_path)
    shards.write(KEYS, ROWS)
    next(tmp_path.glob("*/*.h5")).unlink()
    with pytest.raises(ScatError, match="run the command again"):
        shards.read(KEYS)
