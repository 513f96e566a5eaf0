"""Intervals, shuffles and contrasts, against resampling and textbook formulas."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from scatcli.config.schema import Contrast
from scatcli.errors import InputError
from scatcli.experiment.results import outcome
from scatcli.experiment.results.contrast import Design
from scatcli.experiment.results.intervals import metric_intervals
from scatcli.experiment.results.permutations import Shuffler, permutation_test
from scatcli.experiment.run.site_calibration import SiteCalibration
from scatcli.pipeline.interval import fit_margins, interval_columns
from scatcli.pipeline.predictor import Answers
from scatcli.sources.dataset import Dataset, DatasetSpec, Table

CLASSES = np.array(list("abc"))


def run_of(scores, rows):
    has_classes = scores.shape[1] > 1
    answers = Answers(CLASSES[scores[rows].argmax(axis=1)] if has_classes else scores[rows, 0], scores[rows])
    return outcome.Outcome(0, 0, None, [], 0, len(rows), rows, CLASSES[: 3 * has_classes], answers, None, {})


def pooled(truth, scores, rows=None):
    return outcome.Tested([run_of(scores, np.arange(len(truth)) if rows is None else rows)], truth)


def sample(has_classes, count, random):
    if has_classes:
        labels = random.choice(3, count, p=[0.5, 0.3, 0.2])
        return CLASSES[labels], np.eye(3)[labels] + random.normal(0, 0.7, (count, 3))
    truth = random.uniform(20, 80, count)
    return truth, (truth + random.normal(0, 10, count))[:, None]


@pytest.mark.parametrize("has_classes", [False, True])
def test_intervals_match_a_bootstrap_and_count_a_subject_once(has_classes):
    random = np.random.default_rng(0)
    truth, scores = sample(has_classes, 300, random)
    metrics = pooled(truth, scores).metrics()
    found = metric_intervals(pooled(truth, scores), np.arange(300), metrics)
    assert len(found) == (3 if has_classes else 4)
    draws = [pooled(truth, scores, random.integers(300, size=300)).metrics() for _ in range(600)]
    thrice = pooled(np.repeat(truth, 3), np.repeat(scores, 3, axis=0))
    for name, ends in found.items():
        expected = np.quantile([draw[name] for draw in draws], [0.025, 0.975])
        assert_allclose(ends, expected, atol=0.15 * np.ptp(expected))
    assert_allclose(
        *(list(each.values()) for each in (found, metric_intervals(thrice, np.arange(900) // 3, metrics)))
    )


def test_a_perfect_score_on_few_samples_is_not_certain():
    perfect = pooled(CLASSES[np.arange(12) % 3], np.eye(3)[np.arange(12) % 3])
    found = metric_intervals(perfect, np.arange(12), perfect.metrics())
    assert found["error_percent"][1] > 20
    assert found["auc"][0] < 0.8


def test_a_shuffle_keeps_subjects_whole_and_stays_within_sites():
    random = np.random.default_rng(0)
    units = random.permutation(np.repeat(np.arange(40), random.integers(1, 4, 40)))
    shuffled = Shuffler(units + 0.0, units, units % 3)(random)
    assert len(set(zip(units, shuffled, strict=True))) == len(set(shuffled)) == 40
    assert (shuffled % 3 == units % 3).all() and np.mean(shuffled == units) < 0.3
    # Every speaker says every word, so only a shuffle within the speaker can tell anything.
    words = np.arange(60) % 10
    shuffled = Shuffler(words, np.arange(60) // 10, None)(random)
    assert (np.sort(shuffled.reshape(6, 10)) == np.arange(10)).all() and np.mean(shuffled == words) < 0.3


@pytest.mark.parametrize("has_classes", [False, True])
def test_knowing_only_the_site_is_not_significant(has_classes):
    truth, scores = sample(has_classes, 200, np.random.default_rng(1))
    sites = truth = truth if has_classes else truth.round(-1)
    tested = pooled(truth, scores)
    assert set(permutation_test(tested, np.arange(200), None, 99, 0, True).p_values.values()) == {0.01}
    within = permutation_test(tested, np.arange(200), sites, 99, 0, True)
    assert min(within.p_values.values()) > 0.05
    assert_allclose(
        list(within.shuffled.values()), [tested.metrics()[name] for name in within.shuffled], rtol=0.02
    )


def compared(gaps, ages, groups, units=None, sites=None, **keys):
    rows = np.arange(len(gaps))
    table = Table(np.zeros((len(rows), 0)), [])
    dataset = Dataset(table, rows.astype(str), ages, groups=sites, columns={"dx": groups}, target_name="age")
    design = Design(Contrast(by="dx", **keys), dataset, DatasetSpec())
    return design.compare([run_of((ages + gaps)[:, None], rows)], ages, rows if units is None else units)


def test_an_unadjusted_contrast_is_welchs_test_on_subjects():
    random, groups = np.random.default_rng(0), np.repeat(["HC", "AD"], [150, 200])
    gaps, ages = random.normal(0.5 * (groups == "AD"), 1 + (groups == "AD")), random.uniform(20, 80, 350)
    welch = stats.ttest_ind(gaps[150:], gaps[:150], equal_var=False)
    for scans in (1, 3):
        repeated = (np.repeat(values, scans) for values in (gaps, ages, groups, np.arange(350)))
        (found,) = compared(*repeated, adjust=[]).differences
        assert found.group == "AD"
        assert_allclose(found.interval, welch.confidence_interval(), atol=0.003)
        assert_allclose(found.p_value, welch.pvalue, rtol=0.1)
        spread = np.sqrt((149 * gaps[:150].var(ddof=1) + 199 * gaps[150:].var(ddof=1)) / 348)
        assert_allclose(found.effect_size, found.difference / spread, rtol=0.01)


def test_groups_that_differ_in_age_and_site_seldom_differ_in_gap():
    random, groups, significant = np.random.default_rng(0), np.repeat(["control", "patient"], [90, 40]), 0
    for _ in range(200):
        sites = random.binomial(2, np.where(groups == "patient", 0.7, 0.3))
        ages = random.uniform(20, 60, 130) + 15 * (groups == "patient")
        gaps = 2 * sites - 0.004 * ages**2 + random.normal(0, ages / 15)
        significant += compared(gaps, ages, groups, sites=sites.astype(str)).differences[0].p_value < 0.05
    assert significant <= 16
    with pytest.raises(InputError, match="cannot be told from site"):
        compared(gaps, ages, groups, sites=np.where(groups == "patient", "north", "south"))


def test_margins_cover_nine_in_ten_at_both_ends_of_the_range():
    random = np.random.default_rng(0)
    predictions = random.uniform(10, 60, 6000)
    truth = predictions + random.normal(0, predictions / 8)
    bounds = interval_columns(predictions, fit_margins(truth[:2000], predictions[:2000]))
    covered = (bounds["lower"] <= truth) & (truth <= bounds["upper"])
    assert_allclose([covered[predictions < 25].mean(), covered[predictions > 45].mean()], 0.9, atol=0.03)


def test_a_site_calibration_undoes_an_offset_and_a_slope():
    random = np.random.default_rng(0)
    truth = random.uniform(20, 80, 30)
    line = SiteCalibration.fit(truth, 0.7 * truth + 25 + random.normal(0, 0.5, 30))
    assert_allclose(line(0.7 * np.array([20, 80]) + 25), [20, 80], atol=0.7)
    assert 0.3 < line.error < 1


@pytest.mark.parametrize(
    ("has_classes", "name", "deviation"),
    [(True, "error_percent", 10), (True, "auc", 0.06), (False, "mae", 2)],
)
def test_an_interval_covers_the_luck_of_few_training_labels(has_classes, name, deviation):
    tested = pooled(*sample(has_classes, 5000, np.random.default_rng(0)))
    steady, unsteady = (
        metric_intervals(tested, np.arange(5000), tested.metrics() | {f"{name}_std": spread}, repeats=4)[name]
        for spread in (deviation / 100, deviation)
    )
    assert steady == metric_intervals(tested, np.arange(5000), tested.metrics())[name]
    assert np.ptp(unsteady) == pytest.approx(2 * 1.96 * deviation / np.sqrt(4), rel=0.1)
