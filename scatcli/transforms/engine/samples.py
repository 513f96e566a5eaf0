"""Checks samples, and brings them into the range where float32 arithmetic is accurate."""

import math

import numpy as np

from scatcli.arrays import Array
from scatcli.errors import InputError
from scatcli.transforms.engine.compiling import compiled
from scatcli.transforms.engine.settings import CascadeSettings
from scatcli.transforms.engine.stacks import Stack

# Wavelets cancel a sample's mean, but not the rounding errors that it causes. A mean of more than so many
# standard deviations is therefore taken out first. Below that, those errors stay under 1e-4 at J 5.
LARGE_OFFSET = 128
_SAFE_EXPONENT = 30  # values from 2^-30 to 2^30 can be filtered and squared in float32


class BadSampleError(InputError):
    def __init__(self, name: str, number: int) -> None:
        super().__init__(
            f"{name} {number} has a NaN or infinite value, or one beyond float32: mend or remove it"
        )
        self.number = number


class PreparedSamples:
    """Contiguous float32 `values`, without any large offset and at a safe magnitude.

    `restore` turns their coefficients into those of the original samples.
    """

    def __init__(self, settings: CascadeSettings, stack: Stack) -> None:
        self._has_order_0 = settings.min_order == 0
        self._powers = settings.path_powers
        self._changes: list[tuple[int, float, int]] = []  # a sample's place, its offset and its exponent
        with np.errstate(over="ignore"):
            self.values = np.require(stack.samples, np.float32, ["C", "A"])
        unusual = _unusual_samples(self.values.reshape(len(self.values), -1), settings.ignores_offsets)
        if unusual.any():
            self.values = self.values.copy()  # it may be the caller's own array
        for place in unusual.nonzero()[0]:
            if not np.isfinite(self.values[place]).all():
                raise BadSampleError(settings.SAMPLE_NAME, int(stack.numbers[place]))
            # This starts from the original values, whose small differences float32 may have lost.
            sample = stack.samples[place].astype(np.float64, order="C")
            has_offset = settings.ignores_offsets and abs(sample.mean()) > LARGE_OFFSET * sample.std()
            offset = float(sample.mean()) if has_offset else 0.0
            sample -= offset
            # Coefficients scale with a power of their sample, and scaling by a power of two is exact.
            exponent = math.frexp(np.abs(sample).max())[1]
            self.values[place] = np.ldexp(sample, -exponent)
            self._changes.append((place, offset, exponent))

    def restore(self, coefficients: Array) -> None:
        for place, offset, exponent in self._changes:
            factors = np.exp2(exponent * np.array(self._powers, np.float64))
            coefficients[place] = (coefficients[place].T * factors).T
            if self._has_order_0:
                coefficients[place, 0] += offset


@compiled(nogil=True, fastmath={"reassoc"})
def _unusual_samples(rows: Array, check_offsets: bool) -> Array:
    """For each row, whether it has a value that is not finite, an extreme magnitude or a large offset."""
    unusual = np.empty(len(rows), np.bool_)
    for number in range(len(rows)):
        row, total, squares = rows[number], 0.0, 0.0
        for place in range(len(row)):
            value = np.float64(row[place])
            total += value
            squares += value * value
        mean, mean_square = total / len(row), squares / len(row)
        is_safe = mean_square == 0 or 4.0**-_SAFE_EXPONENT < mean_square < 4.0**_SAFE_EXPONENT
        has_offset = mean**2 > LARGE_OFFSET**2 * (mean_square - mean**2)
        unusual[number] = not is_safe or (check_offsets and has_offset)
    return unusual
