"""Which column names speak of an age, and of which kind."""

import re

from scatcli.sources.sheets.names import words_of

CLASS_WORDS = frozenset({"class", "label", "category", "diagnosis", "dx", "group", "sex", "gender", "site"})

_AGE = re.compile(
    r"age((at|in|yr|year|mo|day|week|bl|base|scan|visit|mri)[a-z]*)?|(pt|scan|mri|brain|baseline|patient)age"
)
_DIFFERENCES = {"gap", "delta", "diff", "difference", "acceleration", "accel", "residual", "resid", "error"}
_RESCALED = {"z", "zscore", "std", "scaled", "standardized", "standardised", "centered", "centred", "log"}
_BIRTH_DATE = re.compile(
    r"(pt)?(dob|yob)(yy|mm|year)?|born|birth|.*(birth|brth)(year|yr|date|day|dt|month|cohort).*|"
    r".*(year|yr|date|day|month)(of)?(birth|born)"
)
_SHORT_UNIT = re.compile(r"month|mos?$|week|wks?$|day")
_AGE_WHEN_MEASURED = re.compile(
    "(age|at|in|of|time|pt|patient|subject|participant|chronological|chrono|true|actual|real|current|"
    "scan|mri|mr|mprage|imaging|visit|session|interview|exam|assessment|years?|yrs?|y|months?|mos?|weeks?|days?)+"
)


def mentions_age(column: str) -> bool:
    return "age" in column.lower() and any(map(_AGE.fullmatch, words_of(column)))


def tells_age(column: str) -> bool:
    """An age in any form, such as `age_z` or `age_group`, but not a difference of ages."""
    return mentions_age(column) and not _DIFFERENCES.intersection(words_of(column))


def is_age(column: str) -> bool:
    """An age as an amount of time, which cannot be negative."""
    words = set(words_of(column)) if tells_age(column) else None
    return words is not None and not words & _RESCALED and ("at" in words or not words & CLASS_WORDS)


def is_age_when_measured(column: str) -> bool:
    """`age` and `AGE_AT_SCAN` are. `age_at_onset` and `mother_age` are not."""
    return is_age(column) and bool(_AGE_WHEN_MEASURED.fullmatch("".join(words_of(column))))


def is_birth_date(column: str) -> bool:
    return bool(_BIRTH_DATE.fullmatch("".join(words_of(column))))


def short_unit(column: str) -> str | None:
    """The first letter of months, weeks or days, where the name gives such a unit."""
    unit = _SHORT_UNIT.search("".join(words_of(column)))
    return unit[0][0] if unit else None
