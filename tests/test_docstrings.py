"""Holds every public name to scikit-learn's standard: types, defaults, shapes and an example that runs."""

import doctest
import inspect
import re
from pathlib import Path

import numpy as np
import pytest

import scatcli
from scatcli.api.model import Model

MANUAL = sorted((Path(__file__).parents[1] / "docs").glob("*.md"))
SHAPE = re.compile(r"\((n|rows|paths|\.\.\.),")
DATA_METHODS = ("fit", "transform", "coefficients", "forward", "predict", "predict_proba", "predict_table")


@pytest.fixture(params=scatcli._HOMES)
def public(request):
    if request.param.startswith("Torch"):
        pytest.importorskip("torch")
    return getattr(scatcli, request.param)


def signature_of(public):
    """A torch module passes its keywords on, and takes those of its estimator that define the transform."""
    if not public.__name__.startswith("Torch"):
        return dict(inspect.signature(public).parameters)
    twin = signature_of(getattr(scatcli, public.__name__.replace("Torch", "Wavelet")))
    return {name: entry for name, entry in twin.items() if name not in ("device", "sample_rate")}


def methods_without_shapes(owner):
    methods = {name: getattr(owner, name) for name in DATA_METHODS if hasattr(owner, name)}
    return [name for name, method in methods.items() if not SHAPE.search(method.__doc__ or "")]


def test_the_manual_imports_only_these_names():
    imports = [
        found for page in MANUAL for found in re.findall(r"from (scatcli\S*) import (.*)", page.read_text())
    ]
    assert {module for module, _ in imports} == {"scatcli"}
    imported = {name for _, names in imports for name in names.split(", ")}
    assert imported | set(scatcli.__all__) <= set(scatcli._HOMES)


def test_each_parameter_has_its_type_its_default_and_a_description(public):
    section = re.search(r"^Parameters\n-+\n(.*?)\n\n", inspect.getdoc(public), re.DOTALL | re.MULTILINE)[1]
    entries = re.findall(r"^(\w+) : (.+)(\n    \S)?", section, re.MULTILINE)
    signature = signature_of(public)
    assert sorted(name for name, _, _ in entries) == sorted(signature)
    for name, declaration, description in entries:
        kind, _, default = declaration.partition(", default ")
        expected = signature[name].default
        assert kind and description, name
        assert default == ("" if expected is inspect.Parameter.empty else repr(expected)), name


def test_the_shapes_are_given(public):
    assert SHAPE.search(public.__doc__)
    assert methods_without_shapes(Model if public is scatcli.load_model else public) == []


def test_the_example_runs(public):
    _, _, examples = inspect.getdoc(public).partition("\nExamples\n--------\n")
    test = doctest.DocTestParser().get_doctest(
        examples, {"np": np, public.__name__: public}, "example", None, 0
    )
    failed, attempted = doctest.DocTestRunner().run(test)
    assert attempted and not failed
