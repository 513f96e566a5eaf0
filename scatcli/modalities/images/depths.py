"""Refuses files of different depths whose brightness cannot be compared."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from scatcli.arrays import Array
from scatcli.errors import InputError
from scatcli.modalities.images.decode import stored_type
from scatcli.modalities.images.pixels import white_level
from scatcli.sources.scanning import a_few

_HEADERS_READ = 500
_DECODED_PER_TYPE = 8
MOST_BRIGHTNESS_RATIO = 6  # 12 bits in a 16-bit file are 16 times too dark
_WHITE_OF_14_BITS = 2**14 / 65535
_MOST_RATIO_TO_14_BITS = 2  # those are 4 times too dark


def check_one_scale(paths: Sequence[Path], decode: Callable[[Path], Array]) -> None:
    """That a file uses only part of its range shows only beside files of another type."""
    if len(paths) < 2:
        return
    by_type: defaultdict[str, list[Path]] = defaultdict(list)
    for path in a_few(paths, _HEADERS_READ):
        by_type[stored_type(path)].append(path)
    if len(by_type) < 2:
        return
    sampled = {
        name: [peak(decode(path)) for path in a_few(files, _DECODED_PER_TYPE)]
        for name, files in by_type.items()
    }
    peaks = {name: max(found) for name, found in sampled.items()}
    dark, *_, bright = sorted(peaks, key=peaks.__getitem__)
    if is_too_dark(peaks[dark], peaks[bright]) or (
        dark == "uint16" and looks_like_14_bits(peaks[dark], float(np.median(sampled[bright])))
    ):
        raise InputError(
            f"{dark} images such as {by_type[dark][0]} reach {peaks[dark]:.2g} of white, but {bright} images "
            f"such as {by_type[bright][0]} reach {peaks[bright]:.2g}: save them all at one depth and scale"
        )


def is_too_dark(reached: float, others_reach: float) -> bool:
    """Whether images that reach this share of white must be on another scale than the others."""
    return 0 < MOST_BRIGHTNESS_RATIO * reached < others_reach


def looks_like_14_bits(reached: float, others_reach: float) -> bool:
    """For 16-bit images beside images of another type: they fit into 14 bits, and are much the darker."""
    return 0 < reached <= _WHITE_OF_14_BITS and _MOST_RATIO_TO_14_BITS * reached < others_reach


def peak(pixels: Array) -> float:
    return max(float(pixels.max()), -float(pixels.min())) / white_level(pixels)
