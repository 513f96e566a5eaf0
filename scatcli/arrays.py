"""The array type used throughout, and content hashes of arrays."""

from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
import xxhash
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]

KEY = np.dtype("S16")


def content_keys(samples: Iterable[Array]) -> Array:
    """One 128-bit key per sample, equal for samples of equal type, shape and values."""
    return np.array(
        [
            xxhash.xxh3_128_digest(np.ascontiguousarray(sample).data, seed=_layout_seed(sample))
            for sample in samples
        ],
        dtype=KEY,
    )


def _layout_seed(sample: Array) -> int:
    return xxhash.xxh3_64_intdigest(f"{sample.dtype.str}{sample.shape}".encode())


def text_keys(texts: Array) -> Array:
    """One key a text, equal in any letter case."""
    return content_keys(np.frombuffer(text.casefold().encode(), np.uint8) for text in texts.tolist())
