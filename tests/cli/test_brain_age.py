"""A whole study from one config, as docs/thickness.md describes it."""

import io
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.commands import refusal, scat, scat_json, sets
from tests.synthetic import cohort, write_table

QUICK = {"dataset.target": "age", "transform.kind": "none", "model.kind": "ridge", "search": {}}
CONTROLS = QUICK | {"dataset.train_where": {"diagnosis": "control"}}


def study_table(path, count=240, seed=0, offset=0.0, scans=1):
    """Only the left cuneus ages, and a patient's looks 6 years older. The last site has the oldest people."""
    columns, random = cohort(count, seed, scans), np.random.default_rng(seed)
    is_patient = np.repeat(np.arange(count) % 2 == 1, scans)
    columns["age"] = (columns["age"] / 2 + 25 * (columns["site"] == "west")).round(1)
    for name in (name for name in columns if name.endswith("thickness")):
        columns[name] = random.normal(2.5, 0.1, count * scans).round(4)
    ages = columns["age"] + 6 * is_patient + offset + random.normal(0, 3, count * scans)
    columns["lh_cuneus_thickness"] = (3 - 0.01 * ages).round(4)
    return write_table(path, columns | {"diagnosis": np.where(is_patient, "patient", "control")})


def test_folds_give_everyone_one_gap_a_repeat_and_recover_a_planted_one(tmp_path):
    table = study_table(tmp_path / "t.csv", scans=2)
    keys = CONTROLS | {"split.by": "folds", "split.repeats": 2, "contrast.by": "diagnosis"}
    found = scat_json("evaluate", table, *sets(keys), "--permutations", 49)
    (row,), lines = found["rows"], pd.read_csv(Path(found["folder"], "predictions.csv"))
    assert len(lines) == 960 and (lines.groupby(["seed", "id"]).size() == 1).all()
    assert (lines.groupby(["seed", lines.id.str.partition("_")[0]]).fold.nunique() == 1).all()
    assert ((lines.part == "test") == (lines.diagnosis == "control")).all()
    for _, fold in lines.groupby(["seed", "fold"]):  # one straight line corrects patients and controls
        assert abs(fold.target.corr(fold.gap - fold.gap_corrected)) > 0.9999
    tested = lines[lines.part == "test"]
    assert row["coverage_percent"] == pytest.approx(
        100 * tested.target.between(tested.lower, tested.upper).mean()
    )
    assert 85 < row["coverage_percent"] < 95 and abs(row["gap_correlation"]) < 0.1
    (difference,) = row["contrast"]["differences"]
    assert difference["interval"][0] < 6 * row["contrast"]["slope"] < difference["interval"][1]
    assert row["contrast"]["slope"] > 0.9 and difference["p_value"] < 1e-6
    assert row["contrast"]["adjusted_for"] == ["site", "age"]
    assert row["permutation_test"]["p_values"] == {"mae": 0.02}
    assert row["metrics"]["mae"] < row["site_alone"]["mae"] < row["metrics"]["chance_mae"]
    errors = tested.gap.abs().groupby(tested.site).mean()
    assert {site["name"]: site["metrics"]["mae"] for site in row["sites"]} == pytest.approx(errors.to_dict())

    written = scat_json("report", found["folder"])
    assert {"t-contrast", "t-importance", "t-sites"} <= {Path(figure).stem for figure in written["figures"]}
    first, second = pd.read_csv(Path(found["folder"], "tables/t-importance.csv")).head(2).itertuples()
    assert first.name == "lh_cuneus" and first.shift > 10 * second.shift
    assert "The site alone gives" in scat("evaluate", table, *sets(keys)).stdout


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"contrast.by": "diagnosys"}, "did you mean 'diagnosis'"),
        ({"contrast.by": "age"}, "2 to 20 groups"),
        ({"contrast.adjust": ["site"]}, "set by"),
        ({"contrast.by": "diagnosis", "contrast.reference": "well"}, "choose from control, patient"),
        ({"contrast.by": "diagnosis", "dataset.target": "site"}, "numeric target"),
    ],
)
def test_a_mistaken_contrast_stops(tmp_path, keys, message):
    assert message in refusal("evaluate", study_table(tmp_path / "t.csv", 60), *sets(QUICK | keys))


def test_a_saved_model_gives_no_gap_for_its_subjects_and_is_calibrated_on_controls(tmp_path):
    table, model = study_table(tmp_path / "t.csv"), tmp_path / "m.h5"
    scat("fit", table, *sets(CONTROLS), "--all", "-o", model)

    def predicted(*arguments):
        return pd.read_csv(io.StringIO(scat("predict", model, *arguments, "--keep", "diagnosis").stdout))

    own = predicted(table)
    assert (own.gap.isna() == (own.diagnosis == "control")).all() and own.prediction.notna().all()
    assert "split.by=folds" in scat("predict", model, table).stderr
    new, controls = (study_table(tmp_path / f"{seed}.csv", 100, seed, offset=10) for seed in (1, 2))
    assert predicted(new).groupby("diagnosis").gap.mean().control > 8
    gaps = predicted(new, "--calibrate-on", controls).groupby("diagnosis").gap_corrected.mean()
    np.testing.assert_allclose(gaps, [0, 6], atol=1.5)
    assert "has 0" in refusal("predict", model, new, "--calibrate-on", table)
    assert "no column 'sex'" in refusal("predict", model, new, "--keep", "sex")
    for _ in range(2):  # an earlier output may be replaced
        scat("predict", model, new, "--target", "age", "-o", tmp_path / "out.csv")


def test_the_manuals_study_of_abide(real_data, tmp_path):
    if not (real_data("abide") / "aseg_table.tsv").exists():
        pytest.skip("needs ABIDE's areas and volumes: scat fetch abide")
    page = (Path(__file__).parents[2] / "docs/thickness.md").read_text()
    (config := tmp_path / "autism.yaml").write_text(re.search(r"# autism.yaml\n(.*?)```", page, re.DOTALL)[1])
    found = scat_json("evaluate", config, "--permutations", 99)
    (row,) = found["rows"]
    assert (
        row["metrics"]["mae"] < 2.8
        and 87 <= row["coverage_percent"] <= 93
        and abs(row["gap_correlation"]) < 0.1
    )
    assert [group["subjects"] for group in row["contrast"]["groups"]] == [530, 505]
    scat("report", found["folder"])
