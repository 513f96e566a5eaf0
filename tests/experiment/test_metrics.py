import numpy as np
import pytest
from scipy import stats
from scipy.special import softmax
from sklearn import metrics as reference

from scatcli.experiment.results import metrics
from scatcli.experiment.results.statistics import beats_chance, paired_margin, summarise


def test_metrics_of_numbers_match_scikit_learn():
    truth, predictions = np.random.default_rng(0).normal(size=(2, 50))
    assert metrics.number_metrics(truth, predictions) == pytest.approx(
        {
            "mae": reference.mean_absolute_error(truth, predictions),
            "rmse": reference.root_mean_squared_error(truth, predictions),
            "r2": reference.r2_score(truth, predictions),
            "correlation": stats.pearsonr(truth, predictions).statistic,
            "chance_mae": reference.mean_absolute_error(truth, np.full(50, np.median(truth))),
        }
    )


def test_metrics_of_classes_match_scikit_learn():
    random = np.random.default_rng(0)
    truth = np.repeat([0, 1, 2], [60, 30, 10])
    probabilities = softmax(np.eye(3)[truth] + random.integers(3, size=(100, 3)), axis=1)  # with ties
    predictions = probabilities.argmax(axis=1)
    assert metrics.class_metrics(truth, predictions, probabilities) == pytest.approx(
        {
            "error_percent": 100 * reference.zero_one_loss(truth, predictions),
            "balanced_accuracy_percent": 100 * reference.balanced_accuracy_score(truth, predictions),
            "auc": reference.roc_auc_score(truth, probabilities, multi_class="ovr"),
            "chance_error_percent": 40,
            "chance_balanced_accuracy_percent": 100 / 3,
            "chance_auc": 0.5,
        }
    )
    false, true = metrics.roc_curve(truth == 1, probabilities[:, 1])
    assert np.trapezoid(true, false) == pytest.approx(
        reference.roc_auc_score(truth == 1, probabilities[:, 1])
    )


def test_a_summary_keeps_what_every_run_reports():
    summary = summarise([{"mae": 1.0, "r2": None, "mean_dimension": 9.0}, {"mae": 3.0, "r2": 0.5}])
    assert summary == {"mae": 2.0, "mae_std": pytest.approx(2**0.5), "r2": 0.5, "r2_std": None}


def test_the_interval_is_a_paired_t_interval_widened_for_overlap():
    errors, baseline = np.random.default_rng(0).normal(size=(2, 10))
    plain = np.ptp(stats.ttest_rel(errors, baseline).confidence_interval()) / 2
    assert paired_margin(errors - baseline, 0) == pytest.approx(plain)
    assert paired_margin(errors - baseline, 0.25) == pytest.approx(plain * 3.5**0.5)


def test_random_answers_seldom_beat_chance_however_often_a_subject_is_tested():
    random, verdicts = np.random.default_rng(0), []
    for _ in range(400):
        truth, predictions = np.repeat(random.integers(2, size=(2, 40)), 5, axis=1)
        verdicts.append(beats_chance(truth, predictions, np.arange(200) // 5)["balanced_accuracy_percent"])
    assert np.mean(verdicts) < 0.05
    assert all(beats_chance(truth, truth, np.arange(200) // 5).values())
