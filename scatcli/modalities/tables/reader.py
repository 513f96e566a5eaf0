"""From a data set's description to the table that a model is trained on."""

from pathlib import Path

from scatcli.errors import InputError
from scatcli.modalities.tables.assembly import assemble, join_sheets
from scatcli.modalities.tables.cohorts import COHORTS, with_cohort_defaults
from scatcli.modalities.tables.features import as_list, choose_features, features_in, listed_features
from scatcli.modalities.tables.files import file_names, filled_cells, holders, read_sheets, tables_in
from scatcli.modalities.tables.layouts import apply_layouts
from scatcli.modalities.tables.target_copies import refuse_target_copies
from scatcli.sources.dataset import Dataset, DatasetSpec, Table
from scatcli.sources.registry import fetch, public_data
from scatcli.sources.sheets.names import abridge, no_such_column
from scatcli.sources.sheets.regions import is_freesurfer_id
from scatcli.sources.sheets.sheet import TABLE_SUFFIXES
from scatcli.sources.sheets.targets import infer_task


def recognises(spec: DatasetSpec) -> bool:
    """Whether `spec` names a cohort, a table or a folder of tables. Opens no file, and downloads nothing."""
    if spec.name is not None:
        return spec.name in COHORTS
    if not spec.paths:
        return False
    first = spec.paths[0]
    return bool(tables_in(first)) if first.is_dir() else first.suffix.lower() in TABLE_SUFFIXES


def read(spec: DatasetSpec, data_dir: Path) -> Dataset:
    """Read the tables, first fetching a named cohort into `data_dir` if it is absent."""
    resolved = resolve_spec(spec, data_dir)
    if spec.name and any(path.is_relative_to(data_dir / spec.name) for path in resolved.paths):
        fetch(spec.name, data_dir)
    return read_tables(resolved)


def resolve_spec(spec: DatasetSpec, data_dir: Path) -> DatasetSpec:
    """A named cohort's defaults under the keys that `spec` sets, with real paths. Others are unchanged."""
    if spec.name is None or spec.name not in COHORTS:
        return spec
    folder = data_dir / spec.name
    # A published file that is not at the given path is the fetched one: this selects ABIDE's second atlas.
    published = public_data(spec.name).contents.published_names
    paths = [
        folder / path.name if path.name in published and not path.exists() else path for path in spec.paths
    ]
    paths = paths or [folder / path for path in COHORTS[spec.name].paths] or [folder]
    return with_cohort_defaults(spec).model_copy(update={"path": paths})


def read_tables(spec: DatasetSpec) -> Dataset:
    """The tables at `spec.path`, joined. Rows with no target are kept as unlabelled."""
    if not spec.path:
        raise InputError("set dataset.path to your tables, or to the folder that holds them")
    for key in ("axes", "pattern", "window", "sample_rate"):
        if getattr(spec, key):
            raise InputError(f"dataset.{key} does not apply to a table: remove it")
    notes: list[str] = []
    sheets, spec = apply_layouts(read_sheets(spec.paths, spec.missing, notes), spec, notes)
    ids = [] if all(any(map(is_freesurfer_id, sheet.columns)) for sheet in sheets) else as_list(spec.id)
    for name in [*ids, spec.target, spec.subject, spec.group, *(spec.train_where or {})]:
        if name and not holders(sheets, name):
            raise no_such_column(name, sheets)
    task = spec.task or "regression"
    if spec.target and not spec.task:
        task = infer_task(spec.target, filled_cells(sheets, spec.target))

    verdicts = choose_features(sheets, spec)
    join = join_sheets(sheets, verdicts, spec, notes)
    empty = join.values.columns[join.values.isna().all()]
    if len(empty):
        notes.append(f"left out {len(empty)} column(s) with no value: {abridge(empty)}")
    dataset = assemble(join, verdicts, list(join.values.columns.drop(empty)), spec, task, notes)
    if dataset.trainable is not None and not dataset.trainable.any():
        seen = "; ".join(
            f"'{name}' holds {abridge(sorted(set(filled_cells(sheets, name))))}"
            for name in spec.train_where or {}
        )
        raise InputError(f"no row meets dataset.train_where: {seen}")
    if spec.target and isinstance(dataset.samples, Table):
        measured = [sheet for sheet, verdict in zip(sheets, verdicts, strict=True) if features_in(verdict)]
        listed = listed_features(measured, spec)
        refuse_target_copies(dataset, dataset.samples, listed, spec.target, file_names(measured))
    return dataset
