import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from scatcli.experiment.metrics import paired_difference, score, summarise


def test_scores_match_scikit_learn():
    truth, predictions = np.random.default_rng(0).normal(size=(2, 50))
    expected = {
        "mae": metrics.mean_absolute_error(truth, predictions),
        "rmse": metrics.root_mean_squared_error(truth, predictions),
        "r2": metrics.r2_score(truth, predictions),
        "correlation": stats.pearsonr(truth, predictions).statistic,
    }
    assert score("regression", truth, predictions) == pytest.approx(expected)
    classes = truth > 0.7, predictions > 0
    assert score("classification", *classes) == pytest.approx(
        {
            "error_percent": 100 * metrics.zero_one_loss(*classes),
            "balanced_accuracy_percent": 100 * metrics.balanced_accuracy_score(*classes),
        }
    )


def test_a_summary_keeps_what_every_run_reports():
    summary = summarise([{"mae": 1.0, "r2": None, "mean_dimension": 9.0}, {"mae": 3.0, "r2": 0.5}])
    assert summary == {"mae": 2.0, "mae_std": pytest.approx(2**0.5), "r2": 0.5, "r2_std": None}


def test_the_interval_is_a_paired_t_interval_widened_for_overlap():
    errors, baseline = np.random.default_rng(0).normal(size=(2, 10))
    plain = stats.ttest_rel(errors, baseline).confidence_interval()
    assert paired_difference(errors, baseline, 0)["interval"] == pytest.approx(list(plain))
    assert np.ptp(paired_difference(errors, baseline, 0.25)["interval"]) == pytest.approx(
        np.ptp(plain) * 3.5**0.5
    )
