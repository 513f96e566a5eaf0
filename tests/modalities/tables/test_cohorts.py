import os
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from scatcli.errors import InputError
from scatcli.modalities.tables.cohorts import COHORTS
from scatcli.modalities.tables.new_rows import input_spec, read_new
from scatcli.modalities.tables.reader import read_tables
from tests.modalities.tables.files import REGIONS, noted, read, write


def real_cohort(name, files=None):
    paths = [
        Path(os.environ.get("SCAT_TEST_DATA", "data")) / name / file for file in files or COHORTS[name].path
    ]
    if not all(path.exists() for path in paths):
        pytest.skip(f"needs `scat fetch {name}`, or SCAT_TEST_DATA")
    return read_tables(COHORTS[name].model_copy(update={"path": paths}))


def adni_scans(folder, name, scans, visit_columns=("VISCODE",)):
    numbers = [22, 64, 81, 123, *range(200, 268)]
    header = ["RID", *visit_columns, "EXAMDATE", "OVERALLQC", "ST10CV", *(f"ST{n}TA" for n in numbers)]
    write(folder, name, [header, *([*scan[:-1], 1e6, *[2.5] * 71, scan[-1]] for scan in scans)])


def test_ixi():
    dataset = real_cohort("ixi")
    assert dataset.samples.values[dataset.labelled].shape == (556, 68)
    assert len(dataset) == 576


def test_abide():
    dataset = real_cohort("abide")
    assert dataset.samples.values[dataset.labelled].shape == (1035, 68)
    assert np.isnan(dataset.samples.values).any(axis=1).sum() == 8
    assert len(set(dataset.groups)) == 20


def test_abide_with_destrieux_regions():
    files = [f"{side}.aparc.a2009s_table_thickness.tsv" for side in ("lh", "rh")]
    assert real_cohort("abide", [*files, COHORTS["abide"].path[-1]]).samples.values.shape == (1035, 148)


def test_adni(tmp_path):
    first = [
        [2, "sc", "2006-01-01", "Pass", 2],
        [2, "m24", "2008-01-01", "", -4],
        [3, "sc", "2006-01-01", "Fail", 2],
    ]
    adni_scans(tmp_path, "UCSFFSX.csv", first)
    second = [[4, "v02", "scmri", "2012-01-01", "Partial", 3], [5, "v02", "scmri", "2012-01-01", "Pass", 3]]
    adni_scans(tmp_path, "UCSFFSX51.csv", second, ("VISCODE", "VISCODE2"))
    merge = "RID,VISCODE,AGE,EXAMDATE_bl,SITE,DX\n2,bl,70,2006-01-01,11,CN\n2,m24,70,2006-01-01,11,MCI\n"
    write(tmp_path, "ADNIMERGE.csv", merge + "4,bl,60,2011-01-01,12,CN\n")
    dataset = read_tables(COHORTS["adni"].model_copy(update={"path": tmp_path}))
    assert dataset.ids.tolist() == ["2_sc", "2_m24", "4_scmri", "5_scmri"]
    assert dataset.subjects.tolist() == ["2", "2", "4", "5"]
    assert dataset.samples.values.shape == (4, 68)
    assert_array_equal(dataset.samples.values[:, -1], [2, np.nan, 3, 3])
    assert_allclose(dataset.targets, [70, 72, 61, np.nan], atol=0.01)
    assert noted(dataset, "dropped 1 scan(s) whose OVERALLQC is Fail")
    assert_array_equal(read(tmp_path, target="AGE").targets, dataset.targets)

    controls = read(tmp_path, group="SITE", train_where={"DX": "CN"})
    assert controls.trainable.tolist() == [True, False, True, False]
    assert controls.groups.tolist() == ["11", "11", "12", "unknown"]
    remembered = input_spec(dataset, np.arange(4), COHORTS["adni"])
    cohort = read_new([tmp_path / "UCSFFSX.csv"], remembered, "regression")
    assert cohort.ids.tolist() == ["2_sc", "2_m24"]

    write(tmp_path, "ADNIMERGE.csv", merge.replace("2006-01-01", "01/02/2006"))
    with pytest.raises(InputError, match=r"row 2, column 'EXAMDATE_bl'.*not a date"):
        read(tmp_path)


@pytest.mark.parametrize("suffix", ["", "_thickness"])
def test_ppmi(tmp_path, suffix):
    regions = [f"{side}_{region}" for side in ("lh", "rh") for region in [*REGIONS, "MeanThickness"]]
    visits = [[3001, "BL"], [3001, "V04"], [3002, "BL"]]
    for name, ending, value in (("FS7_APARC_CTH_2024.csv", suffix, 2.5), ("FS7_APARC_SA_2024.csv", "", 900)):
        header = ["PATNO", "EVENT_ID", *(region + ending for region in regions)]
        write(tmp_path, name, [header, *(visit + [value] * 70 for visit in visits)])
    write(
        tmp_path,
        "Age_at_visit_2024.csv",
        "PATNO,EVENT_ID,AGE_AT_VISIT\n3001,V04,66\n3001,BL,65\n3002,V04,9\n",
    )
    dataset = read(tmp_path)
    assert_array_equal(dataset.samples.values, np.full((3, 68), 2.5))
    assert_array_equal(dataset.targets, [65, 66, np.nan])
    assert dataset.subjects.tolist() == ["3001", "3001", "3002"]
    assert dataset.samples.columns[0] == "lh_bankssts_thickness"
