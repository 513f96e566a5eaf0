import numpy as np
import pytest
from numpy import nan
from numpy.testing import assert_array_equal

from scatcli.errors import InputError
from scatcli.modalities.tables.new_rows import read_new
from tests.modalities.tables.files import CLEAN, REGIONS, hemisphere, noted, read, write


def with_column(folder, name, cells):
    return write(
        folder, "t.csv", [["id", name, "x"], *([f"s{i}", cell, i % 4] for i, cell in enumerate(cells))]
    )


def test_hemispheres_and_ages_join_on_their_ids(tmp_path):
    hemisphere(tmp_path, "lh", [("a", 2), ("b", 3), ("c", 4), ("d", 5), ("e", 1), ("e", 2), ("a", 2)])
    hemisphere(tmp_path, "rh", [("c", 4.5), ("b", 0), ("a", 2.5), ("e", 1)])
    write(tmp_path, "ages.csv", "code,age,mri_age\nB,30,30\na,20,20\na,20,20\nc,40,40\nc,41,41\nz,9,9\n")
    write(tmp_path, "README.txt", "Not a table")
    dataset = read(tmp_path, target="age")
    assert dataset.ids.tolist() == ["a", "b", "c"]
    assert dataset.samples.columns == [f"{side}_{r}_thickness" for side in ("lh", "rh") for r in REGIONS]
    assert_array_equal(dataset.samples.values[:, [0, -1]], [[2, 2.5], [3, nan], [4, 4.5]])
    assert_array_equal(dataset.targets, [20, 30, nan])
    for text in ("lacks them, 1 id(s): d", "conflicting rows of 1 id(s): e", "'age' values of 1 id(s): c"):
        assert noted(dataset, text)
    assert noted(dataset, "34 missing cell(s) in 1 row(s)")


def test_the_table_of_targets_adds_features_only_on_request(tmp_path):
    paths = [
        write(tmp_path, "ages.csv", "id,age,mri_age,sex\nb,30,31,1\na,20,21,2\n"),
        write(tmp_path, "x.csv", "id,x1,x2,remark\na,1,2,ok\nb,3,,ok\n"),
    ]
    assert read(paths, target="age").samples.columns == ["x1", "x2"]
    dataset = read(paths, target="age", columns=["X*", "sex"])
    assert_array_equal(dataset.samples.values, [[1, 3, nan], [2, 1, 2]])
    assert dataset.targets.tolist() == [30, 20]


def test_tables_with_the_same_features_are_stacked(tmp_path):
    write(tmp_path, "one.csv", "id,age,x,y\na,20,1,2\n")
    write(tmp_path, "two.csv", "id,age,Y,x\nb,30,4,3\n")
    dataset = read(tmp_path, target="age")
    assert dataset.samples.values.tolist() == [[1, 2], [3, 4]]
    assert dataset.targets.tolist() == [20, 30]


def test_scans_of_one_subject_share_it(tmp_path):
    scans = ["sub-1_ses-a", "sub-1_ses-b.long.base", "t1.long.anna", "t2.long.anna", "t1", "007", "007"]
    dataset = read(hemisphere(tmp_path, "lh", [(scan, 2) for scan in scans]))
    assert dataset.ids.tolist() == scans
    assert dataset.subjects.tolist() == ["sub-1", "sub-1", "anna", "anna", "anna", "007", "007"]
    assert not dataset.labelled.any()


def test_sessions_take_their_participants_row(tmp_path):
    hemisphere(tmp_path, "lh", [("sub-1_ses-a", 2), ("sub-1_ses-b", 2), ("sub-2_ses-a", 2)])
    write(tmp_path, "participants.tsv", "participant_id\tage\nsub-2\t50\nsub-1\t40\n")
    assert read(tmp_path, target="age").targets.tolist() == [40, 40, 50]


def test_a_repeated_id_keeps_each_rows_target(tmp_path):
    dataset = read(
        write(tmp_path, "t.csv", "scan_id,subject,age,x\n1,a,20,1\n2,a,22,2\n3,,9,9\n"), target="age"
    )
    assert (dataset.subjects.tolist(), dataset.targets.tolist()) == (["a", "a"], [20, 22])
    assert dataset.samples.columns == ["x"]
    assert noted(dataset, "dropped 1 row(s) with no id")


def test_a_table_with_no_id_is_named_by_line(tmp_path):
    dataset = read(write(tmp_path, "t.csv", "x,y,kind\n1.5,2,cat\n3,4,Cat\n5,6,cat\n7,8,NA\n"), target="kind")
    assert dataset.ids.tolist() == ["2", "3", "4", "5"]
    assert dataset.targets.tolist() == ["cat", "cat", "cat", ""]


def test_groups_and_train_where(tmp_path):
    path = write(tmp_path, "t.csv", "id,site,dx,ok,x\na,1,Control,yes,1\nb,1.0,ad,yes,2\nc,,control,no,3\n")
    dataset = read(path, group="site", train_where={"dx": "control", "ok": True})
    assert dataset.groups.tolist() == ["1", "1", "unknown"]
    assert dataset.trainable.tolist() == [True, False, False]
    assert noted(dataset, "1 row(s) whose 'dx' is ad")
    assert dataset.samples.columns == ["x"]
    assert read(path, train_where={"site": [1, 2]}).trainable.tolist() == [True, True, False]


@pytest.mark.parametrize(
    ("name", "cells", "task"),
    [
        ("AGE_AT_SCAN", [20, 30, 40], "regression"),
        ("score", [1.5, 2, "n/a"], "regression"),
        ("score", range(30), "regression"),
        ("ill", [0, 1, 1], "classification"),
        ("label", range(10), "classification"),
        ("age_group", [1, 2, 3], "classification"),
        ("kind", ["a", "b", "c"], "classification"),
    ],
)
def test_the_task_is_inferred_where_it_is_clear(tmp_path, name, cells, task):
    assert read(with_column(tmp_path, name, cells), target=name).task == task


def test_an_unclear_task_is_asked_for(tmp_path):
    path = with_column(tmp_path, "stage", [1, 2, 3])
    with pytest.raises(InputError, match=r"set dataset\.task"):
        read(path, target="stage")
    assert read(path, target="stage", task="classification").targets.tolist() == ["1", "2", "3"]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"target": "ages"}, "did you mean 'age'"),
        ({"id": "name"}, "no column 'name'"),
        ({"columns": "lh_*"}, r"dataset\.columns matches no"),
        ({"target": "age", "columns": ["a", "AGE"]}, "is the target"),
        ({"train_where": {"b": 5}}, "'b' holds -2, 3e2, 4"),
    ],
)
def test_wrong_keys_are_named(tmp_path, keys, message):
    with pytest.raises(InputError, match=message):
        read(write(tmp_path, "t.csv", CLEAN), **keys)


def test_ids_that_never_match_are_shown(tmp_path):
    hemisphere(tmp_path, "lh", [("007", 2)])
    write(tmp_path, "ages.csv", "id,age\n7,20\n")
    with pytest.raises(InputError, match=r"\(007\) is in ages\.csv \(7\)"):
        read(tmp_path, target="age")


def test_a_cohort_is_matched_by_column_name(tmp_path):
    columns = ["rh_insula_thickness", "lh_cuneus_thickness"]
    model = {"columns": columns, "keys": {"id": "FILE_ID", "target": "AGE_AT_SCAN", "subject": "who"}}
    paths = [
        hemisphere(tmp_path, "lh", [("a", 2), ("b", 3)]),
        hemisphere(tmp_path, "rh", [("b", 5), ("a", 4)]),
    ]
    cohort = read_new(paths, model, "regression")
    assert cohort.samples.columns == columns
    assert cohort.samples.values.tolist() == [[4, 2], [5, 3]]
    assert np.isnan(cohort.targets).all()
    assert (cohort.groups, cohort.trainable) == (None, None)

    ages = write(tmp_path, "ages.csv", "Name,Age\nb,30\n")
    assert_array_equal(read_new([ages, *paths], model, "regression").targets, [nan, 30])
    with pytest.raises(InputError, match="no column 'rh_insula_thickness'"):
        read_new(paths[:1], model, "regression")


def test_a_cohort_may_spell_its_regions_another_way(tmp_path):
    path = write(tmp_path, "t.csv", "id,LH_G&S_subcentral_thickness,lh cuneus\na,2.5,1.5\n")
    columns = ["lh_cuneus_thickness", "lh_G_and_S_subcentral_thickness"]
    cohort = read_new([path], {"columns": columns, "keys": {"target": "dx"}}, "classification")
    assert (cohort.samples.values.tolist(), cohort.targets.tolist()) == ([[1.5, 2.5]], [""])
