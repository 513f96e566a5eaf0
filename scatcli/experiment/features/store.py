"""Gives the encoded form of any samples under any recipe, computing each at most once."""

import math
import time
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache, partial

import numpy as np

from scatcli.arrays import Array
from scatcli.config.recipe import Recipe
from scatcli.experiment.resources import check_disk
from scatcli.modalities.base import Data, InputSpec, Modality
from scatcli.modalities.encoder import Batch, Encoder, Encoding
from scatcli.progress import progress
from scatcli.store import FEATURES_VERSION
from scatcli.store.folders import cache_dir
from scatcli.store.shards import Shards
from scatcli.threads import in_background, thread_count

BLOCK_BYTES = 2**25  # of one shard, or one block of rows in flight
_SHARD_SECONDS = 5.0  # the most work that a kill loses
_VALUES_PER_THREAD = 2**24  # of decoded samples held at once
_BULKY = 4  # coefficients for each value of a sample


class FeatureStore:
    """With `cached` off, nothing is written, so a saved model can run where nothing can be."""

    def __init__(
        self, data: Data, modality: Modality, input_spec: InputSpec, device: str, cached: bool = True
    ) -> None:
        self.data = data
        self.samples, self.survey, self.cached = data.dataset.samples, data.survey, cached
        self.modality, self.input_spec, self.device = modality, input_spec, device
        self._shards = lru_cache(maxsize=None)(_shards_of)

    def encoding(self, recipe: Recipe) -> Encoding:
        return self.modality.encoding(recipe, self.input_spec, self.device)

    def width(self, encoders: Iterable[Encoder]) -> int:
        """How many values these encoders give a sample, together."""
        shape = self.survey.distinct_shapes[0].shape
        return sum(math.prod(encoder.output_shape(shape)) for encoder in encoders)

    def load(self, encoding: Encoding, rows: Array, copies: int = 0) -> Array:
        """(rows, 1 + copies, paths, ...): each sample, then its copies. The caller may overwrite it."""
        if not self._is_cached(encoding):
            return _encoded(encoding, copies, self._batch(rows))
        self.compute(encoding.encoders(copies), rows)
        keys = self.survey.keys[rows]
        return _stacked(encoding, copies, lambda encoder: self._shards(encoder).read(keys))

    def load_once(self, encoding: Encoding, rows: Array, copies: int = 0) -> Array:
        """`load`, for rows that will not be wanted again. It adds nothing bulky to the cache."""
        if self.is_bulky(encoding) and not all(self.holds(e, rows).all() for e in encoding.encoders(copies)):
            return _encoded(encoding, copies, self._batch(rows))
        return self.load(encoding, rows, copies)

    def is_bulky(self, encoding: Encoding) -> bool:
        """Whether it gives so many values that computing them takes hardly longer than storing them."""
        largest_sample = self.survey.shapes.prod(axis=1).max()
        return self._is_cached(encoding) and self.width(encoding.encoders()) > _BULKY * largest_sample

    def blocks(
        self, wanted: list[tuple[Encoding, int]], rows: Array, width: int
    ) -> Iterator[tuple[Array, Iterator[Array]]]:
        """For one block of rows after another, what `load` gives for each encoding and number of copies.

        `width` is how many values a row takes once it has passed through its pipeline.
        """
        encoders = [encoder for encoding, copies in wanted for encoder in encoding.encoders(copies)]
        if self._is_cached(wanted[0][0]):
            self.compute(encoders, rows)
            for block in split_by_size(rows, width):
                yield block, (self.load(encoding, block, copies) for encoding, copies in wanted)
            return
        for block, batch in self.batches(encoders, rows, width):
            yield block, (_encoded(encoding, copies, batch) for encoding, copies in wanted)

    def batches(self, encoders: list[Encoder], rows: Array, width: int = 0) -> Iterator[tuple[Array, Batch]]:
        """Consecutive groups of decoded samples, small enough for their values and their output to fit."""
        most = max(BLOCK_BYTES // (4 * max(width, *(self.width([encoder]) for encoder in encoders))), 1)
        ends = np.cumsum(np.max([e.held_values(self.survey.shapes[rows]) for e in set(encoders)], axis=0))
        start = 0
        with progress(len(rows), "transforming", "sample") as bar:
            while start < len(rows):
                budget = (ends[start - 1] if start else 0) + _VALUES_PER_THREAD * min(thread_count(), 8)
                stop = int(np.clip(np.searchsorted(ends, budget, "right"), start + 1, start + most))
                yield rows[start:stop], self._batch(rows[start:stop])
                bar.update(len(rows[start:stop]))
                start = stop

    def holds(self, encoder: Encoder, rows: Array) -> Array:
        """A mask of the `rows` whose coefficients are cached."""
        return self._shards(encoder).holds(self.survey.keys[rows])

    def compute(self, encoders: Iterable[Encoder], rows: Array) -> int:
        """Cache what is missing, decoding each sample once, and return how many samples that took."""
        keys = self.survey.keys
        rows = np.sort(rows[np.unique(keys[rows], return_index=True)[1]])
        lacking = {}
        for encoder in dict.fromkeys(encoders):
            if encoder.IS_CACHED and len(absent := rows[~self.holds(encoder, rows)]):
                lacking[encoder] = np.bincount(absent, minlength=len(keys)) > 0
        if not lacking:
            return 0
        self.check_disk(lacking)
        needed = np.flatnonzero(np.any(list(lacking.values()), axis=0))
        with in_background() as start:
            writers = {
                encoder: _ShardWriter(partial(start, self._shards(encoder).write)) for encoder in lacking
            }
            for block, batch in self.batches(list(lacking), needed):
                for encoder, mask in lacking.items():
                    if (wanted := mask[block]).any():
                        coefficients = encoder(batch)
                        writers[encoder].add(
                            batch.keys[wanted], coefficients if wanted.all() else coefficients[wanted]
                        )
            for writer in writers.values():
                writer.flush()
        return len(needed)

    def check_disk(self, lacking: dict[Encoder, Array]) -> None:
        """Refuse to cache these encoders' output for the samples in their masks, if it cannot fit."""
        sizes = (e.ITEM_BYTES * self.width([e]) * int(mask.sum()) for e, mask in lacking.items())
        check_disk(cache_dir(), sum(sizes))

    def _is_cached(self, encoding: Encoding) -> bool:
        return self.cached and encoding.variants[0][0].IS_CACHED

    def _batch(self, rows: Array) -> Batch:
        return Batch(self.samples.read(rows), self.survey.keys[rows])


def split_by_size(rows: Array, width: int, size: int = 8 * BLOCK_BYTES) -> list[Array]:
    """`rows` of `width` values each, in parts of about `size` bytes."""
    return np.array_split(rows, min(math.ceil(4 * len(rows) * width / size), len(rows))) if len(rows) else []


def _shards_of(encoder: Encoder) -> Shards:
    return Shards(cache_dir(), "features", {"version": FEATURES_VERSION} | encoder.settings)


def _encoded(encoding: Encoding, copies: int, batch: Batch) -> Array:
    return _stacked(encoding, copies, lambda encoder: encoder(batch))


def _stacked(encoding: Encoding, copies: int, output_of: Callable[[Encoder], Array]) -> Array:
    def joined(variant: tuple[Encoder, ...]) -> Array:
        outputs = [output_of(encoder) for encoder in variant]
        return outputs[0] if len(outputs) == 1 else np.concatenate(outputs, axis=1)

    original = joined(encoding.variants[0])[:, None]
    if not copies:
        return original
    # Filled a copy at a time, so that the whole is never in memory twice.
    stacked = np.empty((len(original), 1 + copies, *original.shape[2:]), original.dtype)
    stacked[:, :1] = original
    for number in range(1, 1 + copies):
        stacked[:, number] = joined(encoding.variants[number])
    return stacked


class _ShardWriter:
    """Gathers small batches, so that large samples do not make one shard each."""

    def __init__(self, write: Callable[[Array, Array], None]) -> None:
        self.write, self.started = write, time.monotonic()
        self.keys: list[Array] = []
        self.rows: list[Array] = []

    def add(self, keys: Array, rows: Array) -> None:
        self.keys.append(keys)
        self.rows.append(rows)
        is_large = sum(part.nbytes for part in self.rows) > BLOCK_BYTES / 2
        if is_large or time.monotonic() - self.started > _SHARD_SECONDS:
            self.flush()

    def flush(self) -> None:
        if self.rows:
            rows = np.concatenate(self.rows) if len(self.rows) > 1 else self.rows[0]
            self.write(np.concatenate(self.keys), rows)
        self.keys, self.rows, self.started = [], [], time.monotonic()
