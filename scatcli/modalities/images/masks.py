"""Finds the segmentation masks that are stored beside a folder's images.

Names only suggest a family of files, such as all those that end in `_mask`. The pixels decide, so that photos
of people in masks, and data sets of binary shapes, are kept. A few files of each family are decoded.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path

import numpy as np

from scatcli.arrays import Array
from scatcli.modalities.images.pixels import white_level
from scatcli.sources.scanning import a_few, as_text

_WORDS = r"masks?|seg|segs|segmentations?|gt|ground[ _-]?truths?|annotations?|annots?|trimaps?"
_LABEL = r"labels?(?![ _-]?[a-z0-9])"  # label_0 and label_cat are classes
_MASK_WORD = re.compile(rf"(?<![a-z])({_WORDS}|{_LABEL})(?![a-z])")
_ENDING = re.compile(r"(.+?)[ _.-]+([a-z]+)[ _.-]?\d*")  # x_mask, x-lesion_2
_DECODED_PER_FAMILY = 8
_MOST_FAMILIES = 30
_MOST_LEVELS = 256


def find_masks(folder: Path, names: list[str], decode: Callable[[Path], Array]) -> set[str]:
    """Those of `names` that are masks of the others."""
    verdicts: dict[str, bool] = {}

    def is_mask(name: str) -> bool:
        if name not in verdicts:
            verdicts[name] = looks_like_mask(decode(folder / name))
        return verdicts[name]

    def share_of_masks(files: list[str]) -> float:
        return float(np.mean([is_mask(name) for name in a_few(files, _DECODED_PER_FAMILY)]))

    families = sorted(_families(names), key=len, reverse=True)[:_MOST_FAMILIES]
    suspects = [family for family in families if share_of_masks(family) >= 0.5]
    if not suspects:
        return set()
    samples = sorted(set(names).difference(*suspects))
    if not samples or share_of_masks(samples) >= 0.25:
        return set()
    masks: set[str] = set()
    for family in suspects:
        masks.update(family if share_of_masks(family) >= 0.75 else filter(is_mask, family))
    return masks


def passed_over_masks(folder: Path, masks: set[str]) -> str:
    return (
        f"Passed over {len(masks)} mask(s) in {folder}, such as {as_text(min(masks))}. "
        "To use them as samples, list them in a table."
    )


def looks_like_mask(pixels: Array) -> bool:
    """Whether an image is two-level, or else a few flat regions."""
    step = max(1, max(pixels.shape[:2]) // 1024)
    values = np.atleast_3d(pixels[::step])[..., :3].mean(axis=2)
    levels, counts = np.unique(values, return_counts=True)
    if len(levels) <= 2:
        return True
    # JPEG and smooth resizing blur the edges of a black and white mask.
    shade = values / white_level(pixels)
    bright, dark = ((shade > 0.9) & (shade <= 1)).sum(), (np.abs(shade) < 0.1).sum()
    is_sharp = shade.size - bright - dark <= min(bright, dark, shade.size / 10)
    if bright and (is_sharp or (values == 0).mean() > 0.95):
        return True
    foreground = values[:, 1:] != levels[counts.argmax()]
    flat = foreground & (values[:, 1:] == values[:, :-1])
    return len(levels) <= _MOST_LEVELS and bool(flat.sum() > 0.7 * foreground.sum())


def _families(names: list[str]) -> list[list[str]]:
    """Groups of files whose names mark them, in one way, as companions of other files."""
    stems = [name.lower().rpartition(".")[0] for name in names]
    files_per_stem = Counter(stems)
    folder_words: dict[str, str] = {}
    families: defaultdict[tuple[str, ...], list[str]] = defaultdict(list)
    for name, stem in zip(names, stems, strict=True):
        parent, _, base = stem.rpartition("/")
        if parent not in folder_words:
            folder_words[parent] = _mask_folder(parent)
        words, ending = _MASK_WORD.findall(base), _ENDING.fullmatch(stem)
        marks = (
            folder_words[parent],
            words[-1] if words else "",
            name.rpartition(".")[2].lower() if files_per_stem[stem] > 1 else "",
            ending[2] if ending and ending[1] in files_per_stem else "",
        )
        if any(marks):
            families[marks].append(name)
    return list(families.values())


def _mask_folder(parent: str) -> str:
    """The name of the innermost folder of this path that speaks of masks, or ""."""
    folders = reversed(parent.split("/"))
    return next((name for name in folders if _MASK_WORD.search(name) or name.startswith("segmentation")), "")
