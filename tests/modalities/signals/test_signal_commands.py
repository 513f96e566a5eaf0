"""From recordings to a model, a report and predictions."""

import io
import zipfile
from dataclasses import replace

import h5py
import numpy as np
import pandas as pd
import pytest
from PIL import Image

from scatcli.modalities.signals.modality import MODALITY
from scatcli.sources.dataset import DatasetSpec
from scatcli.sources.recording_sets import contents_digest
from scatcli.sources.registry import REGISTRY
from tests.commands import refusal, scat, scat_json, sets
from tests.modalities.signals.recordings import motion, read, tone, write_motion, write_sound, write_tones

ONCE = sets({"split.repeats": 1})


def predictions(*arguments):
    return pd.read_csv(io.StringIO(scat("predict", *arguments).stdout))


def test_a_model_of_sound_resamples_and_mixes_new_files(tmp_path):
    model = tmp_path / "model.h5"
    scat("fit", write_tones(tmp_path / "tones"), "-o", model)
    write_sound(tmp_path / "new/a.flac", np.tile(tone(900, 44100)[:, None], 2), 44100)
    write_sound(tmp_path / "new/b.wav", tone(300, 22050), 22050)
    write_sound(tmp_path / "new/silence.wav", np.zeros(3000))
    table = predictions(model, tmp_path / "new")
    assert table["prediction"][:2].tolist() == ["high", "low"]
    assert np.isfinite(table["probability_low"]).all()
    for label, hertz in (("low", 300), ("high", 900)):
        for seed in (50, 51):
            write_sound(tmp_path / f"other/{label}/{seed}.wav", tone(hertz, 24000, seed=seed), 24000)
    results = scat_json("evaluate", tmp_path / "other", "--model", model)
    assert results["rows"][0]["metrics"]["error_percent"] == 0


def test_a_model_of_sensors_gives_each_windows_start_and_end(tmp_path):
    model = tmp_path / "model.h5"
    scat("fit", write_motion(tmp_path / "motion"), "-o", model, *sets({"dataset.window": {"length": 100}}))
    new = motion(["run", "walk"], length=200, seed=9)
    new[["z", "x", "y"]].to_csv(tmp_path / "new.csv", index=False)
    table = predictions(model, tmp_path / "new.csv")
    assert table["prediction"].tolist() == ["run", "run", "walk", "walk"]
    assert (table["start"].tolist(), table["end"].tolist()) == ([0, 100, 200, 300], [100, 200, 300, 400])
    new[["x", "y"]].to_csv(tmp_path / "two.csv", index=False)
    assert "has no column 'z'" in refusal("predict", model, tmp_path / "two.csv")
    (1000 * new[["x", "y", "z"]] + 0.5).to_csv(tmp_path / "milli.csv", index=False)
    assert "convert them to the same unit" in refusal("predict", model, tmp_path / "milli.csv")


def test_no_recording_has_windows_on_both_sides(tmp_path):
    """Each recording has its own pitch and an arbitrary label, so only a leak could beat chance."""
    for number in range(12):
        write_sound(tmp_path / f"set/{'ab'[number % 2]}/{number}.wav", tone(200 * 1.25**number, seed=number))
    results = scat_json(
        "evaluate", tmp_path / "set", *sets({"dataset.window.length": 600, "split.by": "folds"})
    )
    assert results["rows"][0]["metrics"]["error_percent"] > 40


def test_series_of_one_length_learn_numbers_and_refuse_another_length(tmp_path):
    random = np.random.default_rng(0)
    paces, noise = random.uniform(0.1, 0.3, 60), random.normal(0, 0.3, (60, 64))
    np.savez(tmp_path / "set.npz", X=np.sin(paces[:, None] * np.arange(64)) + noise, y=paces)
    options = [*sets({"dataset.axes": "NT"}), *ONCE]
    assert scat_json("evaluate", tmp_path / "set.npz", *options)["rows"][0]["metrics"]["mae"] < 0.01
    scat("fit", tmp_path / "set.npz", "-o", tmp_path / "model.h5", *options)
    np.save(tmp_path / "long.npy", np.sin(0.2 * np.arange(640)))
    assert "has 640 samples" in refusal("predict", tmp_path / "model.h5", tmp_path / "long.npy")


def test_shape_is_learned_among_series_of_very_different_sizes(tmp_path):
    random = np.random.default_rng(0)
    labels = np.arange(60) % 2
    waves = np.sin((0.3 + 0.1 * labels[:, None]) * np.arange(64) + random.uniform(0, 6, (60, 1)))
    sizes = 10 ** random.uniform(-6, 2, (60, 1))
    np.savez(tmp_path / "set.npz", X=sizes * (waves + random.normal(0, 0.3, waves.shape)), y=labels)
    results = scat_json("evaluate", tmp_path / "set.npz", *sets({"dataset.axes": "NT"}), *ONCE)
    assert results["rows"][0]["metrics"]["error_percent"] == 0


def test_an_export_labels_its_paths_in_hertz(tmp_path):
    config = tmp_path / "config.yaml"
    write_tones(tmp_path / "tones", 3)
    config.write_text("dataset: {path: tones}\ntransform: {J: 7, Q: 8, pooling: global}\n")
    scat("features", config, "-o", tmp_path / "features.h5")
    with h5py.File(tmp_path / "features.h5") as file:
        pitches = file["frequencies"][:, 0][file["features"][:, :, 0].argmax(axis=1)]
        assert len(file["paths"]) == len(file["channels"]) == file["features"].shape[1]
    assert pitches == pytest.approx([900] * 3 + [300] * 3, rel=0.1)


def test_a_preview_shows_a_higher_tone_higher(tmp_path):
    dataset = read(write_tones(tmp_path, 1))
    high, low = (np.array(Image.open(io.BytesIO(MODALITY.preview(dataset, row)))) for row in (0, 1))
    assert high[48:].sum(axis=(1, 2)).argmax() < low[48:].sum(axis=(1, 2)).argmax()
    assert 0 < (high[:48] == 255).mean() < 1


def test_realdisp_runs_on_a_stand_in_with_its_layout(tmp_path):
    for subject in range(1, 6):
        frame = motion(["walk", "", "run"], 260, seed=subject).replace({"walk": "1", "": "0", "run": "33"})
        channels = np.tile(frame[["x", "y", "z"]], 39) + np.random.default_rng(subject).normal(
            0, 0.1, (780, 117)
        )
        clock = np.column_stack(np.divmod(np.arange(780) * 20_000, 10**6))
        rows = np.column_stack([clock, channels, frame["activity"].astype(int)])
        np.savetxt(
            tmp_path / f"subject{subject}_{'ideal' if subject > 1 else 'mutual4'}.log", rows, "%.6g", "\t"
        )
    assert "scat fetch realdisp --from" in refusal("fetch", "realdisp")
    scat("fetch", "realdisp", "--from", tmp_path)
    results = scat_json("evaluate", "realdisp", *sets({"split.by": "group"}))
    assert results["rows"][0]["metrics"]["error_percent"] == 0


def test_fsdd_is_verified_by_its_files_and_keeps_its_split(tmp_path, monkeypatch):
    names = [
        f"repository/recordings/{digit}_{who}_{take}.wav"
        for digit in (0, 1)
        for who in "ab"
        for take in (4, 5)
    ]
    files = [write_sound(tmp_path / name, tone(300, seed=seed)) for seed, name in enumerate(names)]
    contents = replace(REGISTRY["fsdd"].contents, count=8, sha256=contents_digest(files))
    monkeypatch.setitem(REGISTRY, "fsdd", replace(REGISTRY["fsdd"], contents=contents))
    with zipfile.ZipFile(tmp_path / "fsdd.zip", "w") as archive:
        for name in names:
            archive.write(tmp_path / name, name)
    files[0].write_bytes(files[1].read_bytes())
    assert "damaged" in refusal("fetch", "fsdd", "--from", tmp_path / "repository")
    scat("fetch", "fsdd", "--from", tmp_path / "fsdd.zip")
    dataset = MODALITY.read(DatasetSpec(name="fsdd"), tmp_path / "scat-data")
    assert dataset.official_test.tolist() == [True, False] * 4
    assert (dataset.groups.tolist(), dataset.subjects) == (list("aabb") * 2, None)
