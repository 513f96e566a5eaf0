"""`make check-gpu`, on torch's CPU device."""

from importlib import import_module
from pathlib import Path

import pytest

pytest.importorskip("torch")
pytestmark = pytest.mark.xdist_group("networks")  # so that one process alone pays for the import


@pytest.fixture
def check_gpu(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "benchmarks")
    return import_module("check_gpu")


def test_every_device_path_agrees_with_the_cpu(check_gpu, capsys, monkeypatch):
    monkeypatch.setattr(import_module("timing"), "seconds", lambda job: (job(), 1.0)[1])
    assert check_gpu.main(["--device", "cpu:0", "--tiny"]) == 0
    output = capsys.readouterr().out
    assert "No GPU is used" in output
    assert output.count("| agrees |") >= 2 * len(check_gpu.TRANSFORMS) + len(check_gpu.MODEL_SETTINGS)


@pytest.mark.parametrize("factor", [1.01, float("nan")])
def test_a_wrong_path_fails_the_check(check_gpu, capsys, monkeypatch, factor):
    wrong = check_gpu.Check("wrong", lambda device: check_gpu.noise(2, 3) * (device == "cpu" or factor))
    monkeypatch.setattr(check_gpu, "checks", lambda *_: [wrong])
    monkeypatch.setattr(check_gpu, "time_against_kymatio", lambda *_: None)
    assert check_gpu.main(["--device", "cpu:0"]) == 1
    assert "DIFFERS" in capsys.readouterr().out


def test_a_missing_device_is_explained(check_gpu, capsys):
    with pytest.raises(SystemExit, match="2"):
        check_gpu.main(["--device", "abacus"])
    assert "cannot be used" in capsys.readouterr().err
