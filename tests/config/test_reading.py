import tempfile
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scatcli.config.user import bundled_configs, read_config
from scatcli.config.yaml_text import dump, parse
from scatcli.errors import InputError
from scatcli.experiment.plan.experiment import resolved_config
from scatcli.modalities.registry import every_key
from tests.commands import refusal, scat_json

CONFIG = """\
dataset: {name: mnist}
split: {train_size: 1000, repeats: 10, folds: 5, seed: 0}
preprocess: {standardize: false, deskew: false, size: null, color: grey}
transform:
  kind: wavelet
  J: 3
  orientations: 6
normalize: sqrt
model: {kind: affine, beta: 1e-3, max_dimension: 200}
search: {transform.J: [2, 3, 4]}
sweep: {split.train_size: [300, 1000]}
cluster: {time: 12:00:00}
published: [{label: paper, values: 2.4}]
"""


@pytest.fixture
def saved(tmp_path):
    def save(content):
        path = tmp_path / "config.yaml"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


def test_numbers_and_times_are_read_as_people_mean_them(saved):
    config = scat_json("config", saved(CONFIG))
    assert config["model"]["beta"] == 0.001
    assert config["cluster"]["time"] == "12:00:00"


@pytest.mark.parametrize("text", ["007", "no", "1e-3", "12:00:00", "2020-01-01", "true", "null", "*_a"])
def test_text_that_looks_like_something_else_survives_printing(text):
    assert parse(dump({"a": text}), "") == {"a": text}


@pytest.mark.parametrize(
    "content",
    [CONFIG.replace("\n", "\r\n"), CONFIG.encode("utf-8-sig"), CONFIG.encode("utf-16"), f"---\n{CONFIG}\n\n"],
    ids=["crlf", "mark", "utf-16", "document"],
)
def test_the_way_a_file_was_saved_does_not_matter(saved, content):
    assert scat_json("config", saved(content)) == scat_json("config", saved(CONFIG))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("normalize: log\nnormalize: sqrt", "line 3: normalize is given twice"),
        ("transform: {J: 2}\ntransform.J: 3", "transform.J is given twice"),
        ("transform: {orientation: 4}", "did you mean transform.orientations?"),
        ("transform: {j: 4}", "did you mean transform.J?"),
        ("normalise: log", "did you mean normalize?"),
        ("search: {J: [2, 3]}", "did you mean transform.J?"),
        ("transform: {J:3}", "space after the colon"),
        ("transform:\n\tJ: 3", "not tabs"),
        ("title: *_thickness", "quotes"),
        ("model: svm", "model: {kind: ...}"),
        ("model: {kind: forest}", "affine, ridge"),
        ("model: {kind: svm, beta: 1}", "belongs to model.kind: affine"),
        ("transform: {kind: covariance}", "does not apply to images"),
        ("transform: {J: 2.5}", "transform.J cannot be 2.5"),
        ("transform: {J: true}", "transform.J cannot be True"),
        ("transform: {J: 40}", "16"),
        ("transform: {order: 9}", "6"),
        ("transform: {J: 8, order: 6, orientations: 32}", "limit"),
        ("search: {transform.J: [2, 40]}", "16"),
        ("sweep: {transform.order: [2, 9]}", "6"),
        ("search: {split.seed: [1, 2]}", "cannot vary split.seed"),
        ("search: {model: [affine, svm]}", "such as model.kind"),
        ("sweep: {model.kind: [affine, forest]}", "not 'forest'"),
        ("search: {transform.J: []}", "one or more"),
        ("preprocess: {size: 16000}", "4096"),
        ("split: {folds: 1}", "split.folds cannot be 1"),
        ("split: {train_size: 10, train_per_class: 2}", "not both"),
        ("published: [{values: 3}]", "needs the key label"),
        (f"search: {{components: {[*range(1, 99)]}}}\nsweep: {{split.seed: {[*range(99)]}}}", "5,000"),
        ("title: &loop [*loop]", "100,000 values"),
        ("title: !!python/object/apply:print [1]", "line 2"),
    ],
)
def test_a_mistake_is_named_in_one_line_before_any_download(saved, line, message):
    said = refusal("evaluate", saved(f"dataset: {{name: mnist}}\n{line}\n"))
    assert message in said
    assert said.count("\n") == 1


def test_paths_are_relative_to_the_file(saved, tmp_path):
    assert read_config(str(saved("dataset: {path: ../x}")), (), every_key()).tree["dataset"] == {
        "path": str(tmp_path.parent / "x")
    }


@pytest.mark.parametrize("name", bundled_configs())
def test_a_printed_bundled_config_prints_the_same_again(saved, name):
    printed = scat_json("config", name)
    assert scat_json("config", saved(dump(printed))) == printed


def is_read_or_refused(content, *overrides):
    """Any other exception would reach the user as a fault of ours."""
    with tempfile.TemporaryDirectory() as folder, suppress(InputError):
        path = Path(folder) / "config.yaml"
        path.write_bytes(content)
        return "dataset" in resolved_config(read_config(str(path), overrides, every_key()))
    return True


@settings(max_examples=300)
@given(st.integers(0, len(CONFIG)), st.integers(0, 300), st.text("{}[]:,&*!#'\"-.? \n\t\0é019e", max_size=3))
def test_a_cut_or_altered_file_is_read_or_refused(start, removed, inserted):
    assert is_read_or_refused((CONFIG[:start] + inserted + CONFIG[start + removed // 20 :]).encode())
    assert is_read_or_refused(CONFIG[:start].encode())


ODD_VALUES = ["", "-1", "1e99", ".nan", "x", "[]", "[[1], a]", "{}", "{a: 1}", "{1: [2]}", "true", '"\\0"']


@pytest.mark.parametrize("value", ODD_VALUES)
def test_any_value_of_any_key_is_read_or_refused(value):
    for key in every_key().all:
        for prefix in ("", "search.", "sweep."):
            assert is_read_or_refused(b"dataset: {name: mnist}", f"{prefix}{key}={value}")
