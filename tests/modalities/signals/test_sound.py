import numpy as np
import pytest
from numpy.testing import assert_allclose

from scatcli.errors import InputError
from scatcli.modalities.registry import modality_of
from scatcli.modalities.signals import recordings
from scatcli.modalities.signals.recordings import Form
from scatcli.modalities.signals.sound import read_sound
from scatcli.sources.dataset import DatasetSpec
from tests.modalities.signals.recordings import read, signals_of, tone, write_sound, write_tones


def sine(rate):
    return 0.5 * np.sin(2 * np.pi * 440 * np.arange(rate) / rate)


def pitch(signal, rate):
    return np.abs(np.fft.rfft(signal[:, 0])).argmax() * rate / len(signal)


@pytest.mark.parametrize(
    ("name", "subtype"),
    [
        *(("a.wav", subtype) for subtype in ("PCM_U8", "PCM_16", "PCM_24", "FLOAT", "ULAW")),
        *((name, None) for name in ("a.flac", "A.AIFF", "a.ogg", "a.mp3", "é ü.wav")),
    ],
)
def test_every_format_gives_the_same_sound(tmp_path, name, subtype):
    signal = read_sound(write_sound(tmp_path / name, sine(16000), 16000, subtype=subtype), Form()).values
    assert_allclose(signal[2000:14000, 0], sine(16000)[2000:14000], atol=0.05)


def test_mixed_rates_and_channels_become_one(tmp_path):
    write_sound(tmp_path / "a/1.wav", sine(8000))
    write_sound(tmp_path / "b/2.flac", np.column_stack([1.5 * sine(44100), 0.5 * sine(44100)]), 44100)
    dataset = read(tmp_path)
    assert (dataset.form.rate, dataset.form.channels) == (8000, 1)
    for signal in signals_of(dataset):
        assert_allclose(signal[200:-200, 0], sine(8000)[200:-200], atol=1e-3)
    assert [pitch(s, 16000) for s in signals_of(read(tmp_path, sample_rate=16000))] == [440, 440]
    with pytest.raises(InputError, match="cannot be raised over 50 times"):
        signals_of(read(tmp_path, sample_rate=1e9))


def test_resampling_keeps_an_offset_to_the_ends():
    signal = (9.8 + 0.01 * np.sin(np.arange(400) / 20)).astype(np.float32)[:, None]
    assert_allclose(recordings.resampled(signal, 100, 50, "x"), signal[::2], atol=1e-3)


@pytest.mark.parametrize("suffix", ["wav", "flac", "ogg", "mp3", "aiff"])
@pytest.mark.parametrize("share", [0, 0.002, 0.6, 0.95])
def test_a_truncated_file_is_named(tmp_path, suffix, share):
    path = write_sound(tmp_path / f"cut.{suffix}", tone(440, 16000, seconds=3), 16000)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(InputError, match=rf"cut\.{suffix} is (empty|cut short|damaged)"):
        read_sound(path, Form())


def test_a_wav_that_was_written_to_a_pipe_is_whole(tmp_path):
    content = bytearray(write_sound(tmp_path / "a.wav", sine(8000)).read_bytes())
    content[4:8] = content[40:44] = b"\xff" * 4
    (tmp_path / "a.wav").write_bytes(content)
    assert len(read_sound(tmp_path / "a.wav", Form()).values) == 8000


@pytest.mark.parametrize(
    ("values", "message"), [([0, 0.1, np.nan, 0], "missing or infinite value at sample 2"), ([], "is empty")]
)
def test_a_file_without_proper_values_is_named(tmp_path, values, message):
    with pytest.raises(InputError, match=rf"bad\.wav.*{message}"):
        read_sound(write_sound(tmp_path / "bad.wav", np.array(values), subtype="FLOAT"), Form())


def test_a_recording_past_the_limit_is_refused_from_its_header(tmp_path, monkeypatch):
    monkeypatch.setattr(recordings, "MAX_VALUES", 3000)
    with pytest.raises(InputError, match="the limit is 3,000"):
        read(write_tones(tmp_path))


def test_a_format_that_cannot_be_read_does_not_pass_for_litter(tmp_path):
    (write_tones(tmp_path) / "low/memo.m4a").write_bytes(b"x")
    with pytest.raises(InputError, match=r"memo\.m4a: convert"):
        read(tmp_path)


def test_a_folder_of_another_format_is_told_what_to_save(tmp_path):
    (tmp_path / "sleep").mkdir()
    (tmp_path / "sleep/1.EDF").write_bytes(b"x")
    spec = DatasetSpec(path=tmp_path)
    with pytest.raises(InputError, match=r"mostly \.edf files.*WAV, CSV or \.npy for signals"):
        modality_of(spec).read(spec, None)


def test_the_commoner_files_decide_the_kind_of_data(tmp_path):
    (write_tones(tmp_path / "sound") / "cover.jpg").write_bytes(b"x")
    assert len(read(tmp_path / "sound")) == 16
    for number in range(40):
        (tmp_path / f"sound/low/{number}.png").write_bytes(b"x")
    assert modality_of(DatasetSpec(path=tmp_path / "sound")).name == "images"


def test_a_list_gives_labels_and_subjects(tmp_path):
    write_tones(tmp_path, 2)
    (tmp_path / "list.csv").write_text("file,label,subject\nlow/0.wav,a,ann\nhigh/1.wav,b,bo\n")
    dataset = read(tmp_path / "list.csv")
    assert (dataset.targets.tolist(), dataset.subjects.tolist()) == (["a", "b"], ["ann", "bo"])


def test_windows_stay_with_their_recording_and_silence_ties_none_together(tmp_path):
    for label in "ab":
        write_sound(tmp_path / label / "1.wav", np.concatenate([tone(500, seed=ord(label)), np.zeros(2000)]))
    write_sound(tmp_path / "b/short.wav", tone(500, seconds=0.05))
    dataset = read(tmp_path, window={"length": 1000, "step": 800})
    assert dataset.columns["start"].tolist() == [0, 800, 1600, 2400] * 2 + [0]
    assert dataset.subjects.tolist() == ["a/1.wav"] * 4 + ["b/1.wav"] * 4 + ["b/short.wav"]
    assert_allclose(signals_of(dataset)[5][:, 0], tone(500, seed=ord("b"))[800:1800], atol=1e-4)
