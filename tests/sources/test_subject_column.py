import pandas as pd
import pytest

from scatcli.sources.sheets.ids import subject_column

ROWS = range(60)
PEOPLE = [str(100 + row // 3) for row in ROWS]
CLASSES = ["ab"[row // 3 % 2] for row in ROWS]


def found(columns, targets=CLASSES):
    sheet = pd.DataFrame({name: list(map(str, cells)) for name, cells in columns.items()}, dtype=object)
    return subject_column(sheet, list(sheet.columns), targets)


@pytest.mark.parametrize(
    "name",
    [
        *("PatientID", "PATIENTID", "patient-id", "Patient #", "id_patient", "src_subject_id", "SubjID"),
        *("lesion_id", "specimen", "Case No", "mouse", "donor", "MRN", "RID", "PATNO", "ID", "coreUID"),
    ],
)
def test_a_repeating_identifier_is_the_subject(name):
    assert found({name: PEOPLE}) == name
    assert found({name: ROWS}) is None


@pytest.mark.parametrize(
    "name",
    ["site_id", "SiteID", "class_id", "session_id", "lipid", "uric_acid", "patient_age", "n_lesions", "PT"],
)
def test_other_repeating_columns_are_not(name):
    assert found({name: PEOPLE}) is None


def test_the_individual_wins_over_its_parts():
    assert (
        found({"lesion_id": [row // 2 for row in ROWS], "patient": [row // 6 for row in ROWS]}) == "patient"
    )
    assert found({"lesion_id": [row % 4 for row in ROWS], "patient": ROWS}) is None


def test_few_individuals_are_subjects_but_categories_and_amounts_are_not():
    assert found({"mouse": [f"M{row % 3}" for row in ROWS]}) == "mouse"
    assert found({"patient": [row % 2 for row in ROWS]}) is None
    assert found({"lesion": [["nevus", "cyst", "wart", "scar"][row % 4] for row in ROWS]}) is None
    assert found({"fish": [row % 7 for row in ROWS]}) is None
    assert found({"sample": [row // 3 + 0.5 for row in ROWS]}) is None


def test_another_spelling_of_the_class_is_no_subject():
    assert found({"taxon_id": PEOPLE}, [f"taxon {person}" for person in PEOPLE]) is None
    assert found({"patient_id": PEOPLE}, [int(person) - 70 for person in PEOPLE]) == "patient_id"
