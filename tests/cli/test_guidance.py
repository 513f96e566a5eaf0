"""Completion, and the messages that tell a user what to install or change."""

import subprocess
import sys

import numpy as np
import pytest
from click.shell_completion import ShellComplete

from scatcli.cli import main
from tests.commands import refusal, scat, sets
from tests.synthetic import cohort, stack, write_table


def completions(*words):
    items = ShellComplete(main, {}, "scat", "_SCAT_COMPLETE").get_completions(list(words[:-1]), words[-1])
    return [(item.type, item.value) for item in items]


@pytest.mark.parametrize("command", ["evaluate", "config"])
def test_a_bundled_name_never_hides_a_file_from_completion(tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    assert completions(command, "p") == [("plain", "ppmi")]
    (tmp_path / "photos").mkdir()
    assert completions(command, "p") == [("file", "p")]
    assert completions(command, "photos/") == [("file", "photos/")]


def test_several_paths_are_told_how_to_join(tmp_path):
    assert "dataset.path=[" in refusal("evaluate", tmp_path / "lh.tsv", tmp_path / "rh.tsv")


def test_commands_say_what_they_read_left_out_and_wrote(tmp_path):
    images, labels = stack(30)
    np.savez(tmp_path / "stored.npz", images=images, labels=labels)
    (data := tmp_path / "linked.npz").symlink_to(tmp_path / "stored.npz")
    notes = scat("evaluate", data, *sets({"split.train_per_class": 1, "split.repeats": 3})).stderr
    assert notes.startswith("Read as images: 30 samples in 3 classes (across, slant, upright).")
    assert notes.count("Too few training samples") == 1
    assert "linked-" in notes
    model = tmp_path / "model.h5"
    assert "learns from 24 samples, and leaves 6" in scat("fit", data, "-o", model, "--set=search={}").stderr
    assert "Wrote 30 prediction(s)" in scat("predict", model, data, "-o", tmp_path / "out.csv").stderr


def test_a_missing_extra_is_named_before_any_row_runs(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    settings = {"dataset.target": "age", "search": {}, "sweep": {"model.kind": ["ridge", "vnn"]}}
    message = refusal("evaluate", write_table(tmp_path / "t.csv", cohort(20)), *sets(settings))
    assert "'torch' extra" in message and "pip install torch" in message and "seed=0" not in message


@pytest.mark.parametrize(
    ("setting", "limit"),
    [
        ("preprocess.size=100000", "at most 4096, or a pair"),
        ("augment.shift=1e300", "at most 4096"),
        ("augment.rotation=45", "at most 3.2"),
        ("split.folds=1", "at least 2"),
        ("transform.J=2.5", "a whole number"),
    ],
)
def test_an_absurd_setting_is_refused_with_its_limit(setting, limit):
    assert refusal("evaluate", "digits", "--set", setting).endswith(f"expected {limit}\n")


def test_a_repeating_subject_column_keeps_scans_together(tmp_path):
    columns = cohort(10, scans=2)
    scans = {"scan": [f"scan{number}" for number in range(20)], "RID": [number // 2 for number in range(20)]}
    del columns["participant_id"]
    table = write_table(tmp_path / "t.csv", {"patient": ["yes", "no"] * 10} | scans | columns)
    settings = {"dataset.id": "scan", "dataset.target": "age"}
    assert "20 row(s) of 10 subject(s)" in scat("config", table, *sets(settings)).stderr
    by_scan = settings | {"dataset.subject": "scan"}
    assert "20 row(s) of 20 subject(s)" in scat("config", table, *sets(by_scan)).stderr


def test_a_table_setting_is_refused_without_waiting_for_scikit_learn(tmp_path):
    table = write_table(tmp_path / "t.csv", cohort(5))
    command = [sys.executable, "-X", "importtime", "-m", "scatcli", "cv", table, "--set", "transform.J=40"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 2 and "at most 16" in result.stderr and " sklearn" not in result.stderr
