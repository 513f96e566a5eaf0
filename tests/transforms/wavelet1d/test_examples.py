import doctest
import importlib

import pytest


@pytest.mark.parametrize("name", ["estimator", "torch_backend"])
def test_docstring_examples(name):
    if "torch" in name:
        pytest.importorskip("torch")
    failed, attempted = doctest.testmod(importlib.import_module(f"scatcli.transforms.wavelet1d.{name}"))
    assert attempted and not failed
