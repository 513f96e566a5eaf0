import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from scatcli.errors import InputError
from scatcli.modalities.base import PredictOptions
from scatcli.modalities.tables.new_rows import input_spec, read_new, read_to_score
from scatcli.sources.dataset import DatasetSpec
from tests.commands import refusal, scat, scat_json, sets
from tests.modalities.tables.files import noise, noted, read, table, thickness

AGES = np.random.default_rng(1).uniform(20, 80, 60).round(1)
NEW = noise(20, seed=2)


@pytest.fixture
def model(tmp_path):
    spec = DatasetSpec(target="age", missing=[999])
    dataset = read(table(tmp_path, noise() | {"age": AGES}, "train.csv"), target="age")
    return input_spec(dataset, np.arange(50), spec)


@pytest.fixture(params=["predict", "evaluate"])
def either_way(request, tmp_path, model):
    def arrange(columns, **options):
        path = table(tmp_path, {"age": AGES[: len(columns["f1"])]} | columns)
        if request.param == "predict":
            return read_new([path], model, "regression", PredictOptions(**options))
        return read_to_score(DatasetSpec(path=path), model, "regression", PredictOptions(**options))

    return arrange


def test_the_ranges_are_those_of_the_training_rows(model):
    assert_array_equal(model.pop("lowest"), [values[:50].min() for values in noise().values()])
    assert_array_equal(model.pop("highest"), [values[:50].max() for values in noise().values()])
    assert json.loads(json.dumps(model)) == {
        "columns": ["f0", "f1", "f2"],
        "keys": {"id": None, "target": "age", "subject": None, "missing": [999]}
        | {"covariates": None, "train_where": None},
        "levels": {},
        "target_range": [AGES[:50].min(), AGES[:50].max()],
    }


def test_columns_are_matched_in_any_order_and_case(either_way):
    dataset = either_way({"f2": NEW["f2"], "extra": NEW["f1"], "F0": NEW["f0"], "f1": NEW["f1"]})
    assert dataset.samples.columns == ["f0", "f1", "f2"]
    assert_array_equal(dataset.samples.values.T, list(NEW.values()))
    assert dataset.columns == {}
    with pytest.raises(InputError, match="no column 'f0'"):
        either_way({"f1": NEW["f1"], "f2": NEW["f2"]})


@pytest.mark.parametrize("factor", [1000, 10, 0.1, 0.001])
def test_another_unit_stops(either_way, factor):
    with pytest.raises(InputError, match=r"column 'f1' has a median of .* training range is \d"):
        either_way(NEW | {"f1": NEW["f1"] * factor})
    with pytest.raises(InputError, match="training range"):
        either_way({name: values[:1] * factor for name, values in NEW.items()})


@pytest.mark.parametrize("rows", [1, 20])
def test_a_single_odd_row_is_flagged(either_way, rows):
    columns = {name: values[:rows] for name, values in NEW.items()} | {"f2": [50, *NEW["f2"][1:rows]]}
    assert either_way(columns).columns["outside_training_range"].tolist() == ["f2"] + [""] * (rows - 1)


@pytest.mark.parametrize("months", [AGES[:20] * 12, np.linspace(107, 128, 20)])
def test_ages_in_months_stop(either_way, months):
    with pytest.raises(InputError, match="column 'age' has a median"):
        either_way(NEW | {"age": months})


@pytest.mark.parametrize(("column", "factor"), [("f1", 1000), ("f1", 0.001), ("age", 12), ("age", 0.05)])
def test_extrapolating_flags_every_row_in_place_of_the_stop(either_way, column, factor):
    columns = NEW | {"age": AGES[:20]}
    columns[column] = columns[column] * factor
    with pytest.raises(InputError, match="add --extrapolate"):
        either_way(columns)
    dataset = either_way(columns, extrapolate=True)
    assert dataset.columns["outside_training_range"].tolist() == [column] * 20
    assert_allclose(dataset.samples.values[:, 1], columns["f1"])


def test_a_model_gets_its_columns_even_where_the_defaults_leave_them_out(either_way, model):
    odd = {"row_no": np.arange(20), "SurfaceHoles": NEW["f0"], "age_at_onset": NEW["f2"]}
    model.update(columns=["f1", *odd], lowest=None)
    assert_array_equal(either_way(NEW | odd).samples.values.T, [NEW["f1"], *odd.values()])


def test_a_model_is_scored_with_its_own_target_and_covariates(tmp_path):
    def cohort(name, scale=1):
        people = {"id": [f"{name}{n}" for n in range(30)], "sex": ["F", "M"] * 15, "age": AGES[:30]}
        regions = {region: (values + len(name) / 100) * scale for region, values in thickness().items()}
        return table(tmp_path, people | regions, f"{name}.csv")

    plain = {"search": {}, "transform.kind": "none", "model.kind": "ridge"}
    keys = {"dataset.target": "age", "dataset.covariates": ["sex"]}
    scat("fit", cohort("old"), "--all", *sets(plain | keys), "-o", saved := tmp_path / "age.h5")
    for new, options in ((cohort("newer"), ()), (cohort("thick", scale=3), ["--extrapolate"])):
        gaps = [row["gap"] for row in scat_json("predict", saved, new, *options)["predictions"]]
        (scored,) = scat_json("evaluate", new, "--model", saved, *options)["rows"]
        assert scored["metrics"]["mae"] == pytest.approx(np.abs(gaps).mean())
    assert "--extrapolate" in refusal("evaluate", new, "--model", saved)


def test_the_true_age_is_never_a_guess(tmp_path, model):
    def ages(*names, target=None):
        path = table(tmp_path, NEW | {name: AGES[:20] + at for at, name in enumerate(names)})
        return read_new([path], model, "regression", PredictOptions(target=target))

    assert not ages("age_at_onset").labelled.any()
    assert noted(ages("age_at_onset"), "--target")
    assert_array_equal(ages("AGE_AT_SCAN", "age_at_onset").targets, AGES[:20])
    assert_array_equal(ages("AGE_AT_SCAN", "AGE_AT_MPRAGE", target="age_at_mprage").targets, AGES[:20] + 1)
    for names, target, message in (
        (["AGE_AT_SCAN", "AGE_AT_MPRAGE"], None, "AGE_AT_MPRAGE, AGE_AT_SCAN.*--target"),
        (["age_months"], None, "another unit"),
        (["age"], "years", "no column 'years'"),
    ):
        with pytest.raises(InputError, match=message):
            ages(*names, target=target)


def test_the_training_codes_are_missing_in_new_rows(tmp_path, model):
    path = table(tmp_path, NEW | {"f0": [999, *NEW["f0"][1:]]})
    assert np.isnan(read_new([path], model, "regression").samples.values[0, 0])


def test_a_model_with_no_ranges_reads_as_it_was_trained(tmp_path):
    model = {"columns": ["L_cuneus_thickavg", "ICV"], "keys": {"id": None, "target": "age", "subject": None}}
    path = table(tmp_path, {"L_cuneus_thickavg": [2500, 2.5], "ICV": [1e6, -9999]})
    dataset = read_new([path], model, "regression")
    assert_array_equal(dataset.samples.values, [[2500, 1e6], [2.5, np.nan]])
    assert dataset.columns == {}


def test_a_freesurfer_model_takes_an_enigma_table(tmp_path):
    regions = thickness()
    path = table(tmp_path, {f"{name[0].upper()}_{name[3:-10]}_thickavg": regions[name] for name in regions})
    dataset = read_new([path], {"columns": list(regions), "keys": None}, "regression")
    assert_array_equal(dataset.samples.values.T, list(regions.values()))
