"""Folders in the Brain Imaging Data Structure (BIDS): which scans are samples, and their labels."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path

from scatcli.errors import InputError
from scatcli.modalities.volumes.files import VOLUME_FILES
from scatcli.sources.dataset import Dataset, DatasetSpec, Samples, as_list
from scatcli.sources.scanning import Scan

PARTICIPANTS, _ID = "participants.tsv", "participant_id"
_FILES = "sub-*"  # heads the column of files, and so says in a note where they are from
SIDECAR_SUFFIXES = (".json", ".bval", ".bvec")

# A BIDS name ends in its kind of scan. Of a person's several kinds, one from the earliest group is used.
_KINDS = (
    ("T1w",),
    ("T2w", "FLAIR", "PDw", "T2starw", "UNIT1", "inplaneT1", "inplaneT2", "angio", "T1map", "T2map", "pet"),
    ("bold", "sbref", "dwi", "asl", "m0scan", "epi", "fieldmap", "phasediff", "phase1", "phase2"),
    ("magnitude", "magnitude1", "magnitude2"),
)
_RANKS = {kind: rank for rank, kinds in enumerate(_KINDS) for kind in kinds}
_SCAN = re.compile(
    rf"(?P<person>.*?sub-[A-Za-z0-9]+)[/_](.*_)?(?P<kind>{'|'.join(_RANKS)})\.nii(\.gz)?", re.DOTALL
)


def is_bids(folder: Path) -> bool:
    return (folder / PARTICIPANTS).is_file() and any(path.is_dir() for path in folder.glob("sub-*"))


def raw_scans(scan: Scan) -> Scan:
    """Those of a BIDS folder's volumes that lie in a participant's own folder."""
    names = [name for name in scan.names if name.startswith("sub-") and "/" in name]
    if not (others := sorted(set(scan.names) - set(names))):
        return scan
    note = f"Passed over {len(others)} volume(s) outside the participants' folders, such as {others[0]}."
    return Scan(names, [*scan.notes, note])


def of_one_kind(scan: Scan) -> Scan:
    """Where people have several kinds of scan side by side, those of one kind. A model cannot mix them."""
    matches = {name: match for name in scan.names if (match := _SCAN.fullmatch(name))}
    kinds_of_person = defaultdict(set)
    for match in matches.values():
        kinds_of_person[match["person"]].add(match["kind"])
    if all(len(kinds) == 1 for kinds in kinds_of_person.values()):
        return scan
    people = Counter(kind for kinds in kinds_of_person.values() for kind in kinds)
    used, *others = sorted(people, key=lambda kind: (_RANKS[kind], -people[kind], kind))
    names = [name for name in scan.names if name not in matches or matches[name]["kind"] == used]
    note = (
        f"Only the {used} scans are used, and not the {len(scan.names) - len(names)} of other kinds "
        f"({', '.join(others)}). To use another kind, list its files in a table."
    )
    return Scan(names, [*scan.notes, note])


def read_participants(
    folder: Path, scan: Scan, spec: DatasetSpec, from_files: Callable[[list[Path]], Samples]
) -> Dataset:
    """The scans, each described by its participant's row, as if a list had named them."""
    from scatcli.sources.lists import read_listed  # loads pandas
    from scatcli.sources.sheets.identifiers import is_site
    from scatcli.sources.sheets.names import abridge, find_column, match_column
    from scatcli.sources.sheets.sheet import read_sheet

    if not scan.names:
        raise InputError(f"{folder} has no NIfTI file in its sub-* folders: add or download the scans")
    people = read_sheet(folder / PARTICIPANTS, spec.missing)
    id_column = find_column(people, _ID)
    if not spec.target:
        raise InputError(
            f"{folder} is a BIDS folder: set dataset.target to the column of {PARTICIPANTS} to predict "
            f"({abridge(people.columns.drop(id_column), 12)})"
        )
    ids = "sub-" + people[id_column].str.removeprefix("sub-")
    if len(twice := ids[ids.duplicated()]):
        raise InputError(f"{PARTICIPANTS}, line {twice.index[0]}: {twice.iloc[0]} is listed twice; keep one")

    owners = [name.partition("/")[0] for name in scan.names]
    sheet = people.set_index(ids).reindex(owners, fill_value="")
    sheet[id_column], sheet[_FILES] = owners, scan.names
    line_of = dict(zip(ids, people.index, strict=True))
    sheet.index = [line_of.get(owner, 0) for owner in owners]
    # In BIDS, `group` tells patients from controls. In a list it would be taken for the site.
    named = [spec.target, spec.group or "", *as_list(spec.keep), *(spec.train_where or {})]
    if (group := match_column(sheet.columns, "group")) and not match_column(named, group):
        sheet = sheet.drop(columns=group)
    sites = (name for name in sheet.columns if is_site(name) and not match_column([spec.target], name))
    spec = spec.model_copy(update={"id": _FILES, "group": spec.group or next(sites, None)})

    notes = [*scan.notes, *people.attrs["notes"]]
    if absent := sorted(set(owners) - set(ids)):
        notes.append(f"{PARTICIPANTS} has no row for {abridge(absent)}, whose scans are unlabelled.")
    if unscanned := sorted(set(ids) - set(owners)):
        notes.append(f"{len(unscanned)} participant(s) have no such scan: {abridge(unscanned)}.")
    if len(owners) > len(set(owners)):
        notes.append(f"All scans of a participant take the same '{spec.target}', from {PARTICIPANTS}.")
    sheet.attrs = people.attrs | {"notes": notes}
    return read_listed(sheet, folder / PARTICIPANTS, spec, VOLUME_FILES, from_files)
