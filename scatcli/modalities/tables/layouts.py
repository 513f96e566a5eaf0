"""What FreeSurfer, ABIDE, ADNI and PPMI tables need before they can be read like any other."""

import re

import numpy as np
import pandas as pd

from scatcli.errors import InputError
from scatcli.modalities.tables.features import role_columns
from scatcli.modalities.tables.freesurfer import unify_regions
from scatcli.sources.dataset import DatasetSpec
from scatcli.sources.sheets.cells import MISSING_TEXT, read_numbers
from scatcli.sources.sheets.names import find_column, match_column
from scatcli.sources.sheets.regions import is_thickness

AGE = "age"
_ADNI_SUBJECT_COLUMN = re.compile(r"RID|SITE|ORIGPROT|APOE4|PT\w+|\w+_bl", re.IGNORECASE)


def apply_layouts(
    sheets: list[pd.DataFrame], spec: DatasetSpec, notes: list[str]
) -> tuple[list[pd.DataFrame], DatasetSpec]:
    """The sheets in a common form, and `spec` with the layout's defaults for the keys it leaves open."""
    sheets = [_with_abide_code(unify_regions(sheet, role_columns(spec))) for sheet in sheets]
    scans = [sheet for sheet in sheets if any(map(is_thickness, sheet.columns))]
    if any(_is_adni_scans(sheet) for sheet in scans):
        layout, keys, sheets = "ADNI", ["RID", "VISCODE"], _adni(sheets, notes)
    elif any(_has(sheet, "PATNO", "EVENT_ID") for sheet in scans):
        layout, keys, sheets = "PPMI", ["PATNO", "EVENT_ID"], [_ppmi(sheet, spec) for sheet in sheets]
    else:
        return sheets, spec
    notes.append(f"recognised the {layout} layout")
    defaults = {
        "id": [key for key in keys if all(_has(sheet, key) for sheet in scans)] or None,
        "subject": keys[0],
        "target": AGE if any(AGE in sheet for sheet in sheets) else None,
    }
    return sheets, spec.model_copy(update={key: getattr(spec, key) or defaults[key] for key in defaults})


def _has(sheet: pd.DataFrame, *names: str) -> bool:
    return all(match_column(sheet.columns, name) for name in names)


def _with_abide_code(sheet: pd.DataFrame) -> pd.DataFrame:
    """ABIDE's phenotype files write -9999 for a missing value."""
    if _has(sheet, "SUB_ID", "SITE_ID", "DX_GROUP") and sheet.attrs.get("missing") != ():
        sheet.attrs["missing"] = (*sheet.attrs.get("missing", ()), "-9999")
    return sheet


def _ppmi(sheet: pd.DataFrame, spec: DatasetSpec) -> pd.DataFrame:
    column = match_column(sheet.columns, "AGE_AT_VISIT")
    return sheet.assign(**{AGE: sheet[column]}) if column and (spec.target or AGE) == AGE else sheet


def _is_adni_scans(sheet: pd.DataFrame) -> bool:
    return _has(sheet, "RID") and any(re.fullmatch(r"ST\d+TA", column.upper()) for column in sheet.columns)


def _adni(sheets: list[pd.DataFrame], notes: list[str]) -> list[pd.DataFrame]:
    scans, subjects, others = [], [], []
    for sheet in sheets:
        sheet = sheet.mask(sheet.isin(["-1", "-4", "-1.0", "-4.0"]), "")
        if "VISCODE2" in sheet:  # only VISCODE2 means the same in every phase
            sheet["VISCODE"] = sheet["VISCODE2"].where(sheet["VISCODE2"] != "", sheet.get("VISCODE", ""))
        if _is_adni_scans(sheet):
            scans.append(_passing_scans(sheet, notes))
        elif _has(sheet, "RID", "AGE", "EXAMDATE_bl"):
            # ADNIMERGE's AGE is the baseline age on every row: it must not pass for the target.
            sheet = sheet.rename(columns={find_column(sheet, "AGE"): "AGE_bl"})
            constant = list(filter(_ADNI_SUBJECT_COLUMN.fullmatch, sheet.columns))
            subjects.append(sheet[constant])
            visits = sheet.drop(columns=[column for column in constant if column.upper() != "RID"])
            others.append(_with_screening_visits(visits))
        else:
            others.append(sheet)
    scans = _each_scan_once(scans, notes)
    if subjects:
        scans = [sheet.assign(**{AGE: _age_at_scan(sheet, subjects)}) for sheet in scans]
        notes.append(f"'{AGE}' is ADNIMERGE's baseline AGE plus the time from EXAMDATE_bl to the scan")
    return scans + subjects + others


def _passing_scans(sheet: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    if not _has(sheet, "OVERALLQC"):
        return sheet
    quality = sheet[find_column(sheet, "OVERALLQC")].str.lower()
    # "Hippocampus Only" means that the cortex failed.
    failed = quality.str.contains("fail|hippocampus")
    doubtful = ~failed & (quality != "pass")
    if failed.any() or doubtful.any():
        notes.append(
            f"{sheet.attrs['name']}: dropped {failed.sum()} scan(s) whose OVERALLQC is Fail "
            f"or Hippocampus Only; kept {doubtful.sum()} rated in part or not at all"
        )
    return sheet[~failed]


def _each_scan_once(scans: list[pd.DataFrame], notes: list[str]) -> list[pd.DataFrame]:
    """ADNI runs each FreeSurfer release on many of the same scans. The newest release's row stays."""
    seen: set[tuple[str, str, str]] = set()
    kept = {}
    for at in sorted(range(len(scans)), key=lambda at: _release(scans[at]), reverse=True):
        sheet = scans[at]
        subjects, again = sheet[find_column(sheet, "RID")], np.zeros(len(sheet), dtype=bool)
        for name in ("IMAGEUID", "EXAMDATE", "VISCODE"):
            if column := match_column(sheet.columns, name):
                keys = [(name, *pair) for pair in zip(subjects, sheet[column], strict=True)]
                again |= np.array([key in seen for key in keys], dtype=bool)
                if name == "IMAGEUID":
                    again |= (sheet[column].duplicated() & (sheet[column] != "")).to_numpy()
                seen.update(key for key in keys if key[-1])
        if again.any():
            notes.append(f"{sheet.attrs['name']}: dropped {again.sum()} scan(s) that are already read")
        kept[at] = sheet[~again]
    return [kept[at] for at in sorted(kept) if len(kept[at])] or scans


def _release(sheet: pd.DataFrame) -> str:
    """The FreeSurfer version in the file's name, as text, so that 7 sorts after 51, which means 5.1."""
    version = re.search(r"UCSFFS[XL](\d*)", sheet.attrs["name"], re.IGNORECASE)
    return version[1] if version else ""


def _with_screening_visits(visits: pd.DataFrame) -> pd.DataFrame:
    """ADNIMERGE files the screening scan under the baseline visit."""
    if "VISCODE" not in visits:
        return visits
    baseline = visits[visits["VISCODE"] == "bl"]
    return pd.concat([visits, *(baseline.assign(VISCODE=code) for code in ("sc", "scmri"))])


def _age_at_scan(scans: pd.DataFrame, subjects: list[pd.DataFrame]) -> pd.Series:
    # Age less the date is one number a subject, so any of the subject's rows gives it.
    offsets = pd.concat(
        pd.Series(
            read_numbers(sheet, ["AGE_bl"])[:, 0] - _years(sheet, "EXAMDATE_bl").to_numpy(),
            index=sheet[find_column(sheet, "RID")],
        )
        for sheet in subjects
    )
    offset = scans[find_column(scans, "RID")].map(offsets.groupby(level=0).first())
    ages = offset + _years(scans, "EXAMDATE")
    return ages.map(lambda age: "" if np.isnan(age) else f"{age:.6f}").astype(object)


def _years(sheet: pd.DataFrame, name: str) -> pd.Series:
    """Dates in years since 1970. Only ISO dates are read: 01/02/2010 has two meanings."""
    cells = sheet[find_column(sheet, name)]
    dates = pd.to_datetime(cells.str[:10], format="%Y-%m-%d", errors="coerce")
    unread = cells[dates.isna() & ~cells.str.lower().isin(MISSING_TEXT)]
    if len(unread):
        raise InputError(
            f"{sheet.attrs['name']}, row {unread.index[0]}, column '{name}': {unread.iloc[0]!r} "
            "is not a date like 2010-01-31; use the file as downloaded, or format its dates that way"
        )
    return (dates - pd.Timestamp(0)).dt.days / 365.25
