import pickle
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from scatcli import WaveletScattering1D
from scatcli.errors import InputError
from tests.transforms.wavelet1d.reference import sounds


@pytest.mark.parametrize("length", [1, 37, 1024, 3001])
@pytest.mark.parametrize(
    "parameters",
    [{"J": 7, "Q": 12}, {"J": 5, "T": 3, "phases": 2}, {"order": 3, "pooling": "global"}],
    ids=str,
)
def test_results_depend_on_neither_batch_nor_threads(parameters, length, monkeypatch):
    scattering, signals = WaveletScattering1D(**parameters), np.tile(sounds(length), (10, 1))
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    alone = np.concatenate([scattering.coefficients(signal[None]) for signal in signals[:5]])
    monkeypatch.setenv("OMP_NUM_THREADS", "4")
    np.testing.assert_array_equal(scattering.coefficients(signals), np.tile(alone, (10, 1, 1)))


def test_channels_repeat_the_paths():
    scattering, signals = WaveletScattering1D(J=4), sounds(100)[:4]
    together = scattering.coefficients(signals.reshape(2, 2, 100))
    np.testing.assert_array_equal(together, scattering.coefficients(signals).reshape(2, -1, 7))
    names = scattering.fit(signals.reshape(2, 2, 100)).get_feature_names_out()
    assert (len(set(names)), names[0], names[-1]) == (together[0].size, "c0_mean[0]", "c1_n3_n4[6]")


def test_global_pooling_takes_mixed_lengths():
    scattering = WaveletScattering1D(J=4, Q=2, pooling="global")
    signals = [sounds(length)[number] for number, length in enumerate([90, 9000, 90, 5, 301])]
    alone = np.concatenate([scattering.transform(signal[None]) for signal in signals])
    np.testing.assert_array_equal(scattering.fit(signals[:1]).transform(signals), alone)


@pytest.mark.parametrize("T", [1, 8, 256])
def test_a_click_in_silence_gives_no_negative_coefficient(T):
    signals = np.zeros((2, 4000))
    signals[0, 2000] = -1
    click, silence = WaveletScattering1D(J=7, Q=2, T=T, phases=4).coefficients(signals)
    assert click[0].min() < 0
    assert click[1:].min() >= 0
    assert not silence.any()


@pytest.mark.parametrize("gain", [2.0**-100, 2.0**100])
@pytest.mark.parametrize("pooling", ["grid", "global"])
def test_the_unit_of_the_samples_does_not_matter(gain, pooling):
    scattering, signals = WaveletScattering1D(J=4, pooling=pooling), sounds(200)
    np.testing.assert_array_equal(
        scattering.coefficients(signals * gain) / gain, scattering.coefficients(signals)
    )


@pytest.mark.parametrize("pooling", ["grid", "global"])
def test_a_large_offset_changes_only_the_mean(pooling):
    scattering, signal = WaveletScattering1D(J=4, pooling=pooling), sounds(300_000)[:1]
    plain, raised = scattering.coefficients(signal)[0], scattering.coefficients(signal + 1e7)[0]
    np.testing.assert_allclose(raised[0], plain[0] + 1e7, rtol=1e-6)
    np.testing.assert_allclose(raised[1:], plain[1:], rtol=1e-3)


def test_a_tone_is_found_at_its_frequency_in_hertz():
    scattering = WaveletScattering1D(J=8, Q=12, order=1, pooling="global", sample_rate=8000)
    tone = (10_000 * np.sin(2 * np.pi * 440 * np.arange(4000) / 8000)).astype(np.int16)
    assert scattering.frequencies[scattering.transform(tone[None]).argmax(), 0] == pytest.approx(
        440, rel=0.03
    )


def test_phases_tell_a_peak_from_a_dip():
    peak = np.exp(-(((np.arange(101) - 50) / 3) ** 2))
    scattering = WaveletScattering1D(J=4, T=1, phases=4)
    up, down = scattering.coefficients([peak, -peak])
    at_zero, at_half_turn = scattering.path_phases == 0, scattering.path_phases == np.pi
    moduli = np.isnan(scattering.path_phases) & (scattering.paths[:, 0] >= 0)
    np.testing.assert_array_equal(up[moduli], down[moduli])
    np.testing.assert_allclose(up[at_zero], down[at_half_turn], atol=1e-6)
    assert up[at_zero][-1, 50] > 0.1 > 1e-3 > down[at_zero][-1, 50]


def test_a_long_recording_is_never_copied_whole(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    scattering, recording = WaveletScattering1D(J=6, order=1, pooling="global"), np.ones(2**25, np.int16)
    scattering.coefficients([recording[:100]])
    tracemalloc.start()
    try:
        assert scattering.coefficients([recording])[0, 0, 0] == pytest.approx(1, rel=1e-5)
        assert tracemalloc.get_traced_memory()[1] < recording.nbytes / 2
    finally:
        tracemalloc.stop()


def test_serves_in_a_grid_search():
    labels = np.arange(24) % 2
    signals = np.random.default_rng(0).normal(size=(24, 200)) + labels[:, None] * np.sin(np.arange(200))
    pipeline = make_pipeline(WaveletScattering1D(pooling="global"), StandardScaler(), RidgeClassifier())
    grid = {"waveletscattering1d__J": np.array([3, 4]), "waveletscattering1d__Q": [2, (2, 2), [4, 1]]}
    search = GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(signals, labels)
    assert pickle.loads(pickle.dumps(search)).score(signals, labels) == 1
    assert hash(clone(search.best_estimator_[0]).settings) == hash(search.best_estimator_[0].settings)


def test_no_signals_give_no_rows():
    assert WaveletScattering1D(J=4).transform(np.empty((0, 2, 100))).shape == (0, 2 * 13 * 7)


@pytest.mark.parametrize("bad", [np.nan, np.inf, 1e300])
def test_a_bad_sample_is_an_error_that_names_its_signal(bad):
    signals = [np.ones((2, length)) for length in (50, 70, 50, 70)]
    signals[3][1, 69] = bad
    with pytest.raises(InputError, match="signal 3 has a NaN"):
        WaveletScattering1D(pooling="global").coefficients(signals)


@pytest.mark.parametrize(
    ("parameters", "signals", "message"),
    [
        ({}, np.ones(9), r"not float64 of shape \(9,\)"),
        ({}, [1.0, 2.0], r"not float64 of shape \(2,\)"),
        ({}, np.ones((1, 9), complex), "expected real signals"),
        ({}, [np.ones(9), np.ones(0)], "signal 1 is empty"),
        ({}, [np.ones(9), np.ones(8)], "differ in length"),
        ({"pooling": "global"}, [np.ones((2, 9)), np.ones((3, 9))], "number of channels"),
        ({"J": 2.0}, np.ones((1, 9)), "J cannot be 2.0"),
        ({"Q": (8, 0)}, np.ones((1, 9)), "Q cannot be"),
        ({"T": 0}, np.ones((1, 9)), "T cannot be 0"),
        ({"J": 16, "Q": (64, 64), "order": 6}, np.ones((1, 9)), "the limit is 20,000"),
    ],
)
def test_refuses_bad_input(parameters, signals, message):
    with pytest.raises(InputError, match=message):
        WaveletScattering1D(**parameters).coefficients(signals)


def test_transform_insists_on_the_fitted_shape():
    with pytest.raises(InputError, match=r"fitted on signals of shape \(9,\), not \(8,\)"):
        WaveletScattering1D().fit(np.ones((1, 9))).transform(np.ones((1, 8)))


def test_settings_need_neither_scikit_learn_nor_numba():
    program = (
        "import sys; from scatcli.transforms.wavelet1d.settings import SignalWaveletParameters as P;"
        "assert P(8, 12).settings.path_count == 337 and not {'sklearn', 'numba'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
