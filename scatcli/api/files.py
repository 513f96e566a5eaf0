"""Writes samples from memory to files, so that Python and the command line share every reader and check."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from scatcli.arrays import Array
from scatcli.errors import InputError
from scatcli.modalities.registry import modality_named

TARGET, SUBJECT = "scat_target", "scat_subject"  # names that no column of the user's will have


def is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def are_paths(X: Any) -> bool:
    return not isinstance(X, pd.DataFrame) and len(X) > 0 and all(map(is_path, X))


def differ_in_shape(X: Any) -> bool:
    is_rectangular = getattr(X, "ndim", 1) > 1  # a data frame, or one array of all the samples
    return not is_rectangular and len(set(map(np.shape, X))) > 1


def as_array(X: Any) -> Array:
    array = np.asarray(X)
    if array.ndim < 2 or not len(array):
        raise InputError(
            f"X must hold an array or a file's path for each sample, and its shape is {array.shape}"
        )
    return array


def as_frame(X: Any, names: Sequence[str] | None = None) -> pd.DataFrame:
    """A frame keeps its names, and a named index becomes its first column. An array takes `names`."""
    if isinstance(X, pd.DataFrame):
        return X.reset_index(drop=X.index.name is None).rename(columns=str)
    array = as_array(X)
    names = names or [f"x{column}" for column in range(array.shape[1])]
    if array.shape[1:] != (len(names),):
        raise InputError(f"the model takes rows of {len(names)} columns, and X has shape {array.shape}")
    return pd.DataFrame(array, columns=list(names))


def write_table(frame: pd.DataFrame, folder: Path, **columns: Array) -> Path:
    path = folder / "X.csv"
    frame.assign(**columns).to_csv(path, index=False, na_rep="NA")
    return path


def write_list(paths: Sequence[Any], folder: Path, **columns: Array) -> Path:
    return write_table(pd.DataFrame({"path": [Path(path).resolve() for path in paths]}), folder, **columns)


def write_each(X: Any, kind: str | None, folder: Path) -> list[Path]:
    """A file for each sample."""
    if kind in (None, "tables"):
        raise InputError('the samples differ in shape, which needs kind="images", "signals" or "volumes"')
    modality = modality_named(kind)
    return [modality.write_sample(np.asarray(sample), folder / f"X[{n}]") for n, sample in enumerate(X)]


def renamed(text: str, folder: Path, name: str) -> str:
    """The text with `name` in place of each file that was written to `folder`, and any sample's number."""
    return re.sub(re.escape(f"{folder.as_posix()}/X") + r"(\[\d+\])?\.\w+", rf"{name}\1", text)


def write_arrays(X: Any, folder: Path, **arrays: Any) -> Path:
    path = folder / "X.npz"
    np.savez(path, X=as_array(X), **arrays)
    return path
