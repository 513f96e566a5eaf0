"""From a data set's description to its samples: picks the reader, and fetches what is absent.

Tables and image lists are imported only where they are used, because they load pandas.
"""

from pathlib import Path

from scatcli.modalities.images import reader as images
from scatcli.sources.dataset import Dataset, DatasetSpec
from scatcli.sources.reader import is_sheet
from scatcli.sources.registry import fetch, public_data


def load_dataset(spec: DatasetSpec, data_dir: Path) -> Dataset:
    """Read the samples, first fetching a named data set into `data_dir` if it is absent."""
    if not holds_table(spec):
        return images.read(spec, data_dir)
    from scatcli.modalities.tables import read_tables

    resolved = resolve_spec(spec, data_dir)
    if spec.name and any(path.is_relative_to(data_dir / spec.name) for path in resolved.paths):
        fetch(spec.name, data_dir)
    return read_tables(resolved)


def resolve_spec(spec: DatasetSpec, data_dir: Path) -> DatasetSpec:
    """A named table's defaults under the keys that `spec` sets, with real paths. Others are unchanged."""
    if spec.name is None or not holds_table(spec):
        return spec
    from scatcli.modalities.tables.cohorts import COHORTS

    defaults, folder = COHORTS[spec.name], data_dir / spec.name
    # A published file that is not at the given path is the fetched one: this selects ABIDE's second atlas.
    published = public_data(spec.name).contents.published_names
    paths = [
        folder / path.name if path.name in published and not path.exists() else path for path in spec.paths
    ]
    paths = paths or [folder / path for path in defaults.paths] or [folder]
    return defaults.model_copy(
        update={key: value for key, value in spec if value is not None} | {"path": paths}
    )


def holds_table(spec: DatasetSpec) -> bool:
    """Whether the samples are rows of measurements rather than images. Downloads nothing."""
    if spec.name is not None:
        return public_data(spec.name).kind == "tables"
    if images.recognises(spec):
        return False
    first = spec.paths[0]
    return any(map(is_sheet, first.iterdir())) if first.is_dir() else is_sheet(first)


def load_images(paths: list[Path]) -> Dataset:
    return images.read_new(paths)
