"""Small tables written to disk."""

import numpy as np
import pandas as pd

from scatcli.modalities.tables.reader import read_tables
from scatcli.sources.dataset import DatasetSpec
from scatcli.sources.sheets.regions import DESIKAN

REGIONS = sorted(DESIKAN)
CLEAN = "id,age,a,b\n007,31.5,1.25,-2\n008,42,2.5,3e2\n010,53.25,3.125,4\n"


def write(folder, name, content):
    """`content` is text, or rows of cells."""
    if not isinstance(content, str):
        separator = "\t" if name.endswith(".tsv") else ","
        content = "".join(separator.join(map(str, row)) + "\n" for row in content)
    (folder / name).write_bytes(content.encode())
    return folder / name


def read(path, **keys):
    return read_tables(DatasetSpec(path=path, **keys))


def hemisphere(folder, side, thickness_by_id, name=None):
    """An aparcstats2table file in which all the regions of a scan are equally thick."""
    header = [
        f"{side}.aparc.thickness",
        *(f"{side}_{r}_thickness" for r in [*REGIONS, "MeanThickness"]),
        "eTIV",
    ]
    rows = [[scan, *[thickness] * 35, 1500000] for scan, thickness in thickness_by_id]
    return write(folder, name or f"{side}.tsv", [header, *rows])


def noted(dataset, text):
    return any(text in note for note in dataset.notes)


def noise(rows=60, seed=0):
    """Three columns of measurements that tell nothing."""
    values = np.random.default_rng(seed).normal(5, 1, (3, rows)).round(2)
    return dict(zip(("f0", "f1", "f2"), values, strict=True))


def thickness(rows=30):
    """The 68 regions under FreeSurfer's names."""
    values = np.random.default_rng(0).normal(2.5, 0.2, (68, rows)).round(3)
    names = [f"{side}_{region}_thickness" for side in ("lh", "rh") for region in REGIONS]
    return dict(zip(names, values, strict=True))


def table(folder, columns, name="t.csv", **options):
    pd.DataFrame(columns).to_csv(folder / name, index=False, **options)
    return folder / name
