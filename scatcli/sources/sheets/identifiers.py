"""Whether a column is an identifier, and of what, judged from its name and then from its cells."""

import re
from enum import IntEnum

import pandas as pd

from scatcli.arrays import Array
from scatcli.sources.sheets.cells import MISSING_TEXT, holds_numbers
from scatcli.sources.sheets.names import words_of


class Named(IntEnum):
    """What a column names, from the best choice of subject to the worst."""

    INDIVIDUAL = 1
    PART = 2  # something taken from an individual
    OTHER = 3


_ID_WORD = "id|uid|uuid|guid|identifier|key|barcode"
_NUMBER_WORD = "no|nr|num|number|code|name|index|idx"
_INDIVIDUALS = (
    "participant|subject|subj|patient|person|individual|proband|volunteer|donor|speaker|animal|mouse|rat"
)
_PARTS = "specimen|slide|biopsy"
# Alone, these can also be an amount or a category, such as servings of fish or the kind of lesion.
_LOOSE_INDIVIDUALS = (
    "sub|case|user|child|infant|baby|student|athlete|player|customer|client|respondent|writer|actor|"
    "monkey|dog|horse|cow|pig|sheep|bird|fish|fly|worm|embryo|plant|tree"
)
_LOOSE_PARTS = "lesion|sample|tumou?r|nodule|tissue|organoid|recording|video|exam|accession|wafer|tile"
_ABBREVIATIONS = "rid|pid|eid|iid|mrn|usubjid|(pt|pat|nhs|medicalrecord)(id|no|nr|num|number)"
# An id of one of these is a class, a site or an occasion, which many subjects share.
_SHARED = re.compile(
    "class|label|category|target|type|group|diagnosis|dx|disease|species|sex|gender|race|condition|treatment|"
    "arm|activity|site|cent(er|re)|hospital|clinic|institution|lab|country|region|cohort|dataset|project|"
    "scanner|device|machine|camera|sensor|protocol|batch|plate|rater|reader|annotator|operator|"
    "visit|session|ses|event|wave|time|timepoint|day|run|trial|task|stimulus|repeat|replicate|take|"
    "view|slice|frame|channel|fold|split"
)
_FRACTION = r"[-+]?\d*[.,]\d*[1-9]\d*(e[-+]?\d+)?"
_MOST_CATEGORIES = 10


def _letters(column: str) -> str:
    return "".join(words_of(column.replace("#", " no")))


def _with_id_word(nouns: str, letters: str) -> bool:
    after = rf".*({nouns})(({_ID_WORD})({_NUMBER_WORD})?|{_NUMBER_WORD})"
    return bool(re.fullmatch(rf"{after}|({_ID_WORD})(of)?({nouns})", letters))


def has_id_word(column: str) -> bool:
    """`scan_id` and `ImageUID` have one. `lipid` and `uric_acid` do not."""
    words = words_of(column)
    joined = re.fullmatch(r"(scan|image|img|file|record|study|series|row|obs|site|visit)u?id", "".join(words))
    return bool(joined or {"id", "uid", "uuid", "guid", "identifier", "barcode"} & {*words[:1], *words[-1:]})


def named_as(column: str) -> Named | None:
    """What the name alone suggests. A class, site or visit code gives None."""
    letters = _letters(column)
    if re.fullmatch(_ABBREVIATIONS, letters):
        return Named.INDIVIDUAL
    for kind, nouns in (
        (Named.INDIVIDUAL, f"{_INDIVIDUALS}|{_LOOSE_INDIVIDUALS}"),
        (Named.PART, f"{_PARTS}|{_LOOSE_PARTS}"),
    ):
        # A digit makes a series of measurements, such as sample_1 and sample_2.
        if (re.fullmatch(nouns, letters) and not re.search(r"\d", column)) or _with_id_word(nouns, letters):
            return kind
    words = [word.removesuffix("id") for word in words_of(column)]
    return Named.OTHER if has_id_word(column) and not any(map(_SHARED.fullmatch, words)) else None


def identifies(column: pd.Series) -> Named | None:
    """What the column names, unless its cells show it to be an amount or a category."""
    name = str(column.name)
    if (kind := named_as(name)) is None:
        return None
    cells, letters = filled(column), _letters(name)
    distinct = pd.Series(cells.unique(), dtype=object)
    if len(cells) == 0 or 2 * distinct.str.fullmatch(_FRACTION).sum() > len(distinct):
        return None
    if is_varied(cells):
        return kind
    if kind is Named.OTHER:
        return None
    coded = not holds_numbers(distinct) and distinct.str.contains(r"\d").all()  # such as M1, M2 and M3
    if coded or re.search(rf"({_ID_WORD})$", letters):
        return kind if len(distinct) > 1 else None
    if re.fullmatch(f"{_LOOSE_INDIVIDUALS}|({_LOOSE_PARTS})({_NUMBER_WORD})?", letters):
        return None
    # With two or three values, a column called `patient` is a diagnosis.
    return kind if len(distinct) > (3 if letters == "patient" else 2) else None


def is_varied(cells: pd.Series) -> bool:
    """Whether there are more values than a site, a class or another code would have."""
    return cells.nunique() > min(_MOST_CATEGORIES, len(cells) / 2)


def filled_rows(cells: pd.Series) -> Array:
    return ~cells.str.casefold().isin(MISSING_TEXT).to_numpy()


def filled(cells: pd.Series) -> pd.Series:
    return cells[filled_rows(cells)]
