"""CSV in which users' text stays text when a spreadsheet opens it."""

import csv
import re
from collections.abc import Iterable, Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np

from scatcli.arrays import Array

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?")


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        return f"'{value}" if _FORMULA.match(value) and not _NUMBER.fullmatch(value) else value
    if isinstance(value, float):
        return "" if value != value else f"{value:.8g}"
    return value


def csv_text(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    return "".join(f"{line}\n" for line in _lines([header, *rows]))


def csv_columns(columns: dict[str, Array]) -> str:
    """`csv_text` of whole columns. The run of real numbers that ends each line is formatted in one step."""
    arrays = list(columns.values())
    split = max((place + 1 for place, array in enumerate(arrays) if array.dtype.kind != "f"), default=1)
    starts = _lines(zip(*(array.tolist() for array in arrays[:split]), strict=True))
    if split < len(arrays):
        pattern = ",%.8g" * (len(arrays) - split)
        ends = ((pattern % tuple(row.tolist())).replace("nan", "") for row in np.column_stack(arrays[split:]))
        starts = [start + end for start, end in zip(starts, ends, strict=True)]
    return "".join(f"{line}\n" for line in (*_lines([list(columns)]), *starts))


def _lines(rows: Iterable[Sequence[Any]]) -> list[str]:
    lines: list[str] = []
    # Older Pythons quote a carriage return only if lines end with one, so it is dropped afterwards.
    writer = csv.writer(SimpleNamespace(write=lines.append), lineterminator="\r\n")
    writer.writerows(map(_cell, row) for row in rows)
    return [line[:-2] for line in lines]
