"""Whole `scat` processes on large generated data sets, each from an empty cache. It needs 7 GB of disk."""

import os
import shutil
import tempfile
from pathlib import Path

from timing import heading, row, whole_process

# Data is made in other processes too: on Linux a child's peak memory starts from its parent's.
TEXTURES = """
import sys
from tests.sources.standins import write_curet_standin
write_curet_standin(sys.argv[1])
"""
PHOTOS = """
import pathlib, sys
import numpy as np
from PIL import Image
for number in range(120):
    folder = pathlib.Path(sys.argv[1], f"class{number % 3}")
    folder.mkdir(parents=True, exist_ok=True)
    noise = np.random.default_rng(number).integers(0, 256, (60 << number % 3, 80, 3), np.uint8)
    Image.fromarray(noise).resize((4000, 3000)).save(folder / f"{number}.jpg")
"""


def write_small_images(path: Path, count: int) -> Path:
    with path.open("wb") as file:
        file.write(b"".join(number.to_bytes(4, "big") for number in (0x803, count, 28, 28)))
        for _ in range(count // 1000):
            file.write(os.urandom(1000 * 28 * 28))
    return path


def measure(label: str, folder: Path, *arguments: object) -> None:
    cache = folder / "cache"
    time, gigabytes, _ = whole_process(
        ["-m", "scatcli", *arguments, "--quiet"],
        SCAT_DATA=folder,
        SCAT_CACHE=cache,
        SCAT_RESULTS=folder / "results",
    )
    row(
        label,
        f"{time:.1f}",
        f"{gigabytes:.2f}",
        f"{sum(path.stat().st_size for path in cache.rglob('*.h5')) / 1e9:.2f}",
    )
    shutil.rmtree(cache)


def main(folder: Path) -> None:
    heading("Job", "Seconds", "Peak GB", "Cache GB")
    for count in (70_000, 700_000):
        images = write_small_images(folder / "images-idx3-ubyte", count)
        measure(f"`features`, {count:,} images of 28x28", folder, "features", images)
    whole_process(["-c", TEXTURES, folder / "curet"], PYTHONPATH=Path(__file__).parents[1])
    settings = ["--set=transform.J=6", "--set=transform.oversampling=0"]
    measure("`features`, 5,612 images of 200x200, J 6", folder, "features", "curet", *settings)
    measure("`evaluate curet` on those images", folder, "evaluate", "curet")
    whole_process(["-c", PHOTOS, folder / "photos"])
    measure("`evaluate` on a bare folder of 120 12-megapixel JPEGs", folder, "evaluate", folder / "photos")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
