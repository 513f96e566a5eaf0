"""Wavelet scattering against Kymatio and pytorch_wavelets, side by side.

python benchmarks/wavelet.py [--device cuda] [--headline] [--new-sizes]
"""

import argparse
import os
from functools import partial
from itertools import product
from time import process_time
from typing import NamedTuple

import numpy as np
import peers
import torch
from threadpoolctl import threadpool_limits
from timing import heading, median_seconds, row, seconds

from scatcli import TorchScattering, WaveletScattering
from scatcli.threads import parallel_map, thread_count
from scatcli.transforms.engine import instructions
from scatcli.transforms.wavelet2d.cpu_backend import TRANSFORM


class Case(NamedTuple):
    shapes: list[tuple[int, ...]]
    J: int
    orientations: int
    count: int | None = None  # None is a large batch
    order: int = 2
    threads: int | None = None

    def __str__(self) -> str:
        sizes = "x".join(map(str, self.shapes[0])) if len(self.shapes) == 1 else f"{len(self.shapes)} sizes"
        notes = [f"order {self.order}"] * (self.order != 2) + ["1 thread"] * (self.threads == 1)
        return ", ".join([sizes, f"J {self.J}", f"L {self.orientations}", *notes])


HEADLINE = [
    Case([(28, 28)], 3, 6),
    Case([(32, 32)], 2, 8),
    Case([(200, 200)], 5, 6),
    Case([(256, 256)], 3, 8),
]
FEW_IMAGES = [
    Case([(28, 28)], 3, 6, 1),
    Case([(256, 256)], 3, 8, 1),
    Case([(45, 37)], 3, 6, 5),
    Case([(113, 201)], 4, 6, 3),
]
MODULES = [Case([(32, 32)], 2, 8, 128), Case([(224, 224)], 3, 8, 2)]
MODULES_ON_A_GPU = [Case([(32, 32)], 2, 8, 4096), Case([(224, 224)], 3, 8, 96)]
OTHERS = [
    Case([(1024, 1024)], 4, 8, 1),
    Case([(28, 28)], 3, 6, 5),
    Case([(256, 256)], 3, 8, 5),
    Case([(8, 8)], 2, 6),
    Case([(45, 37)], 3, 6),
    Case([(64, 64)], 2, 6),
    Case([(96, 96)], 3, 8),
    Case([(113, 201)], 4, 6),
    Case([(32, 32, 3)], 2, 8),
    Case([(32, 32)], 2, 8, order=1),
    Case([(256, 256)], 3, 8, order=1),
    Case([(60 + 7 * step, 120 - 5 * step) for step in range(8)], 3, 6, 1),
    Case([(28, 28)], 3, 6, threads=1),
    Case([(256, 256)], 3, 8, threads=1),
]
COLUMNS = "Case", "Batch", "Ours, images/s", "Kymatio", "Ratio", "Against DTCWT"
BATCH_PIXELS = 2**22
PEER_BATCH_PIXELS = (2**14, 2**16, 2**18, 2**19)
PAST_THE_BEST = 1.05  # once a larger batch is so much slower, it has outgrown the cache
SETTLED_SECONDS = 0.1  # a longer trial is not repeated
GPU_BATCH_FACTOR = 8
BRIEF_TURNS = {"rounds": 3, "least": 0.1}


def images(count: int, shape: tuple[int, ...]) -> np.ndarray:
    return np.random.default_rng(0).random((count, *shape), np.float32)


def fastest(
    transforms: dict[str, peers.Transform], stack: np.ndarray, is_batch: bool, device: str
) -> tuple[str, partial, int]:
    """The peer's best front end and batch size: its name, its job, and the images in that job."""
    planes = np.ascontiguousarray(np.moveaxis(stack, 3, 1)) if stack.ndim == 4 else stack
    sizes = [pixels * (1 if device == "cpu" else GPU_BATCH_FACTOR) for pixels in PEER_BATCH_PIXELS]
    counts = {max(pixels // stack[0].size, 1) for pixels in sizes} if is_batch else {len(stack)}
    options = []
    for name, run in transforms.items():
        best = np.inf
        for count in sorted(counts):
            job = partial(run, planes[:count])
            first = seconds(job)
            is_warm = count > min(counts) and first > SETTLED_SECONDS
            per_image = (first if is_warm else min(first, seconds(job))) / count
            options.append((per_image, (name, job, count)))
            best = min(best, per_image)
            if per_image > PAST_THE_BEST * best:
                break
    return min(options, key=lambda option: option[0])[1]


def compare(case: Case, device: str, is_brief: bool = False) -> None:
    stacks = [images(case.count or BATCH_PIXELS // int(np.prod(shape)), shape) for shape in case.shapes]
    pooling = "global" if len(stacks) > 1 else "grid"
    ours = WaveletScattering(case.J, case.orientations, case.order, pooling=pooling, device=device)
    jobs = {"ours": partial(ours.coefficients, [stack[0] for stack in stacks] if stacks[1:] else stacks[0])}
    jobs["ours"]()
    chosen = [
        fastest(
            peers.kymatio(stack.shape[1:3], case.J, case.orientations, case.order, device),
            stack,
            not case.count,
            device,
        )
        for stack in stacks
    ]
    jobs["kymatio"] = lambda: [job() for _, job, _ in chosen]
    counts = {"ours": sum(map(len, stacks)), "kymatio": sum(count for _, _, count in chosen)}
    if (case.J, case.order, stacks[0].ndim) == (2, 2, 3) and not is_brief:
        _, jobs["dtcwt"], counts["dtcwt"] = fastest(
            {"torch": peers.dtcwt(device)}, stacks[0], not case.count, device
        )
    times = median_seconds(jobs, **BRIEF_TURNS) if is_brief else median_seconds(jobs)
    rates = {name: counts[name] / time for name, time in times.items()}
    row(
        case, case.count or "many", f"{rates['ours']:,.0f}", f"{rates['kymatio']:,.1f} ({chosen[0][0]})",
        f"{rates['ours'] / rates['kymatio']:.0f}x",
        f"{rates['ours'] / rates['dtcwt']:.1f}x" if "dtcwt" in rates else "",
    )  # fmt: skip


def run_module(module: torch.nn.Module, batch: torch.Tensor, with_gradients: bool) -> float:
    """Reading one value of the result waits for a GPU to finish."""
    result = module(batch.requires_grad_(with_gradients))
    if with_gradients:
        (result,) = torch.autograd.grad(result, batch, torch.ones_like(result))
    return result[0].flatten()[0].item()


def compare_modules(cases: list[Case], device: str) -> None:
    heading("TorchScattering", "Batch", "Gradients", "Ours, images/s", "Kymatio", "Ratio")
    for case, with_gradients in product(cases, (False, True)):
        (shape,) = case.shapes
        batch = torch.from_numpy(images(case.count, shape)).to(device)
        modules = {
            "ours": TorchScattering(J=case.J, orientations=case.orientations),
            "kymatio": peers.kymatio_module(shape, case.J, case.orientations, case.order).to(device),
        }
        jobs = {name: partial(run_module, module, batch, with_gradients) for name, module in modules.items()}
        jobs["ours"]()
        ours, theirs = (case.count / time for time in median_seconds(jobs, **BRIEF_TURNS).values())
        gradients = "yes" if with_gradients else "no"
        row(case, case.count, gradients, f"{ours:,.0f}", f"{theirs:,.1f}", f"{ours / theirs:.1f}x")


def use_threads(count: int) -> None:
    os.environ["OMP_NUM_THREADS"] = str(count)
    torch.set_num_threads(count)
    threadpool_limits(count)


def multiply_adds(scattering: WaveletScattering, shape: tuple[int, int]) -> int:
    """The kernel's useful multiply-adds for one image. The additions that fold the taps come on top."""
    program = TRANSFORM.program(scattering.settings, shape, False)
    kinds = instructions.SMOOTH, instructions.SMOOTH_INTO_RESULTS, instructions.PLANE_WAVELETS
    filterings = program.instructions[np.isin(program.instructions["kind"], kinds)]
    first, second = (program.operators[filterings[name]] for name in ("first_operator", "second_operator"))
    first_pass = first["filters"] * first["pairs"] * program.maps["lines"][filterings["source"]]
    second_pass = (2 * second["filters"] - 1) * second["pairs"] * second["outputs"]
    return int(np.sum(first["outputs"] * (first_pass + second_pass)))


def against_the_machine(threads: int) -> None:
    heading(
        "Job", "GFLOP/s, 1 thread", f"GFLOP/s, {threads} threads", "Speed-up", "Share of the product's rate"
    )
    matrix = images(1, (2048, 2048))[0]
    jobs = {"float32 matrix product": (partial(np.matmul, matrix, matrix), 2 * 2048**3)}
    for case in HEADLINE:
        scattering, (height, width) = WaveletScattering(case.J, case.orientations), case.shapes[0]
        stack = images(2 * BATCH_PIXELS // (height * width), (height, width))
        jobs[str(case)] = (
            partial(scattering.coefficients, stack),
            2 * len(stack) * multiply_adds(scattering, (height, width)),
        )
    turns = {
        f"{name} {count}": partial(lambda job, count: (use_threads(count), job()), job, count)
        for name, (job, _) in jobs.items()
        for count in (1, threads)
    }
    times = median_seconds(turns, rounds=7, least=0.5)
    rates = {
        name: [flops / times[f"{name} {count}"] / 1e9 for count in (1, threads)]
        for name, (_, flops) in jobs.items()
    }
    for name, (one, every) in rates.items():
        row(
            name,
            f"{one:.0f}",
            f"{every:.0f}",
            f"{every / one:.2f}x",
            f"{every / rates['float32 matrix product'][1]:.0%}",
        )


def cpu_seconds(job: partial) -> float:
    start = process_time()
    job()
    return process_time() - start


def new_sizes() -> None:
    """What the first image of a size costs beyond the second, on one thread."""
    use_threads(1)
    heading("Sides", "Rotation-invariant", "Planning, ms", "Transform, ms")
    random = np.random.default_rng(0)
    for invariant in (False, True):
        scattering = WaveletScattering(
            4, 8, pooling="global", equal_scales=True, rotation_invariant=invariant
        )
        scattering.coefficients(images(1, (60, 60)))  # loads the kernel
        for low, high in ((64, 256), (64, 80)):
            shapes = {tuple(shape) for shape in random.integers(low, high + 1, (100, 2)).tolist()}
            jobs = [partial(scattering.coefficients, images(1, shape)) for shape in shapes]
            first, second = 1e3 * np.mean([(cpu_seconds(job), cpu_seconds(job)) for job in jobs], axis=0)
            row(f"{low} to {high}", "yes" if invariant else "no", f"{first - second:.1f}", f"{second:.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--headline", action="store_true", help="only the main cases, in under a minute")
    parser.add_argument("--new-sizes", action="store_true", help="only the cost of planning a new size")
    arguments, threads = parser.parse_args(), thread_count()
    if arguments.new_sizes:
        new_sizes()
        return
    # Kymatio makes its filters on one thread, which would otherwise take a third of a brief run.
    main_cases = HEADLINE + FEW_IMAGES + MODULES
    settings = {(*case.shapes, case.J, case.orientations, case.order) for case in main_cases}
    parallel_map(lambda values: peers.kymatio_module(*values), sorted(settings, reverse=True))
    heading(*COLUMNS)
    for case in HEADLINE + FEW_IMAGES + ([] if arguments.headline else OTHERS):
        use_threads(case.threads or threads)
        compare(case, arguments.device, arguments.headline)
    use_threads(threads)
    compare_modules(MODULES if arguments.device == "cpu" else MODULES_ON_A_GPU, arguments.device)
    if arguments.device == "cpu" and not arguments.headline:
        against_the_machine(threads)
        new_sizes()


if __name__ == "__main__":
    main()
