"""Builds the distributions as a release does: the source archive, then a wheel from that."""

import tarfile
import zipfile
from pathlib import Path

from hatchling.builders.sdist import SdistBuilder
from hatchling.builders.wheel import WheelBuilder

from scatcli.config.user import bundled_configs

ROOT = Path(__file__).parents[1]


def test_a_wheel_built_from_the_source_archive_holds_the_data_files(tmp_path):
    (archive,) = SdistBuilder(str(ROOT)).build(directory=str(tmp_path))
    with tarfile.open(archive) as source:
        source.extractall(tmp_path / "source", filter="data")
    (unpacked,) = (tmp_path / "source").iterdir()
    (wheel,) = WheelBuilder(str(unpacked)).build(directory=str(tmp_path), versions=["standard"])
    configs = {f"scatcli/configs/{name}.yaml" for name in bundled_configs()}
    assert "scatcli/configs/digits.yaml" in configs
    with zipfile.ZipFile(wheel) as built:
        assert {*configs, "scatcli/py.typed", "scatcli/report/page.html"} <= set(built.namelist())
