"""What is known of each image without holding its pixels: a key for its content, and its shape."""

from collections.abc import Iterator, Sequence

import numpy as np

from scatcli.arrays import KEY, Array, content_keys
from scatcli.experiment import FEATURES_VERSION
from scatcli.progress import progress
from scatcli.sources.dataset import Samples
from scatcli.store.folders import cache_dir
from scatcli.store.shards import Shards
from scatcli.threads import parallel_map, thread_count

RECORD = np.dtype([("key", KEY), ("shape", np.int64, 2), ("is_colour", np.bool_)])
_PIXELS_PER_THREAD = 2**24


def survey(images: Samples, cached: bool = True) -> Array:
    """One `RECORD` an image. A file that was surveyed before is hashed, but not decoded."""
    rows = np.arange(len(images))
    file_keys = images.file_keys() if cached else None
    if file_keys is None:
        return np.concatenate([records for _, records in _surveyed(images, rows)])
    shards = Shards(cache_dir(), "survey", {"version": FEATURES_VERSION})
    for chunk, records in _surveyed(images, rows[~shards.holds(file_keys)]):
        shards.write(file_keys[chunk], records.view(np.uint8).reshape(len(chunk), -1))
    return shards.read(file_keys).view(RECORD).ravel()


def _surveyed(images: Samples, rows: Array) -> Iterator[tuple[Array, Array]]:
    if not len(rows):
        return
    first = images.read(rows[:1])
    is_stack = isinstance(first, np.ndarray)
    size = max(_PIXELS_PER_THREAD // 4 // first[0].size, 1) if is_stack else 128 * thread_count()
    with progress(len(rows), "reading", "image") as bar:
        for chunk in np.split(rows, range(size, len(rows), size)):
            # Files of unknown size are decoded one a thread, and dropped at once.
            parts = [chunk] if is_stack else list(chunk[:, None])
            yield chunk, np.concatenate(parallel_map(lambda part: _records(images.read(part)), parts))
            bar.update(len(chunk))


def _records(images: Sequence[Array] | Array) -> Array:
    records = np.zeros(len(images), RECORD)
    records["key"], records["shape"], records["is_colour"] = (
        content_keys(images),
        images[0].shape[:2],
        images[0].ndim == 3,
    )
    return records


def batches(rows: Array, shapes: Array, most: int) -> Iterator[Array]:
    """Consecutive groups of at most `most` rows, whose pixels fit in memory together."""
    ends = np.cumsum(shapes[rows].prod(axis=1))
    start = 0
    while start < len(rows):
        budget = (ends[start - 1] if start else 0) + _PIXELS_PER_THREAD * min(thread_count(), 8)
        stop = int(np.clip(np.searchsorted(ends, budget, "right"), start + 1, start + most))
        yield rows[start:stop]
        start = stop
