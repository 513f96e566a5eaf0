"""An encoder turns samples into coefficients. It learns nothing, so its output can be cached."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, TypeAlias, TypeVar

import numpy as np

from scatcli.arrays import Array
from scatcli.threads import parallel_map, thread_count

Result = TypeVar("Result")
SampleShape: TypeAlias = tuple[int, ...]  # the channels, then the length of each axis

_LARGEST_STACKED = 2**20  # values; stacking a larger sample would copy it, and leave a thread idle


class Batch:
    """Decoded samples, in stacks of equal shape. Encoders share their intermediate results through it."""

    def __init__(self, samples: Sequence[Array] | Array, keys: Array) -> None:
        self.keys = keys
        self._shared: dict[Hashable, Any] = {}
        if isinstance(samples, np.ndarray):
            self.places, self.stacks = [np.arange(len(samples))], [samples]
            return
        alike: dict[Hashable, list[int]] = {}
        for place, sample in enumerate(samples):
            layout = place if sample.size > _LARGEST_STACKED else (sample.shape, sample.dtype)
            alike.setdefault(layout, []).append(place)
        self.places = [np.array(places) for places in alike.values()]
        self.stacks = [
            np.array([samples[place] for place in places]) if len(places) > 1 else samples[places[0]][None]
            for places in alike.values()
        ]

    def shared(self, name: Hashable, compute: Callable[[], Result]) -> Result:
        """The result of `compute`, which is called only the first time that `name` is asked for."""
        if name not in self._shared:
            self._shared[name] = compute()
        return self._shared[name]

    def each_stack(self, function: Callable[[int], Array]) -> list[Array]:
        """Call `function` with each stack's number: side by side, unless one stack holds most of the work."""
        sizes, numbers = [stack.size for stack in self.stacks], range(len(self.stacks))
        is_spread = max(sizes) * thread_count() <= sum(sizes)
        return parallel_map(function, numbers) if is_spread else [function(number) for number in numbers]

    def in_order(self, results: list[Array]) -> Array:
        """One array in the samples' order, from one or more for each stack."""
        joined = results[0] if len(results) == 1 else np.concatenate(results)
        return joined if len(self.places) == 1 else joined[np.argsort(np.concatenate(self.places))]


class Encoder(ABC):
    """Subclasses are frozen dataclasses, so that equal encoders share their work."""

    IS_CACHED: ClassVar[bool] = True  # False where encoding costs less than reading the cache
    ITEM_BYTES: ClassVar[int] = 4  # of one output value

    @property
    @abstractmethod
    def settings(self) -> dict[str, Any]:
        """All that the output depends on, beside the samples, as JSON values."""

    @abstractmethod
    def output_shape(self, shape: SampleShape) -> tuple[int, ...]:
        """(paths, *cells) for a sample of this shape."""

    @abstractmethod
    def __call__(self, batch: Batch) -> Array:
        """(n, paths, *cells) coefficients. The caller may overwrite them."""

    @property
    def weights(self) -> Array | None:
        """How much each output value counts in a squared distance, once standardised. Default: all alike."""
        return None

    def held_values(self, shapes: Array) -> Array:
        """How many values each sample has at its largest, while it is being encoded."""
        return shapes.prod(axis=1)


@dataclass(frozen=True)
class Encoding:
    """All the encoders of one recipe."""

    # The first variant is the sample itself, and the others are its copies. The outputs of one
    # variant's encoders are joined along the paths.
    variants: tuple[tuple[Encoder, ...], ...]
    max_rows: int | None = None  # fewer copies are made where the training rows would exceed this
    scores_copies: bool = False  # a sample's scores are averaged over its copies, and not only learned from

    @classmethod
    def of(cls, encoder: Encoder) -> "Encoding":
        return cls(((encoder,),))

    def copy_count(self, samples: int, limit: int | None = None) -> int:
        """How many copies each of so many training samples gets, within a further `limit` on the rows."""
        limits = [rows // samples - 1 for rows in (self.max_rows, limit) if rows]
        return max(min([len(self.variants) - 1, *limits]), 0)

    def encoders(self, copies: int = 0) -> list[Encoder]:
        return [encoder for variant in self.variants[: 1 + copies] for encoder in variant]


def training_encoders(encodings: Iterable[Encoding], samples: int, limit: int | None = None) -> list[Encoder]:
    """Those that learning from so many samples takes, with their copies."""
    return [encoder for each in encodings for encoder in each.encoders(each.copy_count(samples, limit))]


def as_sketches(values: Array) -> Array:
    """(n, views, values) numbers as compact sketches: each view has unit variance, in steps of 1 / 24."""
    sizes = np.sqrt(np.mean(np.square(values), axis=-1, keepdims=True))
    return np.clip(np.rint(values * (24 / np.maximum(sizes, 1e-30))), -127, 127).astype(np.int8)
