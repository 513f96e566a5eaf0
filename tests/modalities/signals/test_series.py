"""The UCR archive's files, and arrays."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from scatcli.errors import InputError
from tests.modalities.signals.recordings import read, signals_of

SERIES = np.random.default_rng(0).normal(size=(4, 2, 20)).round(4)
HEADER = (
    "# A remark\n@problemName Set\n@timeStamps false\n@equalLength false\n@classLabel true up down\n@data\n"
)


@pytest.mark.parametrize(("suffix", "separator"), [(".tsv", "\t"), (".txt", "  "), ("", ",")])
def test_a_folder_of_the_archive_has_its_split_and_loses_its_padding(tmp_path, suffix, separator):
    rows = np.column_stack([[1, -1, 1, -1], SERIES[:, 0]])
    rows[1, 16:] = np.nan
    for part, own in (("TRAIN", rows[:3]), ("TEST", rows[3:])):
        np.savetxt(tmp_path / f"Set_{part}{suffix}", own, delimiter=separator)
    dataset = read(tmp_path)
    assert dataset.targets.tolist() == ["1", "-1", "1", "-1"]
    assert dataset.official_test.tolist() == [False, False, False, True]
    assert_allclose(signals_of(dataset)[1][:, 0], SERIES[1, 0, :15], rtol=1e-6)


def write_ts(path, series):
    lines = [":".join(",".join(map(str, channel)) for channel in each) + ":up\n" for each in series]
    path.write_text(HEADER + "".join(lines))
    return path


def test_a_ts_file_has_channels_and_unequal_lengths(tmp_path):
    dataset = read(write_ts(tmp_path / "Set.ts", [SERIES[0], SERIES[1, :, :7]]))
    assert dataset.official_test is None
    assert_allclose(signals_of(dataset)[1], SERIES[1, :, :7].T, rtol=1e-6)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda text: text[:-30], "line 10, is cut short"),
        (
            lambda text: text.replace(str(SERIES[1, 0, 3]), "?"),
            "line 8, has a missing or infinite value at sample 3",
        ),
        (lambda text: HEADER, "holds no series"),
    ],
)
def test_a_fault_in_a_ts_file_names_its_line(tmp_path, spoil, message):
    path = write_ts(tmp_path / "Set.ts", SERIES)
    path.write_text(spoil(path.read_text()))
    with pytest.raises(InputError, match=message):
        read(path)


def test_a_truncated_tsv_file_is_refused(tmp_path):
    np.savetxt(path := tmp_path / "Set_TRAIN.tsv", SERIES[:, 0], delimiter="\t")
    path.write_bytes(path.read_bytes()[:-110])
    with pytest.raises(InputError, match=r"line 4.*cut short"):
        read(tmp_path)


@pytest.mark.parametrize(("axes", "order"), [("NCT", (0, 1, 2)), ("NTC", (0, 2, 1)), (None, (0, 1, 2))])
def test_arrays_are_read_by_their_axes(tmp_path, axes, order):
    np.savez(tmp_path / "set.npz", X=SERIES.transpose(order), y=[0, 1, 0, 1])
    assert_allclose(signals_of(read(tmp_path / "set.npz", axes=axes)), SERIES.transpose(0, 2, 1), rtol=1e-6)


def test_nan_pads_the_end_of_an_array_and_is_a_fault_inside(tmp_path):
    values = SERIES[:, 0].copy()
    values[2, 12:] = np.nan
    np.save(tmp_path / "set.npy", values)
    assert list(map(len, signals_of(read(tmp_path / "set.npy", kind="signals")))) == [20, 20, 12, 20]
    values[1, 4] = np.nan
    np.save(tmp_path / "gap.npy", values)
    with pytest.raises(
        InputError, match=r"signal 1 of .*gap\.npy has a missing or infinite value at sample 4"
    ):
        signals_of(read(tmp_path / "gap.npy", kind="signals"))


def test_class_folders_may_hold_an_array_for_each_recording(tmp_path):
    for label, values in (("a", SERIES[0]), ("b", SERIES[1].T)):
        (tmp_path / label).mkdir()
        np.save(tmp_path / label / "1.npy", values)
    assert_allclose(signals_of(read(tmp_path)), SERIES[:2].transpose(0, 2, 1), rtol=1e-6)
