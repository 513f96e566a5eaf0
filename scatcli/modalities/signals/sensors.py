"""Sensor tables: which columns are channels, which describe the rows, and the rate. Loads pandas."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from pathlib import Path

import numpy as np
import pandas as pd

from scatcli.arrays import Array
from scatcli.errors import InputError
from scatcli.modalities.signals.clocks import is_clock, stated_rate
from scatcli.modalities.signals.recordings import Form, Recording, checked_signal, common_rate, resampled
from scatcli.modalities.signals.sensor_text import as_numbers, read_instants
from scatcli.sources.conditions import without_codes
from scatcli.sources.dataset import DatasetSpec, Scalar, as_list
from scatcli.sources.related import GROUP_NAMES
from scatcli.sources.scanning import a_few
from scatcli.sources.sheets.cells import holds_numbers
from scatcli.sources.sheets.names import abridge, match_column
from scatcli.sources.sheets.targets import as_labels

_ROLE_NAMES = {
    "target": ("label", "class", "target", "activity", "gesture", "state", "stage", "category", "gt"),
    "subject": ("subject", "participant", "patient", "user", "person", "volunteer"),
    "recording": ("recording", "series", "session", "trial", "experiment", "sequence", "segment", "id"),
    "group": GROUP_NAMES,
    "split": ("split",),
}
_NAME_ENDINGS = ("", "_id", "id", "_name", "_label", "_code", "_no")
_NO_KEYS = DatasetSpec.model_validate({})
_FILES_SEEN = 24
_ROWS_SEEN = 50_000
_SHORTEST_STRETCH = 16  # on average, in a column that describes the rows and measures nothing
_SAME_RATE = 0.03  # a sensor's clock wanders by less


@dataclass(frozen=True)
class Layout:
    """The columns that all the tables of a data set share."""

    channels: list[str]
    roles: dict[str, str] = field(default_factory=dict)  # such as the target's column
    missing: list[Scalar] | Scalar | None = None


def settle_layout(
    paths: Sequence[Path], spec: DatasetSpec, wanted: Form, notes: list[str], are_labelled: bool
) -> tuple[Layout, Form]:
    """Judged by the start of a few files. `spec` may name the columns.

    Where the files `are_labelled` by a list or a pattern, no column is taken for the target.
    """
    seen = a_few(paths, _FILES_SEEN)
    frames = [read_instants(path, _ROWS_SEEN) for path in seen]
    first = frames[0]
    for path, frame in zip(seen, frames, strict=True):
        if spec.columns is None and not set(map(str.lower, first)) & set(map(str.lower, frame)):
            raise InputError(f"{path} and {seen[0]} have different columns: move away what is no recording")
    roles = _roles(frames, spec, seen[0])
    if are_labelled:
        roles.pop("target", None)
    others = [name for name in first.columns if name not in roles.values()]
    if spec.columns is not None:
        channels = _chosen_channels(others, spec.columns, seen[0])
    else:
        channels = [name for name in others if _is_channel(name, frames)]
    if not channels:
        raise InputError(f"{seen[0]} has no column of measurements: name them in dataset.columns")
    parts = [f"channels {abridge(channels)}", *(f"{role} from '{name}'" for role, name in roles.items())]
    if unused := [name for name in others if name not in channels]:
        parts.append(f"passed over {abridge(unused)} (dataset.columns)")
    rates = [rate for frame in frames if (rate := stated_rate(frame))]
    rate = wanted.rate or (float(f"{common_rate(rates):.4g}") if rates else None)
    if rate:
        parts.append(f"rate {rate:g} Hz (dataset.sample_rate)")
    notes.append(f"Sensor tables: {'; '.join(parts)}.")
    form = replace(wanted, rate=rate, channels=len(channels), columns=channels)
    return Layout(channels, roles, spec.missing), form


def layout_of_model(path: Path, form: Form) -> Layout:
    """The columns of a new table that a saved model reads, and any that part its recordings."""
    frame = read_instants(path, _ROWS_SEEN)
    roles = _roles([frame], _NO_KEYS, path)
    kept = {role: name for role, name in roles.items() if role in ("subject", "recording")}
    measured = [name for name in frame.columns if name not in roles.values() and _is_channel(name, [frame])]
    names = form.columns
    if names and all(match_column(frame.columns, name) for name in names):
        return Layout(names, kept)
    # Only where one side has no names does the order of the columns count.
    both_are_named = names and frame.attrs["has_header"] and not names[0].isdigit()
    return Layout(names if names and both_are_named else measured, kept)


def read_table(path: Path, layout: Layout, rate: float | None) -> Recording:
    if not layout.channels:
        raise InputError(f"{path} has no column of measurements: check that it is a whole recording")
    frame = read_instants(path)
    values = np.column_stack([_numbers(frame, name, path) for name in layout.channels])
    signal = checked_signal(path, values)
    marks = {
        role: _texts(frame[found], layout) if (found := match_column(frame.columns, name)) else None
        for role, name in layout.roles.items()
    }
    present = {role: texts for role, texts in marks.items() if texts is not None}
    stated = stated_rate(frame)
    if not (rate and stated) or abs(stated / rate - 1) < _SAME_RATE:
        return Recording(signal, present)
    signal = resampled(signal, stated, rate, path)
    nearest = np.minimum(np.round(np.arange(len(signal)) * stated / rate).astype(int), len(frame) - 1)
    return Recording(signal, {role: texts[nearest] for role, texts in present.items()}, stated / rate)


def looks_recorded(path: Path, needs_labels: bool) -> bool:
    """Whether the rows follow each other as instants do, and not as a table's subjects."""
    try:
        frame = read_instants(path, _ROWS_SEEN // 10)
    except InputError:
        return False
    if len(frame) < (500 if needs_labels else 50):
        return False
    roles = _roles([frame], _NO_KEYS, path)
    if needs_labels and not ("target" in roles and _is_stepwise([frame[roles["target"]]])):
        return False
    measured = frame.select_dtypes("number").drop(columns=list(roles.values()), errors="ignore")
    varying = [name for name in measured if _is_channel(name, [frame]) and measured[name].std() > 0]
    if not varying:
        return False
    if (stated_rate(frame) or 0) > 1:
        return True
    with np.errstate(all="ignore"):
        return bool(np.median([measured[name].autocorr() for name in varying]) > 0.6)


def _roles(frames: list[pd.DataFrame], spec: DatasetSpec, path: Path) -> dict[str, str]:
    first, roles = frames[0], dict[str, str]()
    chosen = {"target": spec.target, "subject": spec.subject, "group": spec.group}
    for role, name in chosen.items():
        if name and (found := match_column(first.columns, name)):
            roles[role] = found
        elif name:
            raise InputError(
                f"{path} has no column '{name}' (dataset.{role}); it has {abridge(first.columns)}"
            )
    stepwise = [name for name in first if name not in roles.values() and _is_stepwise(_cells(name, frames))]
    for role, usual in _ROLE_NAMES.items():
        names = (name + ending for name in usual for ending in _NAME_ENDINGS)
        if role not in roles and (
            found := next(filter(None, (match_column(stepwise, n) for n in names)), None)
        ):
            roles[role] = found
            stepwise.remove(found)
    if "target" not in roles:
        texts = [name for name in stepwise if not _holds_numbers(_cells(name, frames)) and not is_clock(name)]
        is_last = not first.attrs["has_header"] and first.shape[1] > 1 and first.columns[-1] in stepwise
        guess = texts[0] if len(texts) == 1 else first.columns[-1] if is_last else None
        if guess and pd.concat(_cells(guess, frames)).nunique() > 1:
            roles["target"] = guess
    return roles


def _cells(name: str, frames: list[pd.DataFrame]) -> list[pd.Series]:
    return [frame[name] for frame in frames if name in frame]


def _holds_numbers(columns: list[pd.Series]) -> bool:
    """Mostly: a stray word among numbers is a fault to report, and does not make the column text."""
    if all(column.dtype.kind in "iuf" for column in columns):
        return any(column.notna().any() for column in columns)
    return holds_numbers(str(cell) for column in columns for cell in column.head(1000).dropna())


def _is_stepwise(columns: list[pd.Series]) -> bool:
    """Whether a column holds words or whole numbers that seldom change."""
    if any(column.dtype.kind == "f" and (column.dropna() % 1).any() for column in columns):
        return False
    changes = sum(np.count_nonzero(np.diff(pd.factorize(column)[0])) for column in columns)
    return bool(_SHORTEST_STRETCH * changes <= sum(map(len, columns)))


def _is_channel(name: str, frames: list[pd.DataFrame]) -> bool:
    """Clocks, counters and codes would tell a model which recording it sees, and so its label."""
    columns = _cells(name, frames)
    if is_clock(name) or not _holds_numbers(columns):
        return False
    if frames[0].shape[1] == 1 or not all(map(pd.api.types.is_numeric_dtype, columns)):
        return True
    steps = np.concatenate([np.diff(column.to_numpy(float)) for column in columns])
    usual = np.median(steps) if len(steps) else 0
    counts_up = usual > 0 and np.mean(np.abs(steps - usual) <= usual / 2) > 0.9
    return not counts_up and not _is_stepwise(columns)


def _chosen_channels(names: list[str], chosen: str | list[str], path: Path) -> list[str]:
    channels = []
    for pattern in as_list(chosen):
        found = [name for name in names if name == pattern or fnmatchcase(name.lower(), pattern.lower())]
        if not found:
            raise InputError(
                f"no column of {path} matches '{pattern}' (dataset.columns): it has {abridge(names)}"
            )
        channels += found
    return list(dict.fromkeys(channels))


def _numbers(frame: pd.DataFrame, name: str, path: Path) -> Array:
    column = match_column(frame.columns, name)
    if column is None:
        raise InputError(
            f"{path} has no column '{name}', only {abridge(frame.columns)}: "
            "give all recordings the same channels"
        )
    values = as_numbers(frame, column)
    if not (is_finite := np.isfinite(values)).all():
        line = frame.index[is_finite.argmin()]
        cell = frame[column][line]
        if pd.notna(cell):
            problem = f"is '{cell}'; write a finite number, with no unit or thousands separator"
        elif line == frame.index[-1]:
            problem = "is missing; the file is cut short"
        else:
            problem = "is missing; fill the gap, or cut the file there"
        raise InputError(f"{path}, line {line}: '{column}' {problem}")
    return values


def _texts(column: pd.Series, layout: Layout) -> Array:
    """The cells as text, "" where missing. Equal cells share one string."""
    codes, distinct = pd.factorize(column)
    labels = as_labels(pd.Series([str(cell).strip() for cell in distinct], dtype=object), "", [])
    texts = np.array([*labels.tolist(), ""], object)
    return (texts if layout.missing is None else without_codes(texts, layout.missing))[codes]
