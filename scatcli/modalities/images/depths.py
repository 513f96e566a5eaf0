"""Refuses files of different depths whose brightness cannot be compared."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

from scatcli.arrays import Array
from scatcli.errors import InputError
from scatcli.modalities.images.decode import stored_type
from scatcli.modalities.images.pixels import white_level
from scatcli.sources.scanning import a_few

_HEADERS_READ = 500
_DECODED_PER_TYPE = 8
MOST_BRIGHTNESS_RATIO = 6  # 12 bits in a 16-bit file are 16 times too dark


def check_one_scale(paths: Sequence[Path], decode: Callable[[Path], Array]) -> None:
    """That a file uses only part of its range shows only beside files of another type."""
    if len(paths) < 2:
        return
    by_type: defaultdict[str, list[Path]] = defaultdict(list)
    for path in a_few(paths, _HEADERS_READ):
        by_type[stored_type(path)].append(path)
    if len(by_type) < 2:
        return
    peaks = {
        name: max(peak(decode(path)) for path in a_few(files, _DECODED_PER_TYPE))
        for name, files in by_type.items()
    }
    dark, *_, bright = sorted(peaks, key=peaks.__getitem__)
    if 0 < MOST_BRIGHTNESS_RATIO * peaks[dark] < peaks[bright]:
        raise InputError(
            f"{dark} images such as {by_type[dark][0]} reach {peaks[dark]:.2g} of white, but {bright} images "
            f"such as {by_type[bright][0]} reach {peaks[bright]:.2g}: save them all at one depth and scale"
        )


def peak(pixels: Array) -> float:
    return max(float(pixels.max()), -float(pixels.min())) / white_level(pixels)
