"""What enters the fitted half of the pipeline: a table's values, or images' cached coefficients."""

import math
import time
from collections.abc import Iterable
from typing import Protocol

import numpy as np

from scatcli.arrays import Array
from scatcli.config.recipe import Recipe
from scatcli.errors import InputError
from scatcli.experiment.identity import row_keys
from scatcli.experiment.image_step import Batch, ImageStep
from scatcli.experiment.resources import check_disk
from scatcli.experiment.survey import batches, survey
from scatcli.progress import progress
from scatcli.sources.dataset import Dataset, Samples, Table
from scatcli.store.folders import cache_dir
from scatcli.store.shards import Shards
from scatcli.transforms.wavelet2d.settings import Shape

BLOCK_BYTES = 2**25  # of one shard, or one block of rows in flight
_SHARD_SECONDS = 5.0  # the most work that a kill loses


class Inputs(Protocol):
    keys: Array  # equal for identical samples

    def width(self, recipe: Recipe) -> int:
        """The values in one row."""

    def prepare(self, recipes: Iterable[Recipe], rows: Array) -> int:
        """Compute what the cache lacks, and return how many samples that took."""

    def load(self, recipe: Recipe, rows: Array, copies: int = 0) -> Array:
        """(rows, 1 + copies, ...): each row, then its training copies. The caller may overwrite it."""


class TableInputs:
    def __init__(self, table: Table, subjects: Array) -> None:
        self.values, self.keys = table.values, row_keys(table.values, subjects)

    def width(self, recipe: Recipe) -> int:
        return self.values.shape[1]

    def prepare(self, recipes: Iterable[Recipe], rows: Array) -> int:
        return 0  # every step on a table is fitted, so none is cached

    def load(self, recipe: Recipe, rows: Array, copies: int = 0) -> Array:
        return self.values[rows, None]


class ImageInputs:
    def __init__(self, images: Samples, ids: Array, device: str, cached: bool = True) -> None:
        self.images, self.ids, self.device = images, ids, device
        records = survey(images, cached)
        self.keys, self.shapes = np.ascontiguousarray(records["key"]), records["shape"]
        self.has_colour = bool(records["is_colour"].any())
        _, firsts, counts = np.unique(self.shapes @ (2**32, 1), return_index=True, return_counts=True)
        # Each shape, with its first image and the number of images that have it.
        self.distinct_shapes: list[tuple[Shape, int, int]] = [
            (tuple(self.shapes[first].tolist()), first, count)
            for first, count in zip(firsts, counts, strict=True)
        ]
        self._shards: dict[ImageStep, Shards] = {}

    def check(self, recipe: Recipe, shape: Shape | None = None) -> None:
        """Refuse images that are too small for the recipe or, once resized, are not of `shape`."""
        step = ImageStep.of(recipe, self.device)
        smallest = min([step, *step.copies(recipe.augment)], key=lambda copy: copy.zoom)
        for stored, first, _ in self.distinct_shapes:
            if shape is not None and step.resized_shape(stored) != shape:
                raise InputError(
                    f"{self.ids[first]} is {stored[0]}x{stored[1]} and the "
                    f"model takes {shape[0]}x{shape[1]}: "
                    "resize it, or fit the model with preprocess.size"
                )
            try:
                smallest.output_shape(stored)
            except InputError as error:
                raise InputError(f"{error} (image {self.ids[first]})") from error

    def width(self, recipe: Recipe) -> int:
        return self._width(ImageStep.of(recipe, self.device))

    def prepare(self, recipes: Iterable[Recipe], rows: Array) -> int:
        return self.compute([ImageStep.of(recipe, self.device) for recipe in recipes], rows)

    def load(self, recipe: Recipe, rows: Array, copies: int = 0) -> Array:
        step = ImageStep.of(recipe, self.device)
        steps = [step, *step.copies(recipe.augment)[:copies]]
        self.compute(steps, rows)
        if not copies:
            return self._shards[step].read(self.keys[rows])[:, None]
        loaded = np.empty((len(rows), len(steps), *step.output_shape(self.distinct_shapes[0][0])), np.float32)
        for number, copy in enumerate(steps):
            loaded[:, number] = self._shards[copy].read(self.keys[rows])
        return loaded

    def batches(self, steps: list[ImageStep], rows: Array) -> Iterable[tuple[Array, Batch]]:
        most = max(BLOCK_BYTES // (4 * max(map(self._width, steps))), 1)
        with progress(len(rows), "scattering", "image") as bar:
            for chunk in batches(rows, self._held_shapes(steps), most):
                yield chunk, Batch(self.images.read(chunk), self.keys[chunk])
                bar.update(len(chunk))

    def _held_shapes(self, steps: list[ImageStep]) -> Array:
        """Each image at its largest, which is after resizing if that enlarges it."""
        zoom = max(1, *(step.zoom for step in steps))
        sizes = [step.resized_shape((1, 1)) for step in steps if step.preprocess.size]
        return np.maximum(self.shapes * zoom, np.max([(1, 1), *sizes], axis=0))

    def _width(self, step: ImageStep) -> int:
        return step.feature_count(self.distinct_shapes[0][0])

    def holds(self, step: ImageStep, rows: Array) -> Array:
        """A mask of the `rows` whose coefficients are cached."""
        if step not in self._shards:
            self._shards[step] = Shards(cache_dir(), "features", step.settings)
        return self._shards[step].holds(self.keys[rows])

    def compute(self, steps: list[ImageStep], rows: Array) -> int:
        """Decode each image once, for all the steps that lack it."""
        rows = np.sort(rows[np.unique(self.keys[rows], return_index=True)[1]])
        lacking = {}
        for step in dict.fromkeys(steps):
            if len(absent := rows[~self.holds(step, rows)]):
                lacking[step] = np.bincount(absent, minlength=len(self.keys)) > 0
        if not lacking:
            return 0
        check_disk(
            cache_dir(), sum(4 * self._width(step) * int(mask.sum()) for step, mask in lacking.items())
        )
        needed = np.flatnonzero(np.any(list(lacking.values()), axis=0))
        writers = {step: _ShardWriter(self._shards[step]) for step in lacking}
        for chunk, batch in self.batches(list(lacking), needed):
            for step, mask in lacking.items():
                if (wanted := mask[chunk]).any():
                    coefficients = step(batch)
                    writers[step].add(
                        batch.keys[wanted], coefficients if wanted.all() else coefficients[wanted]
                    )
        for writer in writers.values():
            writer.flush()
        return len(needed)


class _ShardWriter:
    """Gathers small batches, so that large photos do not make one shard each."""

    def __init__(self, shards: Shards) -> None:
        self.shards, self.started = shards, time.monotonic()
        self.keys: list[Array] = []
        self.rows: list[Array] = []

    def add(self, keys: Array, rows: Array) -> None:
        self.keys.append(keys)
        self.rows.append(rows)
        if (
            sum(part.nbytes for part in self.rows) > BLOCK_BYTES / 2
            or time.monotonic() - self.started > _SHARD_SECONDS
        ):
            self.flush()

    def flush(self) -> None:
        if self.rows:
            self.shards.write(
                np.concatenate(self.keys), np.concatenate(self.rows) if self.rows[1:] else self.rows[0]
            )
        self.keys, self.rows, self.started = [], [], time.monotonic()


def open_inputs(dataset: Dataset, device: str, cached: bool = True) -> Inputs:
    if isinstance(dataset.samples, Table):
        return TableInputs(dataset.samples, dataset.ids if dataset.subjects is None else dataset.subjects)
    return ImageInputs(dataset.samples, dataset.ids, device, cached)


def blocks(rows: Array, width: int, size: int = 8 * BLOCK_BYTES) -> list[Array]:
    """`rows` in parts of about `size` bytes."""
    return np.array_split(rows, min(math.ceil(4 * len(rows) * width / size), len(rows))) if len(rows) else []
