"""The default search beside pretrained networks, in accuracy and in time. It needs the `networks` extra.

    python benchmarks/networks.py photos/ list.csv --set split.train_per_class=5

The two networks are downloaded if they are absent, before anything is timed. Every `scat evaluate` is a whole
process with an empty cache. They all get the same `--set` options, and so the same splits.
"""

import argparse
import json
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median
from time import perf_counter

from timing import heading, row, whole_process

RESNET, DINO = "microsoft/resnet-18", "facebook/dinov2-small"
METHODS = {
    "Default": [],
    "ResNet-18": [f"transform.name={RESNET}"],
    "DINOv2-small": [f"transform.name={DINO}"],
    "Default with DINOv2-small": [f"search=[auto, {{transform.name: {DINO}}}]"],
}
SIDE = 224
IMAGES_PER_THREAD = 4  # in a batch; 16 were slower on one core
FETCH = f"""
from scatcli.modalities.images.network_files import download, downloaded
for name in {RESNET, DINO}:
    downloaded(name, None) or download(name, None)
"""


def resnet_features(path: str, settings: list[str]) -> dict[str, float]:
    """Decode, resize and run every image as one would by hand, and time that apart from the loading."""
    import numpy as np
    import torch
    from PIL import Image
    from transformers import ResNetModel, logging

    from scatcli.config.resolve import dataset_spec
    from scatcli.config.user import read_config
    from scatcli.modalities.images.reader import read
    from scatcli.modalities.registry import every_key
    from scatcli.store.folders import data_dir
    from scatcli.threads import thread_count

    logging.set_verbosity_error()
    logging.disable_progress_bar()
    torch.set_num_threads(thread_count())
    step = IMAGES_PER_THREAD * thread_count()
    model = ResNetModel.from_pretrained(RESNET, local_files_only=True, use_safetensors=True)
    model = model.eval().to(memory_format=torch.channels_last)
    mean, deviation = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
    samples = read(dataset_spec(read_config(path, tuple(settings), every_key()).tree), data_dir()).samples

    def picture(number: int) -> np.ndarray:
        files = getattr(samples, "paths", None)
        image = Image.open(files[number]) if files else Image.fromarray(samples.read(np.array([number]))[0])
        image = image if image.mode in ("L", "RGB") else image.convert("RGB")
        return np.asarray(image.resize((SIDE, SIDE), Image.Resampling.BILINEAR).convert("RGB"))

    with torch.inference_mode(), ThreadPoolExecutor(thread_count()) as pool:
        # The first pass prepares the convolutions, which counts as start-up.
        model(torch.zeros(step, SIDE, SIDE, 3).permute(0, 3, 1, 2))
        start, features = perf_counter(), []
        for first in range(0, len(samples), step):
            batch = np.stack(list(pool.map(picture, range(first, min(first + step, len(samples))))))
            pixels = (torch.from_numpy(batch).permute(0, 3, 1, 2) / 255 - mean) / deviation
            features.append(model(pixels).pooler_output)
    return {"images": sum(map(len, features)), "seconds": perf_counter() - start}


def as_options(settings: list[str]) -> list[str]:
    return [f"--set={setting}" for setting in settings]


def cold_evaluation(path: str, settings: list[str]) -> tuple[float, float]:
    """The seconds and the balanced accuracy."""
    with tempfile.TemporaryDirectory() as scratch:
        seconds, _, output = whole_process(
            ["-m", "scatcli", "evaluate", path, *as_options(settings), "--json", "--quiet"],
            SCAT_CACHE=Path(scratch, "cache"),
            SCAT_RESULTS=Path(scratch, "results"),
        )
    return seconds, json.loads(output)["rows"][0]["metrics"]["balanced_accuracy_percent"]


def compare_times(paths: list[str], settings: list[str], rounds: int) -> None:
    """The two take turns, so that a busy spell of the machine slows them alike."""
    heading(
        *("Data", "Images", "`scat evaluate`, s", "ResNet-18 features, s"),
        *("The same with start-up, s", "`scat evaluate` / features"),
    )
    for path in paths:
        turns = []
        for _ in range(rounds):
            whole, _, output = whole_process([__file__, path, *as_options(settings), "--features"])
            resnet = json.loads(output)
            turns.append((cold_evaluation(path, settings)[0], resnet["seconds"], whole))
        ours, features, whole = map(median, zip(*turns, strict=True))
        times = (f"{seconds:.1f}" for seconds in (ours, features, whole))
        row(Path(path).name, f"{resnet['images']:,}", *times, f"{ours / features:.2f}")


def compare_methods(paths: list[str], settings: list[str]) -> None:
    heading("Data", "Method", "Balanced accuracy, %", "Seconds")
    for path in paths:
        for method, own in METHODS.items():
            seconds, accuracy = cold_evaluation(path, settings + own)
            row(Path(path).name, method, f"{accuracy:.1f}", f"{seconds:.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("paths", nargs="+", help="data sets of 8-bit images, as `scat evaluate` takes them")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="passed on to scat")
    parser.add_argument("--only", choices=["timing", "accuracy"], help="print one of the two tables")
    parser.add_argument("--rounds", type=int, default=3, help="of the timing, whose median is shown")
    parser.add_argument("--features", action="store_true", help=argparse.SUPPRESS)  # the timed process
    options = parser.parse_args()
    if options.features:
        json.dump(resnet_features(options.paths[0], options.set), sys.stdout)
        return
    whole_process(["-c", FETCH])
    if options.only != "accuracy":
        compare_times(options.paths, options.set, options.rounds)
    if options.only != "timing":
        compare_methods(options.paths, options.set)


if __name__ == "__main__":
    main()
