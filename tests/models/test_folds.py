import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from scatcli.models.folds import draw, make_folds

class_sizes = st.lists(st.integers(1, 40), min_size=1, max_size=6)


@given(class_sizes, st.floats(0, 1), st.integers(0, 99))
def test_a_draw_has_its_size_and_keeps_classes_in_proportion(sizes, share, seed):
    strata = np.repeat(np.arange(len(sizes)), sizes)
    size = max(round(share * len(strata)), len(sizes))
    counts = np.bincount(strata[draw(strata, np.arange(len(strata)), size, seed)], minlength=len(sizes))
    assert counts.sum() == size
    assert counts.min() >= 1
    assert np.abs(counts - np.array(sizes) * size / len(strata)).max() < len(sizes)


@given(class_sizes, st.integers(2, 6), st.integers(0, 99))
def test_units_stay_whole_and_every_class_trains_in_every_fold(sizes, count, seed):
    unit_strata = np.repeat(np.arange(len(sizes)), sizes)
    units = np.repeat(
        np.arange(len(unit_strata)), np.random.default_rng(seed).integers(1, 4, len(unit_strata))
    )
    strata, folds = unit_strata[units], make_folds(unit_strata[units], units, count, seed)
    for train, held in folds:
        assert not set(units[train]) & set(units[held])
        assert set(strata[train]) == set(strata)
    held_once = sorted(row for _, held in folds for row in held)
    assert held_once == np.flatnonzero(np.array(sizes)[strata] > 1).tolist()
    drawn = draw(strata, units, len(units) // 2, seed)
    assert not set(units[drawn]) & set(units[~drawn])


def test_a_draw_is_unrelated_to_data_simulated_with_the_same_seed():
    ages = np.random.default_rng(0).random(400)
    assert abs(ages[draw(np.zeros(400), np.arange(400), 200, seed=0)].mean() - 0.5) < 0.1
