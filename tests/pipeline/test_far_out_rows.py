"""One odd sample does not decide the scale for the rest."""

import numpy as np

from scatcli.pipeline.normalize import Normalizer
from scatcli.pipeline.step import Context


def test_a_far_out_row_neither_sets_the_deviations_nor_stays_far_out():
    X = np.random.default_rng(0).normal(size=(40, 50, 1))
    X[0] = -100
    scaled = Normalizer("standardize").fit(X, Context()).transform(X.copy(), Context())
    np.testing.assert_allclose(scaled[1:].std(axis=0), 1, rtol=0.01)
    assert np.abs(scaled[0]).max() < 4
