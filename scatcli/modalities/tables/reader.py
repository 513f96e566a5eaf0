"""From a data set's description to the table that a model is trained on."""

from pathlib import Path

from scatcli.errors import InputError
from scatcli.modalities.tables.assembly import assemble, join_sheets, read_features, read_targets
from scatcli.modalities.tables.categories import TableWithText, levels_of, tells_the_target
from scatcli.modalities.tables.cohorts import COHORTS, cohort_files, with_cohort_defaults
from scatcli.modalities.tables.features import choose_features, features_in, listed_features, text_features
from scatcli.modalities.tables.files import file_names, filled_cells, read_sheets, require_columns, tables_in
from scatcli.modalities.tables.join import Join
from scatcli.modalities.tables.layouts import apply_layouts
from scatcli.modalities.tables.target_copies import refuse_target_copies
from scatcli.sources.dataset import Dataset, DatasetSpec, Task, as_list
from scatcli.sources.registry import fetch, public_data
from scatcli.sources.sheets.cells import holds_words
from scatcli.sources.sheets.identifiers import is_site
from scatcli.sources.sheets.names import abridge, match_column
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


def fetched(spec: DatasetSpec, data_dir: Path) -> DatasetSpec:
    """`spec` with real paths, once a named cohort that was absent has been fetched into `data_dir`."""
    resolved = resolve_spec(spec, data_dir)
    if spec.name and any(path.is_relative_to(data_dir / spec.name) for path in resolved.paths):
        fetch(spec.name, data_dir, only=[path.name for path in resolved.paths])
    return resolved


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
    paths = paths or [folder / name for name in cohort_files(spec.name, as_list(spec.measures))] or [folder]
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
    require_columns(sheets, spec)
    task = spec.task or "regression"
    if spec.target and not spec.task:
        task = infer_task(spec.target, filled_cells(sheets, spec.target))

    verdicts = choose_features(sheets, spec)
    join = join_sheets(sheets, verdicts, text_features(sheets, verdicts), spec, notes)
    measured = [sheet for sheet, verdict in zip(sheets, verdicts, strict=True) if features_in(verdict)]
    listed = listed_features(measured, spec)
    empty = join.values.columns[join.values.isna().all()]
    if len(empty):
        notes.append(f"left out {len(empty)} column(s) with no value: {abridge(empty)}")
    table = _feature_table(join, list(join.values.columns.drop(empty)), listed, spec, task, notes)
    dataset = assemble(join, verdicts, table, spec, task, notes)
    if dataset.trainable is not None and not dataset.trainable.any():
        seen = "; ".join(
            f"'{name}' holds {abridge(sorted(set(filled_cells(sheets, name))))}"
            for name in spec.train_where or {}
        )
        raise InputError(f"no row meets dataset.train_where: {seen}")
    if spec.target:
        # Text that tells the target was left out above, unless the user asked for it.
        refuse_target_copies(dataset, {*listed, *table.texts}, spec.target, file_names(measured))
    return dataset


def _feature_table(
    join: Join, columns: list[str], listed: set[str], spec: DatasetSpec, task: Task, notes: list[str]
) -> TableWithText:
    covariates = [name for name in as_list(spec.covariates) if not match_column(columns, name)]
    # A site is a site even where it is written as a number.
    text = {name for name in covariates if is_site(name) or holds_words(filled_cells(join.sheets, name))}
    numbers, numeric, texts = read_features(join, [*columns, *covariates], join.text | text, notes)
    if spec.target and (unasked := texts.keys() - listed - text):
        targets = read_targets(join, spec.target, task, [])
        if copies := sorted(name for name in unasked if tells_the_target(texts[name], targets)):
            notes.append(
                f"left out {len(copies)} column(s) (they are the target in words): {abridge(copies)}"
            )
            texts = {name: cells for name, cells in texts.items() if name not in copies}
    return TableWithText.of(numbers, numeric, texts, {name: levels_of(name, texts[name]) for name in texts})
