"""`dataset.pattern`: labels, subjects, sites and parts from the names of files. Loads pandas."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import parse

from scatcli.arrays import Array
from scatcli.errors import InputError
from scatcli.sources.conditions import trainable_rows, without_codes
from scatcli.sources.dataset import Dataset, DatasetSpec
from scatcli.sources.parts import official_test, part_in_name
from scatcli.sources.related import GROUP_NAMES, TARGET_NAMES, can_be_held_out, own_where_unknown
from scatcli.sources.scanning import without_suffix
from scatcli.sources.sheets.names import abridge
from scatcli.sources.sheets.targets import as_labels, infer_task, read_amounts

# The fields that have a role by their name, unless the config gives that role to another.
_ROLES = {
    "target": TARGET_NAMES,
    "subject": ("subject", "speaker", "patient", "participant", "user"),
    "group": GROUP_NAMES,
    "split": ("split",),
}
# What `label_by_folder` says of the roles that a pattern can take over.
_FOLDER_NOTES = {"target": "in no class folder", "subject": "are read as subjects"}
_SUFFIX = re.compile(r"\.[a-z][a-z0-9]*(\.gz)?$", re.IGNORECASE)


def fields_in_names(names: Sequence[str], pattern: str) -> dict[str, Array]:
    """Each field's text in every name. The pattern matches as many levels as it has, from the file up.

    A folder may mix .wav with .mp3, so each name is given the pattern's suffix, or none if that has none.
    """
    pattern = unicodedata.normalize("NFC", pattern)
    levels = pattern.count("/") + 1
    tails = ["/".join(unicodedata.normalize("NFC", name).split("/")[-levels:]) for name in names]
    suffix = found[0] if (found := _SUFFIX.search(pattern)) else ""
    try:
        parser = parse.compile(pattern)
        # The whole name serves a pattern whose last field is the suffix, as in {label}.{}
        matches = [parser.parse(without_suffix(tail) + suffix) or parser.parse(tail) for tail in tails]
    except (ValueError, KeyError, NotImplementedError) as error:
        raise InputError(
            f"dataset.pattern cannot be {pattern!r} ({error}): write fields as in {{label}}_{{take}}.wav"
        ) from error
    if misfits := [name for name, match in zip(names, matches, strict=True) if match is None]:
        raise InputError(
            f"{len(misfits):,} of {len(names):,} file(s), such as {misfits[0]}, do not match "
            f"dataset.pattern {pattern!r}: mend the pattern, or move them away"
        )
    return {field: np.array([str(match[field]) for match in matches]) for field in matches[0].named}


def used_fields(names: Sequence[str], spec: DatasetSpec) -> dict[str, Array]:
    """The fields that have a role or that the config names, as further columns for a list."""
    fields = fields_in_names(names, spec.pattern or "")
    named = {spec.target, spec.subject, spec.group, *(spec.train_where or {})}
    columns = {field: values for field, values in fields.items() if field in named}
    for role, usual in _ROLES.items():
        field = next((name for name in usual if name in fields), None)
        if field and not getattr(spec, role, None):
            columns[usual[0] if role != "group" else field] = fields[field]
    return columns


def label_by_pattern(by_folder: Dataset, spec: DatasetSpec) -> Dataset:
    """What the pattern says replaces what the folders say, and the rest stays."""
    ids = by_folder.ids
    fields = fields_in_names(ids.tolist(), spec.pattern or "")
    roles = {role: field for role in _ROLES if (field := _field_for(role, fields, spec))}
    if not roles and not spec.train_where:
        raise InputError(
            f"no field of dataset.pattern {spec.pattern!r} has a role: name one label, subject, group "
            "or split, or set dataset.target to it"
        )
    outdated = [words for role, words in _FOLDER_NOTES.items() if role in roles]
    notes = [note for note in by_folder.notes if not any(words in note for words in outdated)]
    notes.append(
        "File names give " + ", ".join(f"the {role} as '{field}'" for role, field in roles.items()) + "."
    )
    cells = {role: _cells(fields[field], spec) for role, field in roles.items()}
    for role in ("subject", "group"):  # Ann and ann must not land on different sides of a split
        if role in roles:
            cells[role] = as_labels(pd.Series(cells[role], dtype=object), roles[role], notes)

    targets = _targets(cells["target"], roles["target"], ids, spec, notes) if "target" in roles else None
    targets = by_folder.targets if targets is None else targets
    subjects = own_where_unknown(cells["subject"], ids) if "subject" in roles else by_folder.subjects
    # As in a list, folds and groups were made to keep related samples together.
    is_grouping = roles.get("group") in ("fold", "group") and can_be_held_out(cells["group"], targets)
    if subjects is None and is_grouping:
        subjects = own_where_unknown(cells["group"], ids)
    folders = by_folder.targets
    if subjects is None and "target" in roles and "group" not in roles and _are_subjects(folders, targets):
        subjects = folders
        notes.append(
            f"Folders such as {folders[0]} are read as subjects, each kept on one side of every split."
        )
    test = by_folder.official_test
    if "split" in roles:
        test = official_test(_parts(cells["split"], ids), targets, notes, by_folder.samples.holds_labels)
    conditions = {name: fields[_known(name, fields, "train_where")] for name in spec.train_where or {}}
    return replace(
        by_folder,
        targets=targets,
        subjects=subjects,
        groups=cells.get("group"),
        official_test=test,
        trainable=trainable_rows(conditions, spec.train_where, notes) if spec.train_where else None,
        notes=notes,
    )


def _are_subjects(folders: Array, targets: Array) -> bool:
    """Where names give the labels, folders usually gather one person's files."""
    return "" not in folders and can_be_held_out(folders, targets)


def _field_for(role: str, fields: dict[str, Array], spec: DatasetSpec) -> str | None:
    if chosen := getattr(spec, role, None):
        return _known(chosen, fields, role)
    # A speaker who is to be recognised cannot also be kept out of the training part.
    return next((name for name in _ROLES[role] if name in fields and name != spec.target), None)


def _known(name: str, fields: dict[str, Array], key: str) -> str:
    if name not in fields:
        raise InputError(f"dataset.{key} names '{name}', but dataset.pattern has only {abridge(fields)}")
    return name


def _cells(values: Array, spec: DatasetSpec) -> Array:
    return values if spec.missing is None else without_codes(values, spec.missing)


def _targets(cells: Array, field: str, ids: Array, spec: DatasetSpec, notes: list[str]) -> Array:
    if (spec.task or infer_task(field, cells.tolist())) == "classification":
        return as_labels(pd.Series(cells, dtype=object), field, notes)
    sheet = pd.DataFrame({field: cells}, index=ids, dtype=object)
    sheet.attrs = {"name": "dataset.pattern", "delimiter": ""}
    if spec.missing is not None:
        sheet.attrs["missing"] = ()
    return read_amounts(sheet, field)


def _parts(cells: Array, ids: Array) -> Array:
    parts = np.array([part_in_name(cell) for cell in cells.tolist()])
    if "" in parts:
        odd = np.argmax(parts == "")
        raise InputError(
            f"in {ids[odd]}, the field split must be train, val or test, not '{cells[odd]}': "
            "rename the file, or call the field group"
        )
    return parts
