import pytest

from scatcli.errors import InputError
from scatcli.sources.axes import guess_axes, kind_of_axes


@pytest.mark.parametrize(
    ("sample", "kind", "axes"),
    [
        ((28, 28), None, "NHW"),
        ((8, 8), None, "NHW"),
        ((40, 100), None, "NHW"),
        ((12, 1000), None, "NCT"),
        ((128, 9), None, "NTC"),
        ((4, 32, 32), None, "NCHW"),
        ((32, 32, 5), None, "NHWC"),
        ((64, 64, 64), None, "NDHW"),
        ((2, 32, 32, 32), None, "NCDHW"),
        ((784,), None, None),
        ((64, 1000), None, None),
        ((1, 12, 1000), None, None),
        ((13, 64, 64), None, None),
        ((32, 32, 200), None, None),
        ((784,), "signals", "NT"),
        ((12, 1000), "images", "NHW"),
        ((13, 64, 64), "images", "NCHW"),
        ((32, 32, 200), "images", "NHWC"),
        ((64, 64, 64), "images", "NHWC"),
        ((13, 64, 64), "volumes", "NDHW"),
    ],
)
def test_guesses(sample, kind, axes):
    assert guess_axes((500, *sample), kind) == axes


@pytest.mark.parametrize("axes", ["NHH", "NCCHW", "NTHW", "NXY", "N"])
def test_meaningless_axes_are_refused(axes):
    with pytest.raises(InputError, match=r"dataset\.axes"):
        kind_of_axes(axes)
