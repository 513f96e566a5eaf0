"""Finds a sheet's columns by name, and lists names in messages."""

import re
from collections.abc import Iterable
from difflib import get_close_matches

import pandas as pd

from scatcli.errors import InputError


def words_of(column: str) -> list[str]:
    """`PatientID`, `patient_id` and `Patient ID` all give "patient" and "id". Digits are left out."""
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", column)]


def match_column(columns: Iterable[str], name: str) -> str | None:
    """The column spelt `name`, else the one that differs from it only in letter case."""
    alike = [column for column in columns if column.casefold() == name.strip().casefold()]
    return name if name in alike else next(iter(alike), None)


def find_column(frame: pd.DataFrame, name: str) -> str:
    """The column of a sheet that `name` means, or an error that suggests one."""
    column = match_column(frame.columns, name)
    if column is None:
        raise no_such_column(name, [frame])
    return column


def no_such_column(name: str, frames: list[pd.DataFrame]) -> InputError:
    known = {column.casefold(): column for frame in frames for column in frame.columns}
    wanted = name.casefold()
    close = get_close_matches(wanted, known, n=1, cutoff=0.75) or [
        column for column in known if wanted in re.split(r"[\W_]+", column)
    ]
    hint = f"did you mean '{known[close[0]]}'?" if close else f"the columns are {abridge(known.values())}"
    files = ", ".join(frame.attrs.get("name", "the table") for frame in frames)
    return InputError(f"no column '{name}' in {files}; {hint}")


def abridge(items: Iterable[object], limit: int = 6) -> str:
    """A list for a message: its first items and its last."""
    names = [str(item) for item in items]
    return ", ".join(names if len(names) <= limit else [*names[: limit - 2], "...", names[-1]])
