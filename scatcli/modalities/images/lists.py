"""Tables that list image files, with their labels, subjects and groups. This module loads pandas."""

from pathlib import Path

import numpy as np
import pandas as pd

from scatcli.arrays import Array
from scatcli.errors import InputError
from scatcli.modalities.images.files import FileImages, names_an_image
from scatcli.modalities.images.parts import official_test, part_named
from scatcli.modalities.images.pixels import reading
from scatcli.modalities.tables.features import as_list
from scatcli.sources.dataset import Dataset, DatasetSpec
from scatcli.sources.sheets.names import abridge, find_column, match_column
from scatcli.sources.sheets.regions import is_region
from scatcli.sources.sheets.sheet import read_sheet
from scatcli.sources.sheets.targets import as_labels, infer_task, read_amounts, read_text

_PATH_NAMES = ("path", "file", "filename", "image")
_TARGET_NAMES = ("label", "class", "target", "category")
_SUBJECT_NAMES = ("subject", "subject_id", "participant_id", "patient", "patient_id")
_GROUP_NAMES = ("group", "site")


def lists_images(path: Path) -> bool:
    """Whether a table lists images. One of brain regions with a snapshot for each row does not."""
    sheet = read_sheet(path)
    return bool(_path_columns(sheet)) and not any(map(is_region, sheet.columns))


def listed_images(path: Path) -> tuple[list[str], list[Path]]:
    """The images' names as the list gives them, and their paths."""
    sheet = read_sheet(path)
    return _locate(sheet, _path_column(sheet, []), path)


def read_list(path: Path, spec: DatasetSpec) -> Dataset:
    sheet = read_sheet(path)
    notes = list(sheet.attrs["notes"])
    files = _path_column(sheet, as_list(spec.id))
    names, paths = _locate(sheet, files, path)

    free = [column for column in sheet.columns if column != files]
    target, subject, group = (
        name and find_column(sheet, name) for name in (spec.target, spec.subject, spec.group)
    )
    free = [column for column in free if column not in (target, subject, group)]
    split = _take(free, ("split",))
    subject = subject or _take(free, _SUBJECT_NAMES)
    target = target or _take(free, _TARGET_NAMES) or (free.pop() if len(free) == 1 else None)
    group = group or _take(free, _GROUP_NAMES)
    roles = {"images": files, "target": target, "subject": subject, "group": group, "split": split}
    notes.append(
        f"{path.name}: " + ", ".join(f"{role} from '{name}'" for role, name in roles.items() if name)
    )
    if free and not target:
        notes.append(f"{path.name}: the images are unlabelled; set dataset.target to one of {abridge(free)}")
    if repeats := len(names) - len(set(names)):
        notes.append(f"{path.name}: {repeats} row(s) repeat an image that is already listed")

    ids = np.array(names)
    targets = _targets(sheet, target, spec, notes) if target else np.full(len(ids), "")
    subjects = _labels(sheet, subject, notes) if subject else None
    return Dataset(
        FileImages(paths),
        ids,
        targets,
        subjects=None if subjects is None else np.where(subjects == "", ids, subjects),
        groups=_labels(sheet, group, notes) if group else None,
        official_test=official_test(_parts(sheet, split), targets, notes) if split else None,
        notes=notes,
    )


def _take(columns: list[str], names: tuple[str, ...]) -> str | None:
    """Remove and return the column with the earliest of `names`."""
    column = next(filter(None, (match_column(columns, name) for name in names)), None)
    if column:
        columns.remove(column)
    return column


def _path_columns(sheet: pd.DataFrame) -> list[str]:
    def mostly_images(cells: pd.Series) -> bool:
        sample = cells.head(200)
        return 2 * sum(map(names_an_image, sample)) > (sample != "").sum()

    return [column for column in sheet.columns if mostly_images(sheet[column])]


def _path_column(sheet: pd.DataFrame, chosen: list[str]) -> str:
    name = sheet.attrs["name"]
    columns = _path_columns(sheet)
    if any(map(names_an_image, sheet.columns)):
        raise InputError(f"{name} has no header: add a first line that names the columns, such as path,label")
    if not columns:
        raise InputError(f"{name} has no column of image files: add one, with names such as cats/1.png")
    column = columns[0] if len(columns) == 1 else _take(columns, (*chosen, *_PATH_NAMES))
    if column is None:
        raise InputError(
            f"{name} has several columns of images ({abridge(columns)}): name one 'path', or set dataset.id"
        )
    return column


def _locate(sheet: pd.DataFrame, column: str, list_path: Path) -> tuple[list[str], list[Path]]:
    names = [cell.replace("\\", "/") for cell in sheet[column]]  # a list made on Windows
    paths = [list_path.parent / name for name in names]
    with reading(list_path):
        missing = [row for row, path in enumerate(paths) if not path.is_file()]
    if missing:
        line, name = sheet.index[missing[0]], names[missing[0]]
        raise InputError(
            f"{list_path.name}, line {line}: no image file '{name}' ({len(missing)} missing in all); "
            f"paths are relative to {list_path.absolute().parent}, so mend or remove those rows"
        )
    return names, paths


def _labels(sheet: pd.DataFrame, column: str, notes: list[str]) -> Array:
    return as_labels(pd.Series(read_text(sheet, column), dtype=object), column, notes)


def _targets(sheet: pd.DataFrame, column: str, spec: DatasetSpec, notes: list[str]) -> Array:
    task = spec.task or infer_task(column, sheet[column].tolist())
    return read_amounts(sheet, column) if task == "regression" else _labels(sheet, column, notes)


def _parts(sheet: pd.DataFrame, column: str) -> Array:
    parts = np.array([part_named(cell) for cell in sheet[column]])
    if "" in parts:
        line = sheet.index[np.argmax(parts == "")]
        raise InputError(
            f"{sheet.attrs['name']}, line {line}: '{column}' must be train, val or test, not "
            f"'{sheet[column][line]}'; mend it, or rename the column"
        )
    return parts
