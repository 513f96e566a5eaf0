import pydoc
import subprocess
import sys

import numpy as np
import pytest
from sklearn.base import clone

from scatcli import CovarianceScattering, WaveletScattering
from scatcli.transforms.wavelet2d.settings import Settings, WaveletParameters


@pytest.mark.parametrize("estimator", [WaveletScattering, CovarianceScattering])
def test_the_config_the_estimator_and_its_help_share_one_declaration(estimator):
    text = pydoc.render_doc(estimator)
    keys = {name: field for name, field in estimator.section().model_fields.items() if name != "kind"}
    assert set(keys) == set(estimator().get_params()) - {"device"}
    for name, field in keys.items():
        assert field.description in text
        assert field.default == getattr(clone(estimator()), name)


def test_positional_arguments_keep_their_order():
    values = (4, 8, 1, 1, 2, "gabor", "zero", "global", True, False, 0.8, 2.0, 0.4, "cuda")
    names = "J orientations order min_order oversampling wavelet boundary pooling equal_scales"
    names += " rotation_invariant sigma xi sigma_phi device"
    assert WaveletScattering(*values).get_params() == dict(zip(names.split(), values, strict=True))


@pytest.mark.parametrize(("invariant", "pooling"), [(False, "grid"), (True, "global")])
def test_a_section_states_the_pooling_that_was_left_unset(invariant, pooling):
    section = WaveletParameters.section()(kind="wavelet", rotation_invariant=invariant)
    assert section.model_dump()["pooling"] == pooling
    assert {Settings(**section.parameters())} == {WaveletScattering(rotation_invariant=invariant).settings}


def test_numpy_numbers_and_later_changes_are_taken():
    scattering = WaveletScattering(J=np.int64(2), sigma=np.float32(1))
    assert scattering.settings == WaveletScattering(J=2).settings
    assert scattering.set_params(J=1).settings.path_count == 7


def test_parameters_load_without_the_heavy_libraries():
    script = (
        "import sys, scatcli.transforms.wavelet2d.settings, scatcli.transforms.covariance.parameters\n"
        "assert not {'sklearn', 'numba', 'scipy'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
