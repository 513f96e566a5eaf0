"""Keeps the text of a figure legible in any script, whichever fonts are installed."""

import re
import unicodedata
from contextlib import suppress
from functools import cache

from matplotlib import font_manager
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.text import Text
from PIL import ImageFont

from scatcli.report.tables import shortened

_USUAL_FAMILY = "DejaVu Sans"  # it comes with matplotlib
_BOX_FONTS = re.compile(r"last ?resort|adobe ?(blank|notdef)", re.IGNORECASE)  # these claim every character


def make_legible(figure: Figure) -> dict[str, str]:
    """Add installed fonts for the characters that ours lacks, and number the words that no font can draw.

    Returns each such word with the mark, such as `[1]`, that the figure now shows in its place.
    """
    tick_labels = {
        axis: [label.get_text() for label in axis.get_ticklabels()] for axis in figure.findobj(Axis)
    }
    texts = figure.findobj(Text)
    characters = {character for text in texts for character in text.get_text()} - {"\n"}
    missing = characters - _drawn_by(_font_file(_USUAL_FAMILY), characters)
    if not missing:
        return {}
    families, missing = _families_for(missing)
    for text in texts:
        text.set_fontfamily([_USUAL_FAMILY, *families])
    if not missing:
        return {}

    letter = f"[{re.escape(''.join(missing))}]"
    words = re.compile(f"{letter}(?: ?{letter})*")
    marks: dict[str, str] = {}

    def marked(text: str) -> str:
        return words.sub(lambda word: marks.setdefault(word[0], f"[{len(marks) + 1}]"), text)

    # An axis writes its labels anew whenever it is drawn, so it must be given the marks itself.
    for axis, labels in tick_labels.items():
        if any(map(words.search, labels)):
            axis.set_ticks(axis.get_ticklocs(), [marked(label) for label in labels])
    for text in texts:
        text.set_text(marked(text.get_text()))
    return marks


def fitted(text: str, ems: float) -> str:
    """The text, shortened until it is no wider than so many times its font size."""
    limit = min(len(text), round(4 * ems))  # the narrowest letters are about a quarter of an em wide
    while limit > 4 and text_width(shortened(text, limit)) > ems:
        limit -= 1
    return shortened(text, max(limit, 4))


def text_width(text: str) -> float:
    """In ems. Our font lacks the square characters of East Asian scripts, which take one em each."""
    narrow = "".join(character for character in text if unicodedata.east_asian_width(character) not in "WF")
    font = _measuring_font()
    return font.getlength(narrow) / font.size + len(text) - len(narrow)


@cache
def _measuring_font() -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(_font_file(_USUAL_FAMILY), 100)


def _families_for(characters: set[str]) -> tuple[list[str], set[str]]:
    """Font families that draw these characters, and the characters that none draws."""
    families, missing = [], set(characters)
    for family, file in _installed_families().items():
        # The search for a family's upright face is slow, so any file of the family is tried first.
        if _drawn_by(file, missing) and (drawn := _drawn_by(_font_file(family), missing)):
            families.append(family)
            missing -= drawn
        if not missing:
            break
    return families, missing


@cache
def _installed_families() -> dict[str, str]:
    """Each family with one of its files, sans-serif ones first."""
    manager = font_manager.fontManager
    # matplotlib lists the fonts once and for all, so it misses those that were installed since.
    for file in set(font_manager.findSystemFonts()) - {font.fname for font in manager.ttflist}:
        with suppress(OSError, RuntimeError):  # damaged, or made of bitmaps
            manager.addfont(file)
    fonts = sorted(manager.ttflist, key=lambda font: ("Sans" not in font.name, font.name, font.fname))
    return {font.name: font.fname for font in fonts if not _BOX_FONTS.search(font.name)}


def _font_file(family: str) -> str:
    return font_manager.findfont(font_manager.FontProperties(family=[family]))


def _drawn_by(file: str, characters: set[str]) -> set[str]:
    try:
        font = font_manager.get_font(file)
    except (OSError, RuntimeError):  # removed since matplotlib listed it
        return set()
    return {character for character in characters if font.get_char_index(ord(character))}
