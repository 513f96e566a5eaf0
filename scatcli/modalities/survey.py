"""What is known of each sample without holding its values: a key for its content, its shape, a sketch."""

from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import chain, groupby, islice
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from scatcli.arrays import KEY, Array, content_keys
from scatcli.modalities.encoder import SampleShape
from scatcli.progress import progress
from scatcli.sources.dataset import Samples
from scatcli.store import FEATURES_VERSION
from scatcli.store.folders import cache_dir
from scatcli.store.shards import Shards
from scatcli.threads import parallel_map, thread_count

Result = TypeVar("Result")

_STACK_VALUES = 2**21  # read from an array at a time
_FILES_PER_TASK = 16
_TASKS_PER_WRITE = 32  # of each thread, between two writes to the cache


class ShapeCount(NamedTuple):
    shape: SampleShape
    first: int  # the first sample that has it
    samples: int


class Survey:
    def __init__(self, keys: Array, shapes: Array, sketch: Callable[[], Array | None]) -> None:
        self.keys = keys  # equal for identical samples
        self.shapes = shapes  # (samples, 1 + axes): the channels, then the length of each axis
        self._sketch = sketch

    @cached_property
    def sketches(self) -> Array | None:
        """(samples, views, values), close in some view for near copies; None where that cannot be told."""
        return self._sketch()

    @cached_property
    def distinct_shapes(self) -> list[ShapeCount]:
        if (self.shapes == self.shapes[0]).all():  # far quicker than sorting rows
            return [ShapeCount(tuple(self.shapes[0].tolist()), 0, len(self.shapes))]
        shapes, firsts, counts = np.unique(self.shapes, axis=0, return_index=True, return_counts=True)
        return list(map(ShapeCount, map(tuple, shapes.tolist()), firsts.tolist(), counts.tolist()))


class Describer(Protocol):
    """The part of a modality that a survey uses."""

    name: str

    def shape_of(self, sample: Array) -> SampleShape: ...

    def sketch(self, stack: Array) -> Array | None: ...


def survey_samples(samples: Samples, describer: Describer, cached: bool) -> Survey:
    file_keys = samples.file_keys() if cached else None
    if file_keys is not None:
        return _survey_files(samples, describer, file_keys)

    def identify(stack: Array) -> tuple[Array, Array]:
        return content_keys(stack), np.tile(describer.shape_of(stack[0]), (len(stack), 1))

    def sketch_all() -> Array | None:
        chunks = _mapped(samples, rows, describer.sketch)
        parts = [part for _, chunk in chunks for part in chunk if part is not None]
        return np.concatenate(parts) if parts else None

    # Reading an array again is cheap, so its sketches wait until they are needed.
    rows = np.arange(len(samples))
    keys, shapes = zip(
        *(part for _, chunk in _mapped(samples, rows, identify) for part in chunk), strict=True
    )
    return Survey(np.concatenate(keys), np.concatenate(shapes), sketch_all)


def _survey_files(samples: Samples, describer: Describer, file_keys: Array) -> Survey:
    """A file that was surveyed before is hashed, but not decoded."""

    def describe(stack: Array) -> tuple[Array, Array | None]:
        shapes = np.tile(np.array(describer.shape_of(stack[0]), np.int64), (len(stack), 1))
        keys = content_keys(stack).view(np.uint8).reshape(len(stack), -1)
        return np.hstack([keys, shapes.view(np.uint8)]), describer.sketch(stack)

    settings = {"version": FEATURES_VERSION, "data": describer.name}
    identities, sketches = (
        Shards(cache_dir(), "survey", settings | {"of": of}) for of in ("shapes", "sketch")
    )

    def complete(needed: Shards) -> bool:
        """Describe the files that `needed` lacks. False if this kind of data has no sketches."""
        for chunk, parts in _mapped(samples, np.flatnonzero(~needed.holds(file_keys)), describe):
            records, drawn = zip(*parts, strict=True)
            if drawn[0] is not None:
                sketches.write(file_keys[chunk], np.concatenate(drawn))
            elif needed is sketches:
                return False
            identities.write(file_keys[chunk], np.concatenate(records))
        return True

    complete(identities)
    keys, shapes = np.hsplit(identities.read(file_keys), [KEY.itemsize])
    return Survey(
        keys.copy().view(KEY).ravel(),
        shapes.copy().view(np.int64),
        lambda: sketches.read(file_keys) if complete(sketches) else None,
    )


def _mapped(
    samples: Samples, rows: Array, function: Callable[[Array], Result]
) -> Iterator[tuple[Array, list[Result]]]:
    """For one chunk of rows after another, the results of `function` on its stacks of equal shape."""
    if not len(rows):
        return
    first = samples.read(rows[:1])
    is_array = isinstance(first, np.ndarray)
    per_task = max(_STACK_VALUES // first[0].size, 1) if is_array else _FILES_PER_TASK
    del first  # it may be a long recording, and is about to be read again
    per_chunk = thread_count() * per_task * (1 if is_array else _TASKS_PER_WRITE)

    def task(part: Array) -> list[Result]:
        stacks = [np.asarray(samples.read(part))] if is_array else _file_stacks(samples, part)
        return [function(stack) for stack in stacks]

    with progress(len(rows), "reading", "sample") as bar:
        for chunk in np.split(rows, range(per_chunk, len(rows), per_chunk)):
            results = parallel_map(task, np.split(chunk, range(per_task, len(chunk), per_task)))
            yield chunk, list(chain(*results))
            bar.update(len(chunk))


def _file_stacks(samples: Samples, rows: Array) -> Iterator[Array]:
    """Files are of unknown size, so they are decoded one by one, and only small ones are held together."""
    decoded = (samples.read(row)[0] for row in rows[:, None])
    for _, alike in groupby(decoded, lambda sample: (sample.shape, sample.dtype)):
        yield from _small_stacks(alike)


def _small_stacks(alike: Iterator[Array]) -> Iterator[Array]:
    for first in alike:
        others = list(islice(alike, _STACK_VALUES // first.size))
        yield np.array([first, *others]) if others else first[None]
