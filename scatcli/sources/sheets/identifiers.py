"""Whether a column is an identifier, and of what, judged from its name and then from its cells."""

import re
from enum import IntEnum

import numpy as np
import pandas as pd

from scatcli.arrays import Array
from scatcli.sources.sheets.cells import MISSING_TEXT, holds_numbers, to_number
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
_ONLY_WITH_ID_WORD = "family|household|litter|chart"
_PARTS = "specimen|slide|biopsy"
# Alone, these can also be an amount or a category, such as servings of fish or the kind of lesion.
_LOOSE_INDIVIDUALS = (
    "sub|case|user|child|infant|baby|student|athlete|player|customer|client|respondent|writer|actor|"
    "monkey|dog|horse|cow|pig|sheep|bird|fish|fly|worm|embryo|plant|tree"
)
_LOOSE_PARTS = "lesion|sample|tumou?r|nodule|tissue|organoid|record|recording|video|exam|accession|wafer|tile"
_ABBREVIATIONS = (
    "rid|pid|eid|iid|mrn|usubjid|"
    "(pt|pat|nhs|medicalrecord)(id|no|nr|num|number)|(hospital|study)(no|nr|number)"
)
# An id of one of these is a class, a site or an occasion, which many subjects share.
_SHARED = re.compile(
    "class|label|category|target|type|group|diagnosis|dx|disease|species|sex|gender|race|condition|treatment|"
    "arm|activity|site|cent(er|re)|hospital|clinic|institution|lab|country|region|cohort|dataset|project|"
    "scanner|device|machine|camera|sensor|protocol|batch|plate|rater|reader|annotator|operator|"
    "visit|session|ses|event|wave|time|timepoint|day|run|trial|task|stimulus|repeat|replicate|take|"
    "view|slice|frame|channel|fold|split"
)
_VISIT = re.compile(
    "(session|ses|visit|vis|timepoint|tp|wave)(id|no|num|number|code|name|label)?|(redcap)?event(id|name)"
)
_SITE = re.compile("(study|scan|imaging)?(site|cent(er|re))(id|name|code|no)?")
_COUNTER = re.compile(
    "(serial|sl|s|sr|row|line|obs|observation|record|entry|seq|sequence|order|run|item|chart)?"
    f"({_NUMBER_WORD}|counter)?"
)
_SERIAL_WORDS = {"no", "nr", "num", "number", "code"}
# Such a column may well run 1, 2, 3 by design, and is then a real feature.
_AMOUNT = re.compile(
    "(year|yr|month|week|day|hour|minute|min|second|sec|time|age|dose|temp|temperature|depth|distance|"
    "length|height|width|weight|mass|size|count|score|rank|concentration|pressure|speed|angle|cycle|"
    "reynolds|copy|duration|frequency|wavelength|position|mm|cm|km|mg|kg|ml|hz|nm|percent)s?"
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
    if len(letters) < 2:
        return None
    if re.fullmatch(_ABBREVIATIONS, letters) or _with_id_word(_ONLY_WITH_ID_WORD, letters):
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
    # A count of lesions or of fish is most often 0, which an id seldom is.
    if not has_id_word(name) and (cells == "0").sum() > 2 * len(cells) / len(distinct):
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


def is_site(column: str) -> bool:
    return bool(_SITE.fullmatch("".join(words_of(column))))


def is_visit(column: str) -> bool:
    return bool(_VISIT.fullmatch(_letters(column)))


def is_counter(name: str, cells: Array) -> bool:
    """Whether a column of whole numbers only numbers the rows, in any order and with or without gaps."""
    words, first = words_of(name.replace("#", " no")), cells[:_MOST_CATEGORIES]
    is_named_so = bool(words and (_COUNTER.fullmatch("".join(words)) or words[-1] in _SERIAL_WORDS))
    if len(cells) < _MOST_CATEGORIES or (len(set(first)) < len(first) - 1 and not is_named_so):
        return False
    if any(to_number(cell) % 1 > 0 for cell in first) or any(map(_AMOUNT.fullmatch, words)):
        return False
    numbers = pd.to_numeric(cells, errors="coerce").astype(float)
    numbers = numbers[np.isfinite(numbers)]
    if len(numbers) < 0.9 * len(cells) or np.any(numbers % 1):
        return False
    steps = np.diff(numbers)
    if max(np.mean(steps == 1), np.mean(steps == -1)) >= 0.9:
        return True
    distinct = np.unique(numbers)
    if is_named_so:
        counts_up = len(distinct) > _MOST_CATEGORIES and np.isin(steps, (0, 1)).all()
        return bool(counts_up or len(distinct) >= 0.98 * len(numbers))
    if len(distinct) < len(numbers) or np.diff(distinct).min() > 1:
        return False
    # Measurements as dense as these would tie several times over.
    expected_ties = len(numbers) ** 2 / (2 * (np.ptp(numbers) + 1))
    return bool(expected_ties >= 10)


def is_varied(cells: pd.Series) -> bool:
    """Whether there are more values than a site, a class or another code would have."""
    return cells.nunique() > min(_MOST_CATEGORIES, len(cells) / 2)


def filled_rows(cells: pd.Series) -> Array:
    return ~cells.str.casefold().isin(MISSING_TEXT).to_numpy()


def filled(cells: pd.Series) -> pd.Series:
    return cells[filled_rows(cells)]
