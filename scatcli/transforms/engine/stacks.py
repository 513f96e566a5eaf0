"""Groups a caller's samples by size."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from scatcli.arrays import Array


class Stack(NamedTuple):
    """Samples of one size."""

    samples: Array  # (n, *axes)
    numbers: Array  # (n,) each one's place among all that the caller gave

    def part(self, start: int, count: int) -> "Stack":
        return Stack(self.samples[start : start + count], self.numbers[start : start + count])


def stacks_by_shape(samples: Any) -> list[Stack]:
    """An array as one stack; or a list, or a data frame's column, as one stack for each shape."""
    if getattr(samples, "dtype", None) == np.dtype(object) and samples.ndim == 1:
        samples = list(samples)
    if not (isinstance(samples, list | tuple) and samples):
        array = np.asarray(samples)
        return [Stack(array, np.arange(len(array) if array.ndim else 0))]
    places: dict[tuple[int, ...], list[int]] = {}
    for number, sample in enumerate(samples):
        places.setdefault(np.shape(sample), []).append(number)
    return [Stack(np.array([samples[n] for n in numbers]), np.array(numbers)) for numbers in places.values()]


def in_given_order(stacks: Sequence[Stack], outputs: Sequence[Array]) -> Array:
    """The outputs of `stacks_by_shape`'s stacks as one array, with the samples as the caller gave them."""
    if len(outputs) == 1:
        return outputs[0]
    return np.concatenate(outputs)[np.argsort(np.concatenate([stack.numbers for stack in stacks]))]
