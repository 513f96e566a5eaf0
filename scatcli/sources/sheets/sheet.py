"""One CSV, TSV or Excel file as a frame of text, with its header found and its shape checked."""

import csv
import re
import warnings
from collections import Counter
from collections.abc import Iterable
from datetime import datetime
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from scatcli.errors import InputError
from scatcli.sources.sheets.names import abridge

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx")
UNNAMED = "Unnamed: "  # pandas' own prefix, so that a saved index column is treated alike

# In order of preference: decimal commas split the rows of a semicolon file evenly too.
_DELIMITERS = "\t;,|"
_SAMPLE_ROWS = 50
_DECIMAL = re.compile(r"[+-]?\d*[.,]\d+")
_TOTAL = re.compile(r"((grand )?totals?|sum|mean|average|median|sd|std|stdev):?", re.IGNORECASE)

Rows: TypeAlias = dict[int, list[str]]  # cells by line number


def read_sheet(path: Path, missing: object = None) -> pd.DataFrame:
    """Every cell as stripped text, "" when empty, indexed by its line in the file.

    `attrs` holds the file's `name`, its `delimiter`, `notes` on what was passed over, and the codes for
    a `missing` value, which are given as in `dataset.missing` and apply when numbers or labels are read.
    """
    path = Path(path)
    notes: list[str] = []
    delimiter = ""
    try:
        if path.suffix.lower() == ".xlsx":
            rows = _workbook_rows(path, notes)
        else:
            rows, delimiter = _text_rows(path, notes)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from error
    frame = _frame(rows, path.name, notes)
    frame.attrs = {"name": path.name, "delimiter": delimiter, "notes": notes}
    if missing is not None:
        frame.attrs["missing"] = tuple(map(str, missing if isinstance(missing, list) else [missing]))
    return frame


def _text_rows(path: Path, notes: list[str]) -> tuple[Rows, str]:
    mend = "save it as 'CSV UTF-8' or .xlsx"
    try:
        lines = path.read_text(encoding="utf-8-sig").split("\n")
    except UnicodeDecodeError as error:
        raise InputError(f"{path.name} is not UTF-8 text; {mend}") from error
    if any("\0" in line for line in lines):
        raise InputError(f"{path.name} is binary or damaged, not a text table; {mend}")
    if lines[-1].strip():
        notes.append(f"{path.name}: the last line has no line end; check that the file was not cut short")
    delimiter = _delimiter(lines)
    reader = csv.reader((line + "\n" for line in lines), delimiter=delimiter, skipinitialspace=True)
    rows: Rows = {}
    start = 1
    # Equal cells then share one string: measurements repeat, and a string is seven times a number's size.
    strip = lru_cache(maxsize=1 << 16)(str.strip)
    try:
        for cells in reader:
            # An open quote swallows the rest of the file, down to the line end added to the last line.
            if reader.line_num == len(lines) and cells and cells[-1].endswith("\n"):
                raise csv.Error("a quote is never closed")
            rows[start] = list(map(strip, cells))
            start = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path.name}, line {start}: {error}; mend the quotes or export it again") from error
    return rows, delimiter


def _delimiter(lines: list[str]) -> str:
    """The separator that cuts the most lines into the same number of cells."""
    sample = [re.sub(r'"[^"]*"', "q", line) for line in islice(filter(str.strip, lines), _SAMPLE_ROWS)]

    def even_lines(delimiter: str) -> int:
        counts = Counter(line.count(delimiter) for line in sample if delimiter in line)
        return max(counts.values(), default=0)

    best = max(_DELIMITERS, key=even_lines)
    if even_lines(best):
        return best
    # aparcstats2table can separate by spaces, but in a list of names they are part of the name.
    spaced = all(" " in line.strip() for line in sample) and any(
        _DECIMAL.fullmatch(word) for line in sample for word in line.split()
    )
    return " " if spaced else ","


def _workbook_rows(path: Path, notes: list[str]) -> Rows:
    """The fullest visible worksheet: a first sheet is often a cover page."""
    from openpyxl import load_workbook

    sheets: dict[str, Rows] = {}
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        try:
            for sheet in load_workbook(file, read_only=True, data_only=True).worksheets:
                if sheet.sheet_state == "visible":
                    sheet.reset_dimensions()  # some writers state a wrong size
                    sheets[sheet.title] = {
                        line: [_cell_text(cell) for cell in row] for line, row in enumerate(sheet.rows, 1)
                    }
        except Exception as error:  # a damaged archive raises zip, zlib, XML and lookup errors alike
            raise InputError(f"{path.name} is not a readable .xlsx workbook; save it again") from error
    sizes = {title: sum(map(_filled, rows.values())) for title, rows in sheets.items()}
    if not any(sizes.values()):
        return {}
    title = max(sizes, key=sizes.__getitem__)
    if others := [other for other, size in sizes.items() if size and other != title]:
        notes.append(f"{path.name}: read the fullest worksheet, '{title}', and not {abridge(others)}")
    width = max(map(len, sheets[title].values()))
    return {line: cells + [""] * (width - len(cells)) for line, cells in sheets[title].items()}


def _cell_text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if type(value) in (int, float) and value == int(value):
        # An id shown as 007 is stored as 7 with the format 000.
        padded = set(cell.number_format) == {"0"}
        return str(int(value)).zfill(len(cell.number_format) if padded else 0)
    return "" if value is None else str(value).strip()


def _filled(cells: list[str]) -> int:
    return len(cells) - cells.count("")


def _reach(cells: list[str]) -> int:
    """The number of cells up to the last one that holds something."""
    return next((end for end in range(len(cells), 0, -1) if cells[end - 1]), 0)


def _header_position(sample: list[list[str]]) -> int:
    """Titles are narrower than the table, and so is a remark that sits right above the header."""
    widest = max(map(_filled, sample))
    position = next(at for at, cells in enumerate(sample) if 2 * _filled(cells) > widest)
    for cells in sample[position + 1 :]:
        wider = _reach(cells) > _reach(sample[position]) and _reach(cells) >= max(map(_reach, sample))
        if not wider or any(re.fullmatch(r"[-+.,\d]+|.*\.\w{3,4}", cell) for cell in cells):
            break  # numbers and file names are data
        position += 1
    return position


def is_total(label: str, labels_above: Iterable[str]) -> bool:
    """A label that also occurs above is a value, such as the grade "average"."""
    return bool(_TOTAL.fullmatch(label)) and label not in labels_above


def _frame(rows: Rows, name: str, notes: list[str]) -> pd.DataFrame:
    lines = [line for line, cells in rows.items() if any(cells)]
    if not lines:
        raise InputError(f"{name} is empty; it needs a header and a row for each sample")
    position = _header_position([rows[line] for line in lines[:_SAMPLE_ROWS]])
    header_line, header = lines[position], rows[lines[position]]
    if 2 * sum(bool(_DECIMAL.fullmatch(cell)) for cell in header) >= _filled(header):
        raise InputError(f"{name}, line {header_line}: expected column names, found numbers; add a header")
    if position:
        notes.append(f"{name}: passed over {position} title row(s) above the header on line {header_line}")
    body = [line for line in lines[position + 1 :] if rows[line] != header]
    if repeats := len(lines) - position - 1 - len(body):
        notes.append(f"{name}: passed over {repeats} repeat(s) of the header")
    while body and is_total(rows[body[-1]][0], (rows[line][0] for line in body[:-1])):
        notes.append(f"{name}: passed over line {body[-1]}, a summary row ('{rows[body[-1]][0]}')")
        body.pop()
    if not body:
        raise InputError(f"{name} has a header but no rows")

    named, width = _reach(header), len(header)
    grid = np.full((len(body), width), "", dtype=object)
    for row, line in enumerate(body):
        cells = rows[line]
        if len(cells) < named or _reach(cells) > width:
            cause = (
                "the file is cut short, or the line is not a row of the table"
                if len(cells) < named
                else "quote the cells that hold the separator, such as numbers with decimal commas"
            )
            raise InputError(
                f"{name}, line {line} has {len(cells)} cell(s) but the header on line {header_line} "
                f"has {named}; {cause}"
            )
        grid[row, : len(cells)] = cells[:width]

    kept: dict[str, int] = {}
    for at, title in enumerate(header):
        if not title and not any(grid[:, at]):
            continue
        first = kept.setdefault(title or f"{UNNAMED}(column {at + 1})", at)
        # Hemispheres pasted side by side repeat eTIV with the same values, which is harmless.
        if first != at and not np.array_equal(grid[:, first], grid[:, at]):
            raise InputError(f"{name} has two columns named '{title}'; rename or delete one")
    return pd.DataFrame(grid[:, list(kept.values())], index=body, columns=list(kept), dtype=object)
