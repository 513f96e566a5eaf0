import csv
import io
import json
import shutil

import h5py
import numpy as np
import pytest

from scatcli.experiment.plan.experiment import Experiment
from tests.commands import refusal, scat, scat_json, sets
from tests.synthetic import write_photos

torch = pytest.importorskip("torch", reason="needs the networks extra")
transformers = pytest.importorskip("transformers", reason="needs the networks extra")

pytestmark = pytest.mark.xdist_group("networks")  # so that one process alone pays for the import

STAGES = {"hidden_sizes": [8, 16], "depths": [1, 1]}
TOKENS = {
    "hidden_size": 16,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "image_size": 64,
    "patch_size": 8,
}
FAMILIES = {
    "resnet": STAGES | {"embedding_size": 8},
    "convnext": STAGES | {"num_stages": 2},
    "regnet": STAGES | {"groups_width": 4},
    "vit": TOKENS | {"intermediate_size": 16},
    "dinov2": TOKENS,
}
SMALL = {"preprocess.size": 32, "split.repeats": 1}


def write_network(folder, family="resnet", seed=0):
    """Saved with a classifier on top, as published networks are."""
    torch.manual_seed(seed)
    config = transformers.AutoConfig.for_model(family, **FAMILIES[family])
    model = transformers.AutoModelForImageClassification.from_config(config).eval()
    model.save_pretrained(folder)
    return model.base_model


def features(tmp_path, images, settings=None):
    np.savez(tmp_path / "images.npz", X=images, y=np.arange(len(images)) % 2)
    settings = SMALL | {"transform.name": str(tmp_path / "net"), "normalize": "none"} | (settings or {})
    scat("features", tmp_path / "images.npz", *sets(settings), "-o", tmp_path / "features.h5")
    with h5py.File(tmp_path / "features.h5") as file:
        return file["features"][:].reshape(len(images), -1)


def noise(*channels):
    return np.random.default_rng(0).integers(0, 256, (6, 32, 32, *channels), np.uint8)


@pytest.mark.parametrize("family", FAMILIES)
def test_features_are_those_of_the_network(tmp_path, family):
    model, images = write_network(tmp_path / "net", family), noise(3)
    statistics = {"image_mean": [0.4, 0.5, 0.6], "image_std": [0.2, 0.3, 0.4]}
    (tmp_path / "net" / "preprocessor_config.json").write_text(json.dumps(statistics))
    pixels = (images / 255 - statistics["image_mean"]) / statistics["image_std"]
    options = {"interpolate_pos_encoding": True} if family == "vit" else {}
    with torch.no_grad():
        output = model(torch.tensor(pixels, dtype=torch.float32).permute(0, 3, 1, 2), **options)
    tokens = output.last_hidden_state.numpy()
    expected = (
        np.hstack([tokens[:, 0], tokens[:, 1:].mean(axis=1)])
        if tokens.ndim == 3
        else output.pooler_output.numpy().reshape(len(images), -1)
    )
    np.testing.assert_allclose(features(tmp_path, images), expected, atol=1e-4)


def test_any_depth_and_any_channels_look_like_8_bit_grey(tmp_path):
    write_network(tmp_path / "net")
    bands = noise(5)
    expected = [features(tmp_path, bands[..., band]) for band in range(5)]
    grey = bands[..., 0]
    for stored in (grey.astype(np.uint16) * 16, grey.astype(np.float32), grey / 255, 4.0 * grey - 1024):
        assert np.abs(features(tmp_path, stored) - expected[0]).max() < 0.02 * np.abs(expected[0]).max()
    together = features(tmp_path, bands, {"dataset.axes": "NHWC"})
    np.testing.assert_allclose(together, np.hstack(expected), atol=1e-4)


def test_changed_weights_give_new_features_and_stop_a_saved_model(tmp_path):
    write_network(tmp_path / "net")
    photos, model = write_photos(tmp_path / "photos"), tmp_path / "model.h5"
    write_photos(photos, (2, 2, 2), seed=1, shape=(20, 18), colour=True)
    options = sets(SMALL | {"transform.name": str(tmp_path / "net")})
    before, folder = features(tmp_path, noise()), scat_json("evaluate", photos, *options)["folder"]
    scat("fit", photos, *options, "-o", model)
    rows = list(csv.DictReader(io.StringIO(scat("predict", model, photos).stdout)))
    assert np.mean([row["prediction"] in row["id"] for row in rows]) > 0.8

    write_network(tmp_path / "net", seed=1)
    assert not np.allclose(features(tmp_path, noise()), before)
    assert scat_json("evaluate", photos, *options)["folder"] != folder
    assert "has changed" in refusal("predict", model, photos)
    shutil.rmtree(tmp_path / "net")
    assert "is missing" in refusal("predict", model, photos)


def test_a_network_is_a_row_of_a_sweep(tmp_path):
    write_network(tmp_path / "net")
    sweep = {"transform.kind": ["wavelet", "network"], "transform.name": [str(tmp_path / "net")]}
    settings = SMALL | {"sweep": sweep, "search": {}}
    rows = scat_json("evaluate", write_photos(tmp_path / "photos"), *sets(settings))["rows"]
    assert [row["settings"]["transform.kind"] for row in rows] == ["wavelet", "network"]


def test_nothing_is_downloaded_unless_named_and_allowed(tmp_path, monkeypatch):
    hub, asked = pytest.importorskip("huggingface_hub"), []
    snapshot = tmp_path / "snapshots" / ("a" * 40)
    write_network(snapshot)
    monkeypatch.setattr(hub.constants, "HF_HUB_CACHE", str(tmp_path / "empty"))
    monkeypatch.setattr(hub, "snapshot_download", lambda name, **options: asked.append(options) or snapshot)
    command = "config", write_photos(tmp_path / "photos"), "--set=search={}"
    assert "SCAT_OFFLINE forbids" in refusal(*command, "--set=transform.name=lab/net")
    monkeypatch.delenv("SCAT_OFFLINE")
    assert "no network is named" in refusal(*command, "--set=transform.kind=network")
    assert not asked
    scat(*command, "--set=transform.name=lab/net")
    suffixes = {pattern.rpartition(".")[2] for options in asked for pattern in options["allow_patterns"]}
    assert suffixes == {"json", "safetensors"}


def test_pickles_custom_code_and_incomplete_weights_are_refused(tmp_path):
    from safetensors.torch import load_file, save_file

    net, photos = tmp_path / "net", write_photos(tmp_path / "photos")
    command = "evaluate", photos, *sets(SMALL | {"transform.name": str(net)})
    write_network(net)
    weights = {name: value.clone() for name, value in load_file(net / "model.safetensors").items()}
    save_file(
        {name: value for name, value in weights.items() if "embedder" not in name}, net / "model.safetensors"
    )
    assert "lacks" in refusal(*command)
    (net / "model.safetensors").write_bytes(b"cut short")
    assert "cannot load" in refusal(*command)
    (net / "model.safetensors").unlink()
    torch.save(weights, net / "pytorch_model.bin")
    assert "no model.safetensors" in refusal(*command)
    (net / "config.json").write_text(json.dumps({"model_type": "own", "auto_map": {"AutoModel": "own.Net"}}))
    assert "transformers' format" in refusal(*command)


def test_a_network_joins_the_default_search(tmp_path):
    write_network(tmp_path / "net")
    photos = str(write_photos(tmp_path / "photos", colour=True))
    joined = f"search=[auto, {{transform.name: {tmp_path / 'net'}}}]"
    (tmp_path / "printed.yaml").write_text(scat("config", photos, "--set", joined).stdout)

    def recipes(config, *settings):
        return [candidate.recipe for candidate in Experiment.open(config, settings).rows[0].candidates]

    usual, alone = recipes(photos), recipes(photos, f"transform.name={tmp_path / 'net'}")
    assert {(r.transform.kind, r.preprocess.size, r.preprocess.color) for r in alone} == {
        ("network", (224, 224), "channels")
    }
    assert recipes(photos, joined) == recipes(str(tmp_path / "printed.yaml")) == usual + alone
    assert Experiment.open(photos, (joined,)).rows[0].config.average == "auto"
    shutil.rmtree(tmp_path / "net")
    assert "is missing" in refusal("config", photos, "--set", joined)
