"""Compares every path that can run on a torch device with the CPU's, and then times it against Kymatio.

python benchmarks/check_gpu.py [--device cuda] [--tiny]

It downloads nothing, and exits with 1 if any path disagrees. `--device cpu:0` runs the same torch code
without a GPU, and `--tiny` makes every input just large enough to run.
"""

import argparse
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from timing import heading, row

import scatcli
from scatcli.errors import InputError
from scatcli.models.kernels import gaussian_sums
from scatcli.models.parameters import MODELS
from scatcli.transforms.torch_device import to_device

# The estimator, the module, a sample's full and tiny shapes, and the settings.
TRANSFORMS = [
    ("WaveletScattering", "TorchScattering", (201, 150), (12, 9), settings)
    for settings in ({}, {"boundary": "zero", "orientations": 5}, {"rotation_invariant": True})
] + [
    ("WaveletScattering1D", "TorchScattering1D", (20_000,), (70,), {"Q": 2}),
    ("WaveletScattering3D", "TorchScattering3D", (40, 36, 33), (8, 7, 6), {}),
]
MODEL_SETTINGS = {
    "affine": {},
    "ridge": {},
    "kernel_ridge": {},
    "svm": {"gamma": 0.5, "C": 1.0},
    "relevance": {"rounds": 1, "gamma": 0.5, "alpha": 0.1},
    "vnn": {"epochs": 3},  # longer training would amplify rounding errors
}
NETWORKS = {
    "resnet": {"hidden_sizes": [8, 16], "depths": [1, 1], "embedding_size": 8},
    "dinov2": {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "patch_size": 8},
}


class Check(NamedTuple):
    name: str
    compute: Callable[[str], np.ndarray]  # from a device to a result whose first axis is judged in turn
    tolerance: float = 1e-3


def noise(*shape: int) -> np.ndarray:
    return np.random.default_rng(0).standard_normal(shape, np.float32)


def coefficients(estimator: str, settings: dict, samples: np.ndarray, device: str) -> np.ndarray:
    return getattr(scatcli, estimator)(**settings, device=device).coefficients(samples).swapaxes(0, 1)


def gradients(module: str, settings: dict, samples: np.ndarray, device: str) -> np.ndarray:
    # On the CPU, float64 keeps the reference in torch, and gives it digits to spare.
    tensor = to_device(samples.astype(np.float64) if device == "cpu" else samples, device).requires_grad_()
    loss = getattr(scatcli, module)(**settings)(tensor).square().sum()
    return torch.autograd.grad(loss, tensor)[0].cpu().numpy()


def model_scores(kind: str, rows: int, device: str) -> np.ndarray:
    labels = np.arange(2 * rows) % 3
    X = noise(2 * rows, 20) + np.eye(20)[labels]
    model = MODELS[kind].build("classification", device, **MODEL_SETTINGS[kind])
    return model.fit(X[:rows], labels[:rows]).scores(X[rows:]).T


def network_features(folder: Path, device: str) -> np.ndarray:
    from scatcli.modalities.images.network_files import NetworkFiles
    from scatcli.modalities.images.network_torch import FrozenNetwork

    return FrozenNetwork(NetworkFiles.read(folder, folder.name), device).features(noise(3, 3, 32, 32))


def checks(folder: Path, is_tiny: bool, with_networks: bool) -> Iterator[Check]:
    for estimator, module, shape, tiny_shape, chosen in TRANSFORMS:
        samples = noise(2, *tiny_shape) if is_tiny else noise(5, *shape)
        settings = {"J": 2 if is_tiny else 3} | chosen
        label = ", ".join(f"{name} {value}" for name, value in settings.items())
        yield Check(f"{estimator}: {label}", partial(coefficients, estimator, settings, samples))
        yield Check(f"Gradients of {module}: {label}", partial(gradients, module, settings, samples))
    rows = 30 if is_tiny else 900
    for kind in MODEL_SETTINGS:
        yield Check(f"Model: {kind}", partial(model_scores, kind, rows), 1e-2 if kind == "vnn" else 1e-3)
    support = noise(10 * rows, 20)
    yield Check("Kernel sums", lambda device: gaussian_sums(support, support, support, 0.1, device).T)
    for family, config in NETWORKS.items() if with_networks else ():
        from transformers import AutoConfig, AutoModel

        AutoModel.from_config(AutoConfig.for_model(family, **config)).save_pretrained(folder / family)
        yield Check(f"Network with random weights: {family}", partial(network_features, folder / family))


def agrees(check: Check, device: str) -> bool:
    expected, actual = (result.reshape(len(result), -1) for result in map(check.compute, ("cpu", device)))
    error = np.max(np.linalg.norm(actual - expected, axis=1) / np.linalg.norm(expected, axis=1))
    is_near = bool(error <= check.tolerance)
    row(check.name, f"{error:.1e}", f"{check.tolerance:.0e}", "agrees" if is_near else "DIFFERS")
    return is_near


def time_against_kymatio(device: str, is_tiny: bool) -> None:
    import wavelet

    tiny = [wavelet.Case([(8, 8)], 1, 2, 4)]
    heading(*wavelet.COLUMNS)
    for case in tiny if is_tiny else wavelet.HEADLINE:
        wavelet.compare(case, device, is_brief=True)
    wavelet.compare_modules(tiny if is_tiny else wavelet.MODULES_ON_A_GPU, device)


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--tiny", action="store_true")
    options = parser.parse_args(arguments)
    try:
        device = to_device(noise(1), options.device).device
    except InputError as error:
        parser.error(str(error))
    if options.device == "cpu":
        parser.error("cpu is what the device is compared with: use cpu:0 to run torch on it")
    name = torch.cuda.get_device_name(device) if device.type == "cuda" else device.type
    print(f"Device: {name}." + " No GPU is used." * (device.type == "cpu"))

    heading("Path", "Largest relative error", "Allowed", "Verdict")
    with_networks = find_spec("transformers") is not None
    with tempfile.TemporaryDirectory() as folder:
        all_checks = checks(Path(folder), options.tiny, with_networks)
        verdicts = [agrees(check, options.device) for check in all_checks]
    if not with_networks:
        print("\nNetworks were not checked: they need the networks extra.")
    if find_spec("kymatio"):
        time_against_kymatio(options.device, options.tiny)
    else:
        print("\nNothing was timed: that needs the bench extra.")
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    raise SystemExit(main())
