import numpy as np
import pytest
from numpy import nan
from numpy.testing import assert_array_equal

from scatcli.errors import InputError
from tests.modalities.tables.files import noise, noted, read, table, thickness, write

ROWS = np.arange(60)
AGES = np.random.default_rng(1).uniform(20, 80, 60).round(1)


def test_z_scores_of_thickness_keep_their_sign(tmp_path):
    scores = {name: ((values - 2.5) / 0.2).round(1) for name, values in thickness().items()}
    assert_array_equal(read(table(tmp_path, scores)).samples.values.T, list(scores.values()))


@pytest.mark.parametrize(
    ("measure", "zero"), [("thickness", nan), ("volume", nan), ("area", nan), ("foldind", 0)]
)
def test_a_size_of_zero_is_a_missing_parcel(tmp_path, measure, zero):
    path = table(tmp_path, {f"lh_cuneus_{measure}": [3, 0, 4], f"lh_insula_{measure}": [2, 2, 3]})
    assert_array_equal(read(path).samples.values[:, 0], [3, zero, 4])


@pytest.mark.parametrize("name", ["brain_age_gap", "age_z", "age"])
def test_a_signed_target_keeps_every_label(tmp_path, name):
    assert_array_equal(read(table(tmp_path, noise() | {name: AGES - 50}), target=name).targets, AGES - 50)


@pytest.mark.parametrize("cell", ["-1", "89+", ">89", "90 or older"])
def test_a_negative_or_open_age_is_missing(tmp_path, cell):
    dataset = read(table(tmp_path, noise() | {"age": [cell, *AGES[1:]]}), target="age")
    assert_array_equal(dataset.targets, [nan, *AGES[1:]])
    assert noted(dataset, "59 with a value")
    assert noted(dataset, f"1 value(s) of 'age' such as '{cell}'") == (cell != "-1")


@pytest.mark.parametrize("code", [999, -999, -9999, 9999, 999.9, 888])
@pytest.mark.parametrize("column", ["score", "f1"])
def test_a_far_out_code_stops_until_it_is_declared(tmp_path, column, code):
    columns = {"id": ROWS + 990} | noise() | {"score": AGES}
    columns[column] = np.where(ROWS % 20 == 7, code, columns[column])
    path = table(tmp_path, columns)
    with pytest.raises(InputError, match=rf"t\.csv, row 9, column '{column}': {code} .*dataset\.missing"):
        read(path, target="score")
    for missing, value in ((code, nan), ([], code)):
        dataset = read(path, target="score", missing=missing)
        assert_array_equal((dataset.targets if column == "score" else dataset.samples.values[:, 1])[7], value)
        assert len(set(dataset.subjects)) == 60


def test_codes_apply_to_classes_and_may_be_words(tmp_path):
    path = table(tmp_path, {"x": ["refused", *AGES[1:]], "dx": [999, 999, *ROWS[2:] % 2]})
    with pytest.raises(InputError, match="column 'dx': 999"):
        read(path, target="dx", missing="refused")
    dataset = read(path, target="dx", missing=["refused", 999])
    assert dataset.targets[:3].tolist() == ["", "0", "1"]


def test_a_usual_code_among_its_neighbours_is_a_value(tmp_path):
    columns = {"balance": [-9999, -9999, -12000, 500, 8000], "price": [999, 999, 120, 640, 870]}
    assert_array_equal(read(table(tmp_path, columns)).samples.values.T, list(columns.values()))


@pytest.mark.parametrize(
    ("cells", "separator", "decimal"),
    [
        (["3,716.0", "950.0", "1,204,000.0"], ",", "."),
        (["3,716", "950", "1,204,000"], ",", "."),
        (["3.716,0", "950,0", "1.204.000,0"], ";", ","),
        (["3 716", "950", "1\xa0204\xa0000"], ";", ","),
        (["3'716.0", "950", "1'204'000"], ",", "."),
    ],
)
def test_thousands_separators_are_read(tmp_path, cells, separator, decimal):
    path = table(tmp_path, noise(3) | {"mass": cells}, sep=separator, decimal=decimal)
    assert read(path, target="mass", task="regression").targets.tolist() == [3716, 950, 1204000]
    assert read(path).samples.values[:, -1].tolist() == [3716, 950, 1204000]


def test_a_lone_mark_is_judged_by_the_rest_of_the_table(tmp_path):
    path = table(tmp_path, noise() | {"mass": [f"{age * 50:,.0f}" for age in AGES]})
    assert_array_equal(read(path, target="mass").targets, (AGES * 50).round())
    with pytest.raises(InputError, match="decimal or thousands"):
        read(write(tmp_path, "t.csv", "x;mass\n1,5;3.716\n2,5;950\n"), target="mass")


@pytest.mark.parametrize("form", ["${:.0f}", "{:.0f}%", "{:.0f} kg"])
def test_amounts_with_a_unit_are_not_classes(tmp_path, form):
    with pytest.raises(InputError, match=r"column 'y'.*no unit"):
        read(table(tmp_path, noise() | {"y": list(map(form.format, AGES))}), target="y")


@pytest.mark.parametrize("form", ["{:02}.03.2020", "{}.3.20", "2020.03.{:02}", "{}/3/2020", "2020-03-{:02}"])
def test_a_column_of_dates_is_no_feature_however_it_is_spelt(tmp_path, form):
    dates = [form.format(1 + row % 4) for row in ROWS]
    assert read(table(tmp_path, noise() | {"seen": dates})).samples.columns == ["f0", "f1", "f2"]
