import numpy as np
import pytest
from sklearn import datasets

from scatcli.errors import InputError
from tests.modalities.tables.files import noise, noted, read, table

ROWS = np.arange(60)
RANDOM = np.random.default_rng(1)
AGES = RANDOM.uniform(20, 80, 60).round(1)
SORTED_CLASSES = {"kind": np.repeat(["a", "b", "c"], 20)}
NOISE = ["f0", "f1", "f2"]


def same_groups(found, expected):
    return len(set(found)) == len(set(expected)) == len(set(zip(found, expected, strict=True)))


@pytest.mark.parametrize("name", ["PatientID", "lesion_id", "specimen", "Case No", "mouse", "family_id"])
@pytest.mark.parametrize("scans", [{}, {"scan_id": [f"s{row}" for row in ROWS]}])
def test_a_repeating_identifier_is_the_subject_and_no_feature(tmp_path, name, scans):
    columns = scans | noise() | {name: 100 + ROWS // 3, "site_id": ROWS % 2} | SORTED_CLASSES
    dataset = read(table(tmp_path, columns), target="kind")
    assert same_groups(dataset.subjects, ROWS // 3)
    assert dataset.samples.columns == NOISE


def test_the_patient_wins_over_the_lesion_and_the_visit(tmp_path):
    columns = {"lesion_id": ROWS // 2, "Patient": ROWS // 6} | noise()
    assert same_groups(read(table(tmp_path, columns)).subjects, ROWS // 6)
    path = table(tmp_path, {"mouse": ROWS // 20, "day": ROWS % 20} | noise())
    assert same_groups(read(path, id=["mouse", "day"]).subjects, ROWS // 20)


@pytest.mark.parametrize(
    "form",
    [
        "sub-X{}_tp{}",
        "sub-{}_run-{}",
        "sub-{}_acq-a{}_T1w",
        "OAS2_{}_MR{}",
        "p{}_m0{}",
        "{}-visit{}",
        "P{}_V{}",
    ],
)
def test_visits_share_their_subject(tmp_path, form):
    ids = [form.format(row // 3, row % 3) for row in ROWS]
    assert same_groups(read(table(tmp_path, {"id": ids} | noise())).subjects, ROWS // 3)


@pytest.mark.parametrize("form", ["group{}_m{:02}", "sub-site{}_{:03}", "sub-{}-{}", "UM_{}_{:07}"])
def test_a_serial_number_is_no_visit(tmp_path, form):
    ids = [form.format(row % 2, row // 2) for row in ROWS]
    assert len(set(read(table(tmp_path, {"id": ids} | noise())).subjects)) == 60


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("No", ROWS + 1),
        ("index", ROWS * 7),
        ("X", ROWS + 1.0),
        ("MRN", np.sort(RANDOM.choice(10**7, 60))),
        ("Chart Number", np.sort(RANDOM.choice(10**7, 60))),
        ("laufnummer", RANDOM.permutation(60) + 1001),
        ("V1", np.sort(RANDOM.choice(90, 60, replace=False))),
        ("#", ROWS % 20),
        ("Nr", ROWS // 3),
    ],
)
def test_a_counter_is_a_feature_only_on_request(tmp_path, name, cells):
    path = table(tmp_path, noise() | {name: cells} | SORTED_CLASSES)
    assert read(path, target="kind").samples.columns == NOISE
    assert read(path, target="kind", columns=["*", name]).samples.columns == [*NOISE, name]


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("year", ROWS + 1950),
        ("price", np.sort(RANDOM.choice(10**5, 60, replace=False))),
        ("pulse", np.sort(RANDOM.integers(50, 110, 60))),
        ("load", ROWS * 5),
        ("NO", RANDOM.integers(5, 80, 60)),
        ("index", RANDOM.uniform(0, 1, 60)),
        ("X", RANDOM.integers(1, 30, 60)),
        ("price_index", RANDOM.choice(10**4, 60, replace=False)),
        ("lipid", RANDOM.integers(100, 300, 60)),
        ("reads", np.append(RANDOM.pareto(0.7, 59).astype(int), 10**6)),
        ("birth_weight", RANDOM.integers(2000, 4500, 60)),
    ],
)
def test_a_real_measurement_stays(tmp_path, name, cells):
    dataset = read(table(tmp_path, {name: cells} | noise() | {"age": AGES}), target="age")
    assert dataset.samples.columns == [name, *NOISE]
    assert len(set(dataset.subjects)) == 60


@pytest.mark.parametrize("name", ["iris", "wine", "breast_cancer", "diabetes", "digits"])
def test_well_known_tables_are_read_whole(tmp_path, name):
    bunch = getattr(datasets, f"load_{name}")(as_frame=True)
    task = "regression" if name == "diabetes" else "classification"
    dataset = read(table(tmp_path, bunch.frame), target="target", task=task)
    np.testing.assert_array_equal(dataset.samples.values, bunch.data)


def test_other_ages_and_birth_dates_do_not_predict_age(tmp_path):
    rough = (AGES + RANDOM.normal(0, 5, 60)).round()
    others = {"birth_year": 2020 - rough, "AgeAtBaseline": rough, "YOB": 2020 - rough, "agemos": 12 * rough}
    path = table(tmp_path, noise() | others | {"age": AGES, "score": RANDOM.normal(size=60)})
    dataset = read(path, target="age")
    assert dataset.samples.columns == [*NOISE, "score"]
    assert noted(dataset, "4 column(s) (other ages or birth dates)")
    assert read(path, target="score").samples.columns == [*NOISE, *others, "age"]


@pytest.mark.parametrize(
    ("target", "copy", "cause"),
    [
        (AGES, -2.2 * AGES, r"correlates at -1\.000"),
        (SORTED_CLASSES["kind"], ROWS // 20, "one value for each"),
    ],
)
def test_a_copy_of_the_target_stops_until_it_is_listed_or_left_out(tmp_path, target, copy, cause):
    path = table(tmp_path, noise() | {"copy": np.where(ROWS % 9, copy, np.nan), "y": target})
    for columns in (None, "*"):
        with pytest.raises(InputError, match=rf"t\.csv: column 'copy' .*{cause}.*dataset\.columns"):
            read(path, target="y", columns=columns)
    assert read(path, target="y", columns="!copy").samples.columns == NOISE
    assert read(path, target="y", columns=["*", "copy"]).samples.columns == [*NOISE, "copy"]


def test_notes_give_each_columns_own_reason(tmp_path):
    cars = noise() | {"No": ROWS, "make": [f"m{row % 40}" for row in range(60)], "blank": "", "mpg": AGES}
    cars["f0"][0] = np.nan
    dataset = read(table(tmp_path, cars), target="mpg")
    for text in ("(they only number the rows): No", "(text): make", "(empty): blank", "1 missing cell(s)"):
        assert noted(dataset, text)
    assert not noted(dataset, "thickness")
