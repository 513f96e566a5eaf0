"""Runs the kernel over stacks of samples, on every allowed thread."""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import product
from typing import Any, NamedTuple

from scatcli.arrays import Array
from scatcli.threads import parallel_map, thread_count
from scatcli.transforms.engine import kernel
from scatcli.transforms.engine.linking import LinkedProgram, link
from scatcli.transforms.engine.memory import borrowed_arena, new_output
from scatcli.transforms.engine.planning import BankFilters, Outline, plan_cascade
from scatcli.transforms.engine.recorder import Program
from scatcli.transforms.engine.samples import PreparedSamples
from scatcli.transforms.engine.settings import CascadeSettings
from scatcli.transforms.engine.simd import LANES
from scatcli.transforms.engine.stacks import Stack

# These sizes count a sample's values.
_LARGEST_IN_LANES = 64 * 64  # of samples that share vectors even if they fill only half of one
_LARGEST_IN_FULL_LANES = 100 * 100  # LANES larger samples at once would spill from the processor's cache
_TASK_SIZE = 2**17  # a few milliseconds of work
_LONG_TASK_SIZE = 2**18  # for large batches, as each task also costs some Python
_LONG_TASKS_PER_THREAD = 8
_LEAST_TASK_SIZE = 2**14  # below this, starting a thread costs more than it saves
_LEAST_SHARED_SIZE = 2**16  # of a stack whose last samples are worth sharing among threads

_SHARED_ARENA_BYTES = 1_300_000_000  # for all the threads that share samples, each of which has an arena


class _Task(NamedTuple):
    stack: Stack
    output: Array
    lines_in_lanes: bool


class CpuTransform:
    """One kind of transform on the kernel. It keeps the programs that it has recorded and linked.

    `record(settings, outline, lines_in_lanes, part, parts)` must run the cascade on a `Recorder`.
    """

    def __init__(
        self, bank_filters: BankFilters, record: Callable[[Any, Outline, bool, int, int], Program]
    ) -> None:
        self._bank_filters = bank_filters
        self._record = lru_cache(maxsize=128)(record)
        self.program = lru_cache(maxsize=128)(self._link)

    def scatter(self, settings: CascadeSettings, stacks: Sequence[Stack], most_parts: int = 1) -> list[Array]:
        """The (n, paths, *cells) float32 coefficients of each stack.

        Large samples that are too few to occupy every thread are each shared by at most `most_parts`, as
        `Recorder` describes.
        """
        outputs = [
            new_output((len(samples), len(settings.paths), *settings.output_shape(samples.shape[1:])))
            for samples, _ in stacks
        ]
        if len(stacks) == 1 and most_parts > 1 and (left_over := _left_over(stacks[0].samples)):
            (stack,), (output,) = stacks, outputs
            whole = len(output) - left_over
            self._run_whole(settings, [stack.part(0, whole)], [output[:whole]])
            self._run_shared(settings, stack.part(whole, left_over), output[whole:], most_parts)
        else:
            self._run_whole(settings, stacks, outputs)
        return outputs

    def _link(
        self,
        settings: CascadeSettings,
        shape: tuple[int, ...],
        lines_in_lanes: bool,
        part: int = 0,
        parts: int = 1,
    ) -> LinkedProgram:
        filterings, outline = plan_cascade(settings, self._bank_filters, shape)
        program = self._record(settings, outline, lines_in_lanes, part, parts)
        return link(program, filterings, shape, settings.output_shape(shape))

    def _run_whole(self, settings: CascadeSettings, stacks: Sequence[Stack], outputs: list[Array]) -> None:
        total_size = sum(stack.samples.size for stack in stacks)
        values_per_task, tasks = task_size(total_size), []
        for stack, output in zip(stacks, outputs, strict=True):
            count, shape = len(stack.samples), stack.samples.shape[1:]
            lines_in_lanes = not _samples_share_vectors(count, shape)
            unit = 1 if lines_in_lanes else LANES
            step = unit * math.ceil(values_per_task / (unit * math.prod(shape)))
            if count > step:
                self.program(settings, shape, lines_in_lanes)  # now, rather than once in each thread
            tasks += [
                _Task(stack.part(start, step), output[start : start + step], lines_in_lanes)
                for start in range(0, count, step)
            ]

        if total_size <= _LEAST_TASK_SIZE:
            for task in tasks:
                self._run_task(settings, task)
        else:
            # The largest go first, so that no thread is left alone with a long task at the end.
            tasks.sort(key=lambda task: task.stack.samples.size, reverse=True)
            parallel_map(lambda task: self._run_task(settings, task), tasks)

    def _run_task(self, settings: CascadeSettings, task: _Task) -> None:
        prepared = PreparedSamples(settings, task.stack)
        program = self.program(settings, prepared.values.shape[1:], task.lines_in_lanes)
        _run_in_arena(program, prepared.values, task.output)
        prepared.restore(task.output)

    def _run_shared(self, settings: CascadeSettings, stack: Stack, output: Array, most_parts: int) -> None:
        prepared, shape = PreparedSamples(settings, stack), stack.samples.shape[1:]
        programs = [self.program(settings, shape, True)]
        threads = min(thread_count(), _SHARED_ARENA_BYTES // programs[0].arena_bytes)
        if (parts := min(threads // len(output), most_parts)) > 1:
            programs = [self.program(settings, shape, True, part, parts) for part in range(parts)]

        def run(job: tuple[LinkedProgram, int]) -> None:
            program, number = job
            _run_in_arena(program, prepared.values[number : number + 1], output[number : number + 1])

        parallel_map(run, product(programs, range(len(output))))
        prepared.restore(output)


def _samples_share_vectors(count: int, shape: tuple[int, ...]) -> bool:
    if math.prod(shape) <= _LARGEST_IN_LANES:
        return count >= LANES // 2
    # Medium images gain less from it, so they must keep every lane of every thread busy.
    is_medium_image = len(shape) == 2 and math.prod(shape) <= _LARGEST_IN_FULL_LANES
    return is_medium_image and count >= 2 * LANES * thread_count()


def _left_over(samples: Array) -> int:
    """How many large samples remain once each thread has an equal number of them."""
    is_large = samples.size >= _LEAST_SHARED_SIZE and samples[0].size > _LARGEST_IN_LANES
    return len(samples) % thread_count() if is_large else 0


def task_size(total_size: int) -> float:
    """How many of so many values a thread should take at a time."""
    share = total_size / thread_count()
    if share <= _TASK_SIZE * _LONG_TASKS_PER_THREAD:
        return min(max(share, _LEAST_TASK_SIZE), _TASK_SIZE)
    return min(share / _LONG_TASKS_PER_THREAD, _LONG_TASK_SIZE)


def _run_in_arena(program: LinkedProgram, samples: Array, output: Array) -> None:
    with borrowed_arena(program.arena_bytes) as arena:
        kernel.run(program, arena, samples, output)
