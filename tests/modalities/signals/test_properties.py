"""However a file is saved, its values come back. However it is damaged, the error names it."""

import io

import numpy as np
import pandas as pd
import pytest
import soundfile
from hypothesis import example, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from scatcli.errors import InputError
from scatcli.modalities.signals import reader
from scatcli.modalities.signals.archives import read_archive
from scatcli.modalities.signals.recordings import Form
from scatcli.modalities.signals.sensor_text import read_instants
from scatcli.modalities.signals.sound import read_sound
from scatcli.sources.dataset import DatasetSpec
from tests.modalities.signals.recordings import motion, read, signals_of, tone

SEEDS = st.integers(0, 2**16)
NAMES = ["x", "acc y", "Temp (°C)", "left, upper", "gyro_z", "a;b"]
LITTER = st.text('0123456789.,;:\t \r\n"-e@#?xé', max_size=6)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("files")


@st.composite
def csv_options(draw):
    return {
        "sep": draw(st.sampled_from(",;\t| ")),
        "decimal": draw(st.sampled_from(".,")),
        "quoting": draw(st.sampled_from([0, 1])),
        "lineterminator": draw(st.sampled_from(["\n", "\r\n", "\r"])),
        "encoding": draw(st.sampled_from(["utf-8", "utf-8-sig"])),
        "float_format": draw(st.sampled_from([None, "%.4f", "%.6e"])),
        "index": False,
    }


@st.composite
def damaged(draw, text):
    """`text`, with a stretch replaced by a few characters."""
    start = draw(st.integers(0, len(text)))
    return text[:start] + draw(LITTER) + text[start + draw(st.sampled_from([0, 1, 9, len(text)])) :]


def random_values(seed, *shape):
    return np.random.default_rng(seed).normal(size=shape).round(4)


@settings(max_examples=60)
@given(SEEDS, st.lists(st.sampled_from(NAMES), min_size=2, unique=True), st.booleans(), csv_options())
def test_a_sensor_table_gives_its_values_and_names(folder, seed, names, has_header, options):
    values = random_values(seed, 12, len(names))
    pd.DataFrame(values, columns=names).to_csv(folder / "a.csv", header=has_header, **options)
    frame = read_instants(folder / "a.csv")
    assert_allclose(frame.to_numpy(float), values)
    assert list(frame) == (names if has_header else [str(place + 1) for place in range(len(names))])


@settings(max_examples=60)
@example("x,y,z\n0")
@given(damaged(motion(length=20).assign(time=np.arange(60) / 50).to_csv(index=False)))
def test_a_damaged_sensor_table_is_read_or_named(folder, text):
    (folder / "a.csv").write_text(text)
    try:
        signals = signals_of(reader.read_new([folder / "a.csv"], Form(), None))
    except InputError as error:
        assert "a.csv" in str(error)
    else:
        assert all(signal.size and np.isfinite(signal).all() for signal in signals)


@settings(max_examples=60)
@given(SEEDS, st.lists(st.integers(8, 12), min_size=2, max_size=5), st.booleans(), csv_options())
def test_a_table_of_the_archive_gives_its_series(folder, seed, lengths, pads_with_nan, options):
    series = [random_values(seed + row, length) for row, length in enumerate(lengths)]
    frame = pd.DataFrame(map(pd.Series, series))
    frame.insert(0, "label", np.arange(len(series)) % 2)
    padding = "NaN" if pads_with_nan or options["sep"] == " " else ""
    frame.to_csv(folder / "Set_TRAIN.csv", header=False, na_rep=padding, **options)
    dataset = read(folder / "Set_TRAIN.csv")
    assert dataset.targets.tolist() == [str(row % 2) for row in range(len(series))]
    for found, values in zip(signals_of(dataset), series, strict=True):
        assert_allclose(found[:, 0], values, rtol=1e-6)


def ts_text(series, labels):
    rows = (":".join(",".join(map(str, channel)) for channel in each) for each in series)
    body = "".join(f"{row}:{label}\n" for row, label in zip(rows, labels, strict=True))
    return f"# A remark\n@classLabel true {' '.join(labels)}\n@data\n{body}"


@given(SEEDS, st.integers(1, 3), st.lists(st.sampled_from(["Up", "why?", "é", "sit down"]), min_size=1))
def test_a_ts_file_gives_its_series_and_labels(folder, seed, channels, labels):
    series = [random_values(seed, channels, 3 + row) for row in range(len(labels))]
    (folder / "a.ts").write_text(ts_text(series, labels))
    dataset = read(folder / "a.ts")
    assert dataset.targets.tolist() == labels
    for found, values in zip(signals_of(dataset), series, strict=True):
        assert_allclose(found, values.T, rtol=1e-6)


def test_a_ts_file_that_is_cut_inside_its_last_label_gains_no_class(folder):
    (folder / "a.ts").write_text(ts_text(random_values(0, 2, 1, 5), ["up", "down"])[:-3])
    with pytest.raises(InputError, match=r"line 5, has the class 'do'.*cut short"):
        read(folder / "a.ts")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.ts", ts_text(random_values(0, 3, 2, 4), ["up", "down", "up"])),
        ("a_TRAIN.tsv", pd.DataFrame(random_values(0, 3, 10)).to_csv(sep="\t", header=False)),
    ],
    ids=["ts", "tsv"],
)
@settings(max_examples=100)
@given(st.data())
def test_a_damaged_file_of_the_archive_is_read_or_named(folder, name, text, data):
    (folder / name).write_text(data.draw(damaged(text)))
    try:
        signals = signals_of(read_archive([folder / name]))
    except InputError as error:
        assert name in str(error)
    else:
        assert all(signal.size and np.isfinite(signal).all() for signal in signals)


def wav_bytes(values, form, subtype):
    stream = io.BytesIO()
    soundfile.write(stream, values, 8000, subtype, format=form)
    return stream.getvalue()


@settings(max_examples=60)
@given(
    st.sampled_from(["WAV", "WAVEX", "RF64", "W64", "AIFF", "CAF", "AU"]),
    st.sampled_from(["PCM_16", "PCM_24", "PCM_32", "FLOAT"]),
    st.integers(1, 2),
    st.integers(16, 1000),
)
def test_sound_comes_back_whole_and_any_cut_is_named(folder, form, subtype, channels, lost_bytes):
    values = np.column_stack([tone(440, seconds=0.1)] * channels)
    (folder / "a.wav").write_bytes(content := wav_bytes(values, form, subtype))
    assert_allclose(read_sound(folder / "a.wav", Form()).values, values, atol=1e-4)
    (folder / "a.wav").write_bytes(content[:-lost_bytes])
    with pytest.raises(InputError, match=r"a\.wav is (cut short|damaged)"):
        read_sound(folder / "a.wav", Form())


@given(SEEDS, st.permutations("NCT"), st.sampled_from(["<f4", ">f8", "<i2", ">i4"]), st.sampled_from("CF"))
def test_an_array_gives_its_signals_in_any_layout(folder, seed, axes, dtype, order):
    signals = (100 * random_values(seed, 4, 20, 3)).astype(dtype)
    np.save(folder / "a.npy", signals.transpose(["NTC".index(axis) for axis in axes]).copy(order))
    dataset = reader.read(DatasetSpec(path=folder / "a.npy", axes="".join(axes)))
    assert_array_equal(signals_of(dataset), signals.astype(np.float32))
