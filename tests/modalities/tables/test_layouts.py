import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from scatcli.errors import InputError
from scatcli.modalities.tables.reader import recognises, resolve_spec
from scatcli.sources.dataset import DatasetSpec
from scatcli.sources.registry import fetch
from tests.modalities.tables.files import noted, read, table, thickness, write

CLEAN = pd.DataFrame(thickness())
IDS = [f"s{row}" for row in range(30)]


def assert_clean(dataset):
    assert dataset.ids.tolist() == IDS
    assert dataset.samples.columns == list(CLEAN.columns)
    assert_array_equal(dataset.samples.values, CLEAN)


def test_enigma_gives_the_regions_under_freesurfers_names(tmp_path):
    enigma = CLEAN.rename(columns=lambda name: f"{name[0].upper()}_{name[3:-10]}_thickavg")
    path = table(tmp_path, enigma.assign(SubjID=IDS, LThickness=2.5, ICV=1.5e6))
    assert_clean(read(path))
    assert_clean(read(path, columns="*_thickavg"))


@pytest.mark.parametrize("bare", [False, True])
@pytest.mark.parametrize("form", ["plain", "transposed", "id last", "side in the file name"])
def test_every_form_of_aparcstats2table_is_read(tmp_path, bare, form):
    for side in ("lh", "rh"):
        half = CLEAN.filter(regex=f"^{side}_").assign(**{f"{side}_MeanThickness_thickness": 2.5})
        half = half.rename(columns=lambda name: name[3:-10] if bare else name).assign(eTIV=1.5e6)
        half = half.set_axis(IDS).T if form == "transposed" else half.set_axis(IDS)
        header = "id" if form == "side in the file name" else f"{side}.aparc.thickness"
        half = half.reset_index(names=header)
        if form == "id last":
            half = half[[*half.columns[1:], header]]
        table(tmp_path, half, f"{side}.tsv", sep="\t")
    assert_clean(read(tmp_path))


def test_an_id_of_any_name_need_not_be_first(tmp_path):
    table(tmp_path, CLEAN.assign(folder=IDS))
    table(tmp_path, {"age": range(49, 19, -1), "who": IDS[::-1]}, "ages.csv")
    assert read(tmp_path, target="age").targets.tolist() == list(range(20, 50))


def test_two_spellings_matter_only_for_a_column_that_is_used(tmp_path):
    path = write(tmp_path, "t.csv", "id,lh_G&S_a_thickness,lh_G_and_S_a_thickness,x\na,1,2,3\n")
    assert read(path, columns="x").samples.values.tolist() == [[3]]
    with pytest.raises(InputError, match="two spellings"):
        read(path)


@pytest.mark.parametrize(
    ("subject", "visit"), [("participant_id", "session_id"), ("src_subject_id", "eventname")]
)
@pytest.mark.parametrize("in_one_column", ["neither", "scans", "ages"])
def test_ages_are_joined_on_subject_and_visit(tmp_path, subject, visit, in_one_column):
    two = {subject: [f"sub-{row // 2}" for row in range(30)], visit: ["ses-1", "ses-2"] * 15}
    one = {subject: [f"sub-{row // 2}_ses-{1 + row % 2}" for row in range(30)]}
    for side in ("lh", "rh"):
        half = CLEAN.filter(regex=f"^{side}_")
        table(tmp_path, half.assign(**one if in_one_column == "scans" else two), f"{side}.csv")
    ages = pd.DataFrame(one if in_one_column == "ages" else two).assign(age=range(20, 50))
    table(tmp_path, ages[::-1], "ages.csv")
    dataset = read(tmp_path, target="age")
    assert dataset.targets.tolist() == list(range(20, 50))
    assert dataset.subjects.tolist() == two[subject]


def test_ages_of_visits_that_the_scans_do_not_name_stop(tmp_path):
    table(tmp_path, CLEAN.assign(subject=IDS))
    table(tmp_path, {"subject": IDS * 2, "visit": np.repeat([1, 2], 30), "age": range(20, 80)}, "ages.csv")
    with pytest.raises(InputError, match=r"ages\.csv gives several values of 'age'.*dataset\.id"):
        read(tmp_path, target="age")


def test_adni_gives_each_passing_scan_once_from_the_newest_release(tmp_path):
    header = "RID,VISCODE2,EXAMDATE,OVERALLQC,ST13TA\n"
    (downloads := tmp_path / "downloads").mkdir()
    write(
        downloads, "UCSFFSX51_11_08_19.csv", header + "1,sc,2011-01-01,Pass,2.1\n2,sc,2011-01-01,Pass,2.2\n"
    )
    newer = "1,scmri,2011-01-01,Pass,2.7\n3,sc,2011-01-01,Hippocampus Only,2.3\n"
    write(downloads, "All_Subjects_UCSFFSX7_01Jan2025.csv", header + newer)
    dataset = read(fetch("adni", tmp_path / "data", downloads))
    assert dict(zip(dataset.subjects, dataset.samples.values[:, 0], strict=True)) == {"1": 2.7, "2": 2.2}
    assert noted(dataset, "dropped 1 scan(s) that are already read")


def test_tables_are_recognised_and_cohorts_resolved(tmp_path):
    assert not recognises(DatasetSpec(path=tmp_path))
    path = table(tmp_path, CLEAN)
    assert all(
        recognises(DatasetSpec(**keys)) for keys in ({"path": path}, {"path": tmp_path}, {"name": "ixi"})
    )
    assert not any(recognises(DatasetSpec(**keys)) for keys in ({"path": "x.npz"}, {"name": "mnist"}))
    resolved = resolve_spec(DatasetSpec(name="ixi", target="sex"), tmp_path)
    assert (resolved.id, resolved.target, resolved.paths[0].parent) == (
        "participant_id",
        "sex",
        tmp_path / "ixi",
    )
