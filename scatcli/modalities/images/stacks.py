"""Images that are the rows of arrays."""

from collections.abc import Mapping

import numpy as np

from scatcli.arrays import Array
from scatcli.modalities.images.pixels import (
    check_measured,
    check_size,
    is_measured,
    is_of_unknown_white,
    to_supported_type,
)
from scatcli.sources.stacks import Stack, StackedSamples


class StackedImages(StackedSamples):
    """Every channel is data, since an array cannot declare one to be transparency.

    Integer types other than int8, uint8 and uint16 do not say what white is. `integer_white` is 255 or
    65535 for those: as given, or else as the values suggest. It is None for the other types.
    """

    def __init__(
        self, stacks: Mapping[str, Stack], axes: str = "NHW", integer_white: int | None = None
    ) -> None:
        super().__init__(stacks, axes)
        check_size(next(iter(stacks)), *self.sample_shape)
        self.integer_white: int | None = None
        self._as_bytes = False
        if is_of_unknown_white(self.dtype):
            fits_bytes = all(block.min() >= 0 and block.max() <= 255 for block in self.stored_blocks())
            self.integer_white = integer_white or (255 if fits_bytes else 65535)
            self._as_bytes = fits_bytes and self.integer_white == 255
            self.notes.append(f"The {self.dtype.name} pixels are read with {self.integer_white} as white.")

    def convert(self, samples: Array, name: str, rows: Array) -> Array:
        if not is_measured(samples):
            for row, image in zip(rows, samples, strict=True):
                check_measured(f"image {row} of {name}", image)
        images = (
            samples.astype(np.uint8) if self._as_bytes else to_supported_type(samples, self.integer_white)
        )
        return images[..., 0] if images.shape[3:] == (1,) else images
