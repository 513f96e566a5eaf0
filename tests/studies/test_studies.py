from pathlib import Path

import numpy as np
import pytest

from scatcli.experiment.plan.experiment import Experiment
from scatcli.pipeline.step import Context
from scatcli.studies.littlewood_paley import littlewood_paley
from scatcli.studies.properties import weighted
from scatcli.studies.samples import each_pipeline
from scatcli.studies.stability import reestimated
from scatcli.transforms.wavelet2d import WaveletScattering
from tests.commands import refusal, scat, scat_json, sets
from tests.report.synthetic import cohort, stripes


def series(summary, name):
    (chart,) = (chart for chart in summary["charts"] if chart["name"] == name)
    return {line["label"]: np.array(line["y"]) for line in chart["series"]}


def test_listing():
    names = [study["name"] for study in scat_json("study")["studies"]]
    assert names == ["approximation", "variance", "properties", "stability", "pruning"]


def test_approximation_fits_a_digit_better_than_the_others():
    summary = scat_json(
        "study", "approximation", "digits", *sets({"transform.J": 2, "model.max_dimension": 12})
    )
    errors = series(summary, "errors")
    assert list(errors) == ["In(1)", "Out(1)", "In(4)", "Out(4)"]
    assert all((np.diff(curve) <= 1e-7).all() for curve in errors.values())
    assert all(record["In / Out"] < 0.5 for record in summary["measurements"])


def test_variance_of_noise_falls_about_fourfold_with_each_scale(tmp_path):
    noise = stripes(tmp_path, per_class=3, side=64, noise=100)
    summary = scat_json("study", "variance", noise, *sets({"transform.J": 3, "transform.order": 0}))
    variances = series(summary, "decay")["about the image's mean"]
    assert variances[:-1] / variances[1:] == pytest.approx([4, 4], rel=0.2)


def test_properties_hold():
    summary = scat_json("study", "properties", "digits")
    frame, change = series(summary, "littlewood-paley"), series(summary, "deformation")
    assert frame["morlet, largest"].max() == pytest.approx(1, abs=1e-3)
    assert frame["gabor, largest"].max() == pytest.approx(1.07, abs=0.01)
    assert len(series(summary, "energy")) == 4
    assert all(0.2 < ratios.max() <= 1 for ratios in series(summary, "contraction").values())
    assert all((np.diff(changes) < 0).all() for changes in series(summary, "translation").values())
    assert (change["scattering, fine grating"][1:] < change["Fourier modulus, fine grating"][1:]).all()


@pytest.mark.parametrize("oversampling", [0, 1])
def test_weighted_energy_of_a_slow_wave_is_what_the_frame_predicts(oversampling):
    transform = WaveletScattering(J=2, order=0, oversampling=oversampling, boundary="zero")
    rows, columns = np.indices((160, 160)) - 79.5
    image = np.exp(-(rows**2 + columns**2) / 800)
    share = np.sum(weighted(transform, image[None]) ** 2) / np.sum(image**2)
    assert share == pytest.approx(littlewood_paley(transform.settings, np.zeros(2)), rel=0.03)


def test_scattering_is_steadier_than_pca(tmp_path):
    summary = scat_json(
        "study", "stability", cohort(tmp_path), *sets({"model.kind": "ridge", "transform.J": 3})
    )
    moves = {record["model"]: record["predictions move by"] for record in summary["measurements"]}
    assert len(moves) == 5
    assert 0 < moves["diffusion + ridge"] < moves["pca + ridge"]
    assert all(rises[-1] == 0 for rises in series(summary, "error").values())


@pytest.mark.parametrize("kinds", [("covariance", "ridge"), ("pca", "ridge"), ("none", "vnn")])
def test_reestimation_changes_only_the_covariance_of_a_copy(tmp_path, kinds):
    overrides = (f"transform.kind={kinds[0]}", f"model.kind={kinds[1]}")
    if kinds[1] == "vnn":
        pytest.importorskip("torch")
        overrides += ("model.epochs=3",)
    experiment = Experiment.open(str(cohort(tmp_path)), overrides)
    _, parts, pipeline = next(each_pipeline(experiment))
    values = experiment.dataset.samples.values

    def predict(pipeline):
        return pipeline.model.predict(pipeline.features(values[parts.test], Context()))

    before = predict(pipeline)
    assert not np.allclose(predict(reestimated(pipeline, values[parts.train[:4]])), before)
    assert predict(reestimated(pipeline, values[parts.train[::-1]])) == pytest.approx(before)
    assert (predict(pipeline) == before).all()


def test_pruning_starts_from_the_error_that_evaluate_gives(tmp_path):
    config, settings = (
        cohort(tmp_path),
        {"transform.wavelet": "diffusion", "transform.J": 3, "transform.order": 2},
    )
    summary = scat_json("study", "pruning", config, *sets(settings))
    counts = series(summary, "features")["diffusion"]
    assert counts[0] == 8 * (1 + 3 + 9) and counts[-1] < counts[0] and (np.diff(counts) <= 0).all()
    (row,) = scat_json("evaluate", config, *sets(settings))["rows"]
    assert summary["measurements"][0]["MAE"] == pytest.approx(row["metrics"]["mae"])


def test_each_setting_has_its_own_folder_that_a_report_reads(tmp_path):
    data = stripes(tmp_path, per_class=2)
    folders = [scat_json("study", "variance", data, "--set", f"transform.J={J}")["folder"] for J in (2, 3, 2)]
    assert folders[0] == folders[2] != folders[1]
    assert "variance in an image" in scat("study", "variance", data, "--set", "transform.J=2").stdout
    assert [Path(name).name for name in scat_json("report", folders[0])["figures"]] == [
        "variance-stripes-decay.png"
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["figure9"], "choose from approximation"),
        (["stability", "digits"], "needs tables"),
        (["variance", "ixi"], "needs images"),
        (["variance", "digits"], "the largest J is 3"),
        (["properties", "digits", "--set", "transform.boundary=reflect"], "needs transform.boundary: zero"),
        (["approximation", "digits", "--set", "sweep.transform.J=[1,2]"], "takes one setting"),
    ],
)
def test_unsuitable_requests_are_refused(arguments, message):
    assert message in refusal("study", *arguments)


@pytest.mark.parametrize("cohort_name", ["ixi", "abide"])
def test_bundled_sweeps_share_their_test_parts(real_data, cohort_name):
    real_data(cohort_name)
    for name in ("models", "labels"):
        experiment = Experiment.open(f"{cohort_name}-{name}")
        tests = {tuple(experiment.splitter(row.config.split).parts(3).test) for row in experiment.rows}
        assert len(tests) == 1
