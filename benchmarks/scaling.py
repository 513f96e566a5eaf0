"""Each kind of job through the command line and through Python, at a small size and at ten times that.

python benchmarks/scaling.py [WORD ...]

Words choose the jobs whose names hold them. Every figure is a whole process on generated data and an empty
cache. The last column is what one more sample costs, which leaves out the start of the process.
"""

import shutil
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image
from timing import heading, row, whole_process

SIDE = 64  # of the model's images, and so of a tile
TRANSFORM = """
import sys, numpy, scatcli
scatcli.{estimator}(**{settings}).coefficients(numpy.load(sys.argv[1])["X"])
"""
PREDICT = """
import sys, numpy, scatcli
scatcli.load_model(sys.argv[1]).predict_proba(numpy.load(sys.argv[2])["X"])
"""
# Python has no option for tiles, so it cuts the picture itself.
PREDICT_TILES = f"""
import sys, numpy, scatcli, PIL.Image
picture = numpy.asarray(PIL.Image.open(sys.argv[2]))
tiles = picture.reshape(-1, {SIDE}, picture.shape[1] // {SIDE}, {SIDE}).swapaxes(1, 2)
scatcli.load_model(sys.argv[1]).predict_proba(tiles.reshape(-1, {SIDE}, {SIDE}))
"""


class Job(NamedTuple):
    name: str
    count: int  # the samples or tiles of the small size
    write: Callable[[Path, int], Path]
    command: Callable[[Path], list[object]]  # from the input to the arguments of `scat`
    script: Callable[[Path], list[object]]  # and to those of `python -c`


def samples(count: int, shape: tuple[int, ...]) -> np.ndarray:
    """Three classes of noise, each with a faint wave of its own along the last axis."""
    waves = 3 + 3 * np.sin(np.outer([0.5, 1, 2], np.arange(shape[-1])))
    values = np.random.default_rng(count).integers(0, 249, (count, *shape), np.uint8)
    values += waves.astype(np.uint8)[np.arange(count) % 3].reshape(count, *[1] * (len(shape) - 1), -1)
    return values


def arrays(*shape: int) -> Callable[[Path, int], Path]:
    def write(folder: Path, count: int) -> Path:
        np.savez(folder / "samples.npz", X=samples(count, shape), y=np.arange(count) % 3)
        return folder / "samples.npz"

    return write


def write_picture(folder: Path, tiles: int) -> Path:
    Image.fromarray(samples(1, (tiles // 20 * SIDE, 20 * SIDE))[0]).save(folder / "picture.png")
    return folder / "picture.png"


def transform_job(name: str, kind: str, count: int, shape: tuple[int, ...], settings: dict) -> Job:
    estimator = "WaveletScattering" + {"signals": "1D", "images": "", "volumes": "3D"}[kind]
    options = [f"--set=dataset.kind={kind}", *(f"--set=transform.{k}={v}" for k, v in settings.items())]
    script = TRANSFORM.format(estimator=estimator, settings=settings)
    return Job(
        name, count, arrays(*shape), lambda data: ["features", data, *options], lambda data: [script, data]
    )


def jobs(model: Path) -> list[Job]:
    output = ["-o", model.with_name("predictions.csv")]
    invariant = {"J": 4, "rotation_invariant": True}
    return [
        transform_job("Signals of 8,192", "signals", 500, (8192,), {"J": 8, "Q": 8, "pooling": "global"}),
        transform_job("Volumes of 32^3", "volumes", 50, (32, 32, 32), {"J": 2, "pooling": "global"}),
        transform_job("Rotation invariance, 128x128", "images", 200, (128, 128), invariant),
        Job(
            "`predict`, stacked model, 64x64",
            200,
            arrays(SIDE, SIDE),
            lambda data: ["predict", model, data, *output],
            lambda data: [PREDICT, model, data],
        ),
        Job(
            "`predict --tile 64`",
            200,
            write_picture,
            lambda data: ["predict", model, data, "--tile", SIDE, *output],
            lambda data: [PREDICT_TILES, model, data],
        ),
    ]


def run(folder: Path, *arguments: object) -> tuple[float, float]:
    shutil.rmtree(folder / "cache", ignore_errors=True)
    return whole_process(arguments, SCAT_CACHE=folder / "cache", SCAT_RESULTS=folder / "results")[:2]


def measure(folder: Path, job: Job) -> None:
    figures: dict[str, list[tuple[float, float]]] = {"scat": [], "Python": []}
    for count in (job.count, job.count, 10 * job.count):  # the first round compiles, and is not counted
        data = job.write(folder, count)
        figures["scat"].append(run(folder, "-m", "scatcli", *job.command(data), "--quiet"))
        figures["Python"].append(run(folder, "-c", *job.script(data)))
    for way, (_, (small, small_peak), (large, large_peak)) in figures.items():
        row(
            job.name, way, f"{job.count:,}", f"{small:.1f}", f"{large:.1f}", f"{small_peak:.2f}",
            f"{large_peak:.2f}", f"{1e3 * (large - small) / (9 * job.count):.2f}",
        )  # fmt: skip


def main(folder: Path, words: list[str]) -> None:
    model = folder / "model.h5"
    chosen = [job for job in jobs(model) if not words or any(word in job.name for word in words)]
    if any("predict" in job.name for job in chosen):
        run(folder, "-m", "scatcli", "fit", arrays(SIDE, SIDE)(folder, 60), "-o", model, "--quiet")
    heading("Job", "Through", "Samples", "Seconds", "At 10x", "Peak GB", "At 10x", "ms a sample")
    for job in chosen:
        measure(folder, job)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), sys.argv[1:])
