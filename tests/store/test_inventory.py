import numpy as np
import pytest

from scatcli.arrays import KEY
from scatcli.store.inventory import entries
from scatcli.store.shards import SETTINGS_FILE, Shards


@pytest.fixture
def folders(tmp_path):
    made = {J: Shards(tmp_path, "features", {"transform": {"J": J, "wavelet": "morlet"}}) for J in (3, 30)}
    for shards in made.values():
        shards.write(np.zeros(1, KEY), np.zeros((1, 4)))
    return {J: shards.folder for J, shards in made.items()}


def test_selectors(tmp_path, folders):
    name = folders[3].name
    for selector in ("J=3", "transform.J=3", name, name.partition("-")[2][:8]):
        assert [entry.folder for entry in entries(tmp_path, selector)] == [folders[3]]
    assert len(entries(tmp_path, "wavelet=morlet")) == len(entries(tmp_path, "features")) == 2
    assert not entries(tmp_path, "J=4") and not entries(tmp_path / "absent")


def test_clearing_leaves_other_things_alone(tmp_path, folders):
    others = {tmp_path / "features-of-mine", tmp_path / f"runs-{'0' * 16}"}
    (tmp_path / "features-of-mine").mkdir()
    (tmp_path / f"runs-{'0' * 16}").touch()
    for entry in entries(tmp_path):
        entry.remove()
    assert set(tmp_path.iterdir()) == others


@pytest.mark.parametrize("settings", [b"", b"[1]", b"\xff"])
def test_an_entry_with_damaged_settings_is_still_listed(tmp_path, folders, settings):
    (folders[3] / SETTINGS_FILE).write_bytes(settings)
    (entry,) = entries(tmp_path, folders[3].name)
    assert (entry.files, entry.size, entry.words) == (1, next(folders[3].glob("*.h5")).stat().st_size, [])
