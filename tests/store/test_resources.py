import pytest

from scatcli.errors import ScatError
from scatcli.experiment.resources import check_disk, check_memory, memory_limit


@pytest.mark.parametrize(
    "variables",
    [
        {"SLURM_MEM_PER_NODE": "200", "SLURM_MEM_PER_CPU": "1"},
        {"SLURM_MEM_PER_CPU": "50", "SLURM_CPUS_ON_NODE": "4"},
    ],
)
def test_memory_follows_slurms_allocation(monkeypatch, variables):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert memory_limit() == 200 << 20
    with pytest.raises(ScatError, match=r"about 3\.0 GB of memory, and there is 209\.7 MB"):
        check_memory(3 * 10**9, 10, 10)


def test_a_disk_is_checked_before_its_folder_exists(tmp_path):
    with pytest.raises(ScatError, match=r"need 1,000,000,000\.0 GB.*SCAT_CACHE"):
        check_disk(tmp_path / "not" / "yet", 10**18)
