"""FreeSurfer's measures, columns of text, and covariates."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from scatcli.errors import InputError
from scatcli.modalities.tables.new_rows import input_spec, read_new, read_to_score
from scatcli.sources.dataset import DatasetSpec
from tests.modalities.tables.files import noise, noted, read, table

IDS = [f"s{number}" for number in range(60)]
AGES = np.random.default_rng(5).uniform(20, 80, 60).round(1)
CUTS = np.resize(["fair", "good", "ideal"], 60)


@pytest.fixture
def freesurfer(tmp_path):
    a, b, c = noise().values()
    for measure in ("thickness", "area", "volume"):
        table(tmp_path, {f"lh.aparc.{measure}": IDS, f"lh_cuneus_{measure}": a, "eTIV": b}, f"{measure}.csv")
    aseg = {
        "Measure:volume": IDS,
        "Left-Hippocampus": a,
        "3rd-Ventricle": b,
        "EstimatedTotalIntraCranialVol": c,
    }
    table(tmp_path, aseg | {"lhSurfaceHoles": a, "SurfaceHoles": b, "MaskVol-to-eTIV": c}, "aseg.csv")
    people = {"participant_id": IDS, "age": AGES, "sex": ["F", "M"] * 30, "iq": c, "Site": CUTS}
    pd.DataFrame(people)[::-1][:-1].to_csv(tmp_path / "people.csv", index=False)
    return tmp_path


def test_every_measure_is_used_but_no_count_of_quality(freesurfer):
    aseg = ["Left-Hippocampus", "3rd-Ventricle", "EstimatedTotalIntraCranialVol"]
    dataset = read(freesurfer, target="age")
    assert set(dataset.samples.columns) == {
        *aseg,
        "lh_cuneus_thickness",
        "lh_cuneus_area",
        "lh_cuneus_volume",
    }
    assert_array_equal(dataset.sites[1:], CUTS[1:])
    assert read(freesurfer, target="age", measures="aseg").samples.columns == aseg
    assert read(freesurfer, target="age", measures=["thickness"]).samples.columns == ["lh_cuneus_thickness"]
    assert read([freesurfer / "aseg.csv", freesurfer / "people.csv"], target="age").samples.columns == aseg
    with pytest.raises(InputError, match="lists meancurv"):
        read(freesurfer, target="age", measures=["meancurv"])


def test_covariates_are_joined_from_any_table_also_for_new_rows(freesurfer):
    keys = {"target": "age", "measures": ["area"], "covariates": ["sex", "IQ"]}
    dataset = read(freesurfer, **keys)
    assert dataset.samples.columns == ["lh_cuneus_area", "IQ", "sex=M"]
    assert_array_equal(dataset.covariates[1:].T, [noise()["f2"][1:], np.arange(1, 60) % 2])
    assert np.isnan(dataset.covariates[0]).all()  # the subject stays, though people.csv lacks it
    model = input_spec(dataset, np.arange(60), DatasetSpec(**keys))
    assert_array_equal(read_new([freesurfer], model, "regression").samples.values, dataset.samples.values)
    with pytest.raises(InputError, match="no column 'sex'"):
        read_new([freesurfer / "area.csv"], model, "regression")
    with pytest.raises(InputError, match="is the target"):
        read(freesurfer, target="age", covariates="Age")


def test_text_with_few_values_is_a_feature_unless_it_is_bookkeeping_or_the_target(tmp_path):
    others = {"split": ["train", "test"] * 30, "site": CUTS, "band": np.where(AGES > 50, "high", "low")}
    dataset = read(table(tmp_path, noise() | others | {"cut": CUTS, "price": AGES}), target="price")
    assert dataset.samples.columns == ["f0", "f1", "f2", "cut=fair", "cut=good", "cut=ideal"]
    assert_array_equal(dataset.samples.values[:, 3:], np.eye(3)[np.arange(60) % 3])
    assert noted(dataset, "the target in words): band")
    labels = {"kind": np.where(CUTS == "fair", "a", "b"), "cut": CUTS, "colour": ["red", "blue"] * 30}
    assert read(table(tmp_path, labels), target="kind").samples.columns == ["colour=red"]


@pytest.mark.parametrize("is_read", [False, True])
def test_new_text_is_coded_as_in_training(tmp_path, is_read):
    trained = read(table(tmp_path, noise() | {"cut": CUTS, "price": AGES}), target="price")
    model = input_spec(trained, np.arange(60), DatasetSpec(target="price"))

    def coded(cuts):
        path = table(tmp_path, noise() | {"Cut": np.resize(cuts, 60), "price": AGES}, "new.csv")
        return (
            read_to_score(DatasetSpec(path=path), model, "regression")
            if is_read
            else read_new([path], model, "regression")
        )

    dataset = coded(["IDEAL", "good", "superb"])
    assert_array_equal(dataset.samples.values[:3, 3:], [[0, 0, 1], [0, 1, 0], [np.nan] * 3])
    assert noted(dataset, "superb")
    with pytest.raises(InputError, match="spell the values"):
        coded(["I", "G"])


def test_a_first_column_of_names_stays_the_subject(tmp_path):
    names = np.repeat(list("abcdefghijkl"), 5)
    dataset = read(table(tmp_path, {"who": names} | noise() | {"price": AGES}), target="price")
    assert dataset.samples.columns == ["f0", "f1", "f2"]
    assert_array_equal(dataset.subjects, names)


def test_a_header_may_explain_its_codes_with_an_equals_sign(tmp_path):
    sex = {"sex (1=M)": np.resize([1, 2], 30), "hand (L=left)": np.resize(["L", "R", "R"], 30)}
    dataset = read(table(tmp_path, noise(30) | sex), covariates=list(sex))
    assert dataset.covariates[:3].tolist() == [[1, 0], [2, 1], [1, 1]]
