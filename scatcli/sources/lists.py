"""Tables that list one file a sample, with their labels, subjects and groups. This module loads pandas."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from scatcli.arrays import Array
from scatcli.errors import InputError
from scatcli.sources.conditions import trainable_rows
from scatcli.sources.dataset import Dataset, DatasetSpec, Samples, as_list
from scatcli.sources.failures import reading
from scatcli.sources.parts import official_test, part_named
from scatcli.sources.patterns import used_fields
from scatcli.sources.related import (
    GROUP_NAMES,
    GROUPING_NAME,
    TARGET_NAMES,
    can_be_held_out,
    own_where_unknown,
)
from scatcli.sources.scanning import FileType
from scatcli.sources.sheets.cells import holds_numbers
from scatcli.sources.sheets.ids import subject_column
from scatcli.sources.sheets.names import abridge, find_column, match_column
from scatcli.sources.sheets.regions import is_region
from scatcli.sources.sheets.sheet import read_sheet
from scatcli.sources.sheets.targets import as_labels, infer_task, read_amounts, read_classes, read_text

_PATH_NAMES = ("path", "file", "filename")
_SUBJECT_NAMES = ("subject", "subject_id", "participant_id", "patient", "patient_id")


def lists_files(path: Path, file_type: FileType) -> bool:
    """Whether a table lists such files. One of brain regions with a snapshot for each row does not."""
    sheet = read_sheet(path)
    return bool(_path_columns(sheet, file_type)) and not any(map(is_region, sheet.columns))


def listed_files(path: Path, file_type: FileType) -> tuple[list[str], list[Path]]:
    """The files' names as the list gives them, and their paths."""
    sheet = read_sheet(path)
    return _locate(sheet, _path_column(sheet, None, file_type), path, file_type)


def read_list(
    path: Path, spec: DatasetSpec, file_type: FileType, from_files: Callable[[list[Path]], Samples]
) -> Dataset:
    return read_listed(read_sheet(path, spec.missing), path, spec, file_type, from_files)


def read_listed(
    sheet: pd.DataFrame,
    path: Path,
    spec: DatasetSpec,
    file_type: FileType,
    from_files: Callable[[list[Path]], Samples],
) -> Dataset:
    """The files that `sheet` names, which are relative to the table at `path`."""
    notes = list(sheet.attrs["notes"])
    files = _path_column(sheet, spec.id, file_type)
    names, paths = _locate(sheet, files, path, file_type)

    ids = np.array(names)
    if spec.pattern:
        for field, values in used_fields(names, spec).items():
            if match_column(sheet.columns, field):
                raise InputError(f"'{field}' is in both {path.name} and dataset.pattern: rename one")
            sheet[field] = values
    conditions = {name: find_column(sheet, name) for name in spec.train_where or {}}
    free = list(sheet.columns.drop(_path_columns(sheet, file_type)))
    target, subject, group, split = _roles(sheet, spec, free)
    targets = _targets(sheet, target, spec, notes) if target else np.full(len(ids), "")
    if not subject:
        subject = _grouping_column(
            sheet, [c for c in sheet.columns if c not in (target, spec.group)], targets
        )

    roles = {
        f"{file_type.noun}s": files,
        "target": target,
        "subject": subject,
        "group": group,
        "split": split,
    }
    notes.append(
        f"{path.name}: " + ", ".join(f"{role} from '{name}'" for role, name in roles.items() if name)
    )
    if free and not target:
        notes.append(f"{path.name}: the samples are unlabelled; set dataset.target to one of {abridge(free)}")
    if repeats := len(names) - len(set(names)):
        notes.append(f"{path.name}: {repeats} row(s) repeat a file that is already listed")
    cells = {name: sheet[column].to_numpy() for name, column in conditions.items()}
    samples = from_files(paths)
    return Dataset(
        samples,
        ids,
        targets,
        subjects=own_where_unknown(_labels(sheet, subject, notes), ids) if subject else None,
        groups=_labels(sheet, group, notes) if group else None,
        official_test=official_test(_parts(sheet, split), targets, notes, samples.holds_labels)
        if split
        else None,
        trainable=trainable_rows(cells, spec.train_where, notes) if spec.train_where else None,
        notes=notes,
        columns={name: _labels(sheet, find_column(sheet, name), []) for name in as_list(spec.keep)},
        target_name=target,
    )


def _roles(sheet: pd.DataFrame, spec: DatasetSpec, free: list[str]) -> tuple[str | None, ...]:
    """The columns of the target, subject, group and split, which are removed from `free`."""
    target, subject, group = (
        name and find_column(sheet, name) for name in (spec.target, spec.subject, spec.group)
    )
    free[:] = [column for column in free if column not in (target, subject, group)]
    split = _take(free, ("split", *(column for column in free if _holds_parts(sheet[column]))))
    target = target or _take(free, TARGET_NAMES)
    if not subject:
        identifier = subject_column(sheet, free, sheet[target] if target else None)
        subject = _take(free, (identifier,) if identifier else _SUBJECT_NAMES)
    if not target and len(free) == 1 and "fold" not in free[0].lower().split("_"):
        target = free.pop()
    # A `group` that a contrast or train_where names tells patients from controls, so a site comes first.
    if not group and match_column([*as_list(spec.keep), *(spec.train_where or {})], "group"):
        group = _take(free, ("site",))
    return target, subject, group or _take(free, GROUP_NAMES), split


def _holds_parts(cells: pd.Series) -> bool:
    parts = set(map(part_named, cells.unique()))
    return "train" in parts and len(parts) > 1 and "" not in parts


def _grouping_column(sheet: pd.DataFrame, columns: list[str], targets: Array) -> str | None:
    """A column such as `fold` or `group`, by which the list's maker kept related samples together."""
    named = filter(GROUPING_NAME.fullmatch, columns)
    return next((name for name in named if can_be_held_out(sheet[name].to_numpy(str), targets)), None)


def _take(columns: list[str], names: tuple[str, ...]) -> str | None:
    """Remove and return the column with the earliest of `names`."""
    column = next(filter(None, (match_column(columns, name) for name in names)), None)
    if column:
        columns.remove(column)
    return column


def _path_columns(sheet: pd.DataFrame, file_type: FileType) -> list[str]:
    def mostly_files(cells: pd.Series) -> bool:
        sample = cells.head(200)
        return 2 * sum(map(file_type.matches, sample)) > (sample != "").sum()

    # A glance passes over the columns of numbers, of which a table of measurements may have thousands.
    firsts = zip(sheet.columns, sheet.head(5).to_numpy().T, strict=True)
    return [column for column, cells in firsts if not holds_numbers(cells) and mostly_files(sheet[column])]


def _path_column(sheet: pd.DataFrame, chosen: str | list[str] | None, file_type: FileType) -> str:
    name = sheet.attrs["name"]
    columns = _path_columns(sheet, file_type)
    if any(map(file_type.matches, sheet.columns)):
        raise InputError(f"{name} has no header: add a first line that names the columns, such as path,label")
    if not columns:
        raise InputError(
            f"{name} has no column of {file_type.noun} files: add one, such as cats/1{file_type.suffixes[0]}"
        )
    if chosen:
        named = [find_column(sheet, key) for key in as_list(chosen)]
        if len(named) > 1 or named[0] not in columns:
            raise InputError(f"for {name}, dataset.id is the column of files: set it to {abridge(columns)}")
        return named[0]
    column = columns[0] if len(columns) == 1 else _take(columns, (*_PATH_NAMES, file_type.noun))
    if column is None:
        raise InputError(
            f"{name} has several columns of {file_type.noun}s ({abridge(columns)}): "
            "name one 'path', or set dataset.id"
        )
    return column


def _locate(
    sheet: pd.DataFrame, column: str, list_path: Path, file_type: FileType
) -> tuple[list[str], list[Path]]:
    names = [cell.replace("\\", "/") for cell in sheet[column]]  # a list made on Windows
    paths = [list_path.parent / name for name in names]
    with reading(list_path):
        missing = [row for row, path in enumerate(paths) if not path.is_file()]
    if missing:
        line, name = sheet.index[missing[0]], names[missing[0]]
        raise InputError(
            f"{list_path.name}, line {line}: no {file_type.noun} file '{name}' "
            f"({len(missing)} missing in all); "
            f"paths are relative to {list_path.absolute().parent}, so mend or remove those rows"
        )
    return names, paths


def _labels(sheet: pd.DataFrame, column: str, notes: list[str]) -> Array:
    return as_labels(pd.Series(read_text(sheet, column), dtype=object), column, notes)


def _targets(sheet: pd.DataFrame, column: str, spec: DatasetSpec, notes: list[str]) -> Array:
    task = spec.task or infer_task(column, sheet[column].tolist())
    if task == "regression":
        return read_amounts(sheet, column)
    return as_labels(pd.Series(read_classes(sheet, column), dtype=object), column, notes)


def _parts(sheet: pd.DataFrame, column: str) -> Array:
    parts = np.array([part_named(cell) for cell in sheet[column]])
    if "" in parts:
        line = sheet.index[np.argmax(parts == "")]
        raise InputError(
            f"{sheet.attrs['name']}, line {line}: '{column}' must be train, val or test, not "
            f"'{sheet[column][line]}'; mend it, or rename the column"
        )
    return parts
